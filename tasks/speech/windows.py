"""Sliding-window inference on recordings of any length, in TensorFlow ops.

Two windows predict the frames of each overlap. They are spliced where they agree best, since a
splice at a fixed place loses or doubles a letter that the two windows put on either side of it.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.tasks.speech.records import BLANK, SAMPLE_RATE, Windows

BATCH_SAMPLES = 45 * SAMPLE_RATE
SILENCE_LEVEL = 3e-4
"""A window with a smaller peak-to-peak amplitude is silent: about -76 dB."""
AGREEMENT_SECONDS = 0.8
"""Seconds around a splice over which the windows are compared."""

Model = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def windowed_log_probs(
    model: Model, audio: Tensor, lengths: Tensor, windows: Windows, symbols: int
) -> Tensor:
    """Audio [batch, samples] to ragged log-probabilities [batch, frames, symbols]."""
    counts = tf.maximum(1, -((windows.overlap - lengths) // windows.hop))
    number = tf.ragged.range(counts)  # [batch, windows]
    row, start = number.value_rowids(), number.flat_values * windows.hop
    sizes = tf.minimum(windows.size, tf.gather(lengths, row) - start)
    log_probs, frames = _run_windows(model, audio, row, start, sizes, windows, symbols)

    hop, overlap = windows.hop // windows.stride, windows.overlap // windows.stride
    splices = _splice_points(
        log_probs[:, hop : hop + overlap], tf.roll(log_probs[:, :overlap], -1, 0), windows
    )
    is_first = tf.equal(number.flat_values, 0)
    first = tf.where(is_first, 0, tf.roll(splices, 1, 0))
    after = tf.where(tf.roll(is_first, -1, 0), frames, hop + splices)
    position = tf.range(tf.shape(log_probs)[1])
    mask = (first[:, None] <= position) & (position < after[:, None])
    return number.with_values(tf.ragged.boolean_mask(log_probs, mask)).merge_dims(1, 2)


def _run_windows(
    model: Model,
    audio: Tensor,
    row: Tensor,
    start: Tensor,
    sizes: Tensor,
    windows: Windows,
    symbols: int,
) -> tuple[Tensor, Tensor]:
    """Each window's log-probabilities and frames, a few windows at a time to bound the memory."""
    width = tf.maximum(tf.reduce_max(sizes), SAMPLE_RATE // 10)
    batch, max_frames = BATCH_SAMPLES // width, windows.size // windows.stride + 1
    flat = tf.pad(tf.reshape(audio, [-1]), [[0, width]])
    begin = row * tf.shape(audio, tf.int64)[1] + tf.cast(start, tf.int64)

    def next_group(done: Tensor, outputs: Tensor, counts: Tensor) -> Any:
        group = slice(done, done + batch)
        samples = tf.gather(flat, begin[group][:, None] + tf.range(width, dtype=tf.int64))
        samples = tf.where(tf.sequence_mask(sizes[group], width), samples, samples[:, :1])
        is_silent = tf.reduce_max(samples, axis=1) - tf.reduce_min(samples, axis=1) < SILENCE_LEVEL
        logits, frames = model(samples, sizes[group])
        logits = tf.where(is_silent[:, None, None], tf.one_hot(BLANK, symbols, 100.0), logits)
        log_probs = tf.nn.log_softmax(logits)
        log_probs = tf.pad(log_probs, [[0, 0], [0, max_frames - tf.shape(logits)[1]], [0, 0]])
        return done + batch, tf.concat([outputs, log_probs], 0), tf.concat([counts, frames], 0)

    return tf.while_loop(
        lambda done, *_: done < tf.size(sizes),
        next_group,
        (0, tf.zeros([0, max_frames, symbols]), tf.zeros([0], tf.int32)),
        (tf.TensorShape([]), tf.TensorShape([None, None, symbols]), tf.TensorShape([None])),
        parallel_iterations=1,
    )[1:]


def _splice_points(ending: Tensor, beginning: Tensor, windows: Windows) -> Tensor:
    """The frame of each overlap [windows, frames, symbols] at which the later window takes over."""
    differences = tf.reduce_sum(tf.abs(tf.exp(ending) - tf.exp(beginning)), axis=2)
    overlap = windows.overlap // windows.stride
    reach = AGREEMENT_SECONDS / 2 * SAMPLE_RATE / windows.stride
    candidates = tf.range(overlap // 4, overlap - overlap // 4)  # edges lack context
    distance = tf.abs(tf.cast(tf.range(overlap)[:, None] - candidates, tf.float32) + 0.5)
    disagreement = tf.matmul(differences, tf.maximum(1 - distance / reach, 0))
    off_centre = tf.cast(tf.abs(candidates - overlap // 2), tf.float32) / overlap
    return tf.gather(candidates, tf.argmin(disagreement + off_centre, axis=1))
