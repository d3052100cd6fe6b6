"""From a user's X to the matrix that the solvers see, and from their weights to a model."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.solvers.linear.matrix import Matrix, by_density, radius

CONSTANT = 0.1  # of a row's length: a longer column slows coordinate descent


class Design:
    """X with a constant last column for the intercept.

    With `scaling=None` the intercept is `free` of the penalty. Moving a feature then changes
    only the intercept, so features that lie far from zero are centred.
    """

    def __init__(self, X: Any, intercept: bool, scaling: float | None, workers: int) -> None:
        X = by_density(X)
        self.free = intercept and scaling is None
        self.shift, self.constant = np.zeros(X.shape[1]), 0.0
        if self.free:
            X, self.shift = centred(X)
        if intercept:
            self.constant = radius(X) * CONSTANT if scaling is None else scaling
            X = with_columns(X, np.full((X.shape[0], 1), self.constant))
        self.matrix = Matrix(X, workers)

    def model(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the intercepts, from a row of weights for each output."""
        coef = np.ascontiguousarray(weights[:, : len(self.shift)])
        return coef, self.constant * weights[:, -1] - coef @ self.shift


def centred(X: Any) -> tuple[Any, np.ndarray]:
    """Subtract each mean that exceeds its column's spread. Such a column is mostly non-zero."""
    radius(X)  # refuses values whose squares overflow
    count = X.shape[0]
    mean = np.ones(count) @ X / count
    if sparse.issparse(X):
        squares = np.bincount(X.indices, X.data**2, X.shape[1])
    else:
        squares = np.einsum("ij,ij->j", X, X)
    shift = np.where(2 * mean**2 > squares / count, mean, 0.0)
    if not shift.any():
        return X, shift
    if not sparse.issparse(X):
        return X - shift, shift
    offsets = sparse.csr_array(np.ones((count, 1))) @ sparse.csr_array(shift[None])
    return X - offsets.sorted_indices(), shift


def with_columns(X: Any, columns: np.ndarray) -> Any:
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(columns)], format="csr")
    return np.hstack([X, columns])
