"""Layers that help a model with out-of-vocabulary words."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor


@keras.saving.register_keras_serializable("seqwright")
class WordDropout(keras.layers.Layer):
    """In training, replaces random word ids by that of the unknown word, so that it is learnt.

    It takes ids of any shape, sorted by falling frequency. Id 0 is padding and is never replaced.

    Args:
        rate: Probability of replacing a common word.
        rare_rate: Probability of replacing a rare word. These resemble unknown words most.
        first_rare: The lowest id of a rare word.
        unknown: The id of the unknown word.

    Example:
        >>> dropout = WordDropout(rate=0.0, rare_rate=1.0, first_rare=50)
        >>> dropout(np.array([[7, 80, 0]]), training=True).numpy().tolist()
        [[7, 1, 0]]
    """

    def __init__(
        self, rate: float, rare_rate: float, first_rare: int, unknown: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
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
    """Embeds a word by a max-pooled convolution of width 3 over its letters (Ma and Hovy 2016).

    Args:
        alphabet: Number of character ids.
        embedding: Size of the character embeddings.
        filters: Number of filters, which is the size of the output.
        mask_zero: Whether a word whose ids are all 0 is padding, and gets a Keras mask. Set it
            when the output is merged with that of an `Embedding` with `mask_zero`.

    Call arguments:
        characters: Ids [..., letters]. Pad every word to the same number of letters, at least 3.

    Returns:
        A vector for each word, [..., filters].

    Example:
        >>> CharacterCNN(alphabet=30, embedding=4, filters=16)(np.ones((1, 3, 12), int)).shape
        TensorShape([1, 3, 16])
    """

    def __init__(
        self, alphabet: int, embedding: int, filters: int, mask_zero: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.alphabet, self.embedding, self.filters = alphabet, embedding, filters
        self.mask_zero = mask_zero
        self.embed = keras.layers.Embedding(
            alphabet, embedding, keras.initializers.RandomNormal(0, 0.5), dtype=self.dtype_policy
        )
        self.convolve = keras.layers.Dense(filters, dtype=self.dtype_policy)

    def build(self, characters_shape: Shape) -> None:
        self.embed.build()
        self.convolve.build((None, 3 * self.embedding))

    def call(self, characters: Tensor) -> Tensor:
        vectors = self.embed(characters)
        # A convolution, as one matrix product: XLA's own has a slow gradient on a CPU.
        shifted = [vectors[..., :-2, :], vectors[..., 1:-1, :], vectors[..., 2:, :]]
        return ops.tanh(ops.max(self.convolve(ops.concatenate(shifted, axis=-1)), axis=-2))

    def compute_mask(self, characters: Tensor, previous_mask: Tensor) -> Tensor:
        return ops.any(ops.not_equal(characters, 0), axis=-1) if self.mask_zero else previous_mask

    def get_config(self) -> dict[str, Any]:
        names = ("alphabet", "embedding", "filters", "mask_zero")
        return super().get_config() | {name: getattr(self, name) for name in names}
