"""BERT's WordPiece (Wu et al. 2016): each word is covered by the longest pieces, from the left.

keras-hub's tokenizer differs from BERT's on accents and no-break spaces.
"""

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.tokenizers.base import Tokenizer
from seqwright.shared.tokenizers.specs import WordPieceSpec

_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f"
)
_MAX_WORD_LENGTH = 100


class WordPieceTokenizer(Tokenizer):
    def __init__(self, spec: WordPieceSpec) -> None:
        self._spec, self.special_ids = spec, spec.special_ids
        self._unknown = spec.pieces[spec.special_ids.unk]
        # The op refuses empty and repeated pieces. As in transformers, the last of its kind counts.
        ids = {piece: index for index, piece in enumerate(spec.pieces) if piece}
        self._ops = tf_text.FastWordpieceTokenizer(
            [p if ids.get(p) == i else f"[spare {i}]" for i, p in enumerate(spec.pieces)],
            max_bytes_per_word=4 * _MAX_WORD_LENGTH,
            token_out_type=tf.int32,
            unknown_token=self._unknown,
            no_pretokenization=True,
        )

    def __call__(self, texts: Tensor) -> Tensor:
        words = split_words(texts, self._spec)
        is_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _MAX_WORD_LENGTH
        ids = self._ops.tokenize(tf.where(is_long, self._unknown, words.values))
        return words.with_values(ids).merge_dims(1, 2)


def split_words(texts: Tensor, spec: WordPieceSpec) -> Tensor:
    """Ragged [batch, words]: normalised, and cut at spaces and around punctuation."""
    replace = tf.strings.regex_replace
    texts = replace(replace(texts, r"[\t\n\r\p{Z}]", " "), "[\\p{C}\ufffd]", "")
    if spec.split_han:
        texts = replace(texts, f"[{_HAN}]", r" \0 ")
    if spec.strip_accents:
        texts = replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
    if spec.lower_case:  # transformers knows no final sigma
        texts = tf.strings.lower(replace(texts, "Σ", "σ"), "utf-8")
    return tf.strings.split(replace(texts, r"[[:punct:]\p{P}]", r" \0 "))
