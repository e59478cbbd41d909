"""BERT (Devlin et al. 2019). MiniLM is a small one."""

from typing import ClassVar, Literal

import keras
import numpy as np
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.sequences import length_mask
from seqwright.shared.models.blocks import (
    EncoderLayer,
    batch_for,
    dense,
    embedding,
    freeze,
    layer_norm,
)
from seqwright.shared.models.weights import EMBEDDING, LINEAR, NORM, Weights


class BertConfig(BaseModel):
    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    layer_norm_eps: float = 1e-12
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False

    @property
    def first_position(self) -> int:
        """The row of the position embeddings that the first token gets."""
        return 0


class Pooler(keras.layers.Layer):
    """A dense layer over the hidden state of [CLS]."""

    first_only = True

    def __init__(self, units: int, activation: str, module: str, classifier: str) -> None:
        super().__init__()
        self.module, self.classifier = module, classifier
        self.dense = dense(units, units, activation=activation)
        self.built = True

    def call(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        return self.dense(hidden[:, 0])

    def load_checkpoint(self, weights: Weights) -> None:
        weights.load([(self.dense, self.module, LINEAR)])


class NoTransform:
    classifier, first_only = "classifier", False

    def __call__(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        return hidden

    def load_checkpoint(self, weights: Weights) -> None:
        """It has no weights."""


class Bert(keras.layers.Layer):
    config_type: ClassVar[type[BaseModel]] = BertConfig
    prefix, stack_module = "bert.", "encoder.layer"
    layer_modules = (
        *("attention.self.query", "attention.self.key", "attention.self.value"),
        *("attention.output.dense", "attention.output.LayerNorm"),
        *("intermediate.dense", "output.dense", "output.LayerNorm"),
    )

    def __init__(self, config: BertConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, self.units, epsilon = config, config.hidden_size, config.layer_norm_eps
        self.max_length = config.max_position_embeddings - config.first_position
        self.tokens = embedding(config.vocab_size, self.units)
        self.positions = embedding(self.max_length, self.units)
        self.embedding_norm = layer_norm(self.units, epsilon)
        self.stack = [
            EncoderLayer(self.units, config.num_attention_heads, config.intermediate_size, epsilon)
            for _ in range(config.num_hidden_layers)
        ]
        self.dropout = Dropout(dropout)
        freeze(self.tokens, self.positions, self.embedding_norm, *self.stack[:frozen_layers])
        self.built = True

    def call(
        self, ids: Tensor, lengths: Tensor, training: bool = False, first_only: bool = False
    ) -> Tensor:
        batch, positions = (
            batch_for(length_mask(lengths, ids), training),
            ops.arange(ops.shape(ids)[1]),
        )
        hidden = self.embedding_norm(batch.pack(self.tokens(ids) + self.positions(positions)))
        bias = self.attention_bias(positions)
        for layer in self.stack:
            hidden = self.dropout(hidden, training=training and layer.trainable)
            is_cut = first_only and layer is self.stack[-1]
            hidden = layer(hidden, batch=batch, bias=bias, first_only=is_cut)
        return hidden if first_only else batch.unpack(hidden)

    def attention_bias(self, positions: Tensor) -> Tensor | None:
        """What is added to every layer's attention scores, [heads, time, time]."""
        return None

    def sequence_head(self) -> Pooler:
        return Pooler(self.units, "tanh", "pooler.dense", "classifier")

    def token_head(self) -> NoTransform:
        return NoTransform()

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix(self.prefix)
        weights.load([(self.tokens, "embeddings.word_embeddings", EMBEDDING)])
        weights.load([(self.embedding_norm, "embeddings.LayerNorm", NORM)])
        name = "embeddings.position_embeddings.weight"
        positions = weights.take(name)[self.config.first_position :]
        weights.assign(self.positions.embeddings, positions + self.segment_vector(weights), name)
        for depth, layer in enumerate(self.stack):
            weights.load(layer.weight_map(f"{self.stack_module}.{depth}", self.layer_modules))
        # Counters that old versions saved, and the heads of pretraining and of other tasks.
        weights.ignore(r"embeddings\.(position|token_type)_ids")
        weights.ignore(r"(cls|lm_head|vocab_\w+|qa_outputs|pooler|pre_classifier|classifier)\.")

    def segment_vector(self, weights: Weights) -> np.ndarray | float:
        """A single text is all of the first segment, whose vector so joins the positions'."""
        return weights.take("embeddings.token_type_embeddings.weight")[0]
