"""An honest score: the whole training, search included, repeated without a quarter of the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.tables.dataset import Dataset
from widemargin.tables.pipeline import Pipeline
from widemargin.workflow.evaluation import class_scores, outlier_scores, regression_scores
from widemargin.workflow.settings import Settings
from widemargin.workflow.training import Trained, train

ONE_IN = 4
MAX_HELD_OUT = 20_000
MAX_SHUFFLED_ROWS = 1000
MAX_SHUFFLED_COLUMNS = 100
SHUFFLES = 3


@dataclass(frozen=True)
class Holdout:
    rest: Dataset
    trained: Trained  # on the rest
    scores: dict[str, Any]
    baseline: dict[str, Any]  # of always giving the commonest class, or the mean
    truth: np.ndarray
    predicted: np.ndarray  # for outliers, the scores
    importance: dict[str, float]


def hold_out(data: Dataset, settings: Settings) -> Holdout | None:
    """None if the rows are too few to spare any."""
    random = np.random.default_rng(settings.seed)
    held = _held_rows(data, random)
    if len(held) < 2:
        return None
    rest, test = data.take(np.setdiff1d(np.arange(len(data)), held)), data.take(held)
    trained = train(rest, settings, notify=lambda _: None)
    model = trained.model
    features = model.preparation.transform(test.X, data.spelling)
    predicted = model._from_features(features)
    if data.target.task == "outliers":
        baseline, shown = {}, model.estimator.decision_function(features)
    else:
        baseline, shown = _scores(test, np.full(len(held), _trivial_answer(rest))), predicted
    few = np.arange(min(len(held), MAX_SHUFFLED_ROWS))
    importance = _importance(model, features[few], test.take(few), random)
    scores = _scores(test, predicted)
    return Holdout(rest, trained, scores, baseline, test.target.y, shown, importance)


def _held_rows(data: Dataset, random: np.random.Generator) -> np.ndarray:
    """Every fourth row of each class in a random order, so that no class leaves the training."""
    order = random.permutation(len(data))
    strata = data.target.y[order] if data.target.task == "classification" else np.zeros(len(data))
    rank = pd.Series(order).groupby(strata).cumcount().to_numpy()
    return order[rank % ONE_IN == ONE_IN - 1][:MAX_HELD_OUT]


def _trivial_answer(data: Dataset) -> Any:
    target = data.target
    if target.task == "regression":
        return np.average(target.y, weights=data.weights)
    return target.classes[np.bincount(target.classes.searchsorted(target.y), data.weights).argmax()]


def _scores(data: Dataset, predicted: np.ndarray) -> dict[str, Any]:
    target = data.target
    if target.task == "outliers":
        return outlier_scores(predicted)
    if target.task == "regression":
        return regression_scores(target.y, predicted, data.weights)
    truth, predicted = map(target.classes.searchsorted, (target.y, predicted))
    return class_scores(truth, predicted, target.labels, data.weights)


def _importance(
    model: Pipeline, features: Any, data: Dataset, random: np.random.Generator
) -> dict[str, float]:
    """What shuffling each column costs in accuracy or R², or the share of verdicts it changes."""
    if model.task == "outliers":
        verdicts = model.estimator.predict(features)
        data = replace(data, target=replace(data.target, y=verdicts))

    def score(features: Any) -> float:
        predicted = model._from_features(features)
        if model.task == "regression":
            return regression_scores(data.target.y, predicted, data.weights)["r2"] or 0.0
        return float(np.average(predicted == data.target.y, weights=data.weights))

    intact = score(features)
    orders = [random.permutation(len(data)) for _ in range(SHUFFLES)]
    return {
        name: intact - float(np.mean([score(_shuffled(features, span, o)) for o in orders]))
        for name, span in spans(model, features).items()
    }


def spans(model: Pipeline, features: Any) -> dict[str, slice]:
    """The features of each column; of very many, those that vary the most."""
    preparation = model.preparation
    if preparation.columns is None:
        mean = np.asarray(features.mean(axis=0)).ravel()
        squares = features.power(2) if sparse.issparse(features) else features**2
        variance = np.asarray(squares.mean(axis=0)).ravel() - mean**2
        chosen = np.argsort(-variance, kind="stable")[:MAX_SHUFFLED_COLUMNS]
        return {f"feature {j + preparation.first_index}": slice(j, j + 1) for j in chosen}
    ends = np.cumsum([column.width for column in preparation.used])
    columns = zip(preparation.used[:MAX_SHUFFLED_COLUMNS], ends, strict=False)
    return {column.name: slice(end - column.width, end) for column, end in columns}


def _shuffled(features: Any, span: slice, order: np.ndarray) -> Any:
    if features.ndim == 1:
        return features[order]
    parts = [features[:, : span.start], features[:, span][order], features[:, span.stop :]]
    return sparse.hstack(parts, format="csr") if sparse.issparse(features) else np.hstack(parts)
