"""Batched beam search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor

BeamStep = Callable[[Tensor, Any, Any], tuple[Tensor, Any]]
"""From the last tokens [rows], a state and a context to the next token's logits
[rows, vocabulary] and the next state. Both are nests of tensors. The context has a row per input,
and the state has a row per beam, those of an input together."""

_NEVER = -1e30


class Search(NamedTuple):
    start: int
    """The token that the decoder is given first."""
    end: int
    width: Tensor
    length_penalty: Tensor = 0.0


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
    step: BeamStep, state: Any, context: Any, max_lengths: Tensor, search: Search
) -> Hypotheses:
    """Keep the `width` best outputs of each input, extending them by a token at a time.

    `state`, `context` and `max_lengths` have a row per input. An input whose outputs are all over
    leaves the batch, so a long one does not make the others wait.
    """
    batch, width = tf.shape(max_lengths)[0], search.width

    def advance(
        every: Hypotheses, open_inputs: Tensor, last: Tensor, state: Any, context: Any
    ) -> Any:
        logits, state = step(last, state, context)
        limits = tf.gather(max_lengths, open_inputs)
        beams, parents = _extend(_rows(every, open_inputs), logits, limits, search)

        every = every._replace(tokens=_append(every.tokens, search.end))
        every = tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, open_inputs[:, None], new),
            every,
            beams,
        )
        going = tf.cast(tf.where(~tf.reduce_all(_is_over(beams, limits), axis=1))[:, 0], tf.int32)
        parent_rows = tf.reshape(tf.gather(parents, going) + going[:, None] * width, [-1])
        has_shrunk = tf.size(going) < tf.size(open_inputs)
        needed = tf.cond(has_shrunk, lambda: _rows(context, going), lambda: context)
        last = tf.reshape(tf.gather(beams.tokens[:, :, -1], going), [-1])
        return every, tf.gather(open_inputs, going), last, _rows(state, parent_rows), needed

    # All beams start alike, so only the first may be extended.
    beams = Hypotheses(
        tf.zeros([batch, width, 0], tf.int32),
        tf.zeros([batch, width], tf.int32),
        tf.one_hot(tf.zeros([batch], tf.int32), width, 0.0, _NEVER),
        tf.zeros([batch, width], tf.bool),
    )
    state = _rows(state, tf.repeat(tf.range(batch), width))
    return tf.while_loop(
        lambda _, open_inputs, *rest: tf.size(open_inputs) > 0,
        advance,
        (beams, tf.range(batch), tf.fill([batch * width], search.start), state, context),
        shape_invariants=(
            tf.nest.map_structure(lambda part: tf.TensorShape([None] * part.shape.rank), beams),
            tf.TensorShape([None]),
            tf.TensorShape([None]),
            *tf.nest.map_structure(free_shape, (state, context)),
        ),
    )[0]


def _extend(
    beams: Hypotheses, logits: Tensor, max_lengths: Tensor, search: Search
) -> tuple[Hypotheses, Tensor]:
    """The best outputs that are one token longer, and the beam that each came from."""
    batch, width = tf.shape(max_lengths)[0], search.width
    options = tf.minimum(width, tf.shape(logits)[1])  # no beam can have more successors
    log_probs, tokens = (
        tf.reshape(part, [batch, width, options])
        for part in tf.math.top_k(tf.nn.log_softmax(logits), options)
    )

    # An output that is over has one successor, which changes nothing about it.
    over = _is_over(beams, max_lengths)
    log_probs = tf.where(over[:, :, None], tf.one_hot(0, options, 0.0, _NEVER), log_probs)
    tokens = tf.where(over[:, :, None], search.end, tokens)
    totals = beams.log_probs[:, :, None] + log_probs
    lengths = beams.lengths + tf.cast(~over, tf.int32)
    scores = length_normalised(totals, lengths[:, :, None], search.length_penalty)
    best = tf.math.top_k(tf.reshape(scores, [batch, width * options]), width).indices
    parents = best // options  # [batch, width]

    def chosen(values: Tensor) -> Tensor:
        return tf.gather(tf.reshape(values, [batch, width * options]), best, batch_dims=1)

    def inherited(values: Tensor) -> Tensor:
        return tf.gather(values, parents, batch_dims=1)

    longer = tf.concat([inherited(beams.tokens), chosen(tokens)[:, :, None]], axis=2)
    ended = tf.where(inherited(over), inherited(beams.ended), tf.equal(chosen(tokens), search.end))
    return Hypotheses(longer, inherited(lengths), chosen(totals), ended), parents


def _is_over(beams: Hypotheses, max_lengths: Tensor) -> Tensor:
    is_spare = beams.log_probs <= _NEVER  # there are fewer outputs than beams
    return beams.ended | is_spare | (beams.lengths >= max_lengths[:, None])


def _rows(nest: Any, indices: Tensor) -> Any:
    return tf.nest.map_structure(lambda part: tf.gather(part, indices), nest)


def _append(tokens: Tensor, token: int) -> Tensor:
    return tf.pad(tokens, [[0, 0], [0, 0], [0, 1]], constant_values=token)


def free_shape(part: Tensor) -> tf.TensorShape:
    """A state's shape inside a loop: a cache may grow along any axis but the last."""
    return tf.TensorShape([None] * max(1, part.shape.rank - 1) + list(part.shape[1:][-1:]))
