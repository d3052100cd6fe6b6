"""Scoring a model on rows whose true values are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from widemargin.tables import cells
from widemargin.tables.pipeline import Pipeline
from widemargin.tables.preparation import listed, positions_among
from widemargin.tables.read.formats import Source
from widemargin.tables.read.grid import Notify
from widemargin.workflow.inputs import Batch, batches
from widemargin.workflow.prediction import class_codes

NEVER_SEEN = "(never seen)"


def evaluate(model: Pipeline, source: Source, target: str | None, notify: Notify) -> dict[str, Any]:
    truths, answers = [], []
    for batch in batches(model, source, target, notify):
        if model.task != "outliers":
            truths.append(_truth(model, batch))
        answers.append(model._from_features(batch.features))
    predicted = np.concatenate(answers)
    if model.task == "outliers":
        return outlier_scores(predicted)
    truth = np.concatenate(truths)
    known = ~np.isnan(truth) if model.task == "regression" else truth != ""
    if not known.any():
        raise ValueError("No row has a true value to compare with.")
    if not known.all():
        notify(f"Left out {(~known).sum():,} of {len(known):,} rows, which have no true value.")
    truth, predicted = truth[known], predicted[known]
    if model.task == "regression":
        return regression_scores(truth, predicted)
    codes = _true_codes(truth, model.labels, notify)
    return class_scores(codes, class_codes(model, predicted), model.labels)


def class_scores(
    truth: np.ndarray, predicted: np.ndarray, labels: Sequence[str], weights: Any = None
) -> dict[str, Any]:
    """`truth` and `predicted` are positions in `labels`; -1 is a label that the model lacks."""
    labels = [*labels, NEVER_SEEN] if (truth < 0).any() else list(labels)
    size = len(labels)
    pairs = truth % size * size + predicted
    counts = np.bincount(pairs, minlength=size * size).reshape(size, size)
    weighted = np.bincount(pairs, weights, minlength=size * size).reshape(size, size)
    right, actual, claimed = weighted.diagonal(), weighted.sum(axis=1), weighted.sum(axis=0)
    recall, precision, f1 = (
        right / np.where(total > 0, total, 1) for total in (actual, claimed, (actual + claimed) / 2)
    )
    return {
        "task": "classification",
        "rows": len(truth),
        "accuracy": float(right.sum() / actual.sum()),
        "balanced_accuracy": float(recall[actual > 0].mean()),
        "macro_f1": float(f1[actual + claimed > 0].mean()),
        "labels": labels,
        "precision": precision.tolist(),
        "recall": recall.tolist(),
        "f1": f1.tolist(),
        "confusion_matrix": counts.tolist(),
    }


def regression_scores(
    truth: np.ndarray, predicted: np.ndarray, weights: Any = None
) -> dict[str, Any]:
    def measured(metric: Any) -> float:
        return float(metric(truth, predicted, sample_weight=weights))

    return {
        "task": "regression",
        "rows": len(truth),
        "r2": measured(metrics.r2_score) if np.ptp(truth) > 0 else None,
        "rmse": measured(metrics.root_mean_squared_error),
        "mae": measured(metrics.mean_absolute_error),
    }


def outlier_scores(predicted: np.ndarray) -> dict[str, Any]:
    flagged = int((predicted < 0).sum())
    return {
        "task": "outliers",
        "rows": len(predicted),
        "outliers": flagged,
        "outlier_share": flagged / len(predicted),
    }


def _truth(model: Pipeline, batch: Batch) -> np.ndarray:
    if batch.target is None:
        which = "the true values" if model.target is None else f"the target {model.target!r}"
        raise ValueError(f"No column holds {which}. Name it with --target.")
    values = batch.table[batch.target]
    if model.task == "regression":
        return cells.quantities(values, "number", batch.spelling)
    return cells.texts(values, batch.spelling)


def _true_codes(truth: np.ndarray, labels: Sequence[str], notify: Notify) -> np.ndarray:
    codes, words = pd.factorize(truth)
    positions = positions_among(words, labels)
    if unseen := words[positions < 0].tolist():
        contrast = f"never seen in training: {listed(unseen)}. The model knows {listed(labels)}."
        if len(unseen) == len(words):
            raise ValueError(f"The labels were {contrast}")
        wrong = (positions[codes] < 0).sum()
        notify(f"{wrong:,} rows count as wrong because their labels were {contrast}")
    return positions[codes]
