"""Layers that prepare a model for words it has never seen."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor


@keras.saving.register_keras_serializable("seqwright")
class WordDropout(keras.layers.Layer):
    """In training, replaces words by the unknown word, which otherwise would never be learnt.

    Ids are in order of frequency. Those from `first_rare` on are replaced at `rare_rate`, since
    rare words are the ones that resemble unknown ones. Id 0 is padding and stays.
    """

    def __init__(
        self, rate: float, rare_rate: float, first_rare: int, unknown: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.rate, self.rare_rate = rate, rare_rate
        self.first_rare, self.unknown = first_rare, unknown
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, ids: Tensor, training: bool = False) -> Tensor:
        if not training:
            return ids
        rate = ops.where(ids >= self.first_rare, self.rare_rate, self.rate)
        dropped = keras.random.uniform(ops.shape(ids), seed=self.seeds) < rate
        return ops.where(dropped & (ids > 0), ops.cast(self.unknown, ids.dtype), ids)

    def get_config(self) -> dict[str, Any]:
        names = ("rate", "rare_rate", "first_rare", "unknown")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("seqwright")
class CharacterCNN(keras.layers.Layer):
    """A word's vector from its spelling: the strongest match of each filter with any three
    characters in a row (Ma and Hovy 2016)."""

    def __init__(self, alphabet: int, embedding: int, filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alphabet, self.embedding, self.filters = alphabet, embedding, filters
        self.embed = keras.layers.Embedding(
            alphabet, embedding, keras.initializers.RandomNormal(0, 0.5), dtype=self.dtype_policy
        )
        self.convolve = keras.layers.Dense(filters, dtype=self.dtype_policy)

    def build(self, characters_shape: Shape) -> None:
        self.embed.build()
        self.convolve.build((None, 3 * self.embedding))

    def call(self, characters: Tensor) -> Tensor:
        """Ids [..., letters] of a fixed number of letters to [..., filters]."""
        vectors = self.embed(characters)
        # A convolution, as one matrix product: XLA's own has a slow gradient on a CPU.
        shifted = [vectors[..., :-2, :], vectors[..., 1:-1, :], vectors[..., 2:, :]]
        return ops.tanh(ops.max(self.convolve(ops.concatenate(shifted, axis=-1)), axis=-2))

    def get_config(self) -> dict[str, Any]:
        names = ("alphabet", "embedding", "filters")
        return super().get_config() | {name: getattr(self, name) for name in names}
