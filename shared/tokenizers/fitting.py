"""Fitting a WordPiece tokenizer to a user's texts."""

import io
from collections.abc import Iterable

import sentencepiece
import tensorflow as tf

from seqwright.shared.data.examples import chunks
from seqwright.shared.data.recurrence import DocumentFrequencies
from seqwright.shared.text import text_ops
from seqwright.shared.tokenizers.specs import SpecialIds, WordPieceSpec
from seqwright.shared.tokenizers.wordpiece import split_words

_SPECIALS = ("[PAD]", "[CLS]", "[SEP]", "[UNK]")


def fit_wordpiece(texts: Iterable[str], size: int, lower_case: bool) -> WordPieceSpec:
    """Merge pairs as BPE does, up to about `size` pieces. Only words that several of the distinct
    `texts` have take part, since the export lists the pieces."""
    spec = WordPieceSpec(
        special_ids=SpecialIds(bos=1, eos=2, unk=3),
        pieces=_SPECIALS,
        lower_case=lower_case,
        strip_accents=False,
        split_han=True,
    )
    words = DocumentFrequencies(
        map(bytes.decode, row)
        for chunk in chunks(texts, 2048)
        for row in text_ops.rows(split_words(tf.constant(chunk), spec))
    )
    counted = [f"{word}\t{words.counts[word]}" for word in sorted(words.recurring)]
    characters = sorted({*"".join(words.recurring), *map(chr, range(0x21, 0x7F))})
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(counted or ["a\t1"]),
        input_format="tsv",
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=size + len(characters),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    fitted = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    merged = [fitted.id_to_piece(id) for id in range(3, len(fitted))]  # after its own specials
    marked = [*merged, *characters, *(f"▁{character}" for character in characters)]
    pieces = (piece[1:] if piece.startswith("▁") else f"##{piece}" for piece in marked)
    return spec.model_copy(update={"pieces": (*_SPECIALS, *filter(None, dict.fromkeys(pieces)))})
