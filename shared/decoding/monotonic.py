"""Monotonic alignment search (Kim et al. 2020): time warping with one token for each frame."""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.layers.sequences import length_mask, scan, time_major

_LOG_ZERO = -1e30


def first_frames(scores: Tensor, frames: Tensor, tokens: Tensor) -> Tensor:
    """[batch, tokens]: the frame at which each token begins, on the path with the highest score.

    Args:
        scores: [batch, frames, tokens].
        frames: How many each row has. It needs at least one for each of its `tokens`.
    """
    is_frame, place = time_major(length_mask(frames, scores)), tf.range(tf.shape(scores)[2])

    def forward(best: Tensor, inputs: Any) -> tuple[Tensor, Tensor]:
        score, mask = inputs
        before = tf.pad(best, [[0, 0], [1, 0]], constant_values=_LOG_ZERO)[:, :-1]
        return tf.maximum(best, before) + score, (before > best) & mask[:, None]

    def backward(token: Tensor, advanced: Tensor) -> tuple[Tensor, Tensor]:
        earlier = token - tf.cast(tf.gather(advanced, token, batch_dims=1), tf.int32)
        return earlier, earlier

    start = tf.where(tf.equal(place, 0), scores[:, 0], _LOG_ZERO)
    padded = tf.pad(time_major(scores)[1:], [[0, 1], [0, 0], [0, 0]])  # a loop needs a step
    _, advanced = scan(forward, start, (padded, tf.pad(is_frame[1:], [[0, 1], [0, 0]])))
    _, path = scan(backward, tokens - 1, advanced, reverse=True)  # [frames, batch]
    is_before = (path[:, :, None] < place) & is_frame[:, :, None]
    return tf.reduce_sum(tf.cast(is_before, tf.int32), axis=0)
