"""Training a GRU or an LSTM through Keras's own layer, which on a GPU calls cuDNN.

Keras does so if the layer has the usual activations, a bias, no recurrent dropout and no
unrolling, and if its mask pads on the right and leaves no row empty. All of that holds here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Tensor, length_mask

Twin = Callable[[list[Tensor], Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""From the kernel, recurrent kernel and bias, and the arguments of `Recurrent`, to its results."""

_LAYERS = {"gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
_is_wanted = ContextVar("cudnn", default=False)


@contextmanager
def training_with_cudnn(wanted: bool = True) -> Iterator[None]:
    """Applies to the `Recurrent` layers that are built in the block, and only to their training."""
    token = _is_wanted.set(wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def keras_twin(kind: str, units: int, backwards: bool, features: int, policy: Any) -> Twin | None:
    """The twin is a function and is lent the weights, so it adds none to the model."""
    if not (_is_wanted.get() and kind in _LAYERS):
        return None
    layer = _LAYERS[kind](
        units, return_sequences=True, return_state=True, go_backwards=backwards, dtype=policy
    )
    layer.build((None, None, features))

    def run(weights: list[Tensor], inputs: Tensor, lengths: Tensor, state: Tensor) -> Any:
        if kind == "gru":  # Keras has a second bias, for the recurrent projection
            weights = [*weights[:2], ops.stack([weights[2], ops.zeros_like(weights[2])])]
        real = ops.cast(length_mask(lengths, inputs), inputs.dtype)[:, :, None]
        read_first, read_last = (
            (real[:, -1], real[:, 0]) if backwards else (real[:, 0], real[:, -1])
        )
        (outputs, *after), _ = layer.stateless_call(
            weights,
            [variable.value for variable in layer.non_trainable_variables],
            inputs,
            initial_state=ops.split(state * read_first, 1 + (kind == "lstm"), axis=-1),
            mask=length_mask(ops.maximum(lengths, 1), inputs),
        )
        outputs = ops.flip(outputs, axis=1) if backwards else outputs
        return outputs * real, ops.concatenate(after, axis=-1) * read_last

    return run
