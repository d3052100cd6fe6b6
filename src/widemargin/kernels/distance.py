"""Kernels that are a scalar map of a distance."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from widemargin._docstrings import documented
from widemargin._runtime.sklearn_private import Options
from widemargin.kernels.base import EXPONENTIAL, GAUSSIAN, NON_NEGATIVE, NumericKernel, Term
from widemargin.kernels.dot_product import dot_products
from widemargin.kernels.rows import Rows, dense

# A distance below this share of the squared norms has lost too many digits. Above it, the relative
# error is about 1e-12 at most, and so is the error of exp(-gamma d²) under any gamma.
CANCELLED = 1e-3
LARGEST_ERROR = 1e-12  # of a float64 entry
SAMPLE_ROWS = 15


@np.errstate(over="ignore", invalid="ignore")
def squared_distances(X: Rows, Z: Rows) -> np.ndarray:
    """By one matrix product, and from true differences wherever cancellation ruins that."""
    if sparse.issparse(X) != sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
    A, B = X, Z
    if not sparse.issparse(X) and X.shape[1] == Z.shape[1] and len(Z):
        centre = middle(Z, SAMPLE_ROWS)
        A, B = X - centre, Z - centre
    norms = np.add.outer(row_norms(A, squared=True), row_norms(B, squared=True))
    squared = norms - 2 * dot_products(A, B)
    ruined = ~(squared > CANCELLED * norms)
    if not ruined.any():
        return squared
    from widemargin.kernels.coordinatewise import SQUARE, distances  # loads Numba

    squared[ruined] = np.nan
    return distances(X, Z, SQUARE, squared)  # of the rows as given, since centring rounds them


def middle(X: Rows, sample_rows: int) -> np.ndarray:
    """Each column's median over a few rows. Unlike a mean, it stays among the ordinary ones."""
    sample = dense(X[:: -(-X.shape[0] // sample_rows)])
    return np.sort(sample, axis=0)[len(sample) // 2]


def safe_norm(gamma: float, width: int) -> float:
    """The squared norm of rows up to which ‖x‖² + ‖z‖² - 2 x·z does for exp(-gamma d²).

    The entry is negligible unless both rows have nearly one norm, so the lesser decides.
    """
    error_per_norm = 3 * gamma * (6 + width**0.5) * 2.0**-53
    return LARGEST_ERROR / error_per_norm if error_per_norm else np.inf


class DistanceKernel(NumericKernel):
    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_squared_distance(squared_distances(X, Z), np)

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        """The scalar map, in the array namespace `xp`."""
        raise NotImplementedError


@documented
class RBF(DistanceKernel):
    """The Gaussian kernel: k(x, z) = exp(-gamma ‖x - z‖²).

    A Gaussian of width σ has gamma = 1 / (2σ²).

    Parameters
    ----------
    $distance.gamma

    See Also
    --------
    Laplacian : Takes the distance without squaring it.
    Mahalanobis : Measures the distance against the covariance of the rows.

    References
    ----------
    $scholkopf2002

    Examples
    --------
    >>> from widemargin.kernels import RBF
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


@documented
class Laplacian(DistanceKernel):
    """The Laplacian kernel: k(x, z) = exp(-gamma ‖x - z‖).

    Parameters
    ----------
    $distance.gamma
    norm : {1, 2}, default=2
        2 is the Euclidean distance. 1 is the sum of absolute differences, which scikit-learn's
        `laplacian_kernel` uses.

    See Also
    --------
    RBF : Squares the distance.

    References
    ----------
    $scholkopf2002

    Examples
    --------
    >>> from widemargin.kernels import Laplacian
    >>> Laplacian(gamma=0.2)([[0, 0]], [[3, 4]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE, "norm": [Options(Real, {1, 2})]}

    def __init__(self, gamma: float = 1.0, norm: int = 2) -> None:
        self.gamma = gamma
        self.norm = norm

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        if self.norm == 1:
            from widemargin.kernels.coordinatewise import ABSOLUTE, distances  # loads Numba

            return np.exp(-self.gamma * distances(X, Z, ABSOLUTE))
        return super().matrix(X, Z)

    def _of_squared_distance(self, squared: Any, xp: Any) -> Any:
        return xp.exp(-self.gamma * xp.sqrt(squared))

    def _terms(self) -> list[Term] | None:
        return [Term(EXPONENTIAL, 1.0, self.gamma)] if self.norm == 2 else None


@documented
class Chi2(NumericKernel):
    """k(x, z) = exp(-gamma Σ (xᵢ - zᵢ)² / (xᵢ + zᵢ)), for histograms and other counts.

    A bin that is empty in both rows adds nothing. Negative values are refused.

    Parameters
    ----------
    $distance.gamma

    See Also
    --------
    RBF : Takes any numbers, and counts a difference alike in small and large bins.

    References
    ----------
    $zhang2007

    Examples
    --------
    >>> from widemargin.kernels import Chi2
    >>> Chi2(gamma=1)([[3, 0, 1]], [[1, 0, 1]]).round(4)
    array([[0.3679]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE}

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_histograms(_histograms(X), _histograms(Z))

    def _of_histograms(self, A: Rows, B: Rows) -> np.ndarray:
        from widemargin.kernels.coordinatewise import CHI2, distances  # loads Numba

        return np.exp(-self.gamma * distances(A, B, CHI2))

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
