"""GPT-2 (Radford et al. 2019): learnt positions, and a layer norm before each residual branch."""

from typing import ClassVar, Literal

import keras
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.attention import KVCache, dot_product_attention, split_heads
from seqwright.shared.models.blocks import dense, embedding, freeze, layer_norm, tied_logits
from seqwright.shared.models.weights import EMBEDDING, NORM, Layout, Stored, WeightMap, Weights

_CONV1D: Layout = {"kernel": Stored("weight", (0, 1)), "bias": Stored("bias", (0,))}
"""What GPT-2 calls Conv1D is a dense layer, stored [in, out]."""


class Gpt2Config(BaseModel):
    vocab_size: int
    n_embd: int
    n_layer: int
    n_head: int
    n_positions: int
    n_inner: int | None = None
    layer_norm_epsilon: float = 1e-5
    activation_function: Literal["gelu_new", "gelu_pytorch_tanh"] = "gelu_new"
    scale_attn_weights: Literal[True] = True
    scale_attn_by_inverse_layer_idx: Literal[False] = False
    tie_word_embeddings: Literal[True] = True


class Gpt2Block(keras.layers.Layer):
    def __init__(self, config: Gpt2Config, dropout: float) -> None:
        super().__init__()
        units, inner = config.n_embd, config.n_inner or 4 * config.n_embd
        self.heads, self.dropout = config.n_head, Dropout(dropout)
        self.attention_norm = layer_norm(units, config.layer_norm_epsilon)
        self.qkv, self.attention_output = dense(units, 3 * units), dense(units, units)
        self.feed_norm = layer_norm(units, config.layer_norm_epsilon)
        self.feed_in, self.feed_out = dense(units, inner), dense(inner, units)
        self.built = True

    def call(
        self, hidden: Tensor, cache: KVCache, attention_mask: Tensor, training: bool = False
    ) -> tuple[Tensor, KVCache]:
        projected = self.qkv(self.attention_norm(hidden))
        q, k, v = (split_heads(x, self.heads) for x in ops.split(projected, 3, axis=-1))
        cache = cache.extend(KVCache(k, v))
        context, _ = dot_product_attention(q, cache, attention_mask)
        hidden += self.dropout(self.attention_output(context), training=training)
        inner = ops.gelu(self.feed_in(self.feed_norm(hidden)), approximate=True)
        return hidden + self.dropout(self.feed_out(inner), training=training), cache

    def weight_map(self, prefix: str) -> WeightMap:
        yield self.attention_norm, f"{prefix}.ln_1", NORM
        yield self.qkv, f"{prefix}.attn.c_attn", _CONV1D
        yield self.attention_output, f"{prefix}.attn.c_proj", _CONV1D
        yield self.feed_norm, f"{prefix}.ln_2", NORM
        yield self.feed_in, f"{prefix}.mlp.c_fc", _CONV1D
        yield self.feed_out, f"{prefix}.mlp.c_proj", _CONV1D


class Gpt2(keras.Model):
    config_type: ClassVar[type[BaseModel]] = Gpt2Config

    def __init__(self, config: Gpt2Config, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, self.max_length = config, config.n_positions
        self.tokens = embedding(config.vocab_size, config.n_embd)
        self.positions = embedding(config.n_positions, config.n_embd)
        self.blocks = [Gpt2Block(config, dropout) for _ in range(config.n_layer)]
        self.norm = layer_norm(config.n_embd, config.layer_norm_epsilon)
        freeze(self.tokens, self.positions, *self.blocks[:frozen_layers])
        self.built = True

    def empty_caches(self, rows: Tensor) -> list[KVCache]:
        heads = self.config.n_head
        empty = ops.zeros((rows, heads, 0, self.config.n_embd // heads), self.compute_dtype)
        return [KVCache(empty, empty) for _ in self.blocks]

    def call(
        self,
        ids: Tensor,
        positions: Tensor,
        caches: list[KVCache],
        attention_mask: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, list[KVCache]]:
        hidden, extended = self.tokens(ids) + self.positions(positions), []
        for block, cache in zip(self.blocks, caches, strict=True):
            hidden, cache = block(
                hidden, cache, attention_mask, training=training and block.trainable
            )
            extended.append(cache)
        return self.norm(hidden), extended

    def logits(self, hidden: Tensor) -> Tensor:
        return tied_logits(hidden, self.tokens)

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("transformer.")
        weights.load([(self.tokens, "wte", EMBEDDING), (self.positions, "wpe", EMBEDDING)])
        weights.load([(self.norm, "ln_f", NORM)])
        for depth, block in enumerate(self.blocks):
            weights.load(block.weight_map(f"h.{depth}"))
        weights.ignore(r"lm_head\.|h\.\d+\.attn\.(masked_)?bias")  # a copy, and the causal mask
