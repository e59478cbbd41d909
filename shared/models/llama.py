"""Llama (Touvron et al. 2023), as SmolLM2 has it: rotary positions, RMS norms, grouped-query
attention and a gated feed-forward network."""

from typing import ClassVar, Literal

import keras
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.attention import KVCache, dot_product_attention, rotate, split_heads
from seqwright.shared.models.blocks import RMSNorm, dense, embedding, freeze, tied_logits
from seqwright.shared.models.weights import EMBEDDING, LINEAR, NORM, WeightMap, Weights


class RopeParameters(BaseModel):
    rope_theta: float
    rope_type: Literal["default"] = "default"


class LlamaConfig(BaseModel):
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    num_key_value_heads: int | None = None
    head_dim: int | None = None
    rms_norm_eps: float = 1e-6
    tie_word_embeddings: bool = False
    rope_theta: float = 10_000
    rope_parameters: RopeParameters | None = None
    """Where transformers 5 keeps `rope_theta`."""
    rope_scaling: None = None
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False

    @property
    def key_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads


class LlamaBlock(keras.layers.Layer):
    def __init__(self, config: LlamaConfig, dropout: float) -> None:
        super().__init__()
        units, inner, size = config.hidden_size, config.intermediate_size, config.head_size
        self.heads, self.key_heads = config.num_attention_heads, config.key_heads
        self.theta, self.dropout = (config.rope_parameters or config).rope_theta, Dropout(dropout)
        self.attention_norm, self.feed_norm = (RMSNorm(units, config.rms_norm_eps) for _ in "12")
        self.q = dense(units, self.heads * size, use_bias=False)
        self.k, self.v = (dense(units, self.key_heads * size, use_bias=False) for _ in "kv")
        self.o = dense(self.heads * size, units, use_bias=False)
        self.gate, self.up = (dense(units, inner, use_bias=False) for _ in range(2))
        self.down = dense(inner, units, use_bias=False)
        self.built = True

    def call(
        self,
        hidden: Tensor,
        positions: Tensor,
        cache: KVCache,
        attention_mask: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, KVCache]:
        x = self.attention_norm(hidden)
        q = rotate(split_heads(self.q(x), self.heads), positions[:, None], self.theta)
        k = rotate(split_heads(self.k(x), self.key_heads), positions[:, None], self.theta)
        cache = cache.extend(KVCache(k, split_heads(self.v(x), self.key_heads)))
        hidden += self.dropout(self.o(self._attend(q, cache, attention_mask)), training=training)
        x = self.feed_norm(hidden)
        outputs = self.down(ops.silu(self.gate(x)) * self.up(x))
        return hidden + self.dropout(outputs, training=training), cache

    def _attend(self, q: Tensor, cache: KVCache, mask: Tensor) -> Tensor:
        """The heads that share their keys become further queries, so that no key is copied."""
        (rows, _, steps, size), group = ops.shape(q), self.heads // self.key_heads
        q = ops.reshape(q, (rows, self.key_heads, group * steps, size))
        context, _ = dot_product_attention(q, cache, ops.tile(mask, (1, group, 1)))
        context = ops.reshape(context, (rows, group, steps, self.key_heads, size))
        return ops.reshape(
            ops.transpose(context, (0, 2, 3, 1, 4)), (rows, steps, self.heads * size)
        )

    def weight_map(self, prefix: str) -> WeightMap:
        yield self.attention_norm, f"{prefix}.input_layernorm", NORM
        yield self.feed_norm, f"{prefix}.post_attention_layernorm", NORM
        for name in "qkvo":
            yield getattr(self, name), f"{prefix}.self_attn.{name}_proj", LINEAR
        for name in ("gate", "up", "down"):
            yield getattr(self, name), f"{prefix}.mlp.{name}_proj", LINEAR


class Llama(keras.Model):
    config_type: ClassVar[type[BaseModel]] = LlamaConfig

    def __init__(self, config: LlamaConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, self.max_length = config, config.max_position_embeddings
        size, units = config.vocab_size, config.hidden_size
        self.tokens = embedding(size, units)
        self.lm_head = None if config.tie_word_embeddings else embedding(size, units)
        self.blocks = [LlamaBlock(config, dropout) for _ in range(config.num_hidden_layers)]
        self.norm = RMSNorm(units, config.rms_norm_eps)
        freeze(self.tokens, self.lm_head or self.tokens, *self.blocks[:frozen_layers])
        self.built = True

    def empty_caches(self, rows: Tensor) -> list[KVCache]:
        empty = ops.zeros(
            (rows, self.config.key_heads, 0, self.config.head_size), self.compute_dtype
        )
        return [KVCache(empty, empty) for _ in self.blocks]

    def call(
        self,
        ids: Tensor,
        positions: Tensor,
        caches: list[KVCache],
        attention_mask: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, list[KVCache]]:
        hidden, extended = self.tokens(ids), []
        for block, cache in zip(self.blocks, caches, strict=True):
            is_trained = training and block.trainable
            hidden, cache = block(hidden, positions, cache, attention_mask, training=is_trained)
            extended.append(cache)
        return self.norm(hidden), extended

    def logits(self, hidden: Tensor) -> Tensor:
        return tied_logits(hidden, self.lm_head or self.tokens)

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("model.")
        weights.load([(self.tokens, "embed_tokens", EMBEDDING), (self.norm, "norm", NORM)])
        if self.lm_head:
            weights.load([(self.lm_head, "lm_head", EMBEDDING)])
        for depth, block in enumerate(self.blocks):
            weights.load(block.weight_map(f"layers.{depth}"))
        weights.ignore(r"lm_head\.|layers\.\d+\.self_attn\.rotary_emb\.")
