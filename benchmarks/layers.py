"""Seqwright's LSTM and dropout against Keras's: one forward and backward pass under XLA.

Usage: python benchmarks/layers.py
"""

import statistics
import timeit
from collections.abc import Callable
from typing import Any

from seqwright.shared.backend import start_tensorflow

ROWS, TIME, FEATURES, UNITS = 48, 32, 64, 256


def milliseconds(layer: Any, call: Callable[[Any], Any], width: int) -> float:
    import tensorflow as tf

    @tf.function(jit_compile=True, autograph=False)
    def gradients(inputs: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            loss = tf.reduce_sum(call(inputs) ** 2)
        return tape.gradient(loss, [inputs, *layer.trainable_weights])

    inputs = tf.random.normal([ROWS, TIME, width])
    call(inputs)  # builds the layer
    return 1000 * statistics.median(timeit.repeat(lambda: gradients(inputs), number=1, repeat=40))


def main() -> None:
    start_tensorflow()
    import keras

    from seqwright.shared.layers import Dropout, Recurrent

    ours, theirs = Recurrent("lstm", UNITS), keras.layers.LSTM(UNITS, return_sequences=True)
    lengths = keras.ops.full([ROWS], TIME)
    our_time = milliseconds(ours, lambda x: ours(x, lengths, training=True)[0], FEATURES)
    print(f"LSTM     ours {our_time:.1f} ms, Keras {milliseconds(theirs, theirs, FEATURES):.1f} ms")
    our_time, their_time = (
        milliseconds(layer, lambda x, layer=layer: layer(x, training=True), UNITS)
        for layer in (Dropout(0.3), keras.layers.Dropout(0.3))
    )
    print(f"Dropout  ours {our_time:.1f} ms, Keras {their_time:.1f} ms")


if __name__ == "__main__":
    main()
