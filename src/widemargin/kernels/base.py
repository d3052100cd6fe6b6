"""The kernel interface, and the sums and products of kernels."""

from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval

from widemargin.kernels.rows import Bundle, Rows, as_numbers, as_rows

POSITIVE = [Interval(Real, 0, None, closed="neither")]
NON_NEGATIVE = [Interval(Real, 0, None, closed="left")]
FINITE = [Interval(Real, None, None, closed="neither")]

CONSTANT, POWER, TANH, GAUSSIAN, EXPONENTIAL = range(5)


class Term(NamedTuple):
    """One summand of a kernel that the compiled tiles can evaluate.

    With s the dot product and d the distance, it is `weight` times, by `shape`:
    1, (gamma s + coef0)^degree, tanh(gamma s + coef0), exp(-gamma d²) or exp(-gamma d).
    """

    shape: int
    weight: float = 1.0
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1


class Kernel(BaseEstimator):
    """A similarity between rows. A new kernel is a subclass that defines `matrix`.

    Parameters stored by `__init__` under their own names can be searched, as in
    scikit-learn. A kernel that learns from the training rows also defines `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> class Intersection(Kernel):
    ...     def matrix(self, X, Z):
    ...         return np.minimum(X[:, None], Z[None]).sum(axis=2)
    >>> (2 * Intersection() + 1)([[1, 0], [2, 3]])
    array([[ 3.,  3.],
           [ 3., 11.]])
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {}
    _numeric = False  # whether the rows must be finite numbers
    __array_ufunc__ = None  # so that a NumPy scalar times a kernel comes here

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        """The kernel between every row of X and every row of Z."""
        raise NotImplementedError(f"{type(self).__name__} must define matrix(X, Z).")

    def fit(self, X: Any, sample_weight: np.ndarray | None = None) -> Self:
        """Learn from the training rows. Estimators call this on their own clone."""
        return self

    def __call__(self, X: Any, Z: Any = None) -> np.ndarray:
        """The Gram matrix of X, or the matrix between X and Z."""
        self._check()
        convert = as_numbers if self._numeric else as_rows
        X = convert(X)
        return np.asarray(self.matrix(X, X if Z is None else convert(Z)), dtype=np.float64)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return _combine(Sum, self, other)

    def __radd__(self, other: float) -> "Kernel":
        return self if other == 0 else _combine(Sum, other, self)  # the built-in sum starts at 0

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return _combine(Product, self, other)

    def __rmul__(self, other: float) -> "Kernel":
        return _combine(Product, other, self)

    def _check(self) -> None:
        self._validate_params()

    def _encode(self, X: Rows) -> Rows:
        """Do once, row by row, the work that every tile would repeat. Needs `fit` first."""
        numeric_table = hasattr(X, "iloc") and all(dtype.kind in "biuf" for dtype in X.dtypes)
        return as_numbers(X) if numeric_table else X

    def _between(self, A: Rows, B: Rows) -> np.ndarray:
        """`matrix` on encoded rows."""
        return self.matrix(A, B)

    def _terms(self) -> list[Term] | None:
        """This kernel on its encoded rows as a sum of terms, if it is one."""
        return None


class NumericKernel(Kernel):
    """A kernel on rows of numbers, taken as they are."""

    _numeric = True

    def _encode(self, X: Rows) -> Rows:
        return X if getattr(X, "dtype", None) == np.float64 and X.ndim == 2 else as_numbers(X)


class Constant(Kernel):
    """k(x, z) = value: what a number becomes in a sum or product of kernels."""

    _parameter_constraints: ClassVar = {"value": POSITIVE}

    def __init__(self, value: float = 1.0) -> None:
        self.value = value

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return np.full((X.shape[0], Z.shape[0]), float(self.value))

    def _encode(self, X: Rows) -> Rows:
        return np.empty((X.shape[0], 0))

    def _terms(self) -> list[Term]:
        return [Term(CONSTANT, self.value)]

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.value:g}"


class Pair(Kernel):
    """Two kernels joined entry by entry."""

    _parameter_constraints: ClassVar = {"k1": [Kernel], "k2": [Kernel]}
    _join: ClassVar[np.ufunc]

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self.k1 = k1
        self.k2 = k2

    @property
    def _numeric(self) -> bool:  # type: ignore[override]
        return self.k1._numeric or self.k2._numeric

    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._join(self.k1.matrix(X, Z), self.k2.matrix(X, Z))

    def fit(self, X: Any, sample_weight: np.ndarray | None = None) -> Self:
        for part in (self.k1, self.k2):
            fit_kernel(part, X, sample_weight)
        return self

    def _check(self) -> None:
        super()._check()
        self.k1._check()
        self.k2._check()

    def _encode(self, X: Rows) -> Rows:
        if self._terms() is None:
            return Bundle([self.k1._encode(X), self.k2._encode(X)])
        return (self.k2 if isinstance(self.k1, Constant) else self.k1)._encode(X)

    def _between(self, A: Rows, B: Rows) -> np.ndarray:
        (A1, A2), (B1, B2) = (R.parts if self._terms() is None else (R, R) for R in (A, B))
        return self._join(self.k1._between(A1, B1), self.k2._between(A2, B2))


class Sum(Pair):
    """k(x, z) = k1(x, z) + k2(x, z)"""

    _join = np.add

    def _terms(self) -> list[Term] | None:
        first, second = self.k1._terms(), self.k2._terms()
        if first is None or second is None:
            return None
        shifted = isinstance(self.k1, Constant) or isinstance(self.k2, Constant)
        return first + second if shifted or _on_raw_numbers(self) else None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.k1!r} + {self.k2!r}"


class Product(Pair):
    """k(x, z) = k1(x, z) k2(x, z)"""

    _join = np.multiply

    def _terms(self) -> list[Term] | None:
        for factor, other in ((self.k1, self.k2), (self.k2, self.k1)):
            if isinstance(factor, Constant) and (terms := other._terms()):
                return [term._replace(weight=term.weight * factor.value) for term in terms]
        return None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in (self.k1, self.k2))


def fit_kernel(kernel: Kernel, X: Rows, sample_weight: np.ndarray | None) -> None:
    """Fit in place. A user's `fit` need not take weights until there are some."""
    if sample_weight is None:
        kernel.fit(X)
    else:
        kernel.fit(X, sample_weight=sample_weight)


def _on_raw_numbers(kernel: Kernel) -> bool:
    """Whether all parts read the same encoding, so that they can share one pairwise quantity."""
    if isinstance(kernel, Pair):
        return _on_raw_numbers(kernel.k1) and _on_raw_numbers(kernel.k2)
    return isinstance(kernel, Constant) or type(kernel)._encode is NumericKernel._encode


def _combine(pair: type[Pair], *operands: Any) -> Kernel:
    if not all(isinstance(operand, Kernel | Real) for operand in operands):
        return NotImplemented
    for operand in operands:
        if not isinstance(operand, Kernel) and not 0 < operand < np.inf:
            raise ValueError(f"Only a positive number combines with a kernel; got {operand}.")
    return pair(*(k if isinstance(k, Kernel) else Constant(float(k)) for k in operands))
