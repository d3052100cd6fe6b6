"""Kernels that are a scalar map of the dot product."""

from itertools import combinations_with_replacement
from math import comb
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from widemargin._runtime.sklearn_private import Interval
from widemargin.kernels.base import FINITE, NON_NEGATIVE, POWER, TANH, NumericKernel, Term
from widemargin.kernels.rows import Rows, as_numbers, check_size, dense, same_width


def dot_products(X: Rows, Z: Rows) -> np.ndarray:
    same_width(X, Z)
    return safe_sparse_dot(X, Z.T, dense_output=True)


class DotProductKernel(NumericKernel):
    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_dot(dot_products(X, Z), np)

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        """The scalar map, in the array namespace `xp`."""
        raise NotImplementedError


class Linear(DotProductKernel):
    """k(x, z) = x·z

    Examples
    --------
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return dot

    def _terms(self) -> list[Term]:
        return [Term(POWER)]


class Polynomial(DotProductKernel):
    """k(x, z) = (gamma x·z + coef0)^degree

    Examples
    --------
    >>> Polynomial(degree=2, coef0=1)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    _parameter_constraints: ClassVar = {
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": NON_NEGATIVE,
        "coef0": FINITE,
    }

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def feature_map(self, X: Any) -> np.ndarray:
        """The explicit features φ(x) of each row, for which φ(x)·φ(z) = k(x, z).

        They are the weighted monomials, from the highest degree down. Degree 2 with
        `coef0=1` gives (x₁², √2 x₁x₂, x₂², √2 x₁, √2 x₂, 1), and `coef0=0` the first three.

        Examples
        --------
        >>> Polynomial(degree=2, coef0=1).feature_map([[1, 2]]).round(3)
        array([[1.   , 2.828, 4.   , 1.414, 2.828, 1.   ]])
        """
        self._check()
        if self.coef0 < 0:
            raise ValueError("With a negative coef0 this is no Mercer kernel, so it has no map.")
        X = as_numbers(X)
        rows, features = X.shape
        width = features + (self.coef0 > 0)  # coef0 is the square of one more, constant, feature
        count = comb(width + self.degree - 1, self.degree)
        check_size(max(rows, 8 * self.degree), count, "This feature map")
        X = np.column_stack([np.sqrt(self.gamma) * dense(X), np.full(rows, np.sqrt(self.coef0))])
        factors = np.array(list(combinations_with_replacement(range(width), self.degree)), int)
        factors = factors[np.argsort((factors == features).sum(axis=1), kind="stable")]
        mapped = np.ones((rows, count))
        for position, factor in enumerate(factors.T, start=1):
            repeats = (factors[:, :position] == factor[:, None]).sum(axis=1)
            mapped *= X[:, factor] * np.sqrt(position / repeats)  # builds the multinomial
        return mapped

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return (self.gamma * dot + self.coef0) ** self.degree

    def _terms(self) -> list[Term]:
        return [Term(POWER, 1.0, self.gamma, self.coef0, self.degree)]


class Sigmoid(DotProductKernel):
    """k(x, z) = tanh(gamma x·z + coef0), which is not a Mercer kernel in general.

    Examples
    --------
    >>> Sigmoid(gamma=0.1, coef0=-1)([[1, 2]], [[3, 4]]).round(4)
    array([[0.0997]])
    """

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE, "coef0": FINITE}

    def __init__(self, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return xp.tanh(self.gamma * dot + self.coef0)

    def _terms(self) -> list[Term]:
        return [Term(TANH, 1.0, self.gamma, self.coef0)]
