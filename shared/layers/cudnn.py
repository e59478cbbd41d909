"""Training a GRU or an LSTM through Keras's own layer, which on a GPU calls cuDNN.

Keras does so if the layer has the usual activations, a bias, no recurrent dropout and no
unrolling, and if its mask pads on the right and leaves no row empty. The tasks' layers meet
all of these conditions.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Tensor

Twin = Callable[[list[Tensor], Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Maps `Recurrent`'s three weights, its inputs, mask and state to its outputs and final state."""

_LAYERS = {"gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
_is_enabled = ContextVar("cudnn", default=False)


@contextmanager
def training_with_cudnn(enabled: bool = True) -> Iterator[None]:
    """`Recurrent` layers built in this block train through Keras's. Inference is unchanged."""
    token = _is_enabled.set(enabled)
    try:
        yield
    finally:
        _is_enabled.reset(token)


def keras_twin(kind: str, units: int, backwards: bool, features: int, policy: Any) -> Twin | None:
    """Keras's layer as a stateless function, or None if cuDNN is off or lacks this `kind`."""
    if not (_is_enabled.get() and kind in _LAYERS):
        return None
    layer = _LAYERS[kind](
        units, return_sequences=True, return_state=True, go_backwards=backwards, dtype=policy
    )
    layer.build((None, None, features))

    def run(weights: list[Tensor], inputs: Tensor, mask: Tensor, state: Tensor) -> Any:
        if kind == "gru":  # Keras has a second bias, for the recurrent projection
            weights = [*weights[:2], ops.stack([weights[2], ops.zeros_like(weights[2])])]
        is_empty = ~ops.any(mask, axis=1, keepdims=True)
        (outputs, *after), _ = layer.stateless_call(
            weights,
            [variable.value for variable in layer.non_trainable_variables],
            inputs,
            initial_state=ops.split(state, 1 + (kind == "lstm"), axis=-1),
            mask=mask | is_empty,
        )
        outputs = ops.flip(outputs, axis=1) if backwards else outputs
        final = ops.where(is_empty, state, ops.concatenate(after, axis=-1))
        return outputs * ops.cast(mask, outputs.dtype)[:, :, None], final

    return run
