"""SentencePiece (Kudo and Richardson 2018), whose op holds the whole model."""

import base64

import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.tokenizers.base import Tokenizer
from seqwright.shared.tokenizers.specs import SentencePieceSpec


class SentencePieceTokenizer(Tokenizer):
    def __init__(self, spec: SentencePieceSpec) -> None:
        self.ops = tf_text.SentencepieceTokenizer(base64.b64decode(spec.model))
        self.special_ids, self.tables = spec.special_ids, [self.ops]

    def __call__(self, texts: Tensor) -> Tensor:
        return self.ops.tokenize(texts)
