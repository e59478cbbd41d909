"""Losses over the tokens of padded sequences."""

import tensorflow as tf

from seqwright.shared.contract import Loss, Tensor


def cross_entropy(targets: Tensor, logits: Tensor, label_smoothing: float = 0.0) -> Tensor:
    """For each target id, in float32. Label smoothing spreads that share of the target's
    probability evenly over all ids (Szegedy et al. 2016)."""
    logits, size = tf.cast(logits, tf.float32), logits.shape[-1]
    if not label_smoothing:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits)
    floor = label_smoothing / size
    smoothed = tf.one_hot(targets, size, 1 - label_smoothing + floor, floor)
    return -tf.reduce_sum(smoothed * tf.nn.log_softmax(logits), axis=-1)


def masked_sum(losses: Tensor, mask: Tensor) -> Loss:
    """The total and the number of the `losses` at which `mask`, broadcast to them, is true."""
    weights = tf.broadcast_to(tf.cast(mask, tf.float32), tf.shape(losses))
    return Loss(tf.reduce_sum(losses * weights), tf.reduce_sum(weights))
