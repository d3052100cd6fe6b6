"""Kernels that are a scalar map of the dot product."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.extmath import safe_sparse_dot

from widemargin.kernels.base import FINITE, NON_NEGATIVE, POWER, TANH, NumericKernel, Term
from widemargin.kernels.rows import Rows


def dot_products(X: Rows, Z: Rows) -> np.ndarray:
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features but Z has {Z.shape[1]}.")
    return safe_sparse_dot(X, Z.T, dense_output=True)


class DotProductKernel(NumericKernel):
    def matrix(self, X: Rows, Z: Rows) -> np.ndarray:
        return self._of_dot(dot_products(X, Z), np)

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        """The scalar map, in the array namespace `xp`."""
        raise NotImplementedError


class Linear(DotProductKernel):
    """k(x, z) = x·z"""

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return dot

    def _terms(self) -> list[Term]:
        return [Term(POWER)]


class Polynomial(DotProductKernel):
    """k(x, z) = (gamma x·z + coef0)^degree"""

    _parameter_constraints: ClassVar = {
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": NON_NEGATIVE,
        "coef0": FINITE,
    }

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return (self.gamma * dot + self.coef0) ** self.degree

    def _terms(self) -> list[Term]:
        return [Term(POWER, 1.0, self.gamma, self.coef0, self.degree)]


class Sigmoid(DotProductKernel):
    """k(x, z) = tanh(gamma x·z + coef0), which is not a Mercer kernel in general."""

    _parameter_constraints: ClassVar = {"gamma": NON_NEGATIVE, "coef0": FINITE}

    def __init__(self, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _of_dot(self, dot: Any, xp: Any) -> Any:
        return xp.tanh(self.gamma * dot + self.coef0)

    def _terms(self) -> list[Term]:
        return [Term(TANH, 1.0, self.gamma, self.coef0)]
