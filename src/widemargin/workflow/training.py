"""From a training set to a pipeline: prepare, search for what was not given, and fit."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.tables.dataset import Dataset
from widemargin.tables.pipeline import Pipeline
from widemargin.tables.preparation import Preparation
from widemargin.tables.read.grid import Notify
from widemargin.workflow.settings import Settings
from widemargin.workflow.tuning import fitted_search

MANY_ROWS = 100_000


class Trained(NamedTuple):
    model: Pipeline
    search: Any  # None if there was none


def train(data: Dataset, settings: Settings, notify: Notify) -> Trained:
    target = data.target
    settings.check_task(target.task)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    keeps_zero = sparse.issparse(data.X) or settings.kernel == "chi2"
    scaling = settings.scale or ("maxabs" if keeps_zero else "standard")
    if settings.kernel in ("spectrum", "overlap"):
        scaling = "none"
    preparation = Preparation.learn(
        data.X, weights, scaling, data.columns, data.spelling, data.first_index
    )
    X, y, offset, scale = preparation.transform(data.X, data.spelling), target.y, 0.0, 1.0
    if target.task == "regression" and scaling != "none":
        offset = float(np.average(y, weights=weights))
        scale = float(np.sqrt(np.average((y - offset) ** 2, weights=weights))) or 1.0
        y = (y - offset) / scale
    estimator, search = settings.estimator(target, scale), None
    facts: dict[str, Any] = {"rows": len(data), "scale": scaling}
    if searched := settings.searched(target.task):
        search = fitted_search(estimator, X, y, data.weights, settings, notify)
    if search is None:
        estimator.fit(X, y, sample_weight=data.weights)
    elif settings.rank:
        chosen = search.best_estimator_.get_params()
        estimator.set_params(**{name: chosen[name] for name in (*searched, "kernel")})
        estimator.fit(X, y, sample_weight=data.weights)
    else:
        estimator = search.best_estimator_
    estimator.verbose = False  # so that the file does not depend on the terminal
    if search is not None and np.isfinite(search.best_score_):
        metric = search.scoring or ("r2" if target.task == "regression" else "accuracy")
        facts |= {"searched": searched, "cv_metric": metric, "cv_score": search.best_score_}
    else:
        search = None  # or its time ran out before the first score
    model = Pipeline(
        preparation, estimator, target.task, target.name, target.labels, offset, scale, facts
    )
    return Trained(model, search)


def suggest_low_rank(data: Dataset, settings: Settings) -> None:
    can_help = (
        settings.kernel != "linear" and np.inf != settings.C and data.target.task != "outliers"
    )
    if len(data) >= MANY_ROWS and can_help and not settings.rank:
        warnings.warn(
            f"An exact fit on {len(data):,} rows may take very long, since its time grows with the "
            "square of the rows. --rank 1000 fits a low-rank kernel in a fraction of that time.",
            stacklevel=2,
        )
