"""A model's answers for a file, as tables to write."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from widemargin.tables.dataset import named
from widemargin.tables.pipeline import Pipeline
from widemargin.tables.read.formats import Source
from widemargin.tables.read.grid import Notify
from widemargin.workflow.inputs import batches


def predictions(
    model: Pipeline,
    source: Source,
    notify: Notify,
    probabilities: bool,
    scores: bool,
    keep: Sequence[str],
) -> Iterator[pd.DataFrame]:
    """One row for each row of the file: the columns to keep, the prediction, then the rest."""
    verdicts = ("-1", "1") if source.resolved_format() == "libsvm" else ("outlier", "inlier")
    for features, table, *_ in batches(model, source, None, notify):
        predicted = model._from_features(features)
        if model.task == "classification":
            predicted = np.array(model.labels, dtype=object)[class_codes(model, predicted)]
        elif model.task == "outliers":
            predicted = np.where(predicted < 0, *verdicts)
        parts = [
            table[named(keep, table.columns.tolist(), "--keep")].reset_index(drop=True),
            pd.DataFrame({"prediction": predicted}),
        ]
        if probabilities:
            names = [f"probability {label}" for label in model.labels]
            parts.append(pd.DataFrame(model.estimator.predict_proba(features), columns=names))
        if scores:
            parts.append(_scores(model, features))
        yield pd.concat(parts, axis=1)


def check_outputs(model: Pipeline, *, probabilities: bool, scores: bool) -> None:
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("The model has no probabilities. Train a classifier with --probability.")
    if scores and not hasattr(model, "decision_function"):
        raise ValueError("The model has no scores: a regression's prediction is its score.")


def class_codes(model: Pipeline, predicted: np.ndarray) -> np.ndarray:
    return pd.Index(model.classes_).get_indexer(predicted)


def _scores(model: Pipeline, features: Any) -> pd.DataFrame:
    values = model.estimator.decision_function(features)
    if values.ndim == 1:
        return pd.DataFrame({"score": values})
    names = model.labels
    if getattr(model.estimator, "decision_function_shape", None) == "ovo" and (
        getattr(model.estimator, "multi_class", "ovo") == "ovo"
    ):
        names = tuple(f"{first} against {second}" for first, second in combinations(names, 2))
    return pd.DataFrame(values, columns=[f"score {name}" for name in names])
