"""The small text encoder that `distill` trains: a table of a tokenizer's pieces, and a BiLSTM."""

from collections.abc import Sequence
from typing import ClassVar

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from pydantic import BaseModel
from sklearn.decomposition import PCA

from seqwright.shared.config.sections import EncoderConfig
from seqwright.shared.contract import Tensor
from seqwright.shared.export.runtime import Export
from seqwright.shared.export.signatures import signature
from seqwright.shared.layers import Dropout, Pooling, SequenceEncoder, WordDropout
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.models.bert import NoTransform
from seqwright.shared.models.weights import Weights
from seqwright.shared.models.windows import SlidingWindows

MAX_LENGTH = 512


class StudentConfig(BaseModel):
    vocab_size: int
    word_size: int
    word_dropout: float
    unk_token_id: int
    trains_table: bool
    """Vectors from a teacher stay as they are, so that those of unseen pieces still fit in."""
    encoder: EncoderConfig


class AttentionHead(keras.layers.Layer):
    classifier, first_only = "classifier", False

    def __init__(self, units: int) -> None:
        super().__init__()
        self.pool = Pooling("attention")
        self.pool.build((None, None, units))
        self.built = True

    def call(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        return self.pool(hidden, lengths)[0]


class Student(keras.layers.Layer):
    config_type: ClassVar[type[BaseModel]] = StudentConfig

    def __init__(self, config: StudentConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        rate = config.word_dropout
        self.forget = WordDropout(rate, rate, config.vocab_size, config.unk_token_id)
        self.tokens = keras.layers.Embedding(
            config.vocab_size, config.word_size, trainable=config.trains_table
        )
        self.dropout = Dropout(dropout)
        self.encoder = SequenceEncoder.from_settings(config.encoder)
        self.units, self.max_length = self.encoder.width, MAX_LENGTH
        self.tokens.build()
        self.encoder.build((None, None, config.word_size))
        self.built = True

    def call(
        self, ids: Tensor, lengths: Tensor, training: bool = False, first_only: bool = False
    ) -> Tensor:
        vectors = self.dropout(self.tokens(self.forget(ids, training=training)), training=training)
        return self.encoder(vectors, lengths, training=training)

    def sequence_head(self) -> AttentionHead:
        return AttentionHead(self.units)

    def token_head(self) -> NoTransform:
        return NoTransform()

    def load_checkpoint(self, weights: Weights) -> None:
        raise weights.checkpoint.refusal("It is a student.", "Give its run folder.")


def piece_vectors(teacher: SlidingWindows, pieces: Sequence[np.ndarray], size: int) -> np.ndarray:
    """[pieces, size]: what the teacher knows of each piece of the student, which is given in the
    teacher's ids. That is its embedding, and the network's output for it alone, as in Model2Vec,
    reduced to their principal components."""

    @signature(ids=tf.TensorSpec([None, None], tf.int32))
    def read(ids: Tensor) -> dict[str, Tensor]:
        def mean(vectors: Tensor) -> Tensor:
            return Pooling("mean")(vectors, lengths_of(ids))[0]

        outputs = teacher.per_piece(ids, lambda hidden, _: hidden, teacher.network.units)
        return {"in": mean(teacher.network.tokens(ops.maximum(ids - 1, 0))), "out": mean(outputs)}

    rows = Export({"read": read}).rows("read", ids=[ids + 1 for ids in pieces])
    blocks = []
    for name in ("in", "out"):
        block = np.stack([row[name] for row in rows])
        block -= block.mean(axis=0)
        blocks.append(block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-9))
    joined = np.hstack(blocks)
    vectors = PCA(min(size, *joined.shape), random_state=0).fit_transform(joined)
    vectors /= np.sqrt(vectors.std(axis=0) + 1e-9)  # half-way to whitening
    return np.pad(0.5 * vectors / (vectors.std() + 1e-9), [(0, 0), (0, size - vectors.shape[1])])
