"""A recurrent layer with backpropagation through time written out.

It computes what Keras's SimpleRNN, GRU and LSTM compute, but faster on a CPU. Their loop over time
also projects the inputs and accumulates the weights' gradients. Here the loop has one matrix
product in each pass, and the rest is done for all steps at once.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.cells import CELLS, Activations, Cell, State
from seqwright.shared.layers.cudnn import keras_twin
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, padding_mask, scan, time_major


@keras.saving.register_keras_serializable("seqwright")
class Recurrent(keras.layers.Layer):
    """One direction of a simple RNN, a GRU or an LSTM.

    Padding is skipped: its outputs are zero, and the state passes through it unchanged.

    Args:
        kind: "rnn", "gru" or "lstm".
        units: Size of the hidden state.
        backwards: Whether to read from the end. The outputs stay in the order of the inputs.
        gain: Scale of the orthogonal initialiser of the recurrent kernel.
        dropout: Fraction of the recurrent kernel dropped in training (Merity et al. 2018).

    Call arguments:
        inputs: [batch, time, features].
        lengths: [batch]. By default, the Keras mask of `inputs` marks the padding.
        state: The initial state, [batch, state_size]. By default, zeros.

    Returns:
        The outputs [batch, time, units] and each row's final state [batch, state_size]. An LSTM's
        state is its hidden state and its cell state, concatenated.

    Example:
        >>> vectors = keras.layers.Embedding(100, 8, mask_zero=True)(np.array([[5, 7, 0]]))
        >>> outputs, state = Recurrent("lstm", 16)(vectors)
        >>> outputs.shape, state.shape
        (TensorShape([1, 3, 16]), TensorShape([1, 32]))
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
        if kind not in CELLS:
            raise ValueError(f"`kind` must be one of {', '.join(CELLS)}, not {kind!r}.")
        self.supports_masking = True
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
        self.bias = self.add_weight((width,), self._initial_bias, name="bias")
        self._twin = keras_twin(
            self.kind, self.units, self.backwards, inputs_shape[-1], self.dtype_policy
        )

    def call(
        self,
        inputs: Tensor,
        lengths: Tensor = None,
        state: Tensor = None,
        training: bool = False,
        mask: Tensor = None,
        inputs_mask: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        mask = padding_mask(inputs, lengths, mask, inputs_mask)
        if state is None:
            state = ops.zeros((ops.shape(inputs)[0], self.state_size), self.compute_dtype)
        # Copied, since a custom gradient takes tensors and not variables.
        weights = self.drop(ops.copy(self.recurrent_kernel), training=training)
        if training and self._twin:
            lent = [ops.copy(self.kernel), weights, ops.copy(self.bias)]
            return self._twin(lent, inputs, mask, state)
        mask = time_major(mask)[:, :, None]
        projected = ops.matmul(time_major(inputs), self.kernel) + self.bias  # [time, batch, width]

        def run(*tensors: Tensor) -> Any:
            return _through_time(self.cell, self.backwards, mask, *tensors)

        if training:
            hidden, state = ops.custom_gradient(run)(projected, weights, state)
        else:  # a custom gradient cannot go into a SavedModel
            (hidden, state), _ = run(projected, weights, state)
        return time_major(hidden * ops.cast(mask, hidden.dtype)), state

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        return (*inputs_shape[:2], self.units), (inputs_shape[0], self.state_size)

    def get_config(self) -> dict[str, Any]:
        names = ("kind", "units", "backwards", "gain", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _initial_bias(self, shape: tuple[int], dtype: str) -> Tensor:
        """Zeros, except for ones at an LSTM's forget gate (Jozefowicz et al. 2015)."""
        is_forget_gate = ops.equal(ops.arange(shape[0]) // self.units, 1)
        return ops.cast(is_forget_gate, dtype) * float(self.kind == "lstm")


def _through_time(
    cell: Cell, backwards: bool, mask: Tensor, projected: Tensor, weights: Tensor, state: Tensor
) -> tuple[tuple[Tensor, Tensor], Callable[..., tuple[Tensor, ...]]]:
    """Run `cell` over sequences [time, batch, ...], in the form that `custom_gradient` takes.

    Returns the hidden states and the final state, and a function from their gradients to those of
    `projected`, `weights` and `state`.
    """

    def forward(before: State, inputs: tuple[Tensor, Tensor]) -> Any:
        x, mask = inputs
        after, saved = cell.forward(x, ops.matmul(before[0], weights), before)
        after = _where(mask, after, before)
        return after, (after[0], saved)

    first = tuple(ops.split(state, cell.states, axis=-1))
    last, (hidden, saved) = scan(forward, first, (projected, mask), backwards)

    def gradients(*args: Any, upstream: Any = None) -> tuple[Tensor, ...]:
        d_hidden, d_last = keras.tree.flatten(args if upstream is None else upstream)
        transposed = ops.transpose(weights)

        def backward(d_later: State, inputs: tuple[Tensor, Tensor, Activations]) -> Any:
            d_output, mask, saved = inputs
            d_after = (d_later[0] + d_output, *d_later[1:])
            d_x, (d_previous, *d_rest) = cell.backward(d_after, saved)
            d_x *= ops.cast(mask, d_x.dtype)
            d_before = (d_previous + ops.matmul(cell.d_r(d_x, saved), transposed), *d_rest)
            return _where(mask, d_before, d_after), d_x

        d_last = tuple(ops.split(d_last, cell.states, axis=-1))
        d_first, d_projected = scan(backward, d_last, (d_hidden, mask, saved), not backwards)
        previous = [hidden[1:], first[0][None]] if backwards else [first[0][None], hidden[:-1]]
        d_weights = ops.tensordot(
            ops.concatenate(previous), cell.d_r(d_projected, saved), axes=[[0, 1], [0, 1]]
        )
        return d_projected, d_weights, ops.concatenate(d_first, axis=-1)

    return (hidden, ops.concatenate(last, axis=-1)), gradients


def _where(mask: Tensor, state: State, otherwise: State) -> State:
    return tuple(ops.where(mask, *parts) for parts in zip(state, otherwise, strict=True))
