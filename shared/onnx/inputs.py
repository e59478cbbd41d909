"""The inputs of a text model in Optimum's layout."""

import tensorflow as tf

from seqwright.shared.contract import Tensor

IDS = tf.TensorSpec([None, None], tf.int64)


def pieces_of(input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """From rows with both special tokens, padded on the right, to what `SlidingWindows` reads."""
    width = tf.maximum(tf.shape(input_ids)[1] - 2, 1)
    is_piece = tf.pad(attention_mask, [[0, 0], [0, 1]])[:, 2 : width + 2]
    return tf.cast((input_ids[:, 1 : width + 1] + 1) * is_piece, tf.int32)
