"""Counting how often words stand near each other, for GloVe and for the baseline."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from seqwright.shared.data.examples import chunks

PASSAGES_AT_ONCE = 2000


def count_pairs(
    passages: Iterable[np.ndarray], shape: tuple[int, int], weights: np.ndarray
) -> sparse.csr_array:
    """[words, context words]. A pair at distance `d`, on either side, adds `weights[d - 1]`.

    Ids beyond the shape take up room in the window, and are not counted.
    """
    total, gap = sparse.csr_array(shape, dtype=np.float32), np.zeros(len(weights), np.int32)
    for chunk in chunks(passages, PASSAGES_AT_ONCE):
        ids = np.concatenate([part for passage in chunk for part in (passage, gap)])
        found = sparse.csr_array(shape, dtype=np.float32)
        for distance, weight in enumerate(weights, start=1):
            words = np.concatenate([ids[:-distance], ids[distance:]])
            contexts = np.concatenate([ids[distance:], ids[:-distance]])
            counts = (words > 0) & (contexts > 0) & (words < shape[0]) & (contexts < shape[1])
            amounts = np.full(counts.sum(), weight, np.float32)
            found += sparse.csr_array((amounts, (words[counts], contexts[counts])), shape)
        total += found
    return total


def ppmi_vectors(counts: sparse.csr_array, size: int) -> np.ndarray:
    """The SVD of positive pointwise mutual information, as Levy et al. (2015) advise: with the
    contexts' counts to the power 0.75, and the root of the singular values. It spoils `counts`."""
    from sklearn.utils.extmath import randomized_svd

    of_words, of_contexts = counts.sum(axis=1), counts.sum(axis=0) ** 0.75
    counts.data /= np.repeat(of_words, np.diff(counts.indptr))
    counts.data /= (of_contexts / of_contexts.sum())[counts.indices]
    counts.data = np.log(np.maximum(counts.data, 1))
    counts.eliminate_zeros()
    left, values, _ = randomized_svd(counts, min(size, *counts.shape), n_iter=3, random_state=0)
    return left * np.sqrt(values)
