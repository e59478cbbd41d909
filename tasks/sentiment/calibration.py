"""Fitting, on held-out logits, how the two paths become scores, labels and a call for review."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, softmax

from seqwright.shared.training.logistic import cross_entropy
from seqwright.tasks.sentiment.records import Targets

RARE = 3
"""A label is rare if another is this many times as common."""


class Calibration(NamedTuple):
    logit_scales: np.ndarray
    """[2]: the factor of each path's logits."""
    prior: np.ndarray
    """[labels]: what is added to their sum."""

    def scores(self, logits: np.ndarray, multi_label: bool) -> np.ndarray:
        return probabilities(np.tensordot(self.logit_scales, logits, 1) + self.prior, multi_label)


def probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    return expit(logits) if multi_label else softmax(logits, axis=1)


def fit_temperature(logits: np.ndarray, targets: Targets) -> tuple[float, float]:
    """The best factor for the logits, and the mean cross-entropy with it."""

    def loss(scale: float) -> float:
        return cross_entropy(scale * logits, targets.values, targets.multi_label)[0].mean()

    best = minimize_scalar(loss, bounds=(0.05, 20))
    return best.x, best.fun


def calibrate(logits: np.ndarray, targets: Targets, usual: Calibration) -> Calibration:
    """Temperature scaling (Guo et al. 2017) of both paths' `logits`, [2, examples, labels].

    A few examples move the result only a little from the `usual` one.
    """
    start = np.concatenate(usual)
    stiffness = np.concatenate([[4, 4], np.full(len(usual.prior), 0.5)])

    def loss_and_gradient(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        mixed, change = np.tensordot(fitted[:2], logits, axes=1) + fitted[2:], fitted - start
        losses, residuals = cross_entropy(mixed, targets.values, targets.multi_label)
        gradient = np.concatenate([np.sum(logits * residuals, axis=(1, 2)), residuals.sum(axis=0)])
        return losses.sum() + stiffness @ change**2, gradient + 2 * stiffness * change

    bounds = [(0, None)] * 2 + [(None, None)] * len(usual.prior)
    fitted = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return Calibration(fitted[:2], fitted[2:])


def fit_class_weights(scores: np.ndarray) -> np.ndarray:
    """Factors for the scores, when the one label is chosen.

    A calibrated score of a rare label is seldom the highest. It is weighted by the power of its
    rarity that has the best expected macro F1. The expectation is under the scores themselves,
    since held-out data has too few examples of a rare label to count on.
    """
    expected = scores.sum(axis=0) + 1e-9
    rarity = np.where(expected.max() > RARE * expected, expected.max() / expected, 1)

    def macro_f1(weights: np.ndarray) -> float:
        predicted = np.eye(len(weights))[(scores * weights).argmax(axis=1)]
        return np.mean(2 * (predicted * scores).sum(axis=0) / (predicted.sum(axis=0) + expected))

    return max((rarity**power for power in np.linspace(0, 1, 11)), key=macro_f1)


def fit_thresholds(scores: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """For each of several labels, the score from which on it is given, for the best micro F1.

    A prediction raises F1 if it is right more often than F1 / 2 (Lipton et al. 2014). That is the
    threshold of calibrated scores, and a label's own moves away only as far as its examples show.
    """
    f1 = 2 * np.sum((scores >= 0.5) * gold) / max(np.sum(scores >= 0.5) + gold.sum(), 1)
    usual, candidates = max(f1 / 2, 0.2), np.linspace(0.05, 0.95, 37)
    gains = np.array([np.sum((scores >= t) * (gold - usual), axis=0) for t in candidates])
    return candidates[np.argmax(gains - 30 * (candidates[:, None] - usual) ** 2, axis=0)]


def fit_precisions(confidence: np.ndarray, is_right: np.ndarray, steps: int) -> np.ndarray:
    """For `steps` confidences from 0 to 1: the precision of accepting all answers that reach it.

    The rate that was seen is averaged with the one that the confidences promise, as a few dozen
    answers give a noisy rate. The table never falls, so a target picks a single threshold.
    """
    thresholds = np.linspace(0, 1, steps)
    accepted = confidence >= thresholds[:, None]
    count = accepted.sum(axis=1)
    seen, promised = accepted @ is_right.astype(float) / (count + 1), accepted @ confidence
    weight = count / (count + 100)
    precisions = weight * seen + (1 - weight) * np.where(
        count, promised / count.clip(1), thresholds
    )
    return np.maximum.accumulate(precisions)
