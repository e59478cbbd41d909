"""Scores, their bootstrap intervals, and the paired test between two models.

Every score here is a function of counts summed over examples. Resampling the examples is then a
weighted sum of rows, so one bootstrap serves F1, perplexity and calibration error alike.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        digits = 3 if 0 < self.high < 10 else 2
        return f"{self.value:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"


@dataclass(frozen=True)
class Metric:
    counts: np.ndarray
    """[examples, ...]: each example's sufficient statistics."""
    formula: Callable[[np.ndarray], float]
    """Computes the score from the summed counts."""
    description: str
    """A phrase for readers of the report."""
    higher_is_better: bool = True

    @property
    def value(self) -> float:
        return float(self.formula(self.counts.sum(axis=0)))

    def subset(self, examples: Sequence[int]) -> "Metric":
        return replace(self, counts=self.counts[list(examples)])

    def estimate(self) -> Estimate:
        """The percentile bootstrap (Efron 1979)."""
        low, high = np.percentile(list(self.resampled()), [2.5, 97.5])
        return Estimate(self.value, min(float(low), self.value), max(float(high), self.value))

    def resampled(self) -> Iterator[float]:
        """The score on each resample. Metrics of equal length get the same resamples."""
        random, size = np.random.default_rng(0), len(self.counts)
        counts = self.counts.astype(np.float64)
        for _ in range(RESAMPLES):
            times_drawn = np.bincount(random.integers(size, size=size), minlength=size)
            yield self.formula(np.tensordot(times_drawn, counts, axes=1))


def ratio(
    numerator: ArrayLike,
    denominator: ArrayLike,
    description: str,
    scale: float = 100,
    higher_is_better: bool = True,
) -> Metric:
    """The ratio of two sums over examples, by default in percent; 0 if the denominator is 0."""
    counts = np.stack(np.broadcast_arrays(numerator, denominator), axis=1).astype(np.float64)
    return Metric(
        counts,
        lambda sums: scale * sums[0] / sums[1] if sums[1] else 0,
        description,
        higher_is_better,
    )


def paired_test(ours: Metric, theirs: Metric) -> tuple[Estimate, float]:
    """Paired bootstrap test (Koehn 2004): `ours` minus `theirs`, and the two-sided p-value."""
    observed = ours.value - theirs.value
    deltas = np.fromiter(ours.resampled(), float) - np.fromiter(theirs.resampled(), float)
    as_extreme = np.sum(np.abs(deltas - deltas.mean()) >= abs(observed))
    low, high = np.percentile(deltas, [2.5, 97.5])
    return Estimate(observed, float(low), float(high)), float((as_extreme + 1) / (RESAMPLES + 1))
