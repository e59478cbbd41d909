"""keras-hub's TransformerEncoder for inference, on the real tokens of a batch and no others.

The tokens of all rows are packed into one matrix. Only attention needs them in rows again, and it
is the cheap part. Training calls the layer itself, since XLA needs shapes that never change.
"""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.layers.sequences import masked_softmax


class Packing:
    """Between [rows, time, ...], in which `real` marks the tokens, and [tokens, ...]."""

    def __init__(self, real: Tensor) -> None:
        self.real, self._places = real, tf.where(real)
        counted = tf.cumsum(tf.reshape(tf.cast(real, tf.int32), [-1]))
        self.numbers = tf.reshape(tf.maximum(counted - 1, 0), tf.shape(real))

    def pack(self, rows: Tensor) -> Tensor:
        return tf.gather_nd(rows, self._places)

    def unpack(self, tokens: Tensor) -> Tensor:
        """Padding gets a copy of the token before it."""
        return tf.gather(tokens, self.numbers)


def encode_packed(layer: Any, tokens: Tensor, packing: Packing, first_only: bool = False) -> Tensor:
    """[tokens, units] to the same or, with `first_only`, to each row's first token."""
    weights = {tuple(w.path.split("/")[-2:]): w.value for w in layer.weights}
    heads, units = layer.num_heads, tokens.shape[-1]

    def dense(part: str, inputs: Tensor) -> Tensor:
        kernel = tf.reshape(weights[part, "kernel"], [inputs.shape[-1], -1])
        return tf.nn.bias_add(inputs @ kernel, tf.reshape(weights[part, "bias"], [-1]))

    def norm(part: str, inputs: Tensor, is_before: bool) -> Tensor:
        if is_before != layer.normalize_first:
            return inputs
        centred = inputs - tf.reduce_mean(inputs, 1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, 1, keepdims=True)
        unit = centred * tf.math.rsqrt(variance + layer.layer_norm_epsilon)
        return unit * weights[f"{part}_layer_norm", "gamma"] + weights[f"{part}_layer_norm", "beta"]

    def by_head(vectors: Tensor, numbers: Tensor) -> Tensor:
        """[rows, heads, time, units / heads]"""
        pieces = tf.reshape(vectors, [-1, units // heads])
        return tf.gather(pieces, numbers[:, None, :] * heads + tf.range(heads)[:, None])

    read = asking = norm("self_attention", tokens, is_before=True)
    numbers = packing.numbers
    if first_only:
        tokens, asking = (tf.gather(each, numbers[:, 0]) for each in (tokens, read))
        numbers = tf.range(tf.shape(numbers)[0])[:, None]
    query = by_head(dense("query", asking) * (units // heads) ** -0.5, numbers)
    key, value = (by_head(dense(part, read), packing.numbers) for part in ("key", "value"))
    shares = masked_softmax(tf.matmul(query, key, transpose_b=True), packing.real[:, None, None])
    mixed = tf.transpose(shares @ value, [0, 2, 1, 3])
    mixed = tf.reshape(mixed if first_only else packing.pack(mixed), [-1, units])
    tokens = norm("self_attention", tokens + dense("attention_output", mixed), is_before=False)

    wide = dense("feedforward_intermediate_dense", norm("feedforward", tokens, is_before=True))
    fed = dense("feedforward_output_dense", tf.nn.gelu(wide))
    return norm("feedforward", tokens + fed, is_before=False)
