"""The kernel between the graph's rows and the support vectors."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from widemargin import kernels
from widemargin.io.kinds import kind_of
from widemargin.io.onnx.graph import Value
from widemargin.io.predictor import InexpressibleError
from widemargin.io.wm.consistency import parts_of
from widemargin.kernels.algebra import Constant, Product, Sum
from widemargin.kernels.columns import positions
from widemargin.kernels.rows import dense

TINY = np.finfo(np.float64).tiny  # turns 0 / 0 into 0


def check_kernel(kernel: Any) -> None:
    for part in parts_of(kernel):
        if isinstance(part, kernels.Spectrum):
            raise InexpressibleError("the Spectrum kernel, which counts substrings")
        if kind_of(part) is None:
            raise InexpressibleError(f"the kernel {part!r:.200}, which is your own code")


def similarity(kernel: Any, X: Value, Z: Any) -> Value:
    """A row for each row of X and a column for each of Z."""
    match kernel:
        case None:
            return X.take(Z)
        case Sum():
            return similarity(kernel.k1, X, Z) + similarity(kernel.k2, X, Z)
        case Product():
            return similarity(kernel.k1, X, Z) * similarity(kernel.k2, X, Z)
        case Constant():
            return zeros_by_row(X) + np.full(Z.shape[0], kernel.value)
        case kernels.OnColumns():
            chosen = positions(kernel.columns, Z.shape[1], kernel._names)
            return similarity(kernel.kernel, X.take(chosen), Z[:, chosen])
        case kernels.Linear() | kernels.Polynomial() | kernels.Sigmoid():
            return _of_dot(kernel, X @ Z.T)
    X.graph.check_room(Z)
    Z = dense(Z)
    match kernel:
        case kernels.RBF():
            return _gaussian(X, Z, kernel.gamma)
        case kernels.Mahalanobis():
            assert kernel._metric is not None
            centre, root = kernel._metric
            whitening = kernel._whiten(np.eye(len(root)), np.zeros(len(root)), root)
            return _gaussian((X - centre) @ whitening, (Z - centre) @ whitening, 1.0)
        case kernels.Overlap():
            return X.by_row(Z, _same) / Z.shape[1]
        case kernels.Chi2():
            distance = X.by_row(Z, lambda x, z: (x - z) * ((x - z) / (x + z).apply("Max", TINY)))
        case kernels.Laplacian(norm=1):
            distance = X.by_row(Z, lambda x, z: (x - z).apply("Abs"))
        case kernels.Laplacian():  # the root of a cancelled difference would keep 8 digits
            distance = X.by_row(Z, lambda x, z: (x - z) * (x - z)).apply("Sqrt")
        case _:
            raise InexpressibleError(f"the kernel {kernel!r:.200}")
    return (distance * -kernel.gamma).apply("Exp")


def self_similarity(kernel: Any, X: Value, width: int) -> Value:
    """k(x, x), as a column."""
    match kernel:
        case Sum() | Product():
            first, second = (self_similarity(k, X, width) for k in (kernel.k1, kernel.k2))
            return first + second if isinstance(kernel, Sum) else first * second
        case kernels.OnColumns():
            chosen = positions(kernel.columns, width, kernel._names)
            return self_similarity(kernel.kernel, X.take(chosen), len(chosen))
        case kernels.Linear() | kernels.Polynomial() | kernels.Sigmoid():
            return _of_dot(kernel, (X * X).sum())
    return zeros_by_row(X) + (kernel.value if isinstance(kernel, Constant) else 1)


def zeros_by_row(X: Value) -> Value:
    return X.take([0]).apply("IsNaN").as_double() * 0


def _of_dot(kernel: Any, dot: Value) -> Value:
    if isinstance(kernel, kernels.Linear):
        return dot
    inner = dot * kernel.gamma + kernel.coef0
    if isinstance(kernel, kernels.Sigmoid):
        return inner.apply("Tanh")
    return inner.apply("Pow", float(kernel.degree))


def _gaussian(X: Value, Z: np.ndarray, gamma: float) -> Value:
    centre = Z.mean(axis=0)  # which keeps the digits that the expanded square would cancel
    X, Z = X - centre, Z - centre
    squared = X @ (-2 * Z.T) + (X * X).sum() + row_norms(Z, squared=True)
    return (squared.apply("Max", 0.0) * -gamma).apply("Exp")


def _same(x: Value, z: Value) -> Value:
    both_missing = x.apply("IsNaN").apply("And", z.apply("IsNaN"))
    return x.apply("Equal", z).apply("Or", both_missing).as_double()
