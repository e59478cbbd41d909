"""Fitting the bag of n-grams. The problem is convex, so it is solved before training starts."""

import warnings
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from seqwright.shared.data.examples import chunks
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentModel
from seqwright.tasks.sentiment.model import Classifier


def fit_bags(
    model: Classifier, texts: Sequence[str], labels: Sequence[int], config: SentimentModel
) -> None:
    matrix, used_columns = _weighted_counts(model, texts)
    weights = "balanced" if config.balance else None
    fitted = LogisticRegression(C=config.bag_freedom, class_weight=weights, max_iter=300)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near enough
        fitted.fit(matrix, labels)
    coefficients, intercept = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:  # scikit-learn then gives only the difference of the two logits
        coefficients = np.concatenate([-coefficients, coefficients]) / 2
        intercept = np.concatenate([-intercept, intercept]) / 2

    parts = np.split(coefficients.T, [len(used_columns[0])])
    for bag, used, part in zip(model.bags, used_columns, parts, strict=True):
        kernel, bias = np.zeros(bag.kernel.shape), np.zeros(bag.bias.shape)
        kernel[np.ix_(used, fitted.classes_)] = part
        bias[fitted.classes_] = intercept / len(parts)
        bag.kernel.assign(kernel)
        bag.bias.assign(bias)


def _weighted_counts(
    model: Classifier, texts: Sequence[str]
) -> tuple[sparse.csr_matrix, list[np.ndarray]]:
    """TF-IDF of the bags side by side, and each one's buckets that are its columns. An n-gram that
    training lacks has no column, and keeps a weight of 0."""
    matrices = _count_matrices(texts, model.buckets)
    used_columns = [np.flatnonzero(counts.getnnz(axis=0)) for counts in matrices]
    for index, (bag, used) in enumerate(zip(model.bags, used_columns, strict=True)):
        matrices[index] = matrices[index][:, used]  # in its place, since these are large
        weighting = TfidfTransformer(sublinear_tf=True).fit(matrices[index])
        matrices[index] = weighting.transform(matrices[index], copy=False)
        idf = np.zeros(model.buckets)
        idf[used] = weighting.idf_
        bag.idf.assign(idf)
    return sparse.hstack(matrices, "csr"), used_columns


def _count_matrices(texts: Sequence[str], buckets: int) -> list[sparse.csr_matrix]:
    """For words and for characters: [texts, buckets], counted by the export's own ops."""
    blocks = []
    for chunk in chunks(texts, 1024):
        both = features.ngram_counts(features.tokenize(tf.constant(chunk)), buckets)
        shape = len(chunk), buckets
        cells = [[part.numpy() for part in counted] for counted in both]
        blocks.append([sparse.csr_matrix((n, (row, column)), shape) for row, column, n in cells])
    return [sparse.vstack(column, "csr") for column in zip(*blocks, strict=True)]
