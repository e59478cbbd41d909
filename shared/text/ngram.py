"""An n-gram language model with interpolated Kneser-Ney smoothing (Chen and Goodman 1998).

Each order discounts its counts and distributes the freed mass by the next lower order; an unseen
context backs off to that order altogether. Lower orders use continuation counts, the number of
distinct preceding tokens: "Francisco" is frequent, yet unlikely after anything but "San".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class _Order:
    """The n-grams of one length. An n-gram's index is its position in `keys`."""

    keys: np.ndarray
    """Sorted: the index of the first n - 1 tokens, times the base, plus the last token."""
    discounted: np.ndarray
    """For each n-gram: its discounted count over its context's total."""
    backoff: np.ndarray
    """For each context: the backoff weight, the probability mass left for the lower order."""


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
        self._base = size + 1  # the id `size` is the start-of-sequence padding
        stream = np.concatenate([self._with_start(sequence) for sequence in sequences])
        mask = stream != size

        keys, indices = [], [np.zeros_like(stream)]  # indices[n][t]: the n-gram that ends at t
        for _ in range(order):
            distinct, index = np.unique(np.roll(indices[-1], 1) * self._base + stream, False, True)
            keys.append(distinct)
            indices.append(index)

        self._orders: list[_Order] = []
        for n in range(1, order + 1):
            counted = indices[n][mask]
            if n < order:  # once for each distinct longer n-gram
                counted = counted[np.unique(indices[n + 1][mask], return_index=True)[1]]
            counts = np.bincount(counted, minlength=len(keys[n - 1]))
            contexts = len(keys[n - 2]) if n > 1 else 1
            self._orders.append(self._smooth(keys[n - 1], counts, contexts, discount))

    def log_probs(self, sequence: Sequence[int]) -> np.ndarray:
        """The natural log-probability of each token, given those before it."""
        stream = self._with_start(sequence)
        probability, context = np.full(len(stream), 1 / self.size), np.zeros_like(stream)
        for order in self._orders:
            key = context * self._base + stream  # negative, and so absent, if context is -1
            index = np.minimum(np.searchsorted(order.keys, key), len(order.keys) - 1)
            is_seen = order.keys[index] == key
            backoff = np.where(context >= 0, order.backoff[context], 1)
            probability = is_seen * order.discounted[index] + backoff * probability
            context = np.roll(np.where(is_seen, index, -1), 1)
        return np.log(probability[self.order - 1 :])

    def next_log_probs(self, context: Sequence[int]) -> np.ndarray:
        """Next-token log-probabilities [size], after a sequence that begins with `context`."""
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
        discounted = np.maximum(counts - discount, 0) / np.maximum(totals[context], 1)
        return _Order(keys, discounted, 1 - np.bincount(context, discounted, contexts))
