"""Mixing the two paths so that a score of 0.8 is right about eight times in ten."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from seqwright.tasks.sentiment.scoring import metrics_of

USUAL_TRUST = np.array([0.3, 0.8])
"""In the network and in the bag. A small development split moves the result only a little."""


class Mix(NamedTuple):
    trust: np.ndarray
    prior: np.ndarray


def calibrate(logits: np.ndarray, labels: np.ndarray, log_prior: np.ndarray) -> Mix:
    """Temperature scaling (Guo et al. 2017) of both paths' `logits`, [2, examples, labels].

    Balanced training takes the labels' frequencies out of the logits. Putting `log_prior` back in
    full gives the best probabilities, but on a weak signal never names a rare label. So as much of
    it goes back as gives the best macro F1 less calibration error; on a tie, all.
    """
    mixes = [_fit(logits, labels, share * log_prior) for share in (1, 0.75, 0.5, 0.25)]

    def merit(mix: Mix) -> float:
        probabilities = np.exp(_log_probabilities(logits, mix))
        metrics = metrics_of(labels, probabilities.argmax(axis=1), probabilities.max(axis=1))
        return metrics["macro_f1"].value - metrics["ece"].value

    return max(mixes, key=merit)


def _fit(logits: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> Mix:
    def cost(trust: np.ndarray) -> float:
        right = _log_probabilities(logits, Mix(trust, prior))[np.arange(len(labels)), labels]
        return -right.sum() + 4 * np.sum((trust - USUAL_TRUST) ** 2)

    return Mix(minimize(cost, USUAL_TRUST, bounds=[(0, None)] * 2).x, prior)


def _log_probabilities(logits: np.ndarray, mix: Mix) -> np.ndarray:
    return log_softmax(np.tensordot(mix.trust, logits, axes=1) + mix.prior, axis=1)
