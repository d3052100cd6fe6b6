"""The Gaussian kernel in a metric that is given, or learned from the training rows."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import _check_sample_weight

from widemargin.kernels.base import GAUSSIAN, NON_NEGATIVE, Term
from widemargin.kernels.distance import DistanceKernel, squared_distances
from widemargin.kernels.rows import Rows, as_numbers, check_size, dense

FLAT = 1e-6  # a direction with under this share of the largest spread holds only rounding errors


class Mahalanobis(DistanceKernel):
    """k(x, z) = exp(-gamma (x - z)ᵀ A (x - z))

    Parameters
    ----------
    A : array of shape (n_features, n_features), optional
        A positive semidefinite matrix. Left out, it is the inverse (or pseudo-inverse) of the
        covariance of the rows given to `fit`, or of Z while the kernel is unfitted. The
        covariance divides by the number of rows.
    gamma : float, optional
        The default is 1 when A is given, and otherwise 1 / n_features.

    Examples
    --------
    >>> Mahalanobis([[0.5, 0], [0, 0.125]])([[0, 0]], [[1, 2]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"A": ["array-like", None], "gamma": [*NON_NEGATIVE, None]}
    _metric: tuple[np.ndarray, np.ndarray] | None = None  # a centre, and W with W Wᵀ = A

    def __init__(self, A: Any = None, gamma: float | None = None) -> None:
        self.A = A
        self.gamma = gamma

    def fit(self, X: Any, sample_weight: np.ndarray | None = None) -> Self:
        self._check()
        self._metric = self._learn(as_numbers(X), sample_weight)
        return self

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        metric = self._metric or self._learn(Z, None)
        return np.exp(-squared_distances(self._whiten(X, *metric), self._whiten(Z, *metric)))

    def _learn(self, X: Rows, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        check_size(X.shape[0], X.shape[1], "Mahalanobis")
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64)
        X, shares = dense(X)[weights > 0], weights[weights > 0] / weights.sum()
        centre = X[0] + shares @ (X - X[0])  # exact for a constant column
        if self.A is not None:
            return centre, _root(self.A)
        return centre, _inverse_root((X - centre) * np.sqrt(shares)[:, None])

    def _whiten(self, X: Rows, centre: np.ndarray, root: np.ndarray) -> np.ndarray:
        """The rows in coordinates where this kernel is exp(-‖x - z‖²)."""
        if X.shape[1] != len(root):
            raise ValueError(f"X has {X.shape[1]} features, but A is {len(root)} by {len(root)}.")
        default = 1 / len(root) if self.A is None else 1
        return (dense(X) - centre) @ root * np.sqrt(default if self.gamma is None else self.gamma)

    def _encode(self, X: Rows) -> Rows:
        assert self._metric is not None
        return self._whiten(super()._encode(X), *self._metric)

    def _between(self, A: Rows, B: Rows) -> np.ndarray:
        return super().matrix(A, B)

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        return xp.exp(-squared)

    def _terms(self) -> list[Term]:
        return [Term(GAUSSIAN)]


def _root(A: Any) -> np.ndarray:
    """W with W Wᵀ equal to the symmetric part of A, which is all that a quadratic form sees."""
    A = check_array(A, dtype=np.float64, ensure_2d=False, input_name="A")
    if A.shape != (len(A), len(A)):
        raise ValueError(
            f"A must be square; got the shape {A.shape}. For a weight a feature, use numpy.diag."
        )
    scale = np.sqrt(np.abs(A.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh((A + A.T) / 2 / np.outer(scale, scale))
    if values[0] < -FLAT * values[-1]:
        raise ValueError("A must be positive semidefinite, but it has a negative eigenvalue.")
    return scale[:, None] * vectors * np.sqrt(values.clip(0))


def _inverse_root(deviations: np.ndarray) -> np.ndarray:
    """W with W Wᵀ the pseudo-inverse of DᵀD. The rank is judged free of the columns' units."""
    scale = np.linalg.norm(deviations, axis=0)
    varying = scale > 0
    if not varying.any():
        return np.zeros((len(scale), 1))
    triangle = np.linalg.qr(deviations[:, varying] / scale[varying], mode="r")
    _, spreads, directions = np.linalg.svd(triangle, full_matrices=False)
    kept = spreads > FLAT * spreads[0]
    directions, units = directions[kept].T, scale[varying, None]
    inverse = directions / spreads[kept] / units
    if kept.sum() < varying.sum():  # ignore what is orthogonal to the span of the rows
        span = np.linalg.qr(directions * units).Q
        inverse = span @ (span.T @ inverse)
    root = np.zeros((len(scale), kept.sum()))
    root[varying] = inverse
    return root
