"""The forward and backward pass of one time step of a simple RNN, a GRU and an LSTM.

A step gets two projections, each [batch, gates * units]: `x` of the input and `r` of the previous
hidden state. A state is a tuple of [batch, units] tensors, the hidden state first. The forward pass
also returns the activations that the backward pass needs. `d_name` is the gradient of the loss with
respect to `name`. Gates are in Keras's order, so weights can be copied to and from Keras's layers.
"""

from abc import ABC, abstractmethod

from keras import ops

from seqwright.shared.layers.sequences import Tensor

State = tuple[Tensor, ...]
Activations = tuple[Tensor, ...]


class Cell(ABC):
    gates: int
    states: int

    @abstractmethod
    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Activations]: ...

    @abstractmethod
    def backward(self, d_state: State, saved: Activations) -> tuple[Tensor, State]:
        """The gradients for `x` and for the previous state, leaving out the path through `r`."""

    def d_r(self, d_x: Tensor, saved: Activations) -> Tensor:
        """The gradient for `r`, at one step or all. It is `d_x` in a cell that only adds them."""
        return d_x


class SimpleCell(Cell):
    """Elman (1990). Without gates, gradients vanish or explode over long sequences."""

    gates, states = 1, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Activations]:
        hidden = ops.tanh(x + r)
        return (hidden,), (hidden,)

    def backward(self, d_state: State, saved: Activations) -> tuple[Tensor, State]:
        (d_hidden,), (hidden,) = d_state, saved
        return d_hidden * (1 - hidden * hidden), (ops.zeros_like(d_hidden),)


class GRUCell(Cell):
    """Cho et al. (2014), with the reset gate after the projection, as in Keras and cuDNN."""

    gates, states = 3, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Activations]:
        x_update, x_reset, x_candidate = _split(x, 3)
        r_update, r_reset, r_candidate = _split(r, 3)
        update_gate, reset_gate = ops.sigmoid(x_update + r_update), ops.sigmoid(x_reset + r_reset)
        candidate = ops.tanh(x_candidate + reset_gate * r_candidate)
        hidden = update_gate * state[0] + (1 - update_gate) * candidate
        return (hidden,), (update_gate, reset_gate, candidate, r_candidate, state[0])

    def backward(self, d_state: State, saved: Activations) -> tuple[Tensor, State]:
        (d_hidden,), (update_gate, reset_gate, candidate, r_candidate, previous) = d_state, saved
        d_update = d_hidden * (previous - candidate) * update_gate * (1 - update_gate)
        d_candidate = d_hidden * (1 - update_gate) * (1 - candidate * candidate)
        d_reset = d_candidate * r_candidate * reset_gate * (1 - reset_gate)
        return _join(d_update, d_reset, d_candidate), (d_hidden * update_gate,)

    def d_r(self, d_x: Tensor, saved: Activations) -> Tensor:
        (d_update, d_reset, d_candidate), reset_gate = _split(d_x, 3), saved[1]
        return _join(d_update, d_reset, d_candidate * reset_gate)


class LSTMCell(Cell):
    """Hochreiter and Schmidhuber (1997). The state is the hidden state and the cell state."""

    gates, states = 4, 2

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Activations]:
        i, f, c, o = _split(x + r, 4)
        input_gate, forget_gate, output_gate = ops.sigmoid(i), ops.sigmoid(f), ops.sigmoid(o)
        candidate = ops.tanh(c)
        retained = forget_gate * state[1]
        cell = retained + input_gate * candidate
        tanh_cell = ops.tanh(cell)
        saved = input_gate, forget_gate, candidate, output_gate, retained, tanh_cell
        return (output_gate * tanh_cell, cell), saved

    def backward(self, d_state: State, saved: Activations) -> tuple[Tensor, State]:
        d_hidden, d_cell = d_state
        input_gate, forget_gate, candidate, output_gate, retained, tanh_cell = saved
        d_cell += d_hidden * output_gate * (1 - tanh_cell * tanh_cell)
        d_x = _join(
            d_cell * candidate * input_gate * (1 - input_gate),
            d_cell * retained * (1 - forget_gate),
            d_cell * input_gate * (1 - candidate * candidate),
            d_hidden * tanh_cell * output_gate * (1 - output_gate),
        )
        return d_x, (ops.zeros_like(d_hidden), d_cell * forget_gate)


CELLS: dict[str, Cell] = {"rnn": SimpleCell(), "gru": GRUCell(), "lstm": LSTMCell()}


def _split(gates: Tensor, count: int) -> list[Tensor]:
    return ops.split(gates, count, axis=-1)


def _join(*gates: Tensor) -> Tensor:
    return ops.concatenate(gates, axis=-1)
