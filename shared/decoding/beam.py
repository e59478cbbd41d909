"""Batched beam search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor

BeamStep = Callable[[Tensor, Any, Any], tuple[Tensor, Any]]
"""One decoder step: (last tokens [rows], state, context) to (logits [rows, vocabulary], state).

State and context are nests of tensors. The context has a row per input; the state has a row per
beam, grouped by input.
"""

_LOG_ZERO = -1e30


class Search(NamedTuple):
    start: int
    """The token that the decoder is given first."""
    end: int
    width: Tensor
    length_penalty: Tensor = 0.0
    normalise: bool = True
    """False if the step returns log-probabilities, which may be biased, and not logits."""


class Hypotheses(NamedTuple):
    """Each input's `width` outputs, the best first."""

    tokens: Tensor
    """[batch, width, time], padded with the end token."""
    lengths: Tensor
    """[batch, width], counting the end token."""
    log_probs: Tensor
    """[batch, width]."""
    ended: Tensor
    """[batch, width]: false where the length limit stopped the output."""


def length_normalised(log_probs: Tensor, lengths: Tensor, penalty: Tensor) -> Tensor:
    """The beam score: log-probability over length ** `penalty`. A penalty of 0 favours short
    outputs; 1 compares them by their mean per token."""
    return log_probs / tf.cast(tf.maximum(lengths, 1), tf.float32) ** penalty


def beam_search(
    step: BeamStep, state: Any, context: Any, max_lengths: Tensor, search: Search
) -> Hypotheses:
    """Keep the `width` best outputs of each input, extending them by a token at a time.

    `state`, `context` and `max_lengths` have a row per input. An input whose beams are all finished
    leaves the batch, so that no more steps are computed for it.
    """
    batch, width = tf.shape(max_lengths)[0], search.width

    def advance(results: Hypotheses, active: Tensor, last: Tensor, state: Any, context: Any) -> Any:
        logits, state = step(last, state, context)
        limits = tf.gather(max_lengths, active)
        beams, parents = _extend(_rows(results, active), logits, limits, search)

        results = results._replace(tokens=_append(results.tokens, search.end))
        results = tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, active[:, None], new),
            results,
            beams,
        )
        alive = tf.cast(
            tf.where(~tf.reduce_all(_is_finished(beams, limits), axis=1))[:, 0], tf.int32
        )
        parent_rows = tf.reshape(tf.gather(parents, alive) + alive[:, None] * width, [-1])
        has_shrunk = tf.size(alive) < tf.size(active)
        context_left = tf.cond(has_shrunk, lambda: _rows(context, alive), lambda: context)
        last = tf.reshape(tf.gather(beams.tokens[:, :, -1], alive), [-1])
        return results, tf.gather(active, alive), last, _rows(state, parent_rows), context_left

    # All beams start alike, so only the first may be extended.
    beams = Hypotheses(
        tf.zeros([batch, width, 0], tf.int32),
        tf.zeros([batch, width], tf.int32),
        tf.one_hot(tf.zeros([batch], tf.int32), width, 0.0, _LOG_ZERO),
        tf.zeros([batch, width], tf.bool),
    )
    state = _rows(state, tf.repeat(tf.range(batch), width))
    return tf.while_loop(
        lambda _, active, *rest: tf.size(active) > 0,
        advance,
        (beams, tf.range(batch), tf.fill([batch * width], search.start), state, context),
        shape_invariants=(
            tf.nest.map_structure(lambda part: tf.TensorShape([None] * part.shape.rank), beams),
            tf.TensorShape([None]),
            tf.TensorShape([None]),
            *tf.nest.map_structure(shape_invariant, (state, context)),
        ),
    )[0]


def _extend(
    beams: Hypotheses, logits: Tensor, max_lengths: Tensor, search: Search
) -> tuple[Hypotheses, Tensor]:
    """The best outputs that are one token longer, and the beam that each came from."""
    batch, width = tf.shape(max_lengths)[0], search.width
    k = tf.minimum(width, tf.shape(logits)[1])  # no beam can have more successors
    likeliest = tf.math.top_k(tf.nn.log_softmax(logits) if search.normalise else logits, k)
    log_probs, tokens = (tf.reshape(part, [batch, width, k]) for part in likeliest)

    # A finished beam has one successor: itself, unchanged.
    finished = _is_finished(beams, max_lengths)
    log_probs = tf.where(finished[:, :, None], tf.one_hot(0, k, 0.0, _LOG_ZERO), log_probs)
    tokens = tf.where(finished[:, :, None], search.end, tokens)
    totals = beams.log_probs[:, :, None] + log_probs
    lengths = beams.lengths + tf.cast(~finished, tf.int32)
    scores = length_normalised(totals, lengths[:, :, None], search.length_penalty)
    best = tf.math.top_k(tf.reshape(scores, [batch, width * k]), width).indices
    parents = best // k  # [batch, width]

    def select(values: Tensor) -> Tensor:
        return tf.gather(tf.reshape(values, [batch, width * k]), best, batch_dims=1)

    def of_parent(values: Tensor) -> Tensor:
        return tf.gather(values, parents, batch_dims=1)

    longer = tf.concat([of_parent(beams.tokens), select(tokens)[:, :, None]], axis=2)
    ended = tf.where(
        of_parent(finished), of_parent(beams.ended), tf.equal(select(tokens), search.end)
    )
    return Hypotheses(longer, of_parent(lengths), select(totals), ended), parents


def _is_finished(beams: Hypotheses, max_lengths: Tensor) -> Tensor:
    is_unused = beams.log_probs <= _LOG_ZERO  # there are fewer outputs than beams
    return beams.ended | is_unused | (beams.lengths >= max_lengths[:, None])


def _rows(nest: Any, indices: Tensor) -> Any:
    return tf.nest.map_structure(lambda part: tf.gather(part, indices), nest)


def _append(tokens: Tensor, token: int) -> Tensor:
    return tf.pad(tokens, [[0, 0], [0, 0], [0, 1]], constant_values=token)


def shape_invariant(part: Tensor) -> tf.TensorShape:
    """The `while_loop` shape invariant of a state: a cache may grow along any axis but the last,
    and ids along any."""
    if part.dtype.is_integer:
        return tf.TensorShape([None] * part.shape.rank)
    return tf.TensorShape([None] * max(1, part.shape.rank - 1) + list(part.shape[1:][-1:]))
