"""Sampling with temperature, top-k and top-p."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import shape_invariant

NextStep = Callable[[Tensor, Any], tuple[Tensor, Any]]
"""One decoder step: (last tokens [rows], state) to (logits [rows, vocabulary], state). A state is
any nest of tensors whose first axis is the rows."""


class Sampling(NamedTuple):
    temperature: Tensor = 1.0
    """Divides the logits. 0 always takes the likeliest token."""
    top_k: Tensor = 0
    """Sample from only this many of the likeliest tokens; 0 for all (Fan et al. 2018)."""
    top_p: Tensor = 1.0
    """Nucleus sampling: keep the fewest tokens with this total mass (Holtzman et al. 2020)."""
    gumbel: bool = False
    """Whether to draw by the Gumbel-max trick. Among many thousands of tokens that is faster, and
    rounding errors, which differ from batch to batch, all but never change its choice."""


def sample_token(logits: Tensor, uniform: Tensor, sampling: Sampling) -> Tensor:
    """Sample a token per row of `logits` [rows, vocabulary], given draws `uniform` [rows] in [0,
    1)."""
    if sampling.gumbel:
        return _gumbel_max(logits, uniform, sampling)
    _, tokens, probabilities = _candidates(logits, sampling)
    # Inverse transform sampling: take the first token whose cumulative mass reaches the draw.
    cdf = tf.cumsum(probabilities, axis=1)
    rank = tf.reduce_sum(tf.cast(cdf < uniform[:, None] * cdf[:, -1:], tf.int32), axis=1)
    return tf.gather(tokens, rank, batch_dims=1)


def _candidates(logits: Tensor, sampling: Sampling) -> tuple[Tensor, Tensor, Tensor]:
    """The top k logits in order, their tokens, and their probabilities: 0 outside the nucleus."""
    size = tf.shape(logits)[1]
    ranked, tokens = tf.math.top_k(
        logits, tf.where(sampling.top_k > 0, tf.minimum(sampling.top_k, size), size)
    )
    probabilities = tf.nn.softmax((ranked - ranked[:, :1]) / tf.maximum(sampling.temperature, 1e-9))
    is_tail = tf.cumsum(probabilities, axis=1, exclusive=True) > sampling.top_p
    return ranked, tokens, tf.where(is_tail, 0.0, probabilities)


def _gumbel_max(logits: Tensor, uniform: Tensor, sampling: Sampling) -> Tensor:
    """The largest logit after adding noise, which each row's draw seeds."""

    def truncated() -> Tensor:
        ranked, _, probabilities = _candidates(logits, sampling)
        lowest = tf.reduce_min(tf.where(probabilities > 0, ranked, ranked[:, :1]), 1, keepdims=True)
        return tf.where(logits >= lowest, logits, -1e30)

    def noisy() -> Tensor:
        is_truncated = tf.logical_or(sampling.top_k > 0, sampling.top_p < 1)
        keys = tf.pad(tf.cast(uniform[:, None] * 2**24, tf.int64), [[0, 0], [0, 1]])
        gumbel = -tf.math.log(-tf.math.log(_uniform_by_row(keys, tf.shape(logits)[1])))
        return tf.cond(is_truncated, truncated, lambda: logits) + sampling.temperature * gumbel

    is_random = tf.greater(sampling.temperature, 0)
    return tf.math.top_k(tf.cond(is_random, noisy, lambda: logits)).indices[:, 0]


def sample(
    step: NextStep, state: Any, last: Tensor, uniform: Tensor, sampling: Sampling, end: int = -1
) -> tuple[Tensor, Any]:
    """Sample continuations of `last` [rows], one token per column of `uniform` [rows, steps].

    Returns the tokens [rows, at most steps], and the state before the last of them. A row that
    samples `end` is padded with it from there on.
    """
    rows, steps = tf.unstack(tf.shape(uniform))

    def extend(time: Tensor, last: Tensor, ended: Tensor, state: Any, sampled: Any) -> Any:
        logits, state = step(last, state)
        tokens = tf.where(ended, end, sample_token(logits, uniform[:, time], sampling))
        return time + 1, tokens, tf.equal(tokens, end), state, sampled.write(time, tokens)

    sampled = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[None])
    per_row = tf.TensorShape([None])
    time, *_, state, sampled = tf.while_loop(
        lambda time, _, ended, *rest: (time < steps) & ~tf.reduce_all(ended),
        extend,
        (0, last, tf.zeros([rows], tf.bool), state, sampled),
        (tf.TensorShape([]), per_row, per_row, tf.nest.map_structure(shape_invariant, state), None),
    )
    flat = sampled.write(
        time, tf.zeros([rows], tf.int32)
    ).stack()  # an empty array cannot be stacked
    return tf.transpose(flat[:-1]), state


def uniform_for(texts: Tensor, seeds: Tensor, steps: Tensor) -> Tensor:
    """Uniform numbers [rows, steps] that depend only on each row's own text and seed."""
    keys = tf.stack([tf.strings.to_hash_bucket_fast(texts, 2**62), tf.cast(seeds, tf.int64)], 1)
    return _uniform_by_row(keys, steps)


def _uniform_by_row(keys: Tensor, steps: Tensor) -> Tensor:
    keys = tf.pad(keys, [[0, 1], [0, 0]])  # a spare row, as map_fn cannot stack none
    uniform = tf.map_fn(
        lambda key: tf.random.stateless_uniform([steps], key, alg="philox"),
        keys,
        fn_output_signature=tf.TensorSpec([None]),
    )
    return uniform[:-1]
