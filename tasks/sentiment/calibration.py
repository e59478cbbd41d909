"""Fitting, on the development split, how the two paths' logits become scores and a label."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

RARE = 3
"""A label is rare if another is this many times as common."""


class Calibration(NamedTuple):
    trust: np.ndarray
    """[2]: the factor of each path's logits."""
    prior: np.ndarray
    """[labels]: what is added to their sum."""
    favour: np.ndarray
    """[labels]: the factor of each score when the label is chosen."""


def calibrate(
    logits: np.ndarray, labels: np.ndarray, log_prior: np.ndarray, usual_trust: tuple[float, float]
) -> Calibration:
    """Temperature scaling (Guo et al. 2017) of both paths' `logits`, [2, examples, labels].

    `log_prior` is a first guess at the prior: what balanced training took out of the logits. A
    small development split moves the result only a little from this and from `usual_trust`.
    """
    usual, wanted = np.concatenate([usual_trust, log_prior]), np.eye(len(log_prior))[labels]
    stiffness = np.concatenate([[4, 4], np.full(len(log_prior), 0.5)])

    def log_scores(fitted: np.ndarray) -> np.ndarray:
        return log_softmax(np.tensordot(fitted[:2], logits, axes=1) + fitted[2:], axis=1)

    def cost_and_gradient(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        logs, strayed = log_scores(fitted), fitted - usual
        excess = np.exp(logs) - wanted
        gradient = np.concatenate([np.sum(logits * excess, axis=(1, 2)), excess.sum(axis=0)])
        return stiffness @ strayed**2 - np.sum(wanted * logs), gradient + 2 * stiffness * strayed

    bounds = [(0, None)] * 2 + [(None, None)] * len(log_prior)
    fitted = minimize(cost_and_gradient, usual, jac=True, bounds=bounds).x
    return Calibration(fitted[:2], fitted[2:], _favour(np.exp(log_scores(fitted))))


def _favour(scores: np.ndarray) -> np.ndarray:
    """An honest score of a rare label is seldom the highest, so that label would hardly be given.

    It is favoured by the power of its rarity that promises the best macro F1. The promise rests on
    the scores, since a development split has too few examples of a rare label to count on.
    """
    expected = scores.sum(axis=0) + 1e-9
    rarity = np.where(expected.max() > RARE * expected, expected.max() / expected, 1)

    def macro_f1(favour: np.ndarray) -> float:
        given = np.eye(len(favour))[(scores * favour).argmax(axis=1)]
        return np.mean(2 * (given * scores).sum(axis=0) / (given.sum(axis=0) + expected))

    return max((rarity**power for power in np.linspace(0, 1, 11)), key=macro_f1)
