"""One time step of a simple RNN, a GRU and an LSTM, forwards and backwards.

A step gets two projections, each [batch, gates * units]: `x` of the input and `r` of the previous
output. Its state is a tuple of [batch, units] arrays whose first is the output. Going forwards it
also returns what going backwards will need. `d_name` is the gradient of the loss at `name`.
The gates are in Keras's order, so weights can be copied to and from Keras's layers.
"""

from typing import Protocol

from keras import ops

from seqwright.shared.layers.sequences import Tensor

State = tuple[Tensor, ...]


class Cell(Protocol):
    gates: int
    states: int

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Tensor]:
        """The next state, and a memo for `backward`."""

    def backward(
        self, d_state: State, before: State, after: State, memo: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        """The gradients at `x`, at `r`, and at the previous state other than through `r`."""


class SimpleCell:
    """Elman (1990). Each step back multiplies the gradient by the weights: it fades or blows up."""

    gates, states = 1, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Tensor]:
        output = ops.tanh(x + r)
        return (output,), output

    def backward(
        self, d_state: State, before: State, after: State, memo: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        d_sum = d_state[0] * (1 - memo * memo)
        return d_sum, d_sum, (ops.zeros_like(d_sum),)


class GRUCell:
    """Cho et al. (2014), with the reset gate after the projection, as in Keras and cuDNN."""

    gates, states = 3, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Tensor]:
        (x_keep, x_reset, x_new), (r_keep, r_reset, r_new) = _split(x, 3), _split(r, 3)
        keep, reset = ops.sigmoid(x_keep + r_keep), ops.sigmoid(x_reset + r_reset)
        new = ops.tanh(x_new + reset * r_new)
        return (keep * state[0] + (1 - keep) * new,), _join(keep, reset, new, r_new)

    def backward(
        self, d_state: State, before: State, after: State, memo: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        (d_output,), (keep, reset, new, r_new) = d_state, _split(memo, 4)
        d_keep = d_output * (before[0] - new) * keep * (1 - keep)
        d_new = d_output * (1 - keep) * (1 - new * new)
        d_reset = d_new * r_new * reset * (1 - reset)
        d_x, d_r = _join(d_keep, d_reset, d_new), _join(d_keep, d_reset, d_new * reset)
        return d_x, d_r, (d_output * keep,)


class LSTMCell:
    """Hochreiter and Schmidhuber (1997). The memory's gradient only passes a gate, so it lasts."""

    gates, states = 4, 2

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Tensor]:
        write, keep, new, show = _split(x + r, 4)
        write, keep, show = ops.sigmoid(write), ops.sigmoid(keep), ops.sigmoid(show)
        new = ops.tanh(new)
        memory = keep * state[1] + write * new
        return (show * ops.tanh(memory), memory), _join(write, keep, new, show)

    def backward(
        self, d_state: State, before: State, after: State, memo: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        (d_output, d_memory), (write, keep, new, show) = d_state, _split(memo, 4)
        shown = ops.tanh(after[1])
        d_memory += d_output * show * (1 - shown * shown)
        d_sum = _join(
            d_memory * new * write * (1 - write),
            d_memory * before[1] * keep * (1 - keep),
            d_memory * write * (1 - new * new),
            d_output * shown * show * (1 - show),
        )
        return d_sum, d_sum, (ops.zeros_like(d_output), d_memory * keep)


CELLS: dict[str, Cell] = {"rnn": SimpleCell(), "gru": GRUCell(), "lstm": LSTMCell()}


def _split(gates: Tensor, count: int) -> list[Tensor]:
    return ops.split(gates, count, axis=-1)


def _join(*gates: Tensor) -> Tensor:
    return ops.concatenate(gates, axis=-1)
