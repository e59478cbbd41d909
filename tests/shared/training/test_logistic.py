import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from seqwright.shared.training.logistic import Features, fit_logistic

RANDOM = np.random.default_rng(0)
X, LABELS = RANDOM.normal(size=(200, 6)), RANDOM.integers(3, size=200)
X[np.arange(200), LABELS] += 1


def test_dense_and_scaled_sparse_blocks_fit_as_in_scikit_learn():
    weights, blocks = 1.0 + LABELS, [Features(X[:, :2]), Features(sparse.csr_matrix(X[:, 2:]), 0.2)]
    kernels, _ = fit_logistic(blocks, np.eye(3)[LABELS], 0.5, weights=weights)
    scale = np.array([1, 1, 0.2, 0.2, 0.2, 0.2])
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(X * scale, LABELS, weights)
    np.testing.assert_allclose(np.vstack(kernels), (theirs.coef_ * scale).T, atol=2e-3)


def test_several_labels_fit_as_separate_regressions():
    targets = X[:, :2] + RANDOM.normal(size=(200, 2)) > 0
    (kernel,), bias = fit_logistic([Features(X)], targets, 2.0, multi_label=True)
    for label in (0, 1):
        theirs = LogisticRegression(C=2, tol=1e-8).fit(X, targets[:, label])
        np.testing.assert_allclose(
            [*kernel[:, label], bias[label]], [*theirs.coef_[0], *theirs.intercept_], atol=5e-3
        )
