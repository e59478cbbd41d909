"""Three ways to learn a vector for each word from the words around it.

Each reads its tables only through `rows`, so their gradients are sparse and a step's cost does not
depend on the size of the vocabulary.
"""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import HierarchicalSoftmax
from seqwright.shared.layers.sequences import rows
from seqwright.tasks.embeddings.batches import NOISE, ROW
from seqwright.tasks.embeddings.config import EmbeddingsModel

Batch = Mapping[str, Tensor]


class WordModel(keras.Model):
    def __init__(self, config: EmbeddingsModel, counts: Sequence[int]) -> None:
        super().__init__()
        self.settings, self.shape = config, (len(counts), config.word_size)
        self.words = self.add_weight(self.shape, self.small_values(), name="words")
        self.built = True

    def call(self, ids: Tensor) -> Tensor:
        return rows(self.words, ids)

    def summed_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and the number of pairs that it was summed over."""
        raise NotImplementedError

    def settle(self) -> None:
        """Leave the finished vectors in `words`."""

    def small_values(self) -> keras.Initializer:
        return keras.initializers.RandomNormal(0, 0.3 / self.settings.word_size**0.5)

    def nearness(self, distances: np.ndarray) -> np.ndarray:
        """word2vec draws each word's window at random. This is its chance to reach so far."""
        reach = 1 - (np.abs(distances) - 1) / self.settings.window
        return np.where(distances == 0, 0, np.maximum(reach, 0)).astype(np.float32)


class NegativeSampling(WordModel):
    """Tell a word's real neighbours from random words (Mikolov et al. 2013).

    The words of a row share their random words (Ji et al. 2016). All pairs are then two matrix
    products, and each vector is fetched once a row and not once a pair.
    """

    def __init__(self, config: EmbeddingsModel, counts: Sequence[int]) -> None:
        super().__init__(config, counts)
        self.contexts = self.add_weight(self.shape, self.small_values(), name="contexts")

    def summed_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        ids, real = batch["words"], ops.cast(batch["words"] > 0, "float32")  # [batch, ROW]
        others = rows(self.contexts, ops.concatenate([ids, batch["noise"]], axis=1))
        scores = ops.einsum("bwd,bod->bwo", self(ids), others)  # [batch, ROW, ROW + NOISE]
        near = self.nearness(np.arange(ROW)[:, None] - np.arange(ROW))
        pairs = real[:, :, None] * real[:, None, :] * near
        each_noise = ops.sum(pairs, axis=2) * self.settings.negatives / NOISE
        missed = pairs * ops.softplus(-scores[:, :, :ROW])
        mistaken = each_noise[:, :, None] * ops.softplus(scores[:, :, ROW:])
        return ops.sum(missed) + ops.sum(mistaken), ops.sum(pairs)


class Hierarchical(WordModel):
    """Predict each word from each of its neighbours, by the turns that lead to it in a tree."""

    def __init__(self, config: EmbeddingsModel, counts: Sequence[int]) -> None:
        super().__init__(config, counts)
        self.softmax = HierarchicalSoftmax(counts)
        self.softmax.build(self.shape)

    def summed_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        ids, window = batch["words"], self.settings.window
        distances = np.delete(np.arange(-window, window + 1), window)
        around = np.arange(ROW)[:, None] + distances  # [ROW, neighbours]
        near = self.nearness(distances) * ((around >= 0) & (around < ROW))
        around, real = around.clip(0, ROW - 1), ops.cast(ids > 0, "float32")
        pairs = real[:, :, None] * ops.take(real, around, axis=1) * near
        log_probs = self.softmax.log_probs_of(ids, ops.take(self(ids), around, axis=1))
        return -ops.sum(pairs * log_probs), ops.sum(pairs)


class GloVe(WordModel):
    """Fit the log of each pair's count, trusting small counts less (Pennington et al. 2014)."""

    FULL_TRUST = 10.0

    def __init__(self, config: EmbeddingsModel, counts: Sequence[int]) -> None:
        super().__init__(config, counts)
        self.contexts = self.add_weight(self.shape, self.small_values(), name="contexts")
        self.word_bias = self.add_weight((len(counts), 1), "zeros", name="word_bias")
        self.context_bias = self.add_weight((len(counts), 1), "zeros", name="context_bias")

    def summed_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        word, context, counts = batch["pairs"][:, 0], batch["pairs"][:, 1], batch["counts"][:, :1]
        fitted = ops.sum(self(word) * rows(self.contexts, context), axis=1, keepdims=True)
        fitted += rows(self.word_bias, word) + rows(self.context_bias, context)
        trust = ops.minimum(counts / self.FULL_TRUST, 1) ** 0.75
        errors = fitted - ops.log(ops.maximum(counts, 1e-9))
        return ops.sum(trust * errors * errors), ops.count_nonzero(counts)

    def settle(self) -> None:
        """The counts are symmetric, so the two tables are two estimates of one thing."""
        self.words.assign_add(self.contexts)
        self.contexts.assign(ops.zeros(self.shape))


MODELS = {"negatives": NegativeSampling, "hierarchical": Hierarchical, "glove": GloVe}
