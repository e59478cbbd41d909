"""Declaring the functions that an export offers.

TensorFlow Serving's REST row format gives every input a batch axis, and wants one on every output.
"""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Tensor

TEXTS = tf.TensorSpec([None], tf.string)
# A setting has no fixed rank: a caller gives it once, or once for each row.
STRING = tf.TensorSpec(None, tf.string)
INTEGER = tf.TensorSpec(None, tf.int32)
NUMBER = tf.TensorSpec(None, tf.float32)


def signature(**inputs: tf.TensorSpec) -> Callable[[Callable[..., Any]], Any]:
    """Decorate a function as a signature over `inputs`, in order. Settings arrive as scalars."""
    specs = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in inputs.items()]

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def with_scalar_settings(*tensors: Tensor) -> Any:
            return function(*map(_argument, specs, tensors))

        return tf.function(with_scalar_settings, input_signature=specs, autograph=False)

    return decorate


def for_each_row(function: Any) -> Any:
    """Wrap a signature without inputs so that REST can call it: outputs repeat for each `row`."""
    scalar = tf.constant(0)

    def repeated(row: Tensor = scalar) -> dict[str, Tensor]:
        return {
            name: tf.broadcast_to(output, tf.concat([tf.shape(row), tf.shape(output)], 0))
            for name, output in function().items()
        }

    return tf.function(repeated, [tf.TensorSpec(None, tf.int32, "row")], autograph=False)


def _argument(spec: tf.TensorSpec, tensor: Tensor) -> Tensor:
    if spec.shape.rank is not None:
        return tensor
    values = tf.reshape(tensor, [-1])
    message = f"{spec.name} differs between the rows. Send a request for each value."
    tf.debugging.Assert(tf.reduce_all(tf.equal(values, values[0])), [message])
    return values[0]
