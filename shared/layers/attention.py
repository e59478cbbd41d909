"""Attention: a weighted average of a sequence, with weights that depend on a query."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor, masked_softmax, padding_mask


class KVCache(NamedTuple):
    """Keys and values, each [batch, heads, time, head size].

    A decoder extends its cache by concatenation. keras-hub updates one in place with an XLA op,
    which an export cannot hold.
    """

    key: Tensor
    value: Tensor

    @property
    def length(self) -> Tensor:
        return ops.shape(self.key)[2]

    def extend(self, new: "KVCache") -> "KVCache":
        return KVCache(*(ops.concatenate(pair, axis=2) for pair in zip(self, new, strict=True)))

    def emptied(self) -> "KVCache":
        return KVCache(self.key[:, :, :0], self.value[:, :, :0])


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """[batch, time, units] to [batch, heads, time, units / heads]."""
    shape = (*ops.shape(vectors)[:2], heads, vectors.shape[-1] // heads)
    return ops.transpose(ops.reshape(vectors, shape), (0, 2, 1, 3))


def dot_product_attention(
    q: Tensor, cache: KVCache, mask: Tensor, bias: Tensor = None, scale: float | None = None
) -> tuple[Tensor, Tensor]:
    """softmax(q kᵀ × scale + bias) v, for every transformer here (Vaswani et al. 2017).

    Args:
        q: [batch, heads, queries, head size].
        cache: The keys and values.
        mask: [batch or 1, queries or 1, time]; false where a query may not attend. None for
            no mask.
        bias: Broadcasts to the scores, [batch, heads, queries, time].
        scale: By default, 1 / sqrt(head size).

    Returns:
        The heads' outputs side by side, [batch, queries, units], and the attention weights.
    """
    _, heads, _, head_size = q.shape
    scale = head_size**-0.5 if scale is None else scale
    scores = ops.einsum("bhqd,bhtd->bhqt", q * scale, cache.key)
    if bias is not None:
        scores += ops.cast(bias, scores.dtype)
    weights = ops.softmax(scores) if mask is None else masked_softmax(scores, mask[:, None])
    context = ops.transpose(ops.matmul(weights, cache.value), (0, 2, 1, 3))
    return ops.reshape(context, (*ops.shape(context)[:2], heads * head_size)), weights


def causal_mask(queries: Tensor, keys: Tensor) -> Tensor:
    """[1, queries, keys], where the queries are the last keys and the others are cached."""
    positions = ops.arange(keys)
    return positions[None, None, :] <= positions[None, -queries:, None]


def rotate(vectors: Tensor, positions: Tensor, theta: float = 10_000) -> Tensor:
    """Apply rotary position embeddings (Su et al. 2021) to [batch, heads, time, head size]."""
    half = vectors.shape[-1] // 2
    frequencies = (theta ** -(np.arange(half) / half)).astype("float32")
    angles = ops.cast(positions, "float32")[..., None] * frequencies  # [..., time, half]
    cos, sin = (ops.cast(wave(angles), vectors.dtype) for wave in (ops.cos, ops.sin))
    x, y = ops.split(vectors, 2, axis=-1)
    return ops.concatenate([x * cos - y * sin, y * cos + x * sin], axis=-1)


@keras.saving.register_keras_serializable("seqwright")
class AdditiveAttention(keras.layers.Layer):
    """Scores each position by v · tanh(W query + U memory) (Bahdanau et al. 2015).

    Keras's layer of this name leaves out both projections.

    Args:
        units: Size of the two projections.

    Call arguments:
        query: [batch, queries, query features].
        memory: The sequence attended to, [batch, time, features].
        lengths: [batch]. By default, the Keras mask of `memory` marks its padding.

    Returns:
        The contexts [batch, queries, features] and the attention weights [batch, queries, time].

    Example:
        >>> query, memory = np.ones((1, 1, 4)), np.ones((1, 3, 8))
        >>> context, weights = AdditiveAttention(16)(query, memory, np.array([2]))
        >>> weights.numpy().tolist()
        [[[0.5, 0.5, 0.0]]]
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.units = units
        self.query = keras.layers.Dense(units, dtype=self.dtype_policy)
        self.key = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy)

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        self.query.build(query_shape)
        self.key.build(memory_shape)
        self.vector = self.add_weight((self.units,), "glorot_uniform", name="vector")

    def call(
        self, query: Tensor, memory: Tensor, lengths: Tensor = None, memory_mask: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        # [batch, queries, time, units]
        pairs = ops.tanh(self.query(query)[:, :, None] + self.key(memory)[:, None])
        mask = padding_mask(memory, lengths, memory_mask)[:, None, :]
        weights = masked_softmax(ops.sum(pairs * self.vector, axis=-1), mask)
        return ops.matmul(weights, memory), weights

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable("seqwright")
class MultiHeadAttention(keras.layers.Layer):
    """Scaled dot-product attention in several heads (Vaswani et al. 2017).

    A call is `key_values` followed by `attend`. A decoder uses the two apart, with a `KVCache`.

    Args:
        units: Size of the outputs, and of all heads together.
        heads: Number of heads. It must divide `units`.
        rotary: Whether to use rotary position embeddings (Su et al. 2021). The queries then stand
            at the last positions of the memory.

    Call arguments:
        query: [batch, queries, query features].
        memory: The source of keys and values, [batch, time, features]; `query` for self-attention.
        lengths: [batch]. By default, the Keras mask of `memory` marks its padding.
        attention_mask: Broadcasts to [batch, queries, time]; false where a query may not attend.

    Returns:
        The outputs [batch, queries, units] and the attention weights [batch, heads, queries, time].

    Example:
        >>> vectors, causal = np.ones((1, 3, 8)), np.tri(3, dtype=bool)
        >>> outputs, weights = MultiHeadAttention(16, 2)(vectors, vectors, attention_mask=causal)
        >>> outputs.shape, weights[0, 0, 1].numpy().tolist()
        (TensorShape([1, 3, 16]), [0.5, 0.5, 0.0])
    """

    def __init__(self, units: int, heads: int, rotary: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units % heads:
            raise ValueError(f"`units` ({units}) must be a multiple of `heads` ({heads}).")
        self.supports_masking = True
        self.units, self.heads, self.rotary = units, heads, rotary
        self.query = keras.layers.Dense(units, dtype=self.dtype_policy)
        self.key_value = keras.layers.Dense(2 * units, dtype=self.dtype_policy)
        self.merge = keras.layers.Dense(units, dtype=self.dtype_policy)

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        shapes = query_shape, memory_shape, (None, None, self.units)
        for dense, shape in zip((self.query, self.key_value, self.merge), shapes, strict=True):
            if not dense.built:  # `key_values` and `attend` build theirs on first use
                dense.build(shape)

    def call(
        self,
        query: Tensor,
        memory: Tensor,
        lengths: Tensor = None,
        attention_mask: Tensor = None,
        memory_mask: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        mask = padding_mask(memory, lengths, memory_mask)[:, None, :]
        if attention_mask is not None:
            mask = ops.logical_and(mask, attention_mask)
        return self.attend(query, self.key_values(memory), mask)

    def key_values(self, memory: Tensor) -> KVCache:
        """The keys and values of [batch, time, features]."""
        if keras.backend.is_keras_tensor(memory):
            # The projection would become a layer of its own, and be untied when the model loads.
            raise ValueError(
                "`key_values` cannot be a step of a Functional model. Pass the sequence itself: "
                "`attention(query, sequence)` or `decoder_block(inputs, source=sequence)`."
            )
        return self.split_projection(self.key_value(memory))

    def split_projection(self, projected: Tensor) -> KVCache:
        """From the output of the dense layer `key_value`, [batch, time, 2 * units]."""
        return KVCache(*(split_heads(x, self.heads) for x in ops.split(projected, 2, axis=-1)))

    def attend(self, query: Tensor, cache: KVCache, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Like a call, on keys and values. `mask` is [batch or 1, queries or 1, time]."""
        q = split_heads(self.query(query), self.heads)
        if self.rotary:
            positions = ops.arange(cache.length)
            q = rotate(q, positions[-ops.shape(q)[2] :])
            cache = KVCache(rotate(cache.key, positions), cache.value)
        context, weights = dot_product_attention(q, cache, mask)
        return self.merge(context), weights

    def get_config(self) -> dict[str, Any]:
        config = {"units": self.units, "heads": self.heads, "rotary": self.rotary}
        return super().get_config() | config
