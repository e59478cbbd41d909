"""T5 (Raffel et al. 2020), and Flan-T5, whose feed-forward networks are gated.

T5 was trained in bfloat16. Its residual stream passes the largest float16, so under that policy the
stream and the layers that read or write it stay in float32.
"""

from typing import Any, ClassVar, Literal, Self, TypeAlias

import keras
from keras import ops
from pydantic import BaseModel, model_validator

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.attention import (
    KVCache,
    causal_mask,
    dot_product_attention,
    split_heads,
)
from seqwright.shared.models.blocks import (
    RMSNorm,
    dense,
    embedding,
    freeze,
    relative_position_buckets,
    tied_logits,
)
from seqwright.shared.models.weights import EMBEDDING, LINEAR, NORM, WeightMap, Weights

Context: TypeAlias = tuple[list[KVCache], Tensor]
"""The source's keys and values for each layer of the decoder, and its mask [batch, 1, time]."""


class T5Config(BaseModel):
    vocab_size: int
    d_model: int
    d_kv: int
    d_ff: int
    num_layers: int
    num_heads: int
    has_lm_head: bool
    num_decoder_layers: int | None = None
    feed_forward_proj: Literal["relu", "gated-gelu"] = "relu"
    layer_norm_epsilon: float = 1e-6
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None
    relative_attention_num_buckets: Literal[32] = 32
    relative_attention_max_distance: Literal[128] = 128
    decoder_start_token_id: Literal[0] = 0

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        self.num_decoder_layers = self.num_decoder_layers or self.num_layers
        if self.scale_decoder_outputs is None:  # transformers 4 has no such field
            self.scale_decoder_outputs = self.tie_word_embeddings
        return self


def _stream_policy() -> str:
    policy = keras.config.dtype_policy()
    return "float32" if policy.compute_dtype == "float16" else policy.name


def _norm(config: T5Config) -> RMSNorm:
    return RMSNorm(config.d_model, config.layer_norm_epsilon, _stream_policy())


class T5Attention(keras.layers.Layer):
    """With its layer norm. The scores are not scaled."""

    def __init__(self, config: T5Config, has_position_bias: bool = False) -> None:
        super().__init__()
        self.heads, inner = config.num_heads, config.num_heads * config.d_kv
        self.position_bias = embedding(32, self.heads) if has_position_bias else None
        self.q, self.k, self.v = (dense(config.d_model, inner, use_bias=False) for _ in range(3))
        self.o = dense(inner, config.d_model, use_bias=False, dtype=_stream_policy())
        self.norm = _norm(config)
        self.built = True

    def key_values(self, x: Tensor) -> KVCache:
        return KVCache(split_heads(self.k(x), self.heads), split_heads(self.v(x), self.heads))

    def attend(
        self, x: Tensor, cache: KVCache, mask: Tensor, bias: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        q = split_heads(self.q(x), self.heads)
        context, weights = dot_product_attention(q, cache, mask, bias, scale=1.0)
        return self.o(context), weights

    def bias_for(self, queries: Tensor, keys: Tensor, bidirectional: bool) -> Tensor:
        """[heads, queries, keys], for those positions. The first layer's serves the whole stack."""
        assert self.position_bias
        buckets = relative_position_buckets(queries, keys, bidirectional)
        return ops.transpose(self.position_bias(buckets), (2, 0, 1))

    def weight_map(self, prefix: str, module: str) -> WeightMap:
        for name in "qkvo":
            yield getattr(self, name), f"{prefix}.{module}.{name}", LINEAR
        yield self.norm, f"{prefix}.layer_norm", NORM
        if self.position_bias:
            yield self.position_bias, f"{prefix}.{module}.relative_attention_bias", EMBEDDING


class T5Block(keras.layers.Layer):
    def __init__(self, config: T5Config, depth: int, is_decoder: bool) -> None:
        super().__init__()
        self.self_attention = T5Attention(config, has_position_bias=depth == 0)
        self.cross_attention: Any = T5Attention(config) if is_decoder else None
        self.feed_in = dense(config.d_model, config.d_ff, use_bias=False)
        is_gated = config.feed_forward_proj == "gated-gelu"
        self.gate = dense(config.d_model, config.d_ff, use_bias=False) if is_gated else None
        self.feed_out = dense(config.d_ff, config.d_model, use_bias=False, dtype=_stream_policy())
        self.feed_norm = _norm(config)
        self.built = True

    def feed_forward(self, hidden: Tensor) -> Tensor:
        x = self.feed_norm(hidden)
        inner = ops.cast(self.feed_in(x), x.dtype)
        if not self.gate:
            return self.feed_out(ops.relu(inner))
        return self.feed_out(ops.gelu(inner, approximate=True) * ops.cast(self.gate(x), x.dtype))

    def weight_map(self, prefix: str) -> WeightMap:
        yield from self.self_attention.weight_map(f"{prefix}.0", "SelfAttention")
        if self.cross_attention:
            yield from self.cross_attention.weight_map(f"{prefix}.1", "EncDecAttention")
        prefix += ".2" if self.cross_attention else ".1"
        yield self.feed_norm, f"{prefix}.layer_norm", NORM
        yield self.feed_in, f"{prefix}.DenseReluDense.{'wi_0' if self.gate else 'wi'}", LINEAR
        if self.gate:
            yield self.gate, f"{prefix}.DenseReluDense.wi_1", LINEAR
        yield self.feed_out, f"{prefix}.DenseReluDense.wo", LINEAR


class T5(keras.Model):
    config_type: ClassVar[type[BaseModel]] = T5Config

    def __init__(self, config: T5Config, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, size, units = config, config.vocab_size, config.d_model
        self.tokens = embedding(size, units)
        self.lm_head = dense(units, size, use_bias=False) if config.has_lm_head else None
        self.encoder = [T5Block(config, depth, False) for depth in range(config.num_layers)]
        self.encoder_norm = _norm(config)
        self.decoder = [T5Block(config, d, True) for d in range(config.num_decoder_layers or 0)]
        self.decoder_norm = _norm(config)
        self.dropout = Dropout(dropout, dtype=_stream_policy())
        freeze(self.tokens, self.lm_head or self.tokens, *self.encoder[:frozen_layers])
        self.built = True

    def call(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        caches, context = self.encode(source, training)
        hidden, attention, _ = self._decode(previous, caches, context, training)
        logits = self.lm_head(hidden) if self.lm_head else tied_logits(hidden, self.tokens)
        return logits, ops.mean(attention, axis=1)

    def encode(self, source: Tensor, training: bool = False) -> tuple[list[KVCache], Context]:
        hidden, mask = self._embed(source), ops.not_equal(source, 0)[:, None]
        positions = ops.arange(ops.shape(source)[1])
        bias = self.encoder[0].self_attention.bias_for(positions, positions, bidirectional=True)
        for block in self.encoder:
            attention, is_trained = block.self_attention, training and block.trainable
            x = attention.norm(hidden)
            attended, _ = attention.attend(x, attention.key_values(x), mask, bias)
            hidden += self.dropout(attended, training=is_trained)
            hidden += self.dropout(block.feed_forward(hidden), training=is_trained)
        encoded = self.encoder_norm(hidden)
        memories = [block.cross_attention.key_values(encoded) for block in self.decoder]
        return [memory.emptied() for memory in memories], (memories, mask)

    def step(
        self, last: Tensor, caches: list[KVCache], context: Context
    ) -> tuple[Tensor, list[KVCache]]:
        hidden, _, caches = self._decode(last[:, None], caches, context)
        if self.lm_head:
            return self.lm_head(hidden[:, 0]), caches
        return tied_logits(hidden[:, 0], self.tokens), caches

    def load_checkpoint(self, weights: Weights) -> None:
        weights.load([(self.tokens, "shared", EMBEDDING)])
        if self.lm_head:
            weights.load([(self.lm_head, "lm_head", LINEAR)])
        for side in ("encoder", "decoder"):
            weights.load([(getattr(self, f"{side}_norm"), f"{side}.final_layer_norm", NORM)])
            for depth, block in enumerate(getattr(self, side)):
                weights.load(block.weight_map(f"{side}.block.{depth}.layer"))
        weights.ignore(r"(en|de)coder\.embed_tokens\.")  # copies of `shared`
        weights.ignore(r"decoder\.block\.0\.layer\.1\.EncDecAttention\.relative")  # never read

    def _embed(self, ids: Tensor) -> Tensor:
        return ops.cast(self.tokens(ids), self.dropout.compute_dtype)

    def _decode(
        self, ids: Tensor, caches: list[KVCache], context: Context, training: bool = False
    ) -> tuple[Tensor, Tensor, list[KVCache]]:
        """The hidden states, the last layer's cross-attention weights, and the extended caches."""
        (memories, source_mask), steps = context, ops.shape(ids)[1]
        positions = ops.arange(caches[0].length + steps)
        bias = self.decoder[0].self_attention.bias_for(positions[-steps:], positions, False)
        hidden, mask, extended = self._embed(ids), causal_mask(steps, ops.size(positions)), []
        for block, cache, memory in zip(self.decoder, caches, memories, strict=True):
            x = block.self_attention.norm(hidden)
            extended.append(cache.extend(block.self_attention.key_values(x)))
            attended, _ = block.self_attention.attend(x, extended[-1], mask, bias)
            hidden += self.dropout(attended, training=training)
            # The beams of a source become its queries, [sources, beams * steps, units].
            x = block.cross_attention.norm(hidden)
            x = ops.reshape(x, (ops.shape(source_mask)[0], -1, self.config.d_model))
            attended, attention = block.cross_attention.attend(x, memory, source_mask)
            hidden += self.dropout(ops.reshape(attended, ops.shape(hidden)), training=training)
            hidden += self.dropout(block.feed_forward(hidden), training=training)
        hidden = self.decoder_norm(hidden)
        if self.config.scale_decoder_outputs:
            hidden *= self.config.d_model**-0.5
        return hidden, attention, extended
