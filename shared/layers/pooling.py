"""From a vector per position to one vector for the sequence."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import (
    IMPOSSIBLE,
    Shape,
    Tensor,
    masked_softmax,
    padding_mask,
)

MODES = ("attention", "mean", "max", "last")


@keras.saving.register_keras_serializable("seqwright")
class Pooling(keras.layers.Layer):
    """Pools a sequence over time, leaving out its padding.

    Args:
        mode: "attention" (Yang et al. 2016), "mean", "max" or "last".
        bidirectional: Whether the second half of the features was read backwards. "last" then
            takes that half from the first position.

    Call arguments:
        inputs: [batch, time, features].
        lengths: [batch]. By default, the Keras mask of `inputs` marks the padding.

    Returns:
        The pooled vectors [batch, features] and each position's weight in them, [batch, time].

    Example:
        >>> pooled, weights = Pooling("mean")(np.array([[[1.0], [3.0], [9.0]]]), np.array([2]))
        >>> pooled.numpy().tolist(), weights.numpy().tolist()
        ([[2.0]], [[0.5, 0.5, 0.0]])
    """

    def __init__(self, mode: str = "attention", bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if mode not in MODES:
            raise ValueError(f"`mode` must be one of {', '.join(MODES)}, not {mode!r}.")
        self.mode, self.bidirectional = mode, bidirectional

    def build(self, inputs_shape: Shape) -> None:
        if self.mode == "attention":
            width = inputs_shape[-1]
            self.kernel = self.add_weight((width, width // 2 + 1), "glorot_uniform", name="kernel")
            self.query = self.add_weight((width // 2 + 1,), "glorot_uniform", name="query")

    def call(
        self, inputs: Tensor, lengths: Tensor = None, mask: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        mask = padding_mask(inputs, lengths, mask)[:, :, None]
        weights = self._weights(inputs, mask) * ops.cast(mask, inputs.dtype)
        return ops.sum(weights * inputs, axis=1), ops.mean(weights, axis=-1)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        """The time axis is gone, and its mask with it."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode, "bidirectional": self.bidirectional}

    def _weights(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Every mode is a weighted sum. The weights broadcast to [batch, time, features]."""
        if self.mode == "attention":
            scores = ops.sum(ops.tanh(ops.matmul(inputs, self.kernel)) * self.query, axis=-1)
            return masked_softmax(scores, mask[:, :, 0])[:, :, None]
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
        if self.mode == "mean":
            return 1 / ops.cast(ops.maximum(lengths, 1), inputs.dtype)
        if self.mode == "max":
            chosen = ops.argmax(ops.where(mask, inputs, IMPOSSIBLE), axis=1)[:, None, :]
            positions = ops.arange(ops.shape(inputs)[1])[None, :, None]
        else:
            features = inputs.shape[-1]
            is_forward = ops.arange(features) < (features // 2 if self.bidirectional else features)
            chosen = ops.where(is_forward, lengths, 1)
            positions = ops.cumsum(ops.cast(mask, "int32"), axis=1)  # from 1, skipping padding
        return ops.cast(ops.equal(positions, chosen), inputs.dtype)
