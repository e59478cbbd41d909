"""The transformer layer that Whisper and Marian have from BART. Each applies its norms itself."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers.attention import KVCache, dot_product_attention, split_heads
from seqwright.shared.models.blocks import dense, layer_norm
from seqwright.shared.models.weights import LINEAR, NORM, WeightMap

EPSILON = 1e-5


class Attention(keras.layers.Layer):
    """With its layer norm."""

    def __init__(self, units: int, heads: int, key_bias: bool) -> None:
        super().__init__()
        self.heads, self.norm = heads, layer_norm(units, EPSILON)
        self.q, self.v, self.out = (dense(units, units) for _ in range(3))
        self.k = dense(units, units, use_bias=key_bias)
        self.built = True

    def key_values(self, x: Tensor) -> KVCache:
        return KVCache(split_heads(self.k(x), self.heads), split_heads(self.v(x), self.heads))

    def attend(self, x: Tensor, cache: KVCache, mask: Tensor = None) -> tuple[Tensor, Tensor]:
        context, weights = dot_product_attention(split_heads(self.q(x), self.heads), cache, mask)
        return self.out(context), weights

    def attend_by_beams(
        self, x: Tensor, memory: KVCache, mask: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        """The beams of an input become its queries, [inputs, beams * steps, units]."""
        queries = ops.reshape(x, (ops.shape(memory.key)[0], -1, x.shape[-1]))
        attended, weights = self.attend(queries, memory, mask)
        return ops.reshape(attended, ops.shape(x)), weights

    def weight_map(self, module: str) -> WeightMap:
        for name in ("q", "k", "v", "out"):
            yield getattr(self, name), f"{module}.{name}_proj", LINEAR
        yield self.norm, f"{module}_layer_norm", NORM


class Block(keras.layers.Layer):
    def __init__(
        self,
        units: int,
        heads: int,
        feed_units: int,
        is_decoder: bool,
        activation: str = "gelu",
        key_bias: bool = False,
    ) -> None:
        super().__init__()
        self.self_attention = Attention(units, heads, key_bias)
        self.cross_attention: Any = Attention(units, heads, key_bias) if is_decoder else None
        self.feed_in = dense(units, feed_units, activation=activation)
        self.feed_out, self.feed_norm = dense(feed_units, units), layer_norm(units, EPSILON)
        self.built = True

    def feed_forward(self, hidden: Tensor) -> Tensor:
        return self.feed_out(self.feed_in(self.feed_norm(hidden)))

    def weight_map(self, prefix: str) -> WeightMap:
        yield from self.self_attention.weight_map(f"{prefix}.self_attn")
        if self.cross_attention:
            yield from self.cross_attention.weight_map(f"{prefix}.encoder_attn")
        yield self.feed_in, f"{prefix}.fc1", LINEAR
        yield self.feed_out, f"{prefix}.fc2", LINEAR
        yield self.feed_norm, f"{prefix}.final_layer_norm", NORM
