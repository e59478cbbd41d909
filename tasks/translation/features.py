"""From raw text to ids, and back, in TensorFlow ops."""

import base64

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import SPACE
from seqwright.tasks.translation.records import TranslationVocabulary

_PLACEHOLDER = "\ufdd1"
"""A code point that Unicode sets aside for internal use."""


def normalise(texts: Tensor) -> Tensor:
    """Normalise to NFC, and collapse white space to single spaces."""
    texts = tf_text.normalize_utf8(text_ops.valid_utf8(texts), "NFC")
    return tf.strings.strip(tf.strings.regex_replace(texts, f"[{SPACE}]+", " "))


class Tokenizer:
    """The SentencePiece tokenizer as TensorFlow ops, which hold the vocabulary in the export."""

    def __init__(self, vocabulary: TranslationVocabulary) -> None:
        self.ops = tf_text.SentencepieceTokenizer(base64.b64decode(vocabulary.sentencepiece))
        self._prompt = vocabulary.prompt
        self.special_ids = vocabulary.special_ids

    def encode_sources(self, sentences: Tensor) -> Tensor:
        return self.encode(self._prompt + " " + sentences)

    def encode(self, sentences: Tensor) -> Tensor:
        """Ragged ids [batch, pieces], each row ending in EOS."""
        # SentencePiece writes a space as ▁, so a real ▁ needs a stand-in.
        ids = self.ops.tokenize(tf.strings.regex_replace(normalise(sentences), "▁", _PLACEHOLDER))
        return tf.concat([ids, tf.fill([ids.nrows(), 1], self.special_ids.eos)], axis=1)

    def decode(self, ids: Tensor) -> Tensor:
        """Texts [batch] from ids [batch, pieces], skipping special tokens."""
        return normalise(tf.strings.regex_replace(self.ops.detokenize(ids), _PLACEHOLDER, "▁"))

    def id_to_piece(self, ids: Tensor) -> Tensor:
        return self.ops.id_to_string(ids)
