"""Co-occurrence counts, for GloVe and for the PPMI baseline."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from seqwright.shared.data.examples import chunks

PASSAGES_PER_CHUNK = 2000


def count_pairs(
    passages: Iterable[np.ndarray], shape: tuple[int, int], weights: np.ndarray
) -> sparse.csr_array:
    """The co-occurrence matrix [words, contexts]. A pair at distance `d` adds `weights[d - 1]`.

    Ids beyond the shape take up room in the window, and are not counted.
    """
    total, gap = sparse.csr_array(shape, dtype=np.float32), np.zeros(len(weights), np.int32)
    for chunk in chunks(passages, PASSAGES_PER_CHUNK):
        ids = np.concatenate([part for passage in chunk for part in (passage, gap)])
        found = sparse.csr_array(shape, dtype=np.float32)
        for distance, weight in enumerate(weights, start=1):
            words = np.concatenate([ids[:-distance], ids[distance:]])
            contexts = np.concatenate([ids[distance:], ids[:-distance]])
            mask = (words > 0) & (contexts > 0) & (words < shape[0]) & (contexts < shape[1])
            amounts = np.full(mask.sum(), weight, np.float32)
            found += sparse.csr_array((amounts, (words[mask], contexts[mask])), shape)
        total += found
    return total


def ppmi_vectors(counts: sparse.csr_array, size: int) -> np.ndarray:
    """Word vectors from the SVD of the PPMI matrix. Overwrites `counts`.

    As Levy et al. (2015) advise, context counts are raised to the power 0.75 and singular values to
    0.5.
    """
    from sklearn.utils.extmath import randomized_svd

    word_totals, context_totals = counts.sum(axis=1), counts.sum(axis=0) ** 0.75
    counts.data /= np.repeat(word_totals, np.diff(counts.indptr))
    counts.data /= (context_totals / context_totals.sum())[counts.indices]
    counts.data = np.log(np.maximum(counts.data, 1))
    counts.eliminate_zeros()
    left, values, _ = randomized_svd(counts, min(size, *counts.shape), n_iter=3, random_state=0)
    return left * np.sqrt(values)
