"""A recurrent layer with backpropagation through time written out.

It computes what Keras's SimpleRNN, GRU and LSTM compute. It exists because their loop also holds
the input projection and sums the weights' gradients step by step. Here the loop has one matrix
product each way and the rest is done for all steps at once, which on a CPU is faster.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.cells import CELLS, Cell, Memo, State
from seqwright.shared.layers.cudnn import keras_twin
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, length_mask, scan, time_major


@keras.saving.register_keras_serializable("seqwright")
class Recurrent(keras.layers.Layer):
    """One direction of an "rnn", "gru" or "lstm".

    Args:
        gain: scale of the orthogonal recurrent weights at the start.
        dropout: share of the recurrent weights dropped in training (Merity et al. 2018).
    """

    def __init__(
        self,
        kind: str,
        units: int,
        backwards: bool = False,
        gain: float = 1.0,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kind, self.units, self.backwards = kind, units, backwards
        self.gain, self.dropout = gain, dropout
        self.cell = CELLS[kind]
        self.state_size = self.cell.states * units
        self.drop = Dropout(dropout, dtype=self.dtype_policy)

    def build(self, inputs_shape: Shape) -> None:
        width = self.cell.gates * self.units
        orthogonal = keras.initializers.Orthogonal(self.gain)
        self.kernel = self.add_weight((inputs_shape[-1], width), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight((self.units, width), orthogonal, name="recurrent")
        self.bias = self.add_weight((width,), self._first_bias, name="bias")
        self._twin = keras_twin(
            self.kind, self.units, self.backwards, inputs_shape[-1], self.dtype_policy
        )

    def call(
        self, inputs: Tensor, lengths: Tensor, state: Tensor = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """[batch, time, features] to outputs [batch, time, units] and state [batch, state_size].

        Padding gets zeros and clears the state, so the backward direction starts afresh at each
        sequence's own end. The state returned is that after the last column read.
        """
        if state is None:
            state = ops.zeros((ops.shape(inputs)[0], self.state_size), self.compute_dtype)
        # Copied, since a custom gradient takes tensors and not variables.
        weights = self.drop(ops.copy(self.recurrent_kernel), training=training)
        if training and self._twin:
            lent = [ops.copy(self.kernel), weights, ops.copy(self.bias)]
            return self._twin(lent, inputs, lengths, state)
        real = ops.cast(time_major(length_mask(lengths, inputs)), self.compute_dtype)[:, :, None]
        projected = ops.matmul(time_major(inputs), self.kernel) + self.bias  # [time, batch, width]

        def run(*tensors: Tensor) -> Any:
            return _through_time(self.cell, self.backwards, *tensors)

        if training:
            outputs, state = ops.custom_gradient(run)(projected, weights, state, real)
        else:  # a custom gradient cannot go into a SavedModel
            (outputs, state), _ = run(projected, weights, state, real)
        return time_major(outputs), state

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        return (*inputs_shape[:2], self.units), (inputs_shape[0], self.state_size)

    def get_config(self) -> dict[str, Any]:
        names = ("kind", "units", "backwards", "gain", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _first_bias(self, shape: tuple[int], dtype: str) -> Tensor:
        """Zeros, but an LSTM starts out keeping its memory (Jozefowicz et al. 2015)."""
        is_keep_gate = ops.equal(ops.arange(shape[0]) // self.units, 1)
        return ops.cast(is_keep_gate, dtype) * float(self.kind == "lstm")


def _through_time(
    cell: Cell, backwards: bool, projected: Tensor, weights: Tensor, state: Tensor, real: Tensor
) -> tuple[tuple[Tensor, Tensor], Callable[..., tuple[Tensor, ...]]]:
    """The outputs and the last state, and a function from their gradients to the arguments'.

    Sequences are [time, batch, ...] here.
    """

    def forward(state: State, inputs: tuple[Tensor, Tensor]) -> Any:
        x, real = inputs
        state, memo = cell.forward(x, ops.matmul(state[0], weights), state)
        state = tuple(part * real for part in state)
        return state, (state[0], memo)

    first = tuple(ops.split(state, cell.states, axis=-1))
    last, (outputs, memos) = scan(forward, first, (projected, real), backwards)

    def gradients(*args: Any, upstream: Any = None) -> tuple[Tensor, ...]:
        d_outputs, d_last = keras.tree.flatten(args if upstream is None else upstream)
        transposed = ops.transpose(weights)

        def backward(d_later: State, inputs: tuple[Tensor, Tensor, Memo]) -> Any:
            d_output, real, memo = inputs
            d_state = tuple(d * real for d in (d_later[0] + d_output, *d_later[1:]))
            d_x, (d_previous, *d_rest) = cell.backward(d_state, memo)
            return (d_previous + ops.matmul(cell.d_r(d_x, memo), transposed), *d_rest), d_x

        d_last = tuple(ops.split(d_last, cell.states, axis=-1))
        d_first, d_projected = scan(backward, d_last, (d_outputs, real, memos), not backwards)
        previous = [outputs[1:], first[0][None]] if backwards else [first[0][None], outputs[:-1]]
        d_weights = ops.tensordot(
            ops.concatenate(previous), cell.d_r(d_projected, memos), axes=[[0, 1], [0, 1]]
        )
        return d_projected, d_weights, ops.concatenate(d_first, axis=-1), ops.zeros_like(real)

    return (outputs, ops.concatenate(last, axis=-1)), gradients
