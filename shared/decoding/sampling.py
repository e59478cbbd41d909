"""Drawing sequences at random: temperature, top-k and top-p."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import free_shape

NextStep = Callable[[Tensor, Any], tuple[Tensor, Any]]
"""From the last tokens [rows] and a state to the next token's logits [rows, vocabulary] and the
next state. A state is any nest of tensors whose first axis is the rows."""


class Sampling(NamedTuple):
    temperature: Tensor = 1.0
    """Divides the logits. 0 always takes the likeliest token."""
    top_k: Tensor = 0
    """Only this many of the likeliest tokens can be drawn; 0 for all (Fan et al. 2018)."""
    top_p: Tensor = 1.0
    """Only the fewest tokens that have this much probability together (Holtzman et al. 2020)."""


def choose(logits: Tensor, uniform: Tensor, sampling: Sampling) -> Tensor:
    """A token for each row of `logits` [rows, vocabulary], by its `uniform` [rows] from 0 up to 1."""
    size = tf.shape(logits)[1]
    ranked, tokens = tf.math.top_k(
        logits, tf.where(sampling.top_k > 0, tf.minimum(sampling.top_k, size), size)
    )
    probabilities = tf.nn.softmax((ranked - ranked[:, :1]) / tf.maximum(sampling.temperature, 1e-9))
    is_beyond = tf.cumsum(probabilities, axis=1, exclusive=True) > sampling.top_p
    # Lay the tokens end to end, each as long as its probability, and see which the uniform falls on.
    ends = tf.cumsum(tf.where(is_beyond, 0.0, probabilities), axis=1)
    rank = tf.reduce_sum(tf.cast(ends < uniform[:, None] * ends[:, -1:], tf.int32), axis=1)
    return tf.gather(tokens, rank, batch_dims=1)


def sample(
    step: NextStep, state: Any, last: Tensor, uniform: Tensor, sampling: Sampling, end: int = -1
) -> Tensor:
    """Continue from the tokens `last` [rows] for as many steps as `uniform` [rows, steps] has.

    Returns [rows, at most steps]. A row that draws `end` holds only that from there on.
    """
    rows, steps = tf.unstack(tf.shape(uniform))

    def extend(time: Tensor, last: Tensor, ended: Tensor, state: Any, drawn: Any) -> Any:
        logits, state = step(last, state)
        tokens = tf.where(ended, end, choose(logits, uniform[:, time], sampling))
        return time + 1, tokens, tf.equal(tokens, end), state, drawn.write(time, tokens)

    drawn = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[None])
    per_row = tf.TensorShape([None])
    time, *_, drawn = tf.while_loop(
        lambda time, _, ended, *rest: (time < steps) & ~tf.reduce_all(ended),
        extend,
        (0, last, tf.zeros([rows], tf.bool), state, drawn),
        (tf.TensorShape([]), per_row, per_row, tf.nest.map_structure(free_shape, state), None),
    )
    flat = drawn.write(time, tf.zeros([rows], tf.int32)).stack()  # an empty array cannot be stacked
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
