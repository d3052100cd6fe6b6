"""Whether the parts of a loaded object fit each other. The compiled tiles check no bounds."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin

from widemargin.estimators.base import KernelModel
from widemargin.kernels import Kernel, Mahalanobis
from widemargin.kernels.discrete import TokenKernel
from widemargin.kernels.rows import MOST_NUMBERS

State = dict[str, Any]


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_state(cls: type, state: State) -> None:
    """Raise ValueError unless `state` is one that training could have left."""
    if issubclass(cls, TokenKernel):
        tokens = state.get("_vocabulary", [])
        require(len(set(tokens)) == len(tokens), "a kernel's vocabulary repeats itself")
    elif issubclass(cls, Mahalanobis) and state.get("_metric") is not None:
        centre, root = state["_metric"]
        _numbers("the Mahalanobis metric", root, (len(centre), root.shape[1]))
    elif issubclass(cls, KernelModel) and "dual_coef_" in state:
        _check_expansion(state, issubclass(cls, ClassifierMixin))


def _check_expansion(state: State, classifies: bool) -> None:
    support, kernel, vectors = state["support_"], state["_kernel"], state["support_vectors_"]
    count, coef_rows, problems = len(support), 1, 1
    _indices("support_", support, count, state["shape_fit_"][0])
    if classifies:
        classes, sizes = len(state["classes_"]), state["n_support_"]
        _indices("n_support_", sizes, classes, count + 1)
        require(classes >= 2 and sizes.sum() == count, "n_support_ does not add up")
        if classes > 2 and state["_multi_class"] == "ovo":
            coef_rows, problems = classes - 1, classes * (classes - 1) // 2
        elif classes > 2:
            coef_rows = problems = classes
    require(coef_rows * count <= MOST_NUMBERS, "dual_coef_ has an absurd size")
    _numbers("dual_coef_", state["dual_coef_"], (coef_rows, count))
    _numbers("intercept_", state["intercept_"], (problems,))
    if kernel is None:
        _indices("support_", support, count, state["n_features_in_"])
        return
    require(isinstance(kernel, Kernel), "the kernel is not one")
    kernel._check()
    shape = (count, state["n_features_in_"]) if vectors.ndim == 2 else (count,)
    require(vectors.shape == shape, "support_vectors_ has the wrong shape")


def _numbers(name: str, array: Any, shape: tuple[int, ...]) -> None:
    require(array.shape == shape, f"{name} has the shape {array.shape} instead of {shape}")
    values = array.data if sparse.issparse(array) else array
    require(values.dtype == np.float64 and np.isfinite(values).all(), f"{name} is not finite")


def _indices(name: str, array: np.ndarray, length: int, limit: int) -> None:
    require(array.shape == (length,) and array.dtype.kind == "i", f"{name} has the wrong shape")
    require(((array >= 0) & (array < limit)).all(), f"{name} is out of range")
