"""A transformer layer: self-attention, then a feed-forward net, each around a residual."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.attention import MultiHeadAttention
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, length_mask


@keras.saving.register_keras_serializable("seqwright")
class TransformerBlock(keras.layers.Layer):
    """Vaswani et al. (2017) with the norm first, which trains stably (Xiong et al. 2020).

    A causal block sees itself and the `window` positions before it, by rotary positions. Its state
    holds their keys and values, so it can read an endless text piece by piece, as a recurrent
    layer does (Dai et al. 2019).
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
        self.units, self.heads, self.causal = units, heads, causal
        self.window, self.dropout = window, dropout
        policy = self.dtype_policy
        self.attention_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.attention = MultiHeadAttention(units, heads, rotary=causal, dtype=policy)
        self.feed_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.widen = keras.layers.Dense(4 * units, "relu", dtype=policy)
        self.narrow = keras.layers.Dense(units, dtype=policy)
        self.drop = Dropout(dropout, dtype=policy)
        # Per remembered position: its key, its value, and a 1 once there is such a position.
        self.state_size = window * (2 * units + 1)

    def build(self, inputs_shape: Shape) -> None:
        for layer in (self.attention_norm, self.attention, self.feed_norm, self.widen):
            layer.build((None, None, self.units))
        self.narrow.build((None, None, 4 * self.units))

    def call(
        self, inputs: Tensor, lengths: Tensor, state: Tensor = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """[batch, time, units] to the same, and the next state (empty if none was given)."""
        batch = ops.shape(inputs)[0]
        normed = self.attention_norm(inputs)
        real = ops.cast(length_mask(lengths, inputs), self.compute_dtype)[:, :, None]
        memory = ops.concatenate([self.attention.remember(normed), real], axis=-1)
        if state is None:
            state = inputs[:, 0, :0]
        else:
            past = ops.reshape(state, (batch, self.window, 2 * self.units + 1))
            memory = ops.concatenate([past, memory], axis=1)
            state = ops.reshape(memory[:, -self.window :], (batch, self.state_size))

        allowed = memory[:, None, :, -1] > 0  # [batch, 1, remembered + time]
        if self.causal:
            keys = ops.arange(ops.shape(memory)[1])
            distance = keys[-ops.shape(inputs)[1] :, None] - keys[None, :]
            allowed = allowed & (distance >= 0) & (distance <= self.window)
        attended, _ = self.attention(normed, memory[:, :, :-1], allowed)
        hidden = inputs + self.drop(attended, training=training)
        fed = self.narrow(self.widen(self.feed_norm(hidden)))
        return hidden + self.drop(fed, training=training), state

    def get_config(self) -> dict[str, Any]:
        names = ("units", "heads", "causal", "window", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
