"""The language model's tokens, and its model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from seqwright.shared.contract import Builder, Learner, PretrainedHead
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.vocabulary import UNKNOWN, Vocabulary
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import CausalLM
from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.reading import read_tokenizer
from seqwright.shared.tokenizers.specs import ByteLevelSpec
from seqwright.tasks.lm.config import LmConfig, LmModel
from seqwright.tasks.lm.records import NEWLINE, UNKNOWN_WORD, LmTokenizer, LmVocabulary, Passage


class LmBuilder(Builder[LmConfig, Passage, LmVocabulary]):
    vocabulary_type = LmVocabulary

    def extend_vocabulary(
        self, known: LmVocabulary | None, train: Split[Passage], config: LmConfig
    ) -> LmVocabulary:
        if known and known.has_subwords:
            of_characters = config.model_copy(update={"model": LmModel()})
            return replace(_count_tokens(train, of_characters), has_subwords=True)
        found = _count_tokens(train, config)
        if not known:
            return found
        if known.counts:  # the tree has no room for new tokens
            return replace(known, is_list=found.is_list)
        return replace(found, tokens=known.tokens.extended(found.tokens))

    def check(self, split: Split[Passage], vocabulary: LmVocabulary, findings: Findings) -> None:
        unknown = total = 0
        for passage in split:
            if passage.is_item != vocabulary.is_list:
                cause = "A list of items is mixed with running text."
                raise UserError(cause, "Give --layout text or --layout list.", passage.origin)
            ids = vocabulary.encode(passage.text)
            unknown, total = unknown + ids.count(UNKNOWN), total + len(ids)
        if unknown and not vocabulary.has_subwords:
            file = next(iter(split)).origin.file
            findings.note(f"{file}: {unknown:,} of {total:,} tokens count as the unknown token.")

    def learner(self, config: LmConfig, vocabulary: LmVocabulary) -> Learner[Passage]:
        from seqwright.tasks.lm.learner import LmLearner

        return LmLearner(config, vocabulary)


class LmHead(PretrainedHead[LmConfig, Passage, LmVocabulary]):
    protocol, class_suffix = CausalLM, "CausalLM"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: LmConfig
    ) -> tuple[LmVocabulary, Backbone]:
        tokenizer = read_tokenizer(checkpoint)
        if not isinstance(tokenizer, ByteLevelSpec):
            raise checkpoint.refusal(
                "Its tokenizer is no byte-level BPE.", "GPT-2's and SmolLM2's are."
            )
        if isinstance(end := checkpoint.config.get("eos_token_id"), int) and end < len(
            tokenizer.pieces
        ):
            special_ids = tokenizer.special_ids._replace(eos=end)
            tokenizer = tokenizer.model_copy(update={"special_ids": special_ids})
        characters = LmTokenizer(by_words=False, pretokenized=False)
        vocabulary = LmVocabulary(characters, Vocabulary((NEWLINE,), 1), False, has_subwords=True)
        return vocabulary, Backbone.of(checkpoint, tokenizer)

    def learner(
        self, config: LmConfig, vocabulary: LmVocabulary, backbone: Backbone
    ) -> Learner[Passage]:
        from seqwright.tasks.lm.pretrained import PretrainedLmLearner

        return PretrainedLmLearner(config, vocabulary, backbone)


def add_words(vocabulary: LmVocabulary, words: Sequence[str], config: LmConfig) -> LmVocabulary:
    if not vocabulary.tokenizer.by_words:
        raise UserError("A model of characters has no use for word vectors.", "Add --recipe words.")
    return vocabulary


def _count_tokens(train: Split[Passage], config: LmConfig) -> LmVocabulary:
    tokenizer = LmTokenizer(config.model.unit == "word", config.data.pretokenized)
    is_list, counts = next(iter(train)).is_item, Counter[str]()
    for passage in train:
        counts.update(tokenizer(passage.text + NEWLINE if is_list else passage.text))
    # The unknown token needs training too. If the text has no <unk>, singletons become it.
    min_count = 2 if tokenizer.by_words and UNKNOWN_WORD not in counts else 1
    total = counts.total()
    del counts[UNKNOWN_WORD]
    known = Vocabulary.from_counts(counts, config.model.vocabulary, min_count)
    if NEWLINE not in known.entries:
        known = Vocabulary((*known.entries, NEWLINE), known.first_rare)
    if config.model.softmax != "hierarchical":
        return LmVocabulary(tokenizer, known, is_list)
    known_counts = [counts[token] for token in known.entries]
    return LmVocabulary(tokenizer, known, is_list, (0, total - sum(known_counts), *known_counts))
