"""The search for the parameters that the user did not give."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

import widemargin
from widemargin.tables.read.grid import Notify
from widemargin.workflow.settings import Settings

DEFAULT_FOLDS = 5
LOW_RANK_ROWS = 2000, 10_000  # more would favour a kernel too sharp for the rank


def fitted_search(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    settings: Settings,
    notify: Notify,
) -> Any:
    """None if the rows are too few for two folds."""
    classifies, search = is_classifier(estimator), _search_like(estimator, settings)
    if settings.rank:
        count = np.clip(4 * settings.rank, *LOW_RANK_ROWS)
        rows = np.random.default_rng(settings.seed).permutation(len(y))[:count]
        X, y, weights = X[rows], y[rows], None if weights is None else weights[rows]
        notify(f"The search and its score are for the exact kernel on {len(y):,} rows.")
    most = np.unique(y, return_counts=True)[1].max() if classifies else len(y) // 2
    if (folds := int(min(settings.folds or DEFAULT_FOLDS, most))) < 2:
        notify("There are too few rows to search, so the settings not given are the defaults.")
        return None
    splitter = StratifiedKFold if classifies else KFold
    search.set_params(cv=splitter(folds, shuffle=True, random_state=settings.seed))
    with warnings.catch_warnings():  # a rare class cannot be in every fold
        warnings.filterwarnings("ignore", "The least populated class|y_pred contains classes")
        return search.fit(X, y, sample_weight=weights)


def _search_like(estimator: Any, settings: Settings) -> Any:
    search = widemargin.SVCCV() if is_classifier(estimator) else widemargin.SVRCV()
    own = estimator.get_params(deep=False)
    given = {name: own[name] for name in search.get_params().keys() & own.keys() - {"tol"}}
    given |= {"max_time": settings.max_time, "random_state": settings.seed}
    if settings.C is not None:
        given["Cs"] = [settings.C]
    if settings.gamma is not None:
        given["gammas"] = [settings.gamma]
    if settings.epsilon is not None:
        given["epsilons"] = [estimator.epsilon]  # in the scaled target's units
    if settings.class_weight == "balanced":
        given["scoring"] = "balanced_accuracy"
    if settings.rank and is_classifier(estimator):  # the exact problem nearest the low-rank one
        given |= {"slack_power": 2, "multi_class": "ovr", "probability": False}
    return search.set_params(**given)
