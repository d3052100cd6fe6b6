"""Kernels that are a scalar map of a distance."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Options
from sklearn.utils.extmath import row_norms

from widemargin.kernels.base import EXPONENTIAL, GAUSSIAN, NON_NEGATIVE, NumericKernel, Term
from widemargin.kernels.dot_product import dot_products
from widemargin.kernels.rows import Rows

CANCELLED = 1e-6  # below this share of the squared norms, a distance has lost too many digits
NUMBERS_AT_ONCE = 2**20


def squared_distances(X: Rows, Z: Rows) -> np.ndarray:
    """By one matrix product, with the distances that cancellation ruins recomputed directly."""
    if sparse.issparse(X) != sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
    if not sparse.issparse(X) and X.shape[1] == Z.shape[1] and len(Z):
        centre = Z.mean(axis=0)
        X, Z = X - centre, Z - centre
    norms = np.add.outer(row_norms(X, squared=True), row_norms(Z, squared=True))
    squared = norms - 2 * dot_products(X, Z)
    rows, cols = np.nonzero(squared <= CANCELLED * norms)
    width = 1 + X.nnz // max(1, X.shape[0]) if sparse.issparse(X) else X.shape[1]
    step = 1 + NUMBERS_AT_ONCE // width
    for start in range(0, len(rows), step):
        i, j = rows[start : start + step], cols[start : start + step]
        squared[i, j] = row_norms(X[i] - Z[j], squared=True)
    return squared


class DistanceKernel(NumericKernel):
    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_squared_distance(squared_distances(X, Z), np)

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        """The scalar map, in the array namespace `xp`."""
        raise NotImplementedError


class RBF(DistanceKernel):
    """k(x, z) = exp(-gamma ‖x - z‖²). A Gaussian of width σ has gamma = 1 / 2σ².

    Examples
    --------
    >>> RBF(gamma=0.04)([[0, 0]], [[3, 4]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE}

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        return xp.exp(-self.gamma * squared)

    def _terms(self) -> list[Term]:
        return [Term(GAUSSIAN, 1.0, self.gamma)]


class Laplacian(DistanceKernel):
    """k(x, z) = exp(-gamma ‖x - z‖), in the Euclidean norm or, with `norm=1`, scikit-learn's.

    Examples
    --------
    >>> Laplacian(gamma=0.2)([[0, 0]], [[3, 4]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE, "norm": [Options(Real, {1, 2})]}

    def __init__(self, gamma: float = 1.0, norm: int = 2) -> None:
        self.gamma = gamma
        self.norm = norm

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        if self.norm == 1:
            from widemargin.kernels.coordinatewise import distances  # loads Numba

            return np.exp(-self.gamma * distances(X, Z, chi2=False))
        return super().matrix(X, Z)

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        return xp.exp(-self.gamma * xp.sqrt(squared))

    def _terms(self) -> list[Term] | None:
        return [Term(EXPONENTIAL, 1.0, self.gamma)] if self.norm == 2 else None


class Chi2(NumericKernel):
    """k(x, z) = exp(-gamma Σ (xᵢ - zᵢ)² / (xᵢ + zᵢ)), for histograms and other counts.

    A bin that is empty in both rows adds nothing. Negative values are refused.

    Examples
    --------
    >>> Chi2(gamma=1)([[3, 0, 1]], [[1, 0, 1]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE}

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_histograms(_histograms(X), _histograms(Z))

    def _of_histograms(self, A: Rows, B: Rows) -> np.ndarray:
        from widemargin.kernels.coordinatewise import distances  # loads Numba

        return np.exp(-self.gamma * distances(A, B, chi2=True))

    _between = _of_histograms

    def _encode(self, X: Rows) -> Rows:
        return _histograms(super()._encode(X))


def _histograms(X: Rows) -> Rows:
    if X.size and X.min() < 0:
        raise ValueError(
            f"Negative values in data passed to Chi2, which compares histograms: the smallest is "
            f"{X.min():g}. Scale with MinMaxScaler(clip=True), or use RBF."
        )
    return X
