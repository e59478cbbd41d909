"""A linear probe: one logistic regression over a frozen encoder's embeddings and bags of n-grams.

A fit takes about a second, so its penalties are chosen by cross-validation, and its out-of-fold
logits serve to calibrate the model and to audit the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqwright.shared.data.splitting import assign_folds
from seqwright.shared.training.logistic import Features, Linear, Standardizer, fit_logistic
from seqwright.tasks.sentiment.bag import TfIdf, naive_bayes_scale
from seqwright.tasks.sentiment.calibration import fit_temperature
from seqwright.tasks.sentiment.records import Labelled, Targets

FOLDS, MOST_FOR_ALL_FOLDS = 5, 3000
"""With more examples than that, one fold is enough to choose and calibrate by."""


class Penalty(NamedTuple):
    c: float = 10.0
    """The inverse strength of the L2 penalty."""
    bag_scale: float = 0.5
    """Of the n-grams' features, against the embedding's."""


class HeldOut(NamedTuple):
    rows: np.ndarray
    logits: np.ndarray
    """[2, rows, labels]: the embedding's part and the bags'."""


@dataclass(frozen=True)
class Probe:
    examples: Sequence[Labelled]
    targets: Targets
    embeddings: np.ndarray
    """[examples, units], with no units if there is no encoder."""
    bags: Sequence[TfIdf]
    offsets: np.ndarray
    """[examples, labels]: the logits of an inherited head, or zeros."""

    @cached_property
    def standardizer(self) -> Standardizer:
        return Standardizer(self.embeddings)

    @cached_property
    def _matrices(self) -> list[np.ndarray]:
        return [self.standardizer(self.embeddings), *(bag.matrix for bag in self.bags)]

    def fit(self, penalty: Penalty, rows: np.ndarray | slice = slice(None)) -> Linear:
        values, weights, multi_label = self.targets.subset(rows)
        blocks: list[Features] = []
        for matrix in (matrix[rows] for matrix in self._matrices):
            scale = (
                penalty.bag_scale * naive_bayes_scale(matrix, values, multi_label) if blocks else 1
            )
            blocks.append(Features(matrix, scale))
        return fit_logistic(blocks, values, penalty.c, multi_label, weights, self.offsets[rows])

    def held_out(self, penalty: Penalty, folds: int = FOLDS, at_most: int | None = None) -> HeldOut:
        """Each fold's logits, from a fit on the other folds."""
        if at_most is None:
            at_most = folds if len(self.examples) <= MOST_FOR_ALL_FOLDS else 1
        fold_of = np.array(assign_folds(self.examples, folds))
        logits = np.zeros((2, *self.offsets.shape))
        for fold in np.unique(fold_of)[:at_most]:
            rows = fold_of == fold
            kernels, bias = self.fit(penalty, ~rows if not rows.all() else rows)
            dense, *bags = (x[rows] @ k for x, k in zip(self._matrices, kernels, strict=True))
            logits[0, rows], logits[1, rows] = dense + bias + self.offsets[rows], sum(bags)
        scored = np.flatnonzero(np.isin(fold_of, np.unique(fold_of)[:at_most]))
        return HeldOut(scored, logits[:, scored])

    def loss(self, penalty: Penalty) -> float:
        """The mean held-out cross-entropy, at the best temperature."""
        rows, logits = self.held_out(penalty)
        return fit_temperature(logits.sum(axis=0), self.targets.subset(rows))[1]

    def search(self) -> Penalty:
        """One setting at a time, from the usual penalty on."""
        losses = {Penalty(): self.loss(Penalty())}
        for field, values in {
            "c": (1.5, 60.0),
            "bag_scale": (0.2, 1.0) if self.bags else (),
        }.items():
            best = min(losses, key=losses.__getitem__)
            for penalty in (best._replace(**{field: value}) for value in values):
                losses[penalty] = self.loss(penalty)
        return min(losses, key=losses.__getitem__)
