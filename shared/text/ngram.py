"""An n-gram language model with interpolated Kneser-Ney smoothing (Chen and Goodman 1998).

Each order takes a discount from every count it has, and shares what it took according to the
next lower order; an unseen context backs off to that order altogether. A lower order does not
count how often an n-gram occurs but after how many different tokens: "Francisco" is frequent, yet
a poor guess after anything but "San".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class _Order:
    """The n-grams of one length. An n-gram's number is its position in `keys`."""

    keys: np.ndarray
    """Sorted: the number of the first n - 1 tokens, times the base, plus the last token."""
    kept: np.ndarray
    """For each n-gram: its discounted count over its context's total."""
    passed_down: np.ndarray
    """For each context: the probability left for the lower order."""


class KneserNey:
    """A model of sequences of ids from 0 up to `size`.

    Args:
        discount: by default, each order estimates its own from its counts of 1 and 2.
    """

    def __init__(
        self,
        sequences: Iterable[Sequence[int]],
        size: int,
        order: int,
        discount: float | None = None,
    ) -> None:
        self.size, self.order = size, order
        self._base = size + 1  # the id `size` stands before the start of each sequence
        stream = np.concatenate([self._with_start(sequence) for sequence in sequences])
        is_real = stream != size

        keys, numbers = [], [np.zeros_like(stream)]  # numbers[n][t]: the n-gram that ends at t
        for _ in range(order):
            distinct, number = np.unique(np.roll(numbers[-1], 1) * self._base + stream, False, True)
            keys.append(distinct)
            numbers.append(number)

        self._orders: list[_Order] = []
        for n in range(1, order + 1):
            counted = numbers[n][is_real]
            if n < order:  # once for each distinct longer n-gram
                counted = counted[np.unique(numbers[n + 1][is_real], return_index=True)[1]]
            counts = np.bincount(counted, minlength=len(keys[n - 1]))
            contexts = len(keys[n - 2]) if n > 1 else 1
            self._orders.append(self._smooth(keys[n - 1], counts, contexts, discount))

    def log_probs(self, sequence: Sequence[int]) -> np.ndarray:
        """The natural log-probability of each token, given those before it."""
        stream = self._with_start(sequence)
        probability, context = np.full(len(stream), 1 / self.size), np.zeros_like(stream)
        for order in self._orders:
            wanted = context * self._base + stream  # negative, and so absent, if context is -1
            number = np.minimum(np.searchsorted(order.keys, wanted), len(order.keys) - 1)
            is_seen = order.keys[number] == wanted
            passed_down = np.where(context >= 0, order.passed_down[context], 1)
            probability = is_seen * order.kept[number] + passed_down * probability
            context = np.roll(np.where(is_seen, number, -1), 1)
        return np.log(probability[self.order - 1 :])

    def next_log_probs(self, context: Sequence[int]) -> np.ndarray:
        """[size]: the log-probability of each token after the start of a sequence, `context`."""
        recent = list(context[max(0, len(context) - self.order + 1) :])
        # One stream holds the context and a token, for each token; each ends at a known place.
        padding = [self.size] * (self.order - 1 - len(recent))
        rows = np.array([[*padding, *recent, token] for token in range(self.size)])
        return self.log_probs(rows.ravel().tolist())[self.order - 1 :: self.order]

    def _with_start(self, sequence: Sequence[int]) -> np.ndarray:
        return np.concatenate([np.full(self.order - 1, self.size), sequence]).astype(np.int64)

    def _smooth(
        self, keys: np.ndarray, counts: np.ndarray, contexts: int, discount: float | None
    ) -> _Order:
        if discount is None:
            once, twice = (max(1, int(np.sum(counts == count))) for count in (1, 2))
            discount = once / (once + 2 * twice)
        context = keys // self._base
        totals = np.bincount(context, counts, contexts)
        kept = np.maximum(counts - discount, 0) / np.maximum(totals[context], 1)
        return _Order(keys, kept, 1 - np.bincount(context, kept, contexts))
