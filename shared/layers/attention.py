"""Attention: a weighted average of a sequence, with weights that depend on a query."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor, masked_softmax, padding_mask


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

    A call is `remember` followed by `attend`. A decoder uses the two apart, to cache keys and
    values and extend them by concatenation. keras-hub's attention updates its cache with an XLA op,
    which an export cannot hold.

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
        if rotary:
            import keras_hub  # slow to import, and only transformers need it

            self.turn = keras_hub.layers.RotaryEmbedding(dtype=self.dtype_policy)

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        shapes = query_shape, memory_shape, (None, None, self.units)
        for dense, shape in zip((self.query, self.key_value, self.merge), shapes, strict=True):
            if not dense.built:  # `remember` and `attend` build theirs on first use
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
        return self.attend(query, self.remember(memory), mask)

    def remember(self, memory: Tensor) -> Tensor:
        """[batch, time, features] to keys and values, concatenated: [batch, time, 2 * units]."""
        if keras.backend.is_keras_tensor(memory):
            # The projection would become a layer of its own, and be untied when the model loads.
            raise ValueError(
                "`remember` cannot be a step of a Functional model. Pass the sequence itself: "
                "`attention(query, sequence)` or `decoder_block(inputs, source=sequence)`."
            )
        return self.key_value(memory)

    def attend(self, query: Tensor, key_value: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Like a call, on the result of `remember`. `mask` is [batch or 1, queries or 1, time]."""
        query = self._split_heads(self.query(query))
        key, value = map(self._split_heads, ops.split(key_value, 2, axis=-1))
        if self.rotary:
            first_query = ops.shape(key)[1] - ops.shape(query)[1]
            query, key = self.turn(query, start_index=first_query), self.turn(key)
        scores = ops.einsum("bqhd,bthd->bhqt", query * query.shape[-1] ** -0.5, key)
        weights = masked_softmax(scores, mask[:, None])
        context = ops.einsum("bhqt,bthd->bqhd", weights, value)
        return self.merge(ops.reshape(context, (*ops.shape(context)[:2], self.units))), weights

    def get_config(self) -> dict[str, Any]:
        config = {"units": self.units, "heads": self.heads, "rotary": self.rotary}
        return super().get_config() | config

    def _split_heads(self, vectors: Tensor) -> Tensor:
        """[batch, time, units] to [batch, time, heads, units / heads]."""
        return ops.reshape(vectors, (*ops.shape(vectors)[:2], self.heads, self.units // self.heads))
