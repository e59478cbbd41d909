"""Training batches: streamed from disk, in few shapes, in an order that follows from the seed."""

import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from seqwright.shared.config import TrainingConfig

Arrays = Mapping[str, np.ndarray]


class Batches(Protocol):
    """An endless row of batches. Batch `index` is the same whenever and wherever it is asked for,
    so the step number is all that a checkpoint has to know about the data."""

    per_epoch: int

    def __getitem__(self, index: int) -> Arrays: ...


class ArrayCache:
    """Encoded examples in temporary files. Only their lengths are held in memory.

    An example maps each feature's name to an array whose first axis may have any length.
    """

    def __init__(self, examples: Iterable[Arrays]) -> None:
        files = defaultdict(tempfile.TemporaryFile)  # type: ignore[var-annotated]
        lengths: dict[str, array[int]] = defaultdict(lambda: array("q"))
        example: Arrays = {}
        for example in examples:
            for name, values in example.items():
                files[name].write(values.tobytes())
                lengths[name].append(len(values))

        self.lengths = {name: np.asarray(counts) for name, counts in lengths.items()}
        self._ends = {name: np.cumsum(counts) for name, counts in self.lengths.items()}
        self.values = {}
        """Each feature of all examples, end to end."""
        for name, like in example.items():
            with files[name] as file:
                file.flush()
                self.values[name] = np.memmap(file, like.dtype, "r").reshape(-1, *like.shape[1:])

    def padded(self, examples: Sequence[int], rows: int, widths: Mapping[str, int]) -> Arrays:
        """The examples as arrays of shape [rows, width, ...], filled up with zeros."""
        batch = {}
        for name, values in self.values.items():
            flat, ends, lengths = np.asarray(values), self._ends[name], self.lengths[name]
            batch[name] = np.zeros((rows, widths[name], *flat.shape[1:]), flat.dtype)
            for row, index in enumerate(examples):
                batch[name][row, : lengths[index]] = flat[
                    ends[index] - lengths[index] : ends[index]
                ]
        return batch


class BucketedBatches:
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

    def __getitem__(self, index: int) -> Arrays:
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._shuffle(epoch)
        bucket, examples = self._plan[position]
        return self._cache.padded(examples.tolist(), self._rows[bucket], self._widths[bucket])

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
