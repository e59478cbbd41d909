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
    return ops.softmax(ops.where(allowed, scores, ops.cast(IMPOSSIBLE, scores.dtype)), axis=-1)


def time_major(sequences: Tensor) -> Tensor:
    """[batch, time, ...] to [time, batch, ...], and back."""
    return ops.transpose(sequences, (1, 0, *range(2, len(sequences.shape))))


def scan(step: Callable[[Any, Any], Any], state: Any, inputs: Any, reverse: bool = False) -> Any:
    """Apply `state = step(state, input)` along the first axis, and return every state."""
    if keras.backend.backend() == "tensorflow":
        # ops.scan sets no bound on its loop here, and XLA needs one to differentiate it.
        import tensorflow as tf

        return tf.scan(step, inputs, state, reverse=reverse)
    return ops.scan(lambda *pair: (step(*pair),) * 2, state, inputs, reverse=reverse)[1]
