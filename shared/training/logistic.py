"""Logistic regression by L-BFGS, for the heads that are fitted before or instead of training.

Unlike scikit-learn's, it takes dense and sparse features side by side, fits all labels of a
multi-label problem at once, and can add to the logits of an existing head.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_softmax


class Features(NamedTuple):
    matrix: Any
    """[examples, features], an array or a sparse matrix."""
    scale: Any = 1.0
    """Broadcasts to [features, labels]. A larger scale is a weaker penalty on that weight."""


class Linear(NamedTuple):
    kernels: list[np.ndarray]
    """[features, labels], for each block of features."""
    bias: np.ndarray


def cross_entropy(
    logits: np.ndarray, targets: np.ndarray, multi_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's loss, and its gradient for the logits. `targets` are 0 and 1, like those."""
    if multi_label:
        return np.sum(np.logaddexp(0, logits) - targets * logits, axis=1), expit(logits) - targets
    log_probs = log_softmax(logits, axis=1)
    return -np.sum(targets * log_probs, axis=1), np.exp(log_probs) - targets


def fit_logistic(
    blocks: Sequence[Features],
    targets: np.ndarray,
    c: float,
    multi_label: bool = False,
    weights: ArrayLike = 1.0,
    offsets: ArrayLike = 0.0,
    iterations: int = 60,
) -> Linear:
    """Minimise the summed cross-entropy plus |weights|² / 2c, as scikit-learn does.

    Args:
        weights: Of each example.
        offsets: Logits [examples, labels] that the model's own are added to.
    """
    are_scaled_alike = all(np.shape(block.scale)[1:] in ((), (1,)) for block in blocks)
    if targets.shape[1] == 2 and not multi_label and are_scaled_alike:
        # The two labels' weights are opposite, so their difference is all that has to be fitted.
        gaps = np.diff(np.broadcast_to(offsets, targets.shape))
        kernels, bias = fit_logistic(blocks, targets[:, 1:], 2 * c, True, weights, gaps, iterations)
        halves = np.array([-0.5, 0.5], np.float32)
        return Linear([kernel * halves for kernel in kernels], bias * halves)
    targets, labels = targets.astype(np.float32), targets.shape[1]
    weights = np.broadcast_to(np.float32(weights), len(targets))  # type: ignore[arg-type]
    blocks = [Features(x.astype(np.float32, copy=False), np.float32(s)) for x, s in blocks]
    ends = np.cumsum([block.matrix.shape[1] for block in blocks])

    def unflatten(flat: np.ndarray) -> Linear:
        *parts, (bias,) = np.split(flat.reshape(-1, labels).astype(np.float32), ends)
        return Linear([part * b.scale for part, b in zip(parts, blocks, strict=True)], bias)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        kernels, bias = unflatten(flat)
        logits = sum((b.matrix @ k for b, k in zip(blocks, kernels, strict=True)), bias + offsets)
        losses, residuals = cross_entropy(logits, targets, multi_label)
        residuals = (residuals * weights[:, None]).astype(np.float32)
        parts = [(block.matrix.T @ residuals) * block.scale for block in blocks]
        gradient, penalised = np.vstack([*parts, residuals.sum(axis=0)]).ravel(), flat[:-labels]
        gradient[:-labels] += penalised / c
        return np.sum(losses * weights, dtype=float) + penalised @ penalised / (2 * c), gradient

    start, options = np.zeros((ends[-1] + 1) * labels), {"maxiter": iterations, "maxcor": 5}
    return unflatten(minimize(loss_and_gradient, start, (), "L-BFGS-B", True, options=options).x)


class Standardizer:
    """Centres dense features, and scales them to a mean squared length of 1."""

    def __init__(self, features: np.ndarray) -> None:
        self._mean = features.mean(axis=0)
        self._scale = 1 / max(np.linalg.norm(features - self._mean) / len(features) ** 0.5, 1e-9)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self._mean) * self._scale

    def add_to(self, dense: Any, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Add weights that were fitted on standardised features to a dense layer of raw ones."""
        dense.kernel.assign_add(kernel * self._scale)
        dense.bias.assign_add(bias - self._mean @ kernel * self._scale)
