"""A recurrent layer with backpropagation through time written out.

It computes what Keras's SimpleRNN, GRU and LSTM compute. It exists because their loop also holds
the input projection and sums the weights' gradients step by step. Here the loop has one matrix
product each way and the rest is done for all steps at once, which on a CPU is much faster.
"""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.cells import CELLS, Cell, State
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

    def call(
        self, inputs: Tensor, lengths: Tensor, state: Tensor = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """[batch, time, features] to outputs [batch, time, units] and state [batch, state_size].

        Padding gets zeros and clears the state, so the backward direction starts afresh at each
        sequence's own end. The state returned is that after the last column read.
        """
        if state is None:
            state = ops.zeros((ops.shape(inputs)[0], self.state_size), self.compute_dtype)
        real = ops.cast(time_major(length_mask(lengths, inputs)), self.compute_dtype)[:, :, None]
        projected = ops.matmul(time_major(inputs), self.kernel) + self.bias  # [time, batch, width]
        weights = self.drop(ops.convert_to_tensor(self.recurrent_kernel), training=training)

        def run(projected: Tensor, weights: Tensor, state: Tensor, real: Tensor) -> Any:
            loop = _Loop(self.cell, self.backwards, projected, weights, state, real)
            return (loop.result, loop.gradients) if training else loop.result

        outputs, state = (ops.custom_gradient(run) if training else run)(
            projected, weights, state, real
        )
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


class _Loop:
    """A pass through time that remembers enough to go back. All arrays are [time, batch, ...]."""

    def __init__(
        self,
        cell: Cell,
        backwards: bool,
        projected: Tensor,
        weights: Tensor,
        state: Tensor,
        real: Tensor,
    ) -> None:
        self.cell, self.backwards, self.weights, self.real = cell, backwards, weights, real
        self.first = tuple(ops.split(state, cell.states, axis=-1))

        def step(carried: tuple[State, Tensor], inputs: tuple[Tensor, Tensor]) -> Any:
            (state, _), (x, real) = carried, inputs
            state, memo = cell.forward(x, ops.matmul(state[0], weights), state)
            return tuple(part * real for part in state), memo

        blank_memo = ops.zeros_like(cell.forward(projected[0], projected[0], self.first)[1])
        self.states, self.memos = scan(step, (self.first, blank_memo), (projected, real), backwards)
        last = [part[0 if backwards else -1] for part in self.states]
        self.result = self.states[0], ops.concatenate(last, axis=-1)
        self.blank = ops.zeros_like(projected[0])

    def gradients(self, *args: Any, upstream: Any = None) -> tuple[Tensor, ...]:
        """From the gradients at the result to those at `projected`, `weights`, `state`, `real`."""
        d_outputs, d_last = keras.tree.flatten(args if upstream is None else upstream)
        before = tuple(map(self._shifted, self.states, self.first))
        transposed = ops.transpose(self.weights)

        def step(carried: tuple[State, Tensor, Tensor], inputs: Any) -> Any:
            (d_later, _, _), (d_output, real, before, after, memo) = carried, inputs
            d_state = tuple(d * real for d in (d_later[0] + d_output, *d_later[1:]))
            d_x, d_r, d_before = self.cell.backward(d_state, before, after, memo)
            return (d_before[0] + ops.matmul(d_r, transposed), *d_before[1:]), d_x, d_r

        d_states, d_projected, d_recurrent = scan(
            step,
            (tuple(ops.split(d_last, self.cell.states, axis=-1)), self.blank, self.blank),
            (ops.convert_to_tensor(d_outputs), self.real, before, self.states, self.memos),
            reverse=not self.backwards,
        )
        d_weights = ops.tensordot(before[0], d_recurrent, axes=[[0, 1], [0, 1]])
        d_first = ops.concatenate([d[-1 if self.backwards else 0] for d in d_states], axis=-1)
        return d_projected, d_weights, d_first, ops.zeros_like(self.real)

    def _shifted(self, states: Tensor, first: Tensor) -> Tensor:
        """The state that each step started from."""
        parts = [states[1:], first[None]] if self.backwards else [first[None], states[:-1]]
        return ops.concatenate(parts, axis=0)
