"""ModernBERT (Warner et al. 2024): rotary positions, gated feed-forward networks, and attention
that is global in every third layer and local in the others."""

from typing import ClassVar, Literal

import keras
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout, Pooling
from seqwright.shared.layers.attention import KVCache, dot_product_attention, rotate
from seqwright.shared.layers.sequences import length_mask
from seqwright.shared.models.blocks import (
    PaddedBatch,
    batch_for,
    dense,
    embedding,
    freeze,
    layer_norm,
)
from seqwright.shared.models.weights import EMBEDDING, LINEAR, NORM, WeightMap, Weights

MAX_LENGTH = 1024
"""Below the model's 8,192 positions, since attention takes memory for the square of this."""

LayerType = Literal["full_attention", "sliding_attention"]


class Rope(BaseModel):
    rope_theta: float
    rope_type: Literal["default"] = "default"


class ModernBertConfig(BaseModel):
    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    local_attention: int = 128
    norm_eps: float = 1e-5
    classifier_pooling: Literal["cls", "mean"] = "cls"
    classifier_bias: bool = False
    hidden_activation: Literal["gelu"] = "gelu"
    classifier_activation: Literal["gelu"] = "gelu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    norm_bias: Literal[False] = False
    # transformers 4 writes the first three of these, and transformers 5 the other two.
    global_attn_every_n_layers: int = 3
    global_rope_theta: float = 160_000
    local_rope_theta: float = 10_000
    layer_types: list[LayerType] | None = None
    rope_parameters: dict[LayerType, Rope] | None = None

    def is_global(self, depth: int) -> bool:
        if self.layer_types:
            return self.layer_types[depth] == "full_attention"
        return depth % self.global_attn_every_n_layers == 0

    def rope_theta(self, is_global: bool) -> float:
        if self.rope_parameters:
            return self.rope_parameters[
                "full_attention" if is_global else "sliding_attention"
            ].rope_theta
        return self.global_rope_theta if is_global else self.local_rope_theta

    def make_norm(self) -> keras.layers.LayerNormalization:
        return layer_norm(self.hidden_size, self.norm_eps, center=False)


class ModernBertLayer(keras.layers.Layer):
    def __init__(self, config: ModernBertConfig, depth: int) -> None:
        super().__init__()
        units, self.heads = config.hidden_size, config.num_attention_heads
        self.radius = None if config.is_global(depth) else config.local_attention // 2
        self.theta = config.rope_theta(config.is_global(depth))
        self.attention_norm = config.make_norm() if depth else keras.layers.Identity()
        self.qkv = dense(units, 3 * units, use_bias=False)
        self.attention_output = dense(units, units, use_bias=False)
        self.feed_norm = config.make_norm()
        self.feed_in = dense(units, 2 * config.intermediate_size, use_bias=False)
        self.feed_out = dense(config.intermediate_size, units, use_bias=False)
        self.autocast = False  # the residual stream outgrows float16
        self.built = True

    def call(self, hidden: Tensor, batch: PaddedBatch) -> Tensor:
        projected = batch.split_heads(self.qkv(self.attention_norm(hidden)), 3 * self.heads)
        q, k, v = ops.split(projected, 3, axis=1)  # each [rows, heads, time, head size]
        positions, mask = ops.arange(ops.shape(q)[2]), batch.mask[:, None]
        if self.radius is not None:
            mask &= ops.abs(positions[:, None] - positions[None, :]) <= self.radius
        q, k = (rotate(x, positions, self.theta) for x in (q, k))
        context, _ = dot_product_attention(q, KVCache(k, v), mask)
        hidden += ops.cast(self.attention_output(batch.pack(context)), hidden.dtype)
        inputs, gate = ops.split(self.feed_in(self.feed_norm(hidden)), 2, axis=-1)
        outputs = self.feed_out(ops.gelu(inputs, approximate=False) * gate)
        return hidden + ops.cast(outputs, hidden.dtype)

    def weight_map(self, prefix: str) -> WeightMap:
        yield self.attention_norm, f"{prefix}.attn_norm", NORM
        yield self.qkv, f"{prefix}.attn.Wqkv", LINEAR
        yield self.attention_output, f"{prefix}.attn.Wo", LINEAR
        yield self.feed_norm, f"{prefix}.mlp_norm", NORM
        yield self.feed_in, f"{prefix}.mlp.Wi", LINEAR
        yield self.feed_out, f"{prefix}.mlp.Wo", LINEAR


class PredictionHead(keras.layers.Layer):
    classifier, first_only = "classifier", False

    def __init__(self, config: ModernBertConfig, pooling: str | None) -> None:
        super().__init__()
        self.pooling, self.mean, units = pooling, Pooling("mean"), config.hidden_size
        self.dense = dense(units, units, activation="gelu", use_bias=config.classifier_bias)
        self.norm = config.make_norm()
        self.built = True

    def call(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        if self.pooling:
            hidden = self.mean(hidden, lengths)[0] if self.pooling == "mean" else hidden[:, 0]
        return self.norm(self.dense(hidden))

    def load_checkpoint(self, weights: Weights) -> None:
        if "head.dense.weight" in weights:
            weights.load([(self.dense, "head.dense", LINEAR), (self.norm, "head.norm", NORM)])
        else:  # the model was saved without any head
            self.dense.kernel.assign(ops.eye(self.dense.units))


class ModernBert(keras.layers.Layer):
    config_type: ClassVar[type[BaseModel]] = ModernBertConfig

    def __init__(self, config: ModernBertConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, self.units = config, config.hidden_size
        self.max_length = min(config.max_position_embeddings, MAX_LENGTH)
        self.tokens = embedding(config.vocab_size, self.units)
        self.embedding_norm = config.make_norm()
        self.stack = [ModernBertLayer(config, depth) for depth in range(config.num_hidden_layers)]
        self.final_norm = config.make_norm()
        self.dropout = Dropout(dropout)
        freeze(self.tokens, self.embedding_norm, *self.stack[:frozen_layers])
        self.built = True

    def call(
        self, ids: Tensor, lengths: Tensor, training: bool = False, first_only: bool = False
    ) -> Tensor:
        batch = batch_for(length_mask(lengths, ids), training)
        hidden = self.embedding_norm(batch.pack(self.tokens(ids)))
        hidden = ops.cast(self.dropout(hidden, training=training), "float32")
        for layer in self.stack:
            hidden = layer(hidden, batch=batch)
        return batch.unpack(self.final_norm(hidden))

    def sequence_head(self) -> PredictionHead:
        return PredictionHead(self.config, self.config.classifier_pooling)

    def token_head(self) -> PredictionHead:
        return PredictionHead(self.config, pooling=None)

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("model.")
        weights.load([(self.tokens, "embeddings.tok_embeddings", EMBEDDING)])
        weights.load([(self.embedding_norm, "embeddings.norm", NORM)])
        for depth, layer in enumerate(self.stack):
            weights.load(layer.weight_map(f"layers.{depth}"))
        weights.load([(self.final_norm, "final_norm", NORM)])
        weights.ignore(r"(head|decoder|classifier)\.")  # of pretraining and of other tasks
