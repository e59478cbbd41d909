"""From a vector per position to one vector for the sequence."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import IMPOSSIBLE, Shape, Tensor, length_mask, masked_softmax


@keras.saving.register_keras_serializable("seqwright")
class Pooling(keras.layers.Layer):
    """Pools by "attention" (Yang et al. 2016), "mean", "max" or the "last" state.

    Args:
        bidirectional: the second half of the features was read backwards, so that its last state
            stands at the first position.
    """

    def __init__(self, mode: str = "attention", bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mode, self.bidirectional = mode, bidirectional

    def build(self, inputs_shape: Shape) -> None:
        if self.mode == "attention":
            width = inputs_shape[-1]
            self.kernel = self.add_weight((width, width // 2 + 1), "glorot_uniform", name="kernel")
            self.query = self.add_weight((width // 2 + 1,), "glorot_uniform", name="query")

    def call(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The pooled [batch, features], and each position's share in it, [batch, time]."""
        real = length_mask(lengths, inputs)
        weights = self._weights(inputs, lengths, real) * ops.cast(real, inputs.dtype)[:, :, None]
        return ops.sum(weights * inputs, axis=1), ops.mean(weights, axis=-1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode, "bidirectional": self.bidirectional}

    def _weights(self, inputs: Tensor, lengths: Tensor, real: Tensor) -> Tensor:
        """Every mode is a weighted sum. The weights broadcast to [batch, time, features]."""
        if self.mode == "attention":
            scores = ops.sum(ops.tanh(ops.matmul(inputs, self.kernel)) * self.query, axis=-1)
            return masked_softmax(scores, real)[:, :, None]
        if self.mode == "mean":
            return 1 / ops.cast(ops.maximum(lengths, 1), inputs.dtype)[:, None, None]
        if self.mode == "max":
            chosen = ops.argmax(ops.where(real[:, :, None], inputs, IMPOSSIBLE), axis=1)
        else:
            features = inputs.shape[-1]
            forward = ops.arange(features) < (features // 2 if self.bidirectional else features)
            chosen = (ops.cast(lengths, "int32")[:, None] - 1) * ops.cast(forward, "int32")
        positions = ops.arange(ops.shape(inputs)[1])[None, :, None]
        return ops.cast(ops.equal(positions, chosen[:, None, :]), inputs.dtype)
