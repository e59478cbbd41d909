"""Small operations on padded sequences: masks, and the loop over time."""

from collections.abc import Callable
from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]

IMPOSSIBLE = -1e4
"""A log-score that stands for "never", yet stays finite in sums and in float16."""


def length_mask(lengths: Tensor, sequences: Tensor) -> Tensor:
    """[batch, time]: true where `sequences` holds a real position, false on padding."""
    return ops.arange(ops.shape(sequences)[1])[None, :] < ops.cast(lengths, "int32")[:, None]


def lengths_of(ids: Tensor) -> Tensor:
    """[batch]: the lengths of sequences of ids that are padded with 0."""
    return ops.sum(ops.cast(ops.not_equal(ids, 0), "int32"), axis=1)


def masked_softmax(scores: Tensor, allowed: Tensor) -> Tensor:
    """The mask is added: unlike a choice between two values, that costs nothing going backwards."""
    return ops.softmax(scores + ops.cast(ops.where(allowed, 0.0, IMPOSSIBLE), scores.dtype))


def time_major(sequences: Tensor) -> Tensor:
    """[batch, time, ...] to [time, batch, ...], and back."""
    return ops.transpose(sequences, (1, 0, *range(2, len(sequences.shape))))


def rows(table: keras.Variable, ids: Tensor) -> Tensor:
    """Rows of a variable. Under TensorFlow, `ops.take` would also read all of it for its shape."""
    if keras.backend.backend() != "tensorflow":
        return ops.take(table, ids, axis=0)
    import tensorflow as tf

    return tf.gather(table.value, ids)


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
    sources = each(lambda x: tf.TensorArray(x.dtype, steps).unstack(x), inputs)
    like = step(state, each(lambda x: x[0], inputs))[1]  # for its types; a graph prunes it

    def body(done: Tensor, before: Any, stacks: Any) -> tuple[Tensor, Any, Any]:
        time = steps - 1 - done if reverse else done
        after, output = step(before, each(lambda source: source.read(time), sources))
        after = each(lambda new, old: tf.ensure_shape(new, old.shape), after, state)
        return done + 1, after, each(lambda stack, y: stack.write(time, y), stacks, output)

    stacks = each(lambda y: tf.TensorArray(y.dtype, steps, element_shape=y.shape), like)
    _, state, stacks = tf.while_loop(
        lambda done, *_: done < steps, body, (0, state, stacks), maximum_iterations=steps
    )
    return state, each(lambda stack: stack.stack(), stacks)
