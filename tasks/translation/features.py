"""From raw text to ids, and back, in TensorFlow ops."""

import base64

import tensorflow as tf
import tensorflow_text as tf_text
from sentencepiece import sentencepiece_model_pb2 as schema

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import SPACE
from seqwright.tasks.translation.records import TranslationVocabulary

# Unicode sets these code points aside for a program's internal use.
_PLACEHOLDER = "\ufdd1"
SLOT = "\ufdd6"
"""Holds the place of a literal in a text. The unknown token is decoded to it too."""


def normalise(texts: Tensor) -> Tensor:
    """Normalise to NFC, and collapse white space to single spaces."""
    texts = tf_text.normalize_utf8(text_ops.valid_utf8(texts), "NFC")
    return tf.strings.strip(tf.strings.regex_replace(texts, f"[{SPACE}]+", " "))


class Tokenizer:
    """The SentencePiece tokenizers as TensorFlow ops, which hold the vocabulary in the export."""

    def __init__(self, vocabulary: TranslationVocabulary) -> None:
        self._source = self._target = _sentencepiece_op(vocabulary.sentencepiece)
        self.tables = [self._source]
        if vocabulary.target_sentencepiece:
            self._target = _sentencepiece_op(vocabulary.target_sentencepiece)
            self.tables.append(self._target)
        self._prompt, self._prompt_ids = vocabulary.prompt, []
        if self._prompt.startswith(">>"):  # Marian names the target language in a single token
            self._prompt, self._prompt_ids = "", [vocabulary.pieces.ids[self._prompt]]
        self.special_ids = vocabulary.special_ids

    def encode_sources(self, sentences: Tensor) -> Tensor:
        ids = self._encode(self._source, self._prompt + " " + sentences)
        first = tf.tile(tf.constant([self._prompt_ids], tf.int32), [ids.nrows(), 1])
        return tf.concat([first, ids], axis=1) if self._prompt_ids else ids

    def encode(self, sentences: Tensor) -> Tensor:
        """Ragged ids [batch, pieces] of target sentences, each row ending in EOS."""
        return self._encode(self._target, sentences)

    def decode(self, ids: Tensor) -> Tensor:
        """Texts [batch] from ids [batch, pieces], skipping special tokens."""
        return normalise(tf.strings.regex_replace(self._target.detokenize(ids), _PLACEHOLDER, "▁"))

    def id_to_piece(self, ids: Tensor) -> Tensor:
        return self._target.id_to_string(ids)

    def _encode(self, op: tf_text.SentencepieceTokenizer, sentences: Tensor) -> Tensor:
        # SentencePiece writes a space as ▁, so a real ▁ needs a stand-in.
        ids = op.tokenize(tf.strings.regex_replace(normalise(sentences), "▁", _PLACEHOLDER))
        return tf.concat([ids, tf.fill([ids.nrows(), 1], self.special_ids.eos)], axis=1)


def _sentencepiece_op(encoded: str) -> tf_text.SentencepieceTokenizer:
    model = schema.ModelProto.FromString(base64.b64decode(encoded))
    model.trainer_spec.unk_surface = SLOT
    return tf_text.SentencepieceTokenizer(model.SerializeToString())
