"""Attention: a weighted average of a sequence, with weights that depend on a query."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor, length_mask, masked_softmax


@keras.saving.register_keras_serializable("seqwright")
class AdditiveAttention(keras.layers.Layer):
    """Scores each position by v · tanh(W query + U memory) (Bahdanau et al. 2015).

    Keras's layer of this name leaves out both projections.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.query = keras.layers.Dense(units, dtype=self.dtype_policy)
        self.key = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy)

    def build(self, queries_shape: Shape, memory_shape: Shape) -> None:
        self.query.build(queries_shape)
        self.key.build(memory_shape)
        self.vector = self.add_weight((self.units,), "glorot_uniform", name="vector")

    def call(self, queries: Tensor, memory: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Contexts [batch, queries, features] and weights [batch, queries, time]."""
        # [batch, queries, time, units]
        pairs = ops.tanh(self.query(queries)[:, :, None] + self.key(memory)[:, None])
        allowed = length_mask(lengths, memory)[:, None, :]
        weights = masked_softmax(ops.sum(pairs * self.vector, axis=-1), allowed)
        return ops.matmul(weights, memory), weights

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable("seqwright")
class MultiHeadAttention(keras.layers.Layer):
    """Scaled dot-product attention in several heads (Vaswani et al. 2017).

    Keys and values are projected by `remember`, apart from `call`, so that a decoder can keep them
    and add to them by concatenation. keras-hub's cached attention writes into its cache with an
    XLA op, which an export cannot hold.

    Args:
        rotary: turn queries and keys by their positions, so that scores depend on distance alone
            (Su et al. 2021). The queries are then the last positions of the memory.
    """

    def __init__(self, units: int, heads: int, rotary: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.heads, self.rotary = units, heads, rotary
        self.query = keras.layers.Dense(units, dtype=self.dtype_policy)
        self.key_value = keras.layers.Dense(2 * units, dtype=self.dtype_policy)
        self.merge = keras.layers.Dense(units, dtype=self.dtype_policy)
        if rotary:
            import keras_hub  # slow to import, and only transformers need it

            self.turn = keras_hub.layers.RotaryEmbedding(dtype=self.dtype_policy)

    def build(self, queries_shape: Shape) -> None:
        for projection in (self.query, self.key_value, self.merge):
            projection.build((None, None, self.units))

    def remember(self, sequences: Tensor) -> Tensor:
        """[batch, time, units] to keys and values side by side, [batch, time, 2 * units]."""
        return self.key_value(sequences)

    def call(self, queries: Tensor, memory: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs [batch, queries, units] and weights [batch, heads, queries, time].

        `memory` comes from `remember`, and `allowed` broadcasts to [batch, queries, time].
        """
        query = self._split_heads(self.query(queries))
        key, value = map(self._split_heads, ops.split(memory, 2, axis=-1))
        if self.rotary:
            first_query = ops.shape(key)[1] - ops.shape(query)[1]
            query, key = self.turn(query, start_index=first_query), self.turn(key)
        scores = ops.einsum("bqhd,bthd->bhqt", query * query.shape[-1] ** -0.5, key)
        weights = masked_softmax(scores, allowed[:, None])
        mixed = ops.einsum("bhqt,bthd->bqhd", weights, value)
        return self.merge(ops.reshape(mixed, (*ops.shape(mixed)[:2], self.units))), weights

    def get_config(self) -> dict[str, Any]:
        config = {"units": self.units, "heads": self.heads, "rotary": self.rotary}
        return super().get_config() | config

    def _split_heads(self, vectors: Tensor) -> Tensor:
        """[batch, time, units] to [batch, time, heads, units / heads]."""
        return ops.reshape(vectors, (*ops.shape(vectors)[:2], self.heads, self.units // self.heads))
