"""A metric from a fitted model: distances count most along the directions in which it changes.

This is the average gradient outer product of Radhakrishnan, Beaglehole, Pandit and Belkin.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms
from sklearn.utils.sparsefuncs import mean_variance_axis

from widemargin._runtime.threads import slices
from widemargin.kernels import RBF, Linear, Metric
from widemargin.kernels.distance import SAMPLE_ROWS, middle
from widemargin.kernels.metric import mapped
from widemargin.kernels.rows import Rows, dense
from widemargin.models.expansion import Expansion

Array = np.ndarray
GRADIENT_ROWS = 1000  # for each binary problem
NUMBERS_AT_ONCE = 2**20
COINCIDENT = 1e-10  # a squared distance, as a share of the squared norms


def learnt_root(
    expansion: Expansion, X: Rows, weight: Array, support: Array, power: float, *, full: bool
) -> Array:
    """W for `Metric`: a power of the gradients' mean outer product, or of its diagonal.

    The model was trained on X, of which `support` are its vectors. W keeps the total variance of
    X, so that the same C and gamma still suit.
    """
    width, moments = X.shape[1], _moments(expansion, weight[support], full=full)
    if full:
        values, vectors = np.linalg.eigh(moments)
        W = vectors * values.clip(0) ** power @ vectors.T
    else:
        W = moments**power
    after = variances(mapped(X, W), weight).sum()
    if not 0 < after < np.inf:  # a constant model points nowhere
        return np.ones(width)
    return W * np.sqrt(variances(X, weight).sum() / after)


def relevance(model: Any, X: Rows, weight: Array) -> Array:
    """Each feature's share of the model's squared slopes, per standard deviation of the feature."""
    if type(model._kernel) is Linear:
        moments = row_norms(model.coef_.T, squared=True)
    else:
        moments = _moments(model._expansion, weight[model.support_], full=False)
    shares = moments * variances(X, weight)
    return shares / (shares.sum() or 1)


def _moments(expansion: Expansion, weight: Array, *, full: bool) -> Array:
    """The weighted sum of the gradients' outer products, or its diagonal."""
    width = expansion.vectors.shape[1]
    moments = np.zeros((width, width) if full else width)
    for gradients, rows, share in _gradients(expansion):
        weighted = gradients * (share * weight[rows])[:, None]
        moments += weighted.T @ gradients if full else np.einsum("ij,ij->j", weighted, gradients)
    return moments


def variances(X: Rows, weight: Array) -> Array:
    if sparse.issparse(X):
        return mean_variance_axis(sparse.csr_matrix(X), 0, weight)[1]
    share = weight / weight.sum()
    return share @ (X - share @ X) ** 2


def _gradients(expansion: Expansion) -> Iterator[tuple[Array, Array, float]]:
    """Of each binary problem's score, up to a factor, at some of its own support vectors.

    With each block come the vectors' numbers, and how many vectors each of them stands for.
    """
    kernel, vectors, coef = expansion.kernel, expansion.vectors, expansion.by_problem
    W = kernel._root if isinstance(kernel, Metric) else np.ones(vectors.shape[1])
    plain = kernel._plain if isinstance(kernel, Metric) else kernel
    if not coef.nnz:
        return
    if not sparse.issparse(vectors):
        vectors = vectors - middle(vectors, SAMPLE_ROWS)
    vectors = mapped(vectors, W)
    norms, random = row_norms(vectors, squared=True), np.random.default_rng(0)
    for span in map(slice, coef.indptr[:-1], coef.indptr[1:]):
        own = coef.indices[span]
        Z, sample = vectors[own], random.permutation(own)[:GRADIENT_ROWS]
        for some in slices(len(sample), 1 + NUMBERS_AT_ONCE // max(Z.shape)):
            rows = sample[some]
            X, sizes = vectors[rows], norms[rows, None] + norms[own]
            squared = sizes - 2 * dense(X @ Z.T)
            squared[squared <= COINCIDENT * sizes] = np.inf  # a peak has no slope
            pull = _steepness(plain, squared) * coef.data[span]
            gradients = pull @ Z - pull.sum(axis=1)[:, None] * dense(X)
            yield mapped(gradients, W.T), rows, len(own) / len(sample)


def _steepness(kernel: Any, squared: Array) -> Array:
    """The kernel's slope divided by the distance, up to a factor."""
    gamma = kernel.gamma
    if isinstance(kernel, RBF):
        return np.exp(-gamma * squared)
    distances = np.sqrt(squared)
    return np.exp(-gamma * distances) / distances
