"""The parts that several architectures share."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers.attention import KVCache, dot_product_attention, split_heads
from seqwright.shared.models.weights import LINEAR, NORM, WeightMap


def built(layer: Any, width: int) -> Any:
    layer.build((None, None, width))
    return layer


def dense(inputs: int, outputs: int, **options: Any) -> keras.layers.Dense:
    """Built, and filled with zeros, which is fastest. A checkpoint will set it."""
    return built(keras.layers.Dense(outputs, kernel_initializer="zeros", **options), inputs)


def embedding(tokens: int, units: int) -> keras.layers.Embedding:
    return built(keras.layers.Embedding(tokens, units, "zeros"), 0)


def layer_norm(units: int, epsilon: float, **options: Any) -> keras.layers.LayerNormalization:
    return built(keras.layers.LayerNormalization(epsilon=epsilon, **options), units)


def tied_logits(hidden: Tensor, tokens: keras.layers.Embedding) -> Tensor:
    """[..., units] to [..., vocabulary] in float32, through the table of embeddings."""
    table = ops.cast(tokens.embeddings, hidden.dtype)
    if hidden.shape.rank == 3:
        return ops.cast(ops.einsum("btu,vu->btv", hidden, table), "float32")
    # With few rows, a product is several times as fast if the large table comes first.
    return ops.cast(ops.transpose(ops.matmul(table, ops.transpose(hidden))), "float32")


class RMSNorm(keras.layers.Layer):
    def __init__(self, units: int, epsilon: float, dtype: str = "float32") -> None:
        super().__init__(dtype=dtype)
        self.epsilon = epsilon
        self.gamma = self.add_weight((units,), "ones", name="gamma")
        self.built = True

    def call(self, hidden: Tensor) -> Tensor:
        mean_square = ops.mean(hidden * hidden, axis=-1, keepdims=True)
        return hidden * ops.rsqrt(mean_square + self.epsilon) * self.gamma


def freeze(*layers: keras.layers.Layer) -> None:
    for layer in layers:
        layer.trainable = False


def relative_position_buckets(queries: Tensor, keys: Tensor, bidirectional: bool) -> Tensor:
    """[queries, keys]: which of 32 learnt biases each pair of positions gets (Raffel et al. 2020).

    Short distances have a bucket each. Longer ones share buckets that widen logarithmically up to
    a distance of 128.
    """
    offsets = np.arange(-128, 129)
    buckets = 16 if bidirectional else 32
    distance, exact = np.abs(offsets) if bidirectional else np.maximum(-offsets, 0), buckets // 2
    growth = np.log(np.maximum(distance, 1) / exact) / np.log(128 / exact)
    far = np.minimum(exact + (growth * (buckets - exact) + 1e-6).astype(int), buckets - 1)
    table = np.where(distance < exact, distance, far)
    if bidirectional:
        table += buckets * (offsets > 0)
    return ops.take(
        table.astype("int32"), ops.clip(keys[None, :] - queries[:, None], -128, 128) + 128
    )


class PaddedBatch:
    """Hidden states as [rows, time, units]. Training needs these, as XLA needs fixed shapes."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def pack(self, rows: Tensor) -> Tensor:
        return rows

    def unpack(self, hidden: Tensor) -> Tensor:
        return hidden

    def first(self, hidden: Tensor) -> Tensor:
        """[rows, 1, units]."""
        return hidden[:, :1]

    def split_heads(self, hidden: Tensor, heads: int) -> Tensor:
        """[rows, heads, time, units / heads]."""
        return split_heads(hidden, heads)


class PackedBatch(PaddedBatch):
    """Hidden states as [tokens, units], so that no dense layer spends time on padding."""

    def __init__(self, mask: Tensor) -> None:
        super().__init__(mask)
        self._positions = tf.where(mask)
        counted = tf.cumsum(tf.reshape(tf.cast(mask, tf.int32), [-1]))
        self._indices = tf.reshape(tf.maximum(counted - 1, 0), tf.shape(mask))

    def pack(self, rows: Tensor) -> Tensor:
        return tf.gather_nd(rows, self._positions)

    def unpack(self, hidden: Tensor) -> Tensor:
        """Padding gets a copy of the token before it."""
        return tf.gather(hidden, self._indices)

    def first(self, hidden: Tensor) -> Tensor:
        return tf.gather(hidden, self._indices[:, :1])

    def split_heads(self, hidden: Tensor, heads: int) -> Tensor:
        by_head = tf.reshape(hidden, [-1, hidden.shape[-1] // heads])
        return tf.gather(by_head, self._indices[:, None, :] * heads + tf.range(heads)[:, None])


def batch_for(mask: Tensor, training: bool) -> PaddedBatch:
    return PaddedBatch(mask) if training else PackedBatch(mask)


class EncoderLayer(keras.layers.Layer):
    """The transformer layer of BERT, with its layer norms after the residuals or before them."""

    def __init__(
        self, units: int, heads: int, feed_units: int, epsilon: float, pre_norm: bool = False
    ) -> None:
        super().__init__()
        self.heads, self.pre_norm = heads, pre_norm
        self.query, self.key, self.value, self.attention_output = (
            dense(units, units) for _ in range(4)
        )
        self.attention_norm, self.feed_norm = (layer_norm(units, epsilon) for _ in range(2))
        self.feed_in = dense(units, feed_units, activation="gelu")
        self.feed_out = dense(feed_units, units)
        self.built = True

    def call(
        self, hidden: Tensor, batch: PaddedBatch, bias: Tensor = None, first_only: bool = False
    ) -> Tensor:
        """With `first_only`, only the first position is computed: [rows, 1, units]."""
        x = self.attention_norm(hidden) if self.pre_norm else hidden
        k, v = (batch.split_heads(project(x), self.heads) for project in (self.key, self.value))
        if first_only:
            hidden, q = batch.first(hidden), split_heads(self.query(batch.first(x)), self.heads)
            bias = None if bias is None else bias[..., :1, :]
        else:
            q = batch.split_heads(self.query(x), self.heads)
        context, _ = dot_product_attention(q, KVCache(k, v), batch.mask[:, None], bias)
        hidden += self.attention_output(context if first_only else batch.pack(context))
        if self.pre_norm:
            return hidden + self.feed_out(self.feed_in(self.feed_norm(hidden)))
        hidden = self.attention_norm(hidden)
        return self.feed_norm(hidden + self.feed_out(self.feed_in(hidden)))

    def weight_map(self, prefix: str, modules: Sequence[str]) -> WeightMap:
        """`modules` names the four projections, the attention's norm, the two dense layers of the
        feed-forward network, and its norm."""
        layers = [self.query, self.key, self.value, self.attention_output, self.attention_norm]
        layers += [self.feed_in, self.feed_out, self.feed_norm]
        for layer, module in zip(layers, modules, strict=True):
            is_norm = layer in (self.attention_norm, self.feed_norm)
            yield layer, f"{prefix}.{module}", NORM if is_norm else LINEAR
