"""Declaring the functions that an export offers."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

TEXTS = tf.TensorSpec([None], tf.string)
STRING = tf.TensorSpec([], tf.string)
INTEGER = tf.TensorSpec([], tf.int32)
NUMBER = tf.TensorSpec([], tf.float32)


def signature(**inputs: tf.TensorSpec) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `inputs`, in that order, that returns named dense tensors exportable."""
    specs = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in inputs.items()]
    return tf.function(input_signature=specs, autograph=False)
