"""Training batches: streamed from disk, in few shapes, in an order that follows from the seed."""

import tempfile
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seqwright.shared.config.sections import TrainingConfig
from seqwright.shared.errors import Origin

Arrays = Mapping[str, np.ndarray]
Encoded = tuple[Origin, Arrays]
"""An example's place, and its features by name. An array's first axis may have any length."""


@dataclass(frozen=True)
class Shard:
    """A worker's part of every batch. It has `count` of all `replicas`, from the `first` on."""

    first: int = 0
    count: int = 1
    replicas: int = 1

    def rows(self, total: int) -> range:
        """Replicas get equal shares, so the last rows may lie beyond `total`, as padding."""
        each = -(-total // self.replicas)
        return range(self.first * each, (self.first + self.count) * each)

    def of(self, whole: np.ndarray) -> np.ndarray:
        rows = self.rows(len(whole))
        return with_rows(whole[rows.start :], len(rows))


WHOLE = Shard()


def with_rows(values: np.ndarray, rows: int) -> np.ndarray:
    """Cut to so many rows, or filled up with rows of zeros."""
    if len(values) >= rows:
        return values[:rows]
    return np.concatenate([values, np.zeros((rows - len(values), *values.shape[1:]), values.dtype)])


class Batches(ABC):
    """An endless row of batches. Batch `index` is the same whenever and wherever it is asked for,
    so the step number is all that a checkpoint has to know about the data."""

    per_epoch: int

    @abstractmethod
    def read(self, index: int, shard: Shard = WHOLE) -> Arrays: ...

    @abstractmethod
    def origins(self, index: int) -> Sequence[Origin]:
        """Where the batch's examples stand in the user's files."""


class ArrayCache:
    """Encoded examples in temporary files. Only their lengths and places are held in memory."""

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
        """Each feature of all examples, end to end."""
        for name, like in example.items():
            with files[name] as file:
                file.flush()
                mapped = np.asarray(np.memmap(file, like.dtype, "r"))
                self.values[name] = mapped.reshape(-1, *like.shape[1:])

    def padded(self, examples: Sequence[int], rows: int, widths: Mapping[str, int]) -> Arrays:
        """The examples as arrays of shape [rows, width, ...], filled up with zeros."""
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
        """Of the examples that hold these positions in `values[name]`."""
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
        bucket, examples = self._planned(index)
        rows = shard.rows(self._rows[bucket])
        ours = examples[rows.start : rows.stop].tolist()
        return self._cache.padded(ours, len(rows), self._widths[bucket])

    def origins(self, index: int) -> list[Origin]:
        return self._cache.origins(self._planned(index)[1])

    def _planned(self, index: int) -> tuple[int, np.ndarray]:
        """The batch's bucket and its examples."""
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._shuffle(epoch)
        return self._plan[position]

    def _shuffle(self, epoch: int) -> list[tuple[int, np.ndarray]]:
        random = np.random.default_rng([self._seed, epoch])
        plan = [
            (bucket, examples)
            for bucket, (members, rows) in enumerate(zip(self._members, self._rows, strict=True))
            for examples in np.array_split(random.permutation(members), -(-len(members) // rows))
        ]
        return [plan[position] for position in random.permutation(len(plan))]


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
