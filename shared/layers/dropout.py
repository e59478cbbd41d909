"""Dropout with a cheap source of randomness."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor


@keras.saving.register_keras_serializable("seqwright")
class Dropout(keras.layers.Layer):
    """Zeroes a share of its input in training, and scales up the rest (Srivastava et al. 2014).

    Keras's layer draws its mask from Philox, which under XLA on a CPU costs as much as the LSTM
    that it protects. This one hashes each element's position with the seed.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate):
            return inputs
        seed, draw = ops.unstack(ops.cast(self.seeds.next(), "uint32"), 2)
        positions = ops.cast(ops.reshape(ops.arange(ops.size(inputs)), ops.shape(inputs)), "uint32")
        noise = _scramble(positions + _scramble(seed + _scramble(draw)))
        kept = noise >= _unsigned(int(self.rate * 2**32))
        return ops.where(kept, inputs / (1 - self.rate), ops.zeros_like(inputs))

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rate": self.rate}


def _scramble(bits: Tensor) -> Tensor:
    """Multiply and fold, with MurmurHash3's constants, until neighbours look unrelated."""
    for multiplier in (0x85EBCA6B, 0xC2B2AE35, 0x85EBCA6B):
        bits = ops.bitwise_xor(bits, ops.right_shift(bits, _unsigned(16))) * _unsigned(multiplier)
    return bits


def _unsigned(value: int) -> Tensor:
    return ops.convert_to_tensor(value, "uint32")
