"""From a user's X to the matrix that the solvers see, and from their weights to a model."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.solvers.linear.matrix import Matrix, by_density, radius
from widemargin.solvers.linear.penalty import Penalty

MOST_FEATURES = 1 << 28  # each of a few vectors of weights then takes 2 GB
CONSTANT = 0.1  # of a row's length: a longer column slows coordinate descent


class Design:
    """X with a constant last column for the intercept.

    With `scaling=None` the intercept is `free` of the penalty. Moving a feature then changes
    only the intercept, so features that lie far from zero are centred.
    """

    def __init__(self, X: Any, intercept: bool, scaling: float | None, workers: int) -> None:
        if X.shape[1] > MOST_FEATURES:
            raise ValueError(
                f"X has {X.shape[1]:,} features, and a linear model takes at most "
                f"{MOST_FEATURES:,}. Drop the unused columns, or use SVC(kernel='linear')."
            )
        X = by_density(X)
        self.free = intercept and scaling is None
        self.shift, self.constant = np.zeros(X.shape[1]), scaling if intercept and scaling else 0.0
        if self.free:
            self.shift, length = centre(X)
            self.constant = CONSTANT * length
        if intercept:
            X = extended(X, self.shift, np.full((X.shape[0], 1), self.constant))
        self.matrix = Matrix(X, workers)
        self.penalty = Penalty(X.shape[1], [0.0] * self.free)

    def model(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the intercepts, from a row of weights for each output."""
        coef = np.ascontiguousarray(weights[:, : len(self.shift)])
        return coef, self.constant * weights[:, -1] - coef @ self.shift


def centre(X: Any) -> tuple[np.ndarray, float]:
    """The shift to subtract, and the length of a typical row after it.

    It holds each mean that exceeds its column's spread. Such a column is mostly non-zero.
    """
    count, length = X.shape[0], radius(X)
    mean = np.ones(count) @ X / count
    if sparse.issparse(X):
        squares = np.bincount(X.indices, X.data**2, X.shape[1])
    else:
        squares = np.einsum("ij,ij->j", X, X)
    shift = np.where(2 * mean**2 > squares / count, mean, 0.0)
    return shift, radius(_shifted(X[:: 1 + count // 1000], shift)) if shift.any() else length


def extended(X: Any, shift: np.ndarray, columns: np.ndarray) -> Any:
    """X less the shift, followed by more columns."""
    if sparse.issparse(X):
        return sparse.hstack([_shifted(X, shift), sparse.csr_array(columns)], format="csr")
    both = np.hstack([X, columns])
    both[:, : len(shift)] -= shift
    return both


def _shifted(X: Any, shift: np.ndarray) -> Any:
    if not sparse.issparse(X):
        return X - shift
    offsets = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None])
    return X - offsets.sorted_indices() if offsets.nnz else X
