"""The bag of n-grams as TF-IDF matrices. A logistic regression on them needs no training steps."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from seqwright.shared.contract import Tensor
from seqwright.shared.data.examples import map_chunks
from seqwright.shared.data.recurrence import is_among, recurring_ids
from seqwright.shared.data.splitting import fingerprint
from seqwright.tasks.sentiment.features import Counts
from seqwright.tasks.sentiment.model import NgramBag

_CHUNK = 4096
_SUB_BUCKETS = 2**24
"""Hashing into this many times the buckets tells the n-grams that share a bucket apart."""

CountNgrams = Callable[[Tensor, int], Counts]
"""From texts and a number of buckets to hashed counts, by the export's own ops."""


class TfIdf:
    """The features of some texts, for the n-grams that at least two distinct ones have."""

    def __init__(self, texts: Sequence[str], count: CountNgrams, bag: NgramBag) -> None:
        counts = _recurring_counts(texts, count, bag.buckets)
        frequencies = counts.getnnz(axis=0)
        kept = np.clip(np.count_nonzero(frequencies), 1, max(bag.rows - 1, 1))
        self._columns = np.sort(np.argsort(-frequencies, kind="stable")[:kept])
        counts = counts[:, self._columns]
        self._weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        self.matrix = self._weighting.transform(counts, copy=False)

    def store(self, bag: NgramBag, kernel: np.ndarray) -> None:
        """Give a bag the weights that were fitted on `matrix`. Its other buckets get none."""
        rows = self._columns
        if bag.row_of is not None:
            rows, row_of = 1 + np.arange(len(rows)), np.zeros(bag.buckets, np.float32)
            row_of[self._columns] = rows
            bag.row_of.assign(row_of)
        for weight, values in ((bag.idf, self._weighting.idf_), (bag.kernel, kernel)):
            whole = np.zeros(weight.shape, np.float32)
            whole[rows] = values
            weight.assign(whole)


def naive_bayes_scale(
    matrix: sparse.csr_matrix, targets: np.ndarray, multi_label: bool
) -> np.ndarray:
    """How well each n-gram tells the labels apart: [n-grams, 1], or for each of several labels.

    Scaling by it penalises the telling n-grams less, as in NBSVM (Wang and Manning 2012).
    """
    occurs = (matrix > 0).astype(np.float32)
    with_label = occurs.T @ targets.astype(np.float32)  # [n-grams, labels]
    if multi_label:  # the log-ratio of its rates with and without the label
        rate = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
        without = np.asarray(occurs.sum(axis=0)).T - with_label
        return np.maximum(np.log((with_label / rate + 1) / (without / (1 - rate) + 1)), 0.3)
    smoothed = 1 + with_label[:, targets.any(axis=0)]
    spread = np.sqrt(np.log(smoothed / smoothed.sum(axis=0)).std(axis=1, keepdims=True)) + 1e-9
    return spread / spread.mean()


def _recurring_counts(texts: Sequence[str], count: CountNgrams, buckets: int) -> sparse.csr_matrix:
    """[texts, buckets]. An n-gram of a single example is left out before it meets others in its
    bucket, so that it leaves no trace there."""

    def counted(chunk: Sequence[str]) -> sparse.csr_matrix:
        found = count(tf.constant(chunk), buckets * _SUB_BUCKETS)
        rows, columns, counts = (part.numpy() for part in found)
        return sparse.csr_matrix((counts, (rows, columns)), (len(chunk), buckets * _SUB_BUCKETS))

    blocks = list(map_chunks(counted, texts, _CHUNK))
    is_distinct = np.zeros(len(texts), bool)
    is_distinct[list({fingerprint(text): row for row, text in enumerate(texts)}.values())] = True
    masks = np.split(is_distinct, range(_CHUNK, len(texts), _CHUNK))
    recurring = recurring_ids(
        block.indices[np.repeat(mask, np.diff(block.indptr))]
        for block, mask in zip(blocks, masks, strict=True)
    )

    def folded(block: sparse.csr_matrix) -> sparse.csr_matrix:
        kept = block.data * is_among(block.indices, recurring)
        matrix = sparse.csr_matrix(
            (kept, block.indices % buckets, block.indptr), (block.shape[0], buckets)
        )
        matrix.eliminate_zeros()
        matrix.sum_duplicates()
        return matrix

    return sparse.vstack([folded(blocks.pop(0)) for _ in masks], "csr")
