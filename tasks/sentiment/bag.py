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
from seqwright.shared.data.recurrence import DocumentFrequencies
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentModel
from seqwright.tasks.sentiment.features import Counts
from seqwright.tasks.sentiment.model import Classifier

BAG_SCALES = (0.6, 1.0)
"""Of words and of characters. A smaller scale is a stronger penalty, for the sparser features."""
_SUB_BUCKETS = 2**24
"""Hashing into this many times the buckets tells the n-grams that share a bucket apart."""


def fit_bags(
    model: Classifier,
    texts: Sequence[str],
    labels: Sequence[int],
    documents: Sequence[str],
    config: SentimentModel,
) -> None:
    """Fit to `texts`, on the n-grams that recur in `documents`: the distinct examples' texts."""
    matrices = _recurring_counts(texts, documents, model.buckets)
    used_columns, scales = list(map(_used_columns, matrices)), []
    for index, (bag, used) in enumerate(zip(model.bags, used_columns, strict=True)):
        matrices[index] = matrix = matrices[index][:, used]  # in its place, since these are large
        scales.append(BAG_SCALES[index] * _naive_bayes_scale(matrix, labels))
        weighting = TfidfTransformer(sublinear_tf=True).fit(matrix)
        matrices[index] = matrix = weighting.transform(matrix, copy=False)
        matrix.data *= scales[-1][matrix.indices]
        bag.idf.assign(_scatter(weighting.idf_, bag.idf.shape, used))

    weights = "balanced" if config.balance else None
    fitted = LogisticRegression(C=config.bag_freedom, class_weight=weights, max_iter=300)
    matrix = sparse.hstack(matrices, "csr")
    matrices.clear()  # they are large
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near enough
        fitted.fit(matrix, labels)
    coefficients, intercept = fitted.coef_ * np.concatenate(scales), fitted.intercept_
    if len(fitted.classes_) == 2:  # scikit-learn then gives only the difference of the two logits
        coefficients = np.concatenate([-coefficients, coefficients]) / 2
        intercept = np.concatenate([-intercept, intercept]) / 2

    parts = np.split(coefficients.T, [len(used_columns[0])])
    for bag, used, part in zip(model.bags, used_columns, parts, strict=True):
        bag.kernel.assign(_scatter(part, bag.kernel.shape, used, fitted.classes_))
        bag.bias.assign(_scatter(intercept / len(parts), bag.bias.shape, fitted.classes_))


def _naive_bayes_scale(counts: sparse.csr_matrix, labels: Sequence[int]) -> np.ndarray:
    """For each column, how well it tells the labels apart, with a mean of 1.

    Scaling by it penalises the telling n-grams less, as in NBSVM (Wang and Manning 2012). It is
    the square root of the spread of the n-gram's log-probabilities under the labels.
    """
    label_of = np.asarray(labels)
    smoothed = 1 + np.array([counts[label_of == y].getnnz(axis=0) for y in np.unique(label_of)])
    log_probabilities = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
    scale = np.sqrt(log_probabilities.std(axis=0)) + 1e-9
    return scale / scale.mean()


def _recurring_counts(
    texts: Sequence[str], documents: Sequence[str], buckets: int
) -> list[sparse.csr_matrix]:
    """For words and for characters: [texts, buckets]. An n-gram of a single example is left out
    before it meets others in its bucket, so that it leaves no trace there."""
    frequencies = [DocumentFrequencies[int](), DocumentFrequencies[int]()]
    for chunk in chunks(documents, 1024):
        for found, ngrams in zip(frequencies, _ngram_counts(chunk, buckets), strict=True):
            rows = np.split(ngrams.columns, np.flatnonzero(np.diff(ngrams.rows)) + 1)
            found.update(row.tolist() for row in rows)

    def matrix(found: DocumentFrequencies[int], ngrams: Counts, size: int) -> sparse.csr_matrix:
        kept = found.recurs(ngrams.columns)
        rows, columns, counts = (part[kept] for part in ngrams)
        return sparse.csr_matrix((counts, (rows, columns % buckets)), (size, buckets))

    blocks = []
    for chunk in chunks(texts, 1024):
        both = zip(frequencies, _ngram_counts(chunk, buckets), strict=True)
        blocks.append([matrix(found, ngrams, len(chunk)) for found, ngrams in both])
    return [sparse.vstack(column, "csr") for column in zip(*blocks, strict=True)]


def _ngram_counts(texts: Sequence[str], buckets: int) -> list[Counts]:
    """By sub-bucket, and by the export's own ops."""
    both = features.ngram_counts(features.tokenize(tf.constant(texts)), buckets * _SUB_BUCKETS)
    return [Counts(*(part.numpy() for part in ngrams)) for ngrams in both]


def _used_columns(counts: sparse.csr_matrix) -> np.ndarray:
    """The other buckets keep a weight of 0. scikit-learn needs a column, if only an empty one."""
    return np.flatnonzero(counts.getnnz(axis=0)) if counts.nnz else np.array([0])


def _scatter(values: np.ndarray, shape: Sequence[int], *indices: np.ndarray) -> np.ndarray:
    """Zeros, with `values` at the given indices of each axis."""
    array = np.zeros(shape)
    array[np.ix_(*indices)] = values
    return array
