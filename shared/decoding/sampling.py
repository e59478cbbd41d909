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


def sample_token(logits: Tensor, uniform: Tensor, sampling: Sampling) -> Tensor:
    """Sample a token per row of `logits` [rows, vocabulary], given draws `uniform` [rows] in [0,
    1)."""
    size = tf.shape(logits)[1]
    ranked, tokens = tf.math.top_k(
        logits, tf.where(sampling.top_k > 0, tf.minimum(sampling.top_k, size), size)
    )
    probabilities = tf.nn.softmax((ranked - ranked[:, :1]) / tf.maximum(sampling.temperature, 1e-9))
    is_tail = tf.cumsum(probabilities, axis=1, exclusive=True) > sampling.top_p
    # Inverse transform sampling: take the first token whose cumulative mass reaches the draw.
    cdf = tf.cumsum(tf.where(is_tail, 0.0, probabilities), axis=1)
    rank = tf.reduce_sum(tf.cast(cdf < uniform[:, None] * cdf[:, -1:], tf.int32), axis=1)
    return tf.gather(tokens, rank, batch_dims=1)


def sample(
    step: NextStep, state: Any, last: Tensor, uniform: Tensor, sampling: Sampling, end: int = -1
) -> Tensor:
    """Sample continuations of `last` [rows], one token per column of `uniform` [rows, steps].

    Returns [rows, at most steps]. A row that samples `end` is padded with it from there on.
    """
    rows, steps = tf.unstack(tf.shape(uniform))

    def extend(time: Tensor, last: Tensor, ended: Tensor, state: Any, sampled: Any) -> Any:
        logits, state = step(last, state)
        tokens = tf.where(ended, end, sample_token(logits, uniform[:, time], sampling))
        return time + 1, tokens, tf.equal(tokens, end), state, sampled.write(time, tokens)

    sampled = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[None])
    per_row = tf.TensorShape([None])
    time, *_, sampled = tf.while_loop(
        lambda time, _, ended, *rest: (time < steps) & ~tf.reduce_all(ended),
        extend,
        (0, last, tf.zeros([rows], tf.bool), state, sampled),
        (tf.TensorShape([]), per_row, per_row, tf.nest.map_structure(shape_invariant, state), None),
    )
    flat = sampled.write(
        time, tf.zeros([rows], tf.int32)
    ).stack()  # an empty array cannot be stacked
    return tf.transpose(flat[:-1])


def uniform_for(texts: Tensor, seeds: Tensor, steps: Tensor) -> Tensor:
    """Uniform numbers [rows, steps] that depend only on each row's own text and seed."""
    keys = tf.stack([tf.strings.to_hash_bucket_fast(texts, 2**62), tf.cast(seeds, tf.int64)], 1)
    keys = tf.pad(keys, [[0, 1], [0, 0]])  # a spare row, as map_fn cannot stack none
    uniform = tf.map_fn(
        lambda key: tf.random.stateless_uniform([steps], key, alg="philox"),
        keys,
        fn_output_signature=tf.TensorSpec([None]),
    )
    return uniform[:-1]
