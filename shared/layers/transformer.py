"""A transformer layer: self-attention, then a feed-forward network, each with a residual."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.attention import MultiHeadAttention
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, padding_mask


@keras.saving.register_keras_serializable("seqwright")
class TransformerBlock(keras.layers.Layer):
    """A pre-norm transformer layer (Vaswani et al. 2017; Xiong et al. 2020).

    A causal block uses rotary positions. Its state caches the keys and values of the last `window`
    positions, so it can read a long text piece by piece (Dai et al. 2019). A block that is not
    causal ignores order, so add positions to its inputs.

    Args:
        units: Size of the inputs and outputs. The feed-forward network is four times as wide.
        heads: Number of attention heads.
        causal: Whether a position attends only to itself and the `window` positions before it.
        window: Number of earlier positions that a causal block attends to.
        dropout: Dropout rate of the two residual branches.

    Call arguments:
        inputs: [batch, time, units].
        lengths: [batch]. By default, the Keras mask of `inputs` marks the padding.
        state: The cache, [batch, state_size], of zeros at the start of a text. Padding takes up
            positions in it, so continue only rows that had none.

    Returns:
        The outputs [batch, time, units] and the next state, which is empty if none was given.

    Example:
        >>> vectors = keras.layers.Embedding(100, 8, mask_zero=True)(np.array([[5, 7, 0]]))
        >>> outputs, _ = TransformerBlock(8, heads=2)(vectors)
        >>> outputs.shape
        TensorShape([1, 3, 8])
    """

    def __init__(
        self,
        units: int,
        heads: int,
        causal: bool = False,
        window: int = 256,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: units})
        self.units, self.heads, self.causal = units, heads, causal
        self.window, self.dropout = window, dropout
        policy = self.dtype_policy
        self.attention_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.attention = MultiHeadAttention(units, heads, rotary=causal, dtype=policy)
        self.feed_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.widen = keras.layers.Dense(4 * units, "relu", dtype=policy)
        self.narrow = keras.layers.Dense(units, dtype=policy)
        self.drop = Dropout(dropout, dtype=policy)
        # For each cached position: its key, its value and its mask.
        self.state_size = window * (2 * units + 1)

    def build(self, inputs_shape: Shape) -> None:
        shape = (None, None, self.units)
        self.attention.build(shape, shape)
        for layer in (self.attention_norm, self.feed_norm, self.widen):
            layer.build(shape)
        self.narrow.build((None, None, 4 * self.units))

    def call(
        self,
        inputs: Tensor,
        lengths: Tensor = None,
        state: Tensor = None,
        training: bool = False,
        mask: Tensor = None,
        inputs_mask: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        batch = ops.shape(inputs)[0]
        normed = self.attention_norm(inputs)
        mask = ops.cast(padding_mask(inputs, lengths, mask, inputs_mask), self.compute_dtype)
        memory = ops.concatenate([self.attention.key_value(normed), mask[:, :, None]], axis=-1)
        if state is None:
            state = inputs[:, 0, :0]
        else:
            past = ops.reshape(state, (batch, self.window, 2 * self.units + 1))
            memory = ops.concatenate([past, memory], axis=1)
            state = ops.reshape(memory[:, -self.window :], (batch, self.state_size))

        attention_mask = memory[:, None, :, -1] > 0  # [batch, 1, cached + time]
        if self.causal:
            keys = ops.arange(ops.shape(memory)[1])
            distance = keys[-ops.shape(inputs)[1] :, None] - keys[None, :]
            attention_mask = attention_mask & (distance >= 0) & (distance <= self.window)
        cache = self.attention.split_projection(memory[:, :, :-1])
        attended, _ = self.attention.attend(normed, cache, attention_mask)
        hidden = inputs + self.drop(attended, training=training)
        outputs = self.narrow(self.widen(self.feed_norm(hidden)))
        return hidden + self.drop(outputs, training=training), state

    def get_config(self) -> dict[str, Any]:
        names = ("units", "heads", "causal", "window", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
