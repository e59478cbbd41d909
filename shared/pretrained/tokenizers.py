"""The tokenizers of BERT and XLM-R in TensorFlow ops, giving the ids that transformers gives.

keras-hub's WordPiece differs on accents and no-break spaces. Here a text that spells a special
token, such as "[SEP]", stays text.
"""

import base64

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.pretrained.encoder_spec import XLM_R_SPECIALS, EncoderSpec
from seqwright.shared.pretrained.vocabularies import WordPieces

_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f"
)
_LONGEST_WORD = 100


class WordPieceTokenizer:
    """Wu et al. (2016): each word is covered from the left by the longest pieces that fit."""

    def __init__(self, vocabulary: WordPieces) -> None:
        self._vocabulary, self.tables = vocabulary, list[Tensor]()
        self.first, self.last, self.unknown = map(
            vocabulary.pieces.index, ("[CLS]", "[SEP]", "[UNK]")
        )
        # The op refuses empty and repeated pieces. As in transformers, the last of its kind counts.
        ids = {piece: index for index, piece in enumerate(vocabulary.pieces) if piece}
        pieces = [p if ids.get(p) == i else f"[spare {i}]" for i, p in enumerate(vocabulary.pieces)]
        self._ops = tf_text.FastWordpieceTokenizer(
            pieces,
            max_bytes_per_word=4 * _LONGEST_WORD,
            token_out_type=tf.int32,
            no_pretokenization=True,
        )

    def __call__(self, texts: Tensor) -> Tensor:
        """Ragged ids [batch, pieces]."""
        replace = tf.strings.regex_replace
        texts = replace(replace(texts, r"[\t\n\r\p{Z}]", " "), "[\\p{C}\ufffd]", "")
        if self._vocabulary.split_han:
            texts = replace(texts, f"[{_HAN}]", r" \0 ")
        if self._vocabulary.strip_accents:
            texts = replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
        if self._vocabulary.lower_case:  # transformers knows no final sigma
            texts = tf.strings.lower(replace(texts, "Σ", "σ"), "utf-8")
        words = tf.strings.split(replace(texts, r"[[:punct:]\p{P}]", r" \0 "))
        is_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _LONGEST_WORD
        ids = self._ops.tokenize(tf.where(is_long, "[UNK]", words.values))
        return words.with_values(ids).merge_dims(1, 2)


class SentencePieceTokenizer:
    first, last, unknown = map(XLM_R_SPECIALS.index, ("<s>", "</s>", "<unk>"))

    def __init__(self, model: str) -> None:
        self._ops = tf_text.SentencepieceTokenizer(base64.b64decode(model))
        self.tables = [self._ops]

    def __call__(self, texts: Tensor) -> Tensor:
        return self._ops.tokenize(texts)


def make_tokenizer(spec: EncoderSpec) -> WordPieceTokenizer | SentencePieceTokenizer:
    if isinstance(spec.tokenizer, WordPieces):
        return WordPieceTokenizer(spec.tokenizer)
    return SentencePieceTokenizer(spec.tokenizer)
