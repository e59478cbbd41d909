"""One time step of a simple RNN, a GRU and an LSTM, forwards and backwards.

A step gets two projections, each [batch, gates * units]: `x` of the input and `r` of the previous
output. Its state is a tuple of [batch, units] arrays whose first is the output. Going forwards it
also returns a memo of what going backwards will need. `d_name` is the gradient of the loss at
`name`. The gates are in Keras's order, so weights can be copied to and from Keras's layers.
"""

from abc import ABC, abstractmethod

from keras import ops

from seqwright.shared.layers.sequences import Tensor

State = tuple[Tensor, ...]
Memo = tuple[Tensor, ...]


class Cell(ABC):
    gates: int
    states: int

    @abstractmethod
    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Memo]: ...

    @abstractmethod
    def backward(self, d_state: State, memo: Memo) -> tuple[Tensor, State]:
        """The gradients at `x`, and at the previous state other than through `r`."""

    def d_r(self, d_x: Tensor, memo: Memo) -> Tensor:
        """The gradient at `r`, for one step or for all at once. Most cells just add `x` and `r`."""
        return d_x


class SimpleCell(Cell):
    """Elman (1990). Each step back multiplies the gradient by the weights: it fades or blows up."""

    gates, states = 1, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Memo]:
        output = ops.tanh(x + r)
        return (output,), (output,)

    def backward(self, d_state: State, memo: Memo) -> tuple[Tensor, State]:
        (d_output,), (output,) = d_state, memo
        return d_output * (1 - output * output), (ops.zeros_like(d_output),)


class GRUCell(Cell):
    """Cho et al. (2014), with the reset gate after the projection, as in Keras and cuDNN."""

    gates, states = 3, 1

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Memo]:
        (x_keep, x_reset, x_new), (r_keep, r_reset, r_new) = _split(x, 3), _split(r, 3)
        keep, reset = ops.sigmoid(x_keep + r_keep), ops.sigmoid(x_reset + r_reset)
        new = ops.tanh(x_new + reset * r_new)
        return (keep * state[0] + (1 - keep) * new,), (keep, reset, new, r_new, state[0])

    def backward(self, d_state: State, memo: Memo) -> tuple[Tensor, State]:
        (d_output,), (keep, reset, new, r_new, old) = d_state, memo
        d_keep = d_output * (old - new) * keep * (1 - keep)
        d_new = d_output * (1 - keep) * (1 - new * new)
        d_reset = d_new * r_new * reset * (1 - reset)
        return _join(d_keep, d_reset, d_new), (d_output * keep,)

    def d_r(self, d_x: Tensor, memo: Memo) -> Tensor:
        (d_keep, d_reset, d_new), reset = _split(d_x, 3), memo[1]
        return _join(d_keep, d_reset, d_new * reset)


class LSTMCell(Cell):
    """Hochreiter and Schmidhuber (1997). The memory's gradient only passes a gate, so it lasts."""

    gates, states = 4, 2

    def forward(self, x: Tensor, r: Tensor, state: State) -> tuple[State, Memo]:
        write, keep, new, show = _split(x + r, 4)
        write, keep, show = ops.sigmoid(write), ops.sigmoid(keep), ops.sigmoid(show)
        new = ops.tanh(new)
        kept = keep * state[1]
        memory = kept + write * new
        shown = ops.tanh(memory)
        return (show * shown, memory), (write, keep, new, show, kept, shown)

    def backward(self, d_state: State, memo: Memo) -> tuple[Tensor, State]:
        (d_output, d_memory), (write, keep, new, show, kept, shown) = d_state, memo
        d_memory += d_output * show * (1 - shown * shown)
        d_x = _join(
            d_memory * new * write * (1 - write),
            d_memory * kept * (1 - keep),
            d_memory * write * (1 - new * new),
            d_output * shown * show * (1 - show),
        )
        return d_x, (ops.zeros_like(d_output), d_memory * keep)


CELLS: dict[str, Cell] = {"rnn": SimpleCell(), "gru": GRUCell(), "lstm": LSTMCell()}


def _split(gates: Tensor, count: int) -> list[Tensor]:
    return ops.split(gates, count, axis=-1)


def _join(*gates: Tensor) -> Tensor:
    return ops.concatenate(gates, axis=-1)
