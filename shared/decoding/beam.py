"""Batched beam search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor

NextStep = Callable[[Tensor, Any], tuple[Tensor, Any]]
"""From the last tokens [rows] and a state to the next token's logits [rows, vocabulary] and the
next state. A state is any nest of tensors whose first axis is the rows."""

_NEVER = -1e30


class Hypotheses(NamedTuple):
    """Each input's `width` outputs, the best first."""

    tokens: Tensor
    """[batch, width, time], filled up with the end token."""
    lengths: Tensor
    """[batch, width], counting the end token."""
    log_probs: Tensor
    """[batch, width]."""
    ended: Tensor
    """[batch, width]: false where the length limit stopped the output."""


def length_normalised(log_probs: Tensor, lengths: Tensor, penalty: Tensor) -> Tensor:
    """The objective of the search. Each token lowers a log-probability, so with a penalty of 0
    short outputs win; with 1, outputs are compared by their mean per token."""
    return log_probs / tf.cast(tf.maximum(lengths, 1), tf.float32) ** penalty


def beam_search(
    step: NextStep,
    state: Any,
    start: int,
    end: int,
    max_lengths: Tensor,
    width: Tensor,
    length_penalty: Tensor = 0.0,
) -> Hypotheses:
    """Keep the `width` best outputs of each input, extending them by a token at a time.

    `state` has a row per input. `step` gets `width` rows per input, those of an input together.
    `max_lengths` is [batch], so that no input's result depends on the others.
    """
    batch = tf.shape(max_lengths)[0]

    def is_over(beams: Hypotheses) -> Tensor:
        unused = beams.log_probs <= _NEVER  # there are fewer outputs than beams
        return beams.ended | unused | (beams.lengths >= max_lengths[:, None])

    def extend(beams: Hypotheses, last: Tensor, state: Any) -> tuple[Hypotheses, Tensor, Any]:
        logits, state = step(last, state)
        size = tf.shape(logits)[1]
        log_probs = tf.reshape(tf.nn.log_softmax(logits), [batch, width, size])

        # An output that is over has one continuation, which changes nothing about it.
        over = is_over(beams)
        log_probs = tf.where(over[:, :, None], tf.one_hot(end, size, 0.0, _NEVER), log_probs)
        totals = beams.log_probs[:, :, None] + log_probs
        lengths = beams.lengths + tf.cast(~over, tf.int32)
        scores = length_normalised(totals, lengths[:, :, None], length_penalty)

        best = tf.math.top_k(tf.reshape(scores, [batch, width * size]), width).indices
        parents, tokens = best // size, best % size  # [batch, width]

        def inherit(values: Tensor) -> Tensor:
            return tf.gather(values, parents, batch_dims=1)

        beams = Hypotheses(
            tf.concat([inherit(beams.tokens), tokens[:, :, None]], axis=2),
            inherit(lengths),
            tf.gather(tf.reshape(totals, [batch, width * size]), best, batch_dims=1),
            tf.where(inherit(over), inherit(beams.ended), tf.equal(tokens, end)),
        )
        rows = tf.reshape(parents + tf.range(batch)[:, None] * width, [-1])
        state = tf.nest.map_structure(lambda part: tf.gather(part, rows), state)
        return beams, tf.reshape(tokens, [-1]), state

    # All beams start alike, so only the first may be extended.
    beams = Hypotheses(
        tf.zeros([batch, width, 0], tf.int32),
        tf.zeros([batch, width], tf.int32),
        tf.one_hot(tf.zeros([batch], tf.int32), width, 0.0, _NEVER),
        tf.zeros([batch, width], tf.bool),
    )
    state = tf.nest.map_structure(lambda part: tf.repeat(part, width, axis=0), state)
    first = beams, tf.fill([batch * width], start), state
    return tf.while_loop(
        lambda beams, *_: ~tf.reduce_all(is_over(beams)),
        extend,
        first,
        shape_invariants=(
            tf.nest.map_structure(lambda part: tf.TensorShape([None] * part.shape.rank), beams),
            tf.TensorShape([None]),
            tf.nest.map_structure(free_shape, state),
        ),
    )[0]


def free_shape(part: Tensor) -> tf.TensorShape:
    """A state's shape inside a loop: a cache may grow along any axis but the last."""
    return tf.TensorShape([None] * max(1, part.shape.rank - 1) + list(part.shape[1:][-1:]))
