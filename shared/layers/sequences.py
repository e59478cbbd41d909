"""Small operations on padded sequences: masks, and the loop over time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]

IMPOSSIBLE = -1e4
"""Stands for a log-probability of minus infinity, but stays finite in sums and in float16."""
_IN_ORDER = ContextVar("scanning_in_order", default=False)


def length_mask(lengths: Tensor, sequences: Tensor) -> Tensor:
    """[batch, time]: true at the first `lengths` positions of `sequences`, false on padding."""
    return ops.arange(ops.shape(sequences)[1])[None, :] < ops.cast(lengths, "int32")[:, None]


def lengths_of(ids: Tensor) -> Tensor:
    """[batch]: the lengths of sequences of ids that are padded with 0."""
    return ops.sum(ops.cast(ops.not_equal(ids, 0), "int32"), axis=1)


def padding_mask(sequences: Tensor, lengths: Tensor, *masks: Tensor) -> Tensor:
    """[batch, time]: false on padding, by `lengths` or else the first of `masks` that is not None.

    Keras fills a layer's `mask` argument only in a call with a single tensor, and `NAME_mask` only
    in a call with several. A layer with an optional state therefore takes both.
    """
    if lengths is not None:
        return length_mask(lengths, sequences)
    for mask in masks:
        if mask is not None:
            return ops.cast(mask, "bool")
    return ops.ones(ops.shape(sequences)[:2], "bool")


class RightPadding:
    """Moves padding to the end of each row and back, for algorithms that count from position 0.

    A Keras mask may have padding anywhere. With explicit `lengths` nothing needs to move.
    """

    def __init__(self, sequences: Tensor, lengths: Tensor, mask: Tensor) -> None:
        self.lengths, self._order = lengths, None
        if lengths is None:
            mask = padding_mask(sequences, None, mask)
            self.lengths = ops.sum(ops.cast(mask, "int32"), axis=1)
            time = ops.shape(mask)[1]
            self._order = ops.argsort(ops.arange(time) + ops.where(mask, 0, time), axis=1)

    def apply(self, sequences: Tensor) -> Tensor:
        return sequences if self._order is None else _reorder(sequences, self._order)

    def undo(self, sequences: Tensor) -> Tensor:
        return sequences if self._order is None else _reorder(sequences, ops.argsort(self._order))


def _reorder(sequences: Tensor, order: Tensor) -> Tensor:
    """Permute the time axis of [batch, time] or [batch, time, features] by `order`."""
    indices = order if len(sequences.shape) == 2 else order[:, :, None]
    return ops.take_along_axis(sequences, indices, axis=1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis, with no weight where `mask` is false."""
    # An additive mask, unlike a `where` on the scores, costs nothing in the backward pass.
    return ops.softmax(scores + ops.cast(ops.where(mask, 0.0, IMPOSSIBLE), scores.dtype))


def time_major(sequences: Tensor) -> Tensor:
    """[batch, time, ...] to [time, batch, ...], and back."""
    return ops.transpose(sequences, (1, 0, *range(2, len(sequences.shape))))


def rows(table: keras.Variable, ids: Tensor) -> Tensor:
    """Gather rows of a variable. Under TensorFlow, `ops.take` would read the whole variable."""
    if keras.backend.backend() != "tensorflow":
        return ops.take(table, ids, axis=0)
    import tensorflow as tf

    return tf.gather(table.value, ids)


@contextmanager
def scanning_in_order() -> Iterator[None]:
    """Have a reversed `scan` flip its inputs and outputs. An ONNX loop can only append."""
    token = _IN_ORDER.set(True)
    try:
        yield
    finally:
        _IN_ORDER.reset(token)


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], state: Any, inputs: Any, reverse: bool = False
) -> tuple[Any, Any]:
    """Run `state, output = step(state, input)` along the first axis of `inputs`.

    Returns the last state and the stacked outputs. All three may be nested tuples.
    """
    if keras.backend.backend() != "tensorflow":
        return ops.scan(step, state, inputs, reverse=reverse)

    # Under TensorFlow, ops.scan can only stack outputs that are shaped like the state, and sets
    # no bound on its loop, which XLA needs to differentiate it.
    import tensorflow as tf

    each, steps = tf.nest.map_structure, tf.shape(tf.nest.flatten(inputs)[0])[0]
    if reverse and _IN_ORDER.get():
        flip = partial(tf.gather, indices=steps - 1 - tf.range(steps))
        state, outputs = scan(step, state, each(flip, inputs))
        return state, each(flip, outputs)
    sources = each(lambda x: tf.TensorArray(x.dtype, steps).unstack(x), inputs)
    example = step(state, each(lambda x: x[0], inputs))[1]  # for dtypes and shapes; pruned later

    def body(done: Tensor, before: Any, stacks: Any) -> tuple[Tensor, Any, Any]:
        time = steps - 1 - done if reverse else done
        after, output = step(before, each(lambda source: source.read(time), sources))
        after = each(lambda new, old: tf.ensure_shape(new, old.shape), after, state)
        return done + 1, after, each(lambda stack, y: stack.write(time, y), stacks, output)

    stacks = each(lambda y: tf.TensorArray(y.dtype, steps, element_shape=y.shape), example)
    _, state, stacks = tf.while_loop(
        lambda done, *_: done < steps, body, (0, state, stacks), maximum_iterations=steps
    )
    return state, each(lambda stack: stack.stack(), stacks)
