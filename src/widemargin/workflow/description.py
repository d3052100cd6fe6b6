"""A model's facts as plain data, for `train`, `inspect` and the report."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn import config_context

from widemargin.tables.pipeline import Pipeline
from widemargin.tables.preparation import Column, listed

CYCLE_NAMES = {365: "time of year", 7: "day of the week", 1: "time of day"}


def describe(model: Pipeline) -> dict[str, Any]:
    estimator = getattr(model.estimator, "best_estimator_", model.estimator)
    parameters = estimator.get_params(deep=False)
    kernel = getattr(estimator, "_kernel", None)
    certificate = getattr(estimator, "certificate_", None)
    support = getattr(estimator, "support_", None)
    epsilon = parameters.get("epsilon")
    facts = {
        "task": model.task,
        "target": model.target,
        "labels": list(model.labels) or None,
        "estimator": type(estimator).__name__,
        "kernel": None if kernel is None else _in_full(kernel),
        "C": parameters.get("C"),
        "gamma": getattr(kernel, "gamma", None),
        "epsilon": None if epsilon is None else epsilon * model.target_scale,
        "nu": parameters.get("nu"),
        "rank": parameters.get("rank"),
        "probability": hasattr(estimator, "predict_proba"),
        "features": len(model.preparation.scale),
        "support_vectors": None if support is None else len(support),
        **model.training,
        "certificate": None if certificate is None else asdict(certificate),
        "columns": [_column_facts(c, model.target) for c in model.preparation.columns or ()]
        or None,
    }
    return {key: _plain(value) for key, value in facts.items() if value is not None}


def _in_full(kernel: Any) -> str:
    """A repr leaves out a gamma that happens to equal the default."""
    with config_context(print_changed_only=not hasattr(kernel, "gamma")):
        return re.sub(r"(?<=\d)\.0(?=[,)])", "", repr(kernel))


def _column_facts(column: Column, target: str | None) -> dict[str, Any]:
    if column.name == target:
        return {"name": target, "kind": "target", "detail": ""}
    return {"name": column.name, "kind": column.kind, "detail": column.note or _detail(column)}


def _detail(column: Column) -> str:
    details = []
    if column.kind == "category":
        details.append(listed([value or "(missing)" for value in column.categories], 5))
    if column.kind == "date":
        details.append(", ".join(["time elapsed", *(CYCLE_NAMES[int(p)] for p in column.cycles)]))
    if column.kind in ("number", "date"):
        fill = np.datetime64(int(column.fill), "D") if column.kind == "date" else f"{column.fill:g}"
        details.append(
            f"median {fill}" + ", which fills in for missing values" * column.flag_missing
        )
    return "; ".join(details)


def _plain(value: Any) -> Any:
    """As JSON can hold it, which has no infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value
