"""Batches of running text, and the chunks of a list's long items."""

import numpy as np

from seqwright.shared.data.batching import WHOLE, ArrayCache, Arrays, Batches, Shard, pad_rows
from seqwright.shared.errors import Origin
from seqwright.tasks.lm.config import LmTraining


def item_chunks(ids: np.ndarray, size: int) -> list[np.ndarray]:
    """Split ids into chunks that overlap by one, so that every id is a target once."""
    return [ids[start : start + size + 1] for start in range(0, len(ids) - 1, size)]


class BpttBatches(Batches):
    """Contiguous batches for truncated BPTT, from parallel streams over the wrapped-around text.

    Each row continues the same row of the previous batch, so the state can be carried over.
    """

    def __init__(self, cache: ArrayCache, config: LmTraining) -> None:
        self._cache, self._ids, self._span = cache, cache.values["ids"], config.span
        length = len(self._ids)
        rows = max(1, min(config.batch_tokens, length) // config.span)
        first = np.random.default_rng(config.seed).integers(length)
        self._starts = first + np.arange(rows) * (length // rows)
        self.per_epoch = max(1, length // (rows * config.span))

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        rows = shard.rows(len(self._starts))
        ids = self._ids[self._positions(index)[rows.start : rows.stop]]
        return {"ids": pad_rows(ids, len(rows))}

    def origins(self, index: int) -> list[Origin]:
        return self._cache.origins_at("ids", self._positions(index)[:, 0])

    def _positions(self, index: int) -> np.ndarray:
        positions = self._starts[:, None] + index * self._span + np.arange(self._span + 1)
        return positions % len(self._ids)


class WindowBatches(BpttBatches):
    """Windows of the text in a new order each epoch, for a model that carries no state."""

    def _positions(self, index: int) -> np.ndarray:
        (epoch, batch), rows = divmod(index, self.per_epoch), len(self._starts)
        random = np.random.default_rng([self._starts[0], epoch])
        windows = random.permutation(self.per_epoch * rows)[batch * rows :][:rows]
        starts = random.integers(len(self._ids)) + windows * self._span
        return (starts[:, None] + np.arange(self._span + 1)) % len(self._ids)
