"""A transformer decoder layer, with a key-value cache."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.attention import KVCache, MultiHeadAttention, causal_mask
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, padding_mask


@keras.saving.register_keras_serializable("seqwright")
class TransformerDecoderBlock(keras.layers.Layer):
    """Causal self-attention, cross-attention and a feed-forward network, each pre-norm and with a
    residual (Vaswani et al. 2017). Add positions to the inputs first.

    Args:
        units: Size of the inputs, the source and the outputs.
        heads: Number of attention heads.
        dropout: Dropout rate of the three residual branches.

    Call arguments:
        inputs: The target so far, [batch, steps, units].
        source: The encoder's outputs, [batch, time, units]. Pass it by keyword.
        memory: In place of `source`, its `KVCache` from `key_values`, so that a search projects it
            only once. Its padding is marked by `lengths` or `source_mask`.
        lengths: [batch]. By default, the Keras mask of `source` marks its padding.
        cache: The `KVCache` of the earlier steps, as the previous call returned it.

    Returns:
        The outputs [batch, steps, units], the cross-attention weights [batch, heads, steps, time]
        and the next cache. In a beam search, `inputs` has `beams` consecutive rows for each source,
        and the weights are [sources, heads, beams * steps, time].

    Example:
        >>> block = TransformerDecoderBlock(8, heads=2)
        >>> outputs, weights, cache = block(np.ones((1, 3, 8)), source=np.ones((1, 5, 8)))
        >>> outputs.shape, weights.shape
        (TensorShape([1, 3, 8]), TensorShape([1, 2, 3, 5]))
    """

    def __init__(self, units: int, heads: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: units})
        self.units, self.heads, self.dropout = units, heads, dropout
        policy = self.dtype_policy
        self.own_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.own_attention = MultiHeadAttention(units, heads, dtype=policy)
        self.source_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.source_attention = MultiHeadAttention(units, heads, dtype=policy)
        self.feed_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.widen = keras.layers.Dense(4 * units, "relu", dtype=policy)
        self.narrow = keras.layers.Dense(units, dtype=policy)
        self.drop = Dropout(dropout, dtype=policy)

    def build(self, inputs_shape: Shape) -> None:
        shape = (None, None, self.units)
        for attention in (self.own_attention, self.source_attention):
            attention.build(shape, shape)
        for layer in (self.own_norm, self.source_norm, self.feed_norm, self.widen):
            layer.build(shape)
        self.narrow.build((None, None, 4 * self.units))

    def key_values(self, source: Tensor) -> KVCache:
        """The cross-attention's keys and values of the encoder's outputs."""
        return self.source_attention.key_values(source)

    def call(
        self,
        inputs: Tensor,
        memory: KVCache | None = None,
        lengths: Tensor = None,
        cache: KVCache | None = None,
        training: bool = False,
        source: Tensor = None,
        inputs_mask: Tensor = None,
        source_mask: Tensor = None,
    ) -> tuple[Tensor, Tensor, KVCache]:
        if source is not None:
            memory = self.key_values(source)
        elif not isinstance(memory, KVCache):
            raise ValueError("Pass the encoder's outputs by keyword: `block(inputs, source=...)`.")

        normed, steps = self.own_norm(inputs), ops.shape(inputs)[1]
        new = self.own_attention.key_values(normed)
        cache = new if cache is None else cache.extend(new)
        mask = causal_mask(steps, cache.length)
        if inputs_mask is not None:
            is_padding = ops.pad(ops.logical_not(inputs_mask), [[0, 0], [cache.length - steps, 0]])
            mask &= ~is_padding[:, None, :]
        attended, _ = self.own_attention.attend(normed, cache, mask)
        hidden = inputs + self.drop(attended, training=training)

        query = ops.reshape(self.source_norm(hidden), (ops.shape(memory.key)[0], -1, self.units))
        mask = padding_mask(memory.key[:, 0], lengths, source_mask)[:, None]
        attended, weights = self.source_attention.attend(query, memory, mask)
        hidden += self.drop(ops.reshape(attended, ops.shape(hidden)), training=training)

        outputs = self.narrow(self.widen(self.feed_norm(hidden)))
        return hidden + self.drop(outputs, training=training), weights, cache

    def compute_output_spec(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Any:
        def spec(*shape: int | None) -> Tensor:
            return keras.KerasTensor(shape, self.compute_dtype)

        cached = (inputs.shape[0], self.heads, None, self.units // self.heads)
        weights = spec(None, self.heads, None, None)
        return spec(*inputs.shape), weights, KVCache(spec(*cached), spec(*cached))

    def get_config(self) -> dict[str, Any]:
        names = ("units", "heads", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
