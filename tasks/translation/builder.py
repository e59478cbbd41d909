"""Learning one SentencePiece vocabulary for both languages (Kudo and Richardson 2018)."""

import base64
import io
import statistics
from collections import Counter
from dataclasses import replace
from pathlib import Path

import regex

from seqwright.shared.contract import Builder, Learner
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.literals import PLAIN_PUNCTUATION
from seqwright.tasks.translation.pieces import LEARNT_STAND_INS
from seqwright.tasks.translation.records import (
    MAX_LENGTH,
    SPECIAL_IDS,
    Lengths,
    Sentence,
    SentencePair,
    TranslationVocabulary,
)

SAMPLE_SIZE = 100_000
"""Maximum number of source sentences that SentencePiece is trained on."""
MAX_VOCAB_SIZE = 32_000
_RESERVED_PIECES = 3 + 256 + 1 + len(LEARNT_STAND_INS)  # also the special ids, bytes and the space


class TranslationBuilder(Builder[TranslationConfig, Sentence, TranslationVocabulary]):
    vocabulary_type = TranslationVocabulary

    def extend_vocabulary(
        self, known: TranslationVocabulary | None, train: Split[Sentence], config: TranslationConfig
    ) -> TranslationVocabulary:
        """Train a vocabulary, or keep a known one and update its length and spacing statistics."""
        if not known:
            return _learn_vocabulary(train, config.model.pieces)
        lengths, pairs = _sampled_pairs(train)
        longest = max(known.longest, *(len(pair.source) for pair in pairs))
        return replace(
            known, lengths=lengths, longest=longest, between_sentences=_between_sentences(pairs)
        )

    def check(
        self, split: Split[Sentence], vocabulary: TranslationVocabulary, findings: Findings
    ) -> None:
        for source, target, origin in (pair for sentence in split for pair in sentence.pairs()):
            if reason := vocabulary.lengths.skip_reason(source, target):
                findings.warn(f"{reason}; such pairs are scored but not trained on", origin)
        _warn_unknown_characters(split, vocabulary, findings)

    def learner(
        self, config: TranslationConfig, vocabulary: TranslationVocabulary
    ) -> Learner[Sentence]:
        from seqwright.tasks.translation.learner import TranslationLearner
        from seqwright.tasks.translation.model import make_translator

        return TranslationLearner(
            config, vocabulary, make_translator(config.model, vocabulary.size)
        )


def _warn_unknown_characters(
    split: Split[Sentence], vocabulary: TranslationVocabulary, findings: Findings
) -> None:
    """Those that both sides have are copied, so only a translation's own ones are lost."""
    known = {*vocabulary.pieces.written, *"".join(PLAIN_PUNCTUATION.values()), " "}
    if "<0x00>" in known:  # byte fallback covers everything
        return
    for sentence in split:
        if {*"".join(sentence.references).lower()} - known - {*sentence.text.lower()}:
            findings.warn("has characters that this model cannot write", sentence.origin)


def _learn_vocabulary(train: Split[Sentence], pieces: int) -> TranslationVocabulary:
    import sentencepiece

    lengths, pairs = _sampled_pairs(train)
    texts = [text for pair in pairs for text in (pair.source, pair.target)]
    characters = Counter("".join(texts))
    # More data supports a larger vocabulary, though that slows every training step.
    merges = min(round(1.8 * characters.total() ** 0.5), MAX_VOCAB_SIZE)

    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(pieces, _RESERVED_PIECES + len(characters) + (0 if pieces else merges)),
        hard_vocab_limit=False,  # small data may not have that many
        character_coverage=1.0,
        user_defined_symbols=list(LEARNT_STAND_INS),
        byte_fallback=True,
        # The usual rules turn ² into 2. With no rule at all, each load would print a remark.
        normalizer=sentencepiece.SentencePieceNormalizer(
            norm_map=[("\t", " ")], add_dummy_prefix=True, escape_whitespaces=True
        ),
        pad_id=SPECIAL_IDS.bos,
        eos_id=SPECIAL_IDS.eos,
        unk_id=SPECIAL_IDS.unk,
        bos_id=-1,
    )
    return TranslationVocabulary(
        base64.b64encode(model.getvalue()).decode(),
        len(sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())),
        lengths,
        max(len(pair.source) for pair in lengths.filter_pairs(train)),
        _between_sentences(pairs),
    )


def _sampled_pairs(train: Split[Sentence]) -> tuple[Lengths, list[SentencePair]]:
    sample = train.sample(SAMPLE_SIZE)
    lengths = Lengths(statistics.median(len(s.references[0]) / len(s.text) for s in sample))
    if not (pairs := list(lengths.filter_pairs(sample))):
        cause = f"No pair is fit to train on: each is misaligned or over {MAX_LENGTH} characters."
        raise UserError(cause, "Give one sentence in each row.", Path(sample[0].origin.file))
    return lengths, pairs


def _between_sentences(pairs: list[SentencePair]) -> str:
    """The separator of target sentences: none in Chinese and Japanese, else a space (Thai too)."""
    targets = "".join(pair.target for pair in pairs[:1000])
    is_unspaced = len(regex.findall(f"[{UNSPACED}]", targets)) > len(targets) / 2
    return "" if is_unspaced and "。" in targets else " "
