"""What the two kinds of model read: stretches of subsampled text, and counted pairs."""

from collections.abc import Iterator

import numpy as np

from seqwright.shared.data.batching import WHOLE, ArrayCache, Arrays, Batches, Shard
from seqwright.shared.errors import Origin
from seqwright.tasks.embeddings.config import EmbeddingsConfig
from seqwright.tasks.embeddings.cooccurrence import count_pairs

ROW = 32
"""Words in a row of a batch. Each is paired with those near it in the same row."""
NOISE = 16
"""Random words that all words of a row share as their negatives."""
STRETCH = 256
"""Words that are read in one piece."""
FEWEST_BATCHES = 50
"""In an epoch. A small corpus gets smaller batches."""


class Stretches(Batches):
    """Stretches from all over the corpus, less the words that subsampling drops, cut into rows."""

    def __init__(self, cache: ArrayCache, counts: np.ndarray, config: EmbeddingsConfig) -> None:
        self._cache, self._ids, self._config = cache, cache.values["ids"], config
        stretches = max(1, len(self._ids) // STRETCH)
        wanted = config.training.batch_tokens // STRETCH
        self._at_once = max(1, min(wanted, stretches // FEWEST_BATCHES))
        self.per_epoch = stretches // self._at_once
        self._epoch, self._starts = 0, self._shuffle(0)
        self._kept = kept_shares(counts, config.model.subsampling)
        self._noise_ends = np.cumsum(counts**0.75) / np.sum(counts**0.75)

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        random = np.random.default_rng([self._config.training.seed, index, 1])
        ids = np.take(self._ids, self._starts_of(index)[:, None] + np.arange(STRETCH), mode="wrap")
        kept = random.random(ids.shape, np.float32) < self._kept[ids]
        gap = [(0, 0), (0, self._config.model.window)]  # no window may span two stretches
        stream = np.pad(ids, gap)[np.pad(kept, gap, constant_values=True)]
        rows = np.pad(stream, (0, -len(stream) % ROW)).reshape(-1, ROW)
        noise = np.searchsorted(self._noise_ends[:-1], random.random((len(rows), NOISE)), "right")
        return {"words": shard.of(rows), "noise": shard.of(noise.astype(np.int32))}

    def origins(self, index: int) -> list[Origin]:
        return self._cache.origins_at("ids", self._starts_of(index) % len(self._ids))

    def _starts_of(self, index: int) -> np.ndarray:
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._starts = epoch, self._shuffle(epoch)
        return self._starts[position]

    def _shuffle(self, epoch: int) -> np.ndarray:
        random = np.random.default_rng([self._config.training.seed, epoch])
        starts = STRETCH * random.permutation(self.per_epoch * self._at_once)
        return (starts + random.integers(len(self._ids))).reshape(self.per_epoch, -1)


def kept_shares(counts: np.ndarray, threshold: float) -> np.ndarray:
    """The chance that each word stays, by the formula in word2vec's code."""
    rarity = threshold * counts.sum() / np.maximum(counts, 1) if threshold else np.ones(len(counts))
    return np.minimum(np.sqrt(rarity) + rarity, 1).astype(np.float32)


class CountedPairs(Batches):
    """The cells of the co-occurrence matrix that are not 0, in an order that is drawn once."""

    def __init__(self, cache: ArrayCache, size: int, config: EmbeddingsConfig) -> None:
        weights = 1 / np.arange(1, config.model.window + 1)
        cells = count_pairs(_passages(cache), (size, size), weights).tocoo()
        order = np.random.default_rng(config.training.seed).permutation(cells.nnz)
        self._pairs = np.stack([cells.row[order], cells.col[order]], axis=1, dtype=np.int32)
        self._counts, self._corpus = cells.data[order, None], Origin(cache.origins([0])[0].file)
        self._rows = max(1, min(config.training.batch_tokens, cells.nnz // FEWEST_BATCHES))
        self.per_epoch = -(-cells.nnz // self._rows)

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        first = index % self.per_epoch * self._rows
        rows = slice(first, first + self._rows)
        return {"pairs": shard.of(self._pairs[rows]), "counts": shard.of(self._counts[rows])}

    def origins(self, index: int) -> list[Origin]:
        return [self._corpus]


def _passages(cache: ArrayCache) -> Iterator[np.ndarray]:
    ends = np.cumsum(cache.lengths["ids"])
    return (
        cache.values["ids"][end - n : end]
        for end, n in zip(ends, cache.lengths["ids"], strict=True)
    )
