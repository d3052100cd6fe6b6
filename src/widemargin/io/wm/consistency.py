"""Whether the parts of a loaded object fit each other. The compiled tiles check no bounds."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.base import KernelModel
from widemargin.io.wm.fields import check_fields, check_type
from widemargin.kernels import Kernel, Mahalanobis, Metric, OnColumns
from widemargin.kernels.algebra import Pair
from widemargin.kernels.discrete import TokenKernel
from widemargin.kernels.rows import MOST_NUMBERS

FITTED = {  # of a table model
    "target_": str | None,
    "labels_": tuple[str, ...],
    "target_offset_": float,
    "target_scale_": float,
    "training_": dict[str, Any],
}


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_is_model(model: Any) -> None:
    require(hasattr(model, "predict"), f"Expected a fitted model; got {type(model).__name__}.")
    check_is_fitted(model)


def check_state(value: Any) -> None:
    """Raise ValueError unless the attributes are such as training leaves. None is derived yet."""
    if is_dataclass(value):
        check_fields(value)
    if isinstance(value, TokenKernel):
        tokens = getattr(value, "_vocabulary", [])
        require(len(set(tokens)) == len(tokens), "a kernel's vocabulary repeats itself")
    elif isinstance(value, Mahalanobis) and value._metric is not None:
        centre, root = value._metric
        _numbers("the Mahalanobis metric", root, (len(centre), root.shape[1]))
    elif isinstance(value, Metric) and value._centre is not None:
        _numbers("the centre of the metric", value._centre, (len(value.W),))
    elif isinstance(value, KernelModel):
        if value.__sklearn_is_fitted__():
            _check_expansion(value)
    elif "coef_" in vars(value):
        _check_weights(value)
    elif hasattr(value, "offset"):
        _check_preparation(value)
    elif hasattr(value, "idf"):
        _numbers("idf", value.idf, (len(set(value.terms)),))
        require(len(value.terms) == len(value.idf) and value.idf.all(), "the vocabulary is wrong")
    elif hasattr(value, "preparation_"):
        _check_table_model(value)


def parts_of(kernel: Any) -> Iterator[Any]:
    if kernel is not None:
        yield kernel
    if isinstance(kernel, Pair):
        yield from parts_of(kernel.k1)
        yield from parts_of(kernel.k2)
    elif isinstance(kernel, OnColumns):
        yield from parts_of(kernel.kernel)


def _check_expansion(model: Any) -> None:
    count, problems = len(model.support_), 1
    _indices("support_", model.support_, count, model.shape_fit_[0])
    if is_classifier(model):
        fewest = 1 if hasattr(model, "_order") else 2  # LIBSVM trains on one class too
        require(model.classes_.ndim == 1 and len(model.classes_) >= fewest, "classes_ is malformed")
        problems = len(model.intercept_)
        require(problems == len(model._strategy.positive), "intercept_ does not fit classes_")
    if len(getattr(model, "probA_", ())):
        _numbers("the sigmoids", np.array([model.probA_, model.probB_]), (2, problems))
    if hasattr(model, "_order"):
        require(sorted(model._order) == [*range(len(model.classes_))], "the label order is wrong")
    coef_rows = problems
    if (sizes := model._class_sizes()) is not None:
        _indices("n_support_", sizes, len(model.classes_), count + 1)
        require(sizes.sum() == count, "n_support_ does not add up")
        coef_rows = len(sizes) - 1
    require(coef_rows * count <= MOST_NUMBERS, "dual_coef_ has an absurd size")
    _numbers("dual_coef_", model.dual_coef_, (coef_rows, count))
    _numbers("intercept_", model.intercept_, (problems,))
    if getattr(model, "_weights", None) is not None:
        _numbers("coef_", model._weights, (problems, model.n_features_in_))
    if model._kernel is None:
        _indices("support_", model.support_, count, model.n_features_in_)
        return
    require(isinstance(model._kernel, Kernel), "the kernel is not one")
    model._kernel._check()
    for part in parts_of(model._kernel):
        if isinstance(part, TokenKernel | Mahalanobis):
            require(
                vars(part).get("_vocabulary") or vars(part).get("_metric"), "a kernel is unfitted"
            )
    vectors = model.support_vectors_
    shape = (count, model.n_features_in_) if vectors.ndim == 2 else (count,)
    require(vectors.shape == shape, "support_vectors_ has the wrong shape")
    if model._kernel._numeric:
        _numbers("support_vectors_", vectors, (count, model.n_features_in_))
    if sparse.issparse(vectors):
        require(vectors.has_canonical_format, "support_vectors_ has indices out of order")


def _check_weights(model: Any) -> None:
    classes = len(getattr(model, "classes_", ()))
    problems = classes if classes > 2 else 1
    shape = (problems, model.n_features_in_) if classes else (model.n_features_in_,)
    _numbers("coef_", model.coef_, shape)
    require(np.shape(model.intercept_) in ((), (problems,)), "intercept_ has the wrong shape")


def _check_preparation(preparation: Any) -> None:
    columns = preparation.columns
    width = len(preparation.scale) if columns is None else sum(column.width for column in columns)
    _numbers("the offset", preparation.offset, (width,))
    _numbers("the scale", preparation.scale, (width,))
    require(preparation.scale.all() and preparation.first_index in (0, 1), "the scale is wrong")
    if power := preparation.power:
        _indices("the bent features", power.at, len(power.at), width)
        for name in ("centre", "spread", "exponent", "low", "high"):
            _numbers(f"the power's {name}", getattr(power, name), power.at.shape)
        require((np.diff(power.at) > 0).all() and power.spread.all(), "the power is wrong")


def _check_table_model(model: Any) -> None:
    check_is_fitted(model.estimator_)
    width = getattr(model.estimator_, "n_features_in_", 1)
    require(len(model.preparation_.scale) == width, "the preparation does not fit the estimator")
    classes = getattr(model.estimator_, "classes_", ())
    require(bool(len(classes)) == (model.task == "classification"), "the task is not the model's")
    require(len(model.labels_) in (0, len(classes)), "the labels do not fit the classes")
    if hasattr(model, "background_"):
        rows, weights = model.background_, model.background_weights_
        _numbers("background_weights_", weights, rows.shape[:1])
        require(
            len(weights) and rows.shape[1:] in ((), (width,)), "background_ has the wrong shape"
        )
        if rows.dtype != object:
            _numbers("background_", rows, (len(weights), width))
    for name, annotation in FITTED.items():
        check_type(model, name, annotation)
    options = model.training_.get("read_with", {})
    require({type(value) for value in dict.values(options)} <= {str}, "read_with is wrong")
    if model.task == "classification":
        require(model._positive in (None, *range(len(classes))), "the positive class is unknown")
        require(model.threshold_ is None or len(classes) == 2, "a threshold needs two classes")
    if model.task == "regression":
        _numbers("residuals_", model.residuals_, (len(model.residuals_),))
    elif model.task == "outliers" or model.threshold_ is not None:
        _numbers("threshold_", np.array(model.threshold_), ())


def _numbers(name: str, array: Any, shape: tuple[int, ...]) -> None:
    require(array.shape == shape, f"{name} has the shape {array.shape} instead of {shape}")
    values = array.data if sparse.issparse(array) else array
    require(values.dtype.kind in "biuf" and np.isfinite(values).all(), f"{name} is not finite")


def _indices(name: str, array: np.ndarray, length: int, limit: int) -> None:
    require(array.shape == (length,) and array.dtype.kind == "i", f"{name} has the wrong shape")
    require(((array >= 0) & (array < limit)).all(), f"{name} is out of range")
