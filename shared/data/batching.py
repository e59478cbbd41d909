"""Training batches: streamed from disk, bucketed by length, in an order fixed by the seed."""

import tempfile
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from seqwright.shared.config.sections import TrainingConfig
from seqwright.shared.errors import Origin

Arrays = Mapping[str, np.ndarray]
Encoded = tuple[Origin, Arrays]
"""An example's origin and its features by name. Each array's first axis has variable length."""


@dataclass(frozen=True)
class Shard:
    """A worker's slice of each global batch: `count` of the `replicas`, starting at `first`."""

    first: int = 0
    count: int = 1
    replicas: int = 1

    def rows(self, total: int) -> range:
        """This worker's row indices. Replicas get equal slices, so rows past `total` are
        padding."""
        per_replica = -(-total // self.replicas)
        return range(self.first * per_replica, (self.first + self.count) * per_replica)

    def slice(self, whole: np.ndarray) -> np.ndarray:
        rows = self.rows(len(whole))
        return pad_rows(whole[rows.start :], len(rows))


WHOLE = Shard()


def pad_rows(values: np.ndarray, rows: int) -> np.ndarray:
    """Truncate or zero-pad the first axis to `rows`."""
    if len(values) >= rows:
        return values[:rows]
    return np.concatenate([values, np.zeros((rows - len(values), *values.shape[1:]), values.dtype)])


class Batches(ABC):
    """An infinite, deterministic sequence of batches with random access.

    A batch depends only on its index, so a checkpoint needs only the step number to resume.
    """

    per_epoch: int

    @abstractmethod
    def read(self, index: int, shard: Shard = WHOLE) -> Arrays: ...

    @abstractmethod
    def origins(self, index: int) -> Sequence[Origin]:
        """The file and line of each example in the batch."""


class Prefetched(Batches):
    """Reads the next batches on a thread, while a step runs. Only that thread touches `batches`."""

    AHEAD = 32

    def __init__(self, batches: Batches) -> None:
        self._batches, self.per_epoch = batches, batches.per_epoch
        self._thread = ThreadPoolExecutor(1)
        self._pending: dict[tuple[int, Shard], Future[Arrays]] = {}

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        wanted = [(each, shard) for each in range(index, index + self.AHEAD)]
        for key in self._pending.keys() - wanted:
            self._pending.pop(key).cancel()
        for key in wanted:
            if key not in self._pending:
                self._pending[key] = self._thread.submit(self._batches.read, *key)
        return self._pending[index, shard].result()

    def origins(self, index: int) -> Sequence[Origin]:
        return self._thread.submit(self._batches.origins, index).result()


class ArrayCache:
    """Encoded examples in memory-mapped temporary files. Only lengths and origins stay in RAM."""

    def __init__(self, examples: Iterable[Encoded]) -> None:
        files = defaultdict(tempfile.TemporaryFile)  # type: ignore[var-annotated]
        lengths: dict[str, array[int]] = defaultdict(lambda: array("q"))
        sources: dict[str, int] = {}
        self._source, self._line = array("i"), array("q")
        example: Arrays = {}
        for origin, example in examples:
            self._source.append(sources.setdefault(origin.file, len(sources)))
            self._line.append(origin.line)
            for name, values in example.items():
                files[name].write(values.tobytes())
                lengths[name].append(len(values))

        self._sources = list(sources)
        self.lengths = {name: np.asarray(counts) for name, counts in lengths.items()}
        self._ends = {name: np.cumsum(counts) for name, counts in self.lengths.items()}
        self.values = {}
        """Each feature, concatenated over all examples."""
        for name, template in example.items():
            with files[name] as file:
                file.flush()
                mapped = np.asarray(np.memmap(file, template.dtype, "r"))
                self.values[name] = mapped.reshape(-1, *template.shape[1:])

    def padded(self, examples: Sequence[int], rows: int, widths: Mapping[str, int]) -> Arrays:
        """The examples as zero-padded arrays of shape [rows, width, ...]."""
        batch = {}
        for name, flat in self.values.items():
            batch[name] = np.zeros((rows, widths[name], *flat.shape[1:]), flat.dtype)
            for row, index in enumerate(examples):
                end, length = self._ends[name][index], self.lengths[name][index]
                batch[name][row, :length] = flat[end - length : end]
        return batch

    def origins(self, examples: Iterable[int]) -> list[Origin]:
        return [Origin(self._sources[self._source[i]], self._line[i]) for i in examples]

    def origins_at(self, name: str, positions: np.ndarray) -> list[Origin]:
        """The origins of the examples that contain these positions of `values[name]`."""
        return self.origins(np.searchsorted(self._ends[name], positions, "right"))


class BucketedBatches(Batches):
    """Examples of similar length, batched by token count. Each epoch has each example once."""

    def __init__(self, cache: ArrayCache, config: TrainingConfig) -> None:
        self._cache, self._seed = cache, config.seed
        sizes = np.max(list(cache.lengths.values()), axis=0)
        limits = bucket_limits(sizes, config.shapes)
        bucket_of = np.searchsorted(limits, sizes)
        self._members = [np.flatnonzero(bucket_of == bucket) for bucket in range(len(limits))]
        self._rows = [
            int(np.clip(config.batch_tokens // limit, 1, len(members)))
            for limit, members in zip(limits, self._members, strict=True)
        ]
        self._widths = [
            {name: max(1, lengths[members].max()) for name, lengths in cache.lengths.items()}
            for members in self._members
        ]
        self._epoch, self._plan = 0, self._shuffle(0)
        self.per_epoch = len(self._plan)

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        bucket, examples = self._batch_at(index)
        rows = shard.rows(self._rows[bucket])
        indices = examples[rows.start : rows.stop].tolist()
        return self._cache.padded(indices, len(rows), self._widths[bucket])

    def origins(self, index: int) -> list[Origin]:
        return self._cache.origins(self._batch_at(index)[1])

    def _batch_at(self, index: int) -> tuple[int, np.ndarray]:
        """The batch's bucket and its examples."""
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._shuffle(epoch)
        return self._plan[position]

    def _shuffle(self, epoch: int) -> list[tuple[int, np.ndarray]]:
        rng = np.random.default_rng([self._seed, epoch])
        plan = [
            (bucket, examples)
            for bucket, (members, rows) in enumerate(zip(self._members, self._rows, strict=True))
            for examples in np.array_split(rng.permutation(members), -(-len(members) // rows))
        ]
        return [plan[position] for position in rng.permutation(len(plan))]


def bucket_limits(lengths: np.ndarray, buckets: int) -> list[int]:
    """The widths of at most `buckets` buckets that hold `lengths` with the least padding."""
    widths, counts = np.unique(lengths, return_counts=True)
    covered = np.cumsum(counts)
    # cost[i]: the fewest cells that hold every length up to widths[i], with limits[i] as buckets.
    cost, limits = widths * covered, [[int(width)] for width in widths]
    for _ in range(buckets - 1):
        for i in range(len(widths) - 1, 0, -1):  # downwards, so cost[:i] has one bucket fewer
            split_after = cost[:i] + widths[i] * (covered[i] - covered[:i])
            best = int(split_after.argmin())
            if split_after[best] < cost[i]:
                cost[i], limits[i] = split_after[best], [*limits[best], int(widths[i])]
    return limits[-1]
