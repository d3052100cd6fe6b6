"""Classes from a table."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from widemargin.tables.base import TableModel
from widemargin.tables.dataset import Dataset
from widemargin.tables.preparation import Preparation
from widemargin.tables.read.grid import Notify
from widemargin.tables.scores import SCORES, Answers, by_class
from widemargin.tables.settings import Settings
from widemargin.tables.target import Task
from widemargin.tables.thresholds import Goal, meeting

Array = np.ndarray


def _has_probabilities(model: "TableClassifier") -> bool:
    if model.__sklearn_is_fitted__():
        return hasattr(model.estimator_, "predict_proba")
    return model.probability


@dataclass(kw_only=True, eq=False, repr=False)
class TableClassifier(ClassifierMixin, TableModel):
    """A classifier for a table as it is: numbers, dates, categories, text and missing values.

    It is the model that `widemargin train` makes, and its parameters are that command's options.

    Parameters
    ----------
    C, gamma : float, default=None
        As in `SVC`, on the scaled features. None is searched. An infinite C is a hard margin.
    kernel : str, default=None
        "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "mahalanobis", "overlap" (every
        column is a category) or "spectrum" (a column of sequences). None is "rbf", or "linear"
        for a table of text alone. "auto" chooses the scaling, the kernel and its metric by
        cross-validation, which takes a few times as long and is often more accurate.
    degree, coef0, kmer : default=None
        Of the polynomial kernel; of that and the sigmoid; of the spectrum kernel.
    scoring : str, default=None
        What the search aims at: "accuracy", "balanced_accuracy", "precision", "recall", "f1",
        "macro_f1", "f1_weighted", "matthews_corrcoef", "roc_auc", "average_precision", "log_loss"
        or "brier". None is "roc_auc" with a `threshold`, "balanced_accuracy" with balanced class
        weights, and otherwise "accuracy".
    positive : label, default=None
        The class that `scoring` and `threshold` speak of. None is the second of two.
    threshold : float or str, default=None
        For two classes: predict `positive` where its probability is at least this or, without
        probabilities, its score. A goal such as "recall=0.9", "precision=0.8" or
        "specificity=0.95" is met on held-out rows.
    probability : bool, default=False
        Calibrate class probabilities.
    class_weight : "balanced" or dict, default=None
    slack_power, multi_class : default=None
        As in `SVC`.
    rank : int, default=None
        Fit a `NystromSVC` with so many landmarks, for very many rows.
    scale : {"standard", "power", "range", "maxabs", "none"}, default=None
        How numbers and dates are scaled. None is "standard", or "maxabs" where zeros must stay.
        "power" first draws in the long tail of a skewed column.
    ignore, categorical, numeric, text : str or list of str, default=None
        The columns to leave out, and those to read as categories, as numbers or as free text.
        The kind of any other column is inferred.
    missing : str or list of str, default=None
        Cells that mean no value, besides None, NaN, "NA" and the like.
    decimal : {".", ","}, default=None
    day_first : bool, default=None
        How cells of text spell numbers and dates, where the table does not show it.
    folds : int, default=None
        The folds of the search and of held-out rows. None is 5.
    max_time : float, default=None
        Seconds for the search, again for the fit, and again for held-out rows.
    random_state : int, default=0
        Seeds the folds and samples. None acts as 0.
    n_jobs, device, verbose
        As in `SVC`.

    Attributes
    ----------
    estimator_ : SVC or NystromSVC
        Fitted on the features that `transform` gives.
    preparation_ : Preparation
        How each of its `columns` becomes features.
    classes_ : ndarray
    labels_ : tuple of str
        How the training table spelled each of `classes_`.
    positive_ : label or None
        The positive class, if there is one.
    threshold_ : float or None
        The number that `threshold` came to.
    target_ : str or None
        The name of the predicted column.
    certificate_ : Certificate
        That of `estimator_`.
    background_, background_weights_ : ndarray
        The features of up to 50 training rows that stand for all, with which `shapley` compares.
    agreement_ : float
        After `compress`, in place of the certificate: that of `estimator_`.
    training_ : dict
        Plain facts, such as `rows` and, after a search, `cv_metric` and `cv_score`. With
        `kernel="auto"`, `tried` lists the steps and `relevance` gives each column's share.
    notices_ : list of str
        What `fit` left out or assumed. A reason to distrust a score is also a warning.
    feature_names_in_, n_features_in_
        The training table's columns, without the target.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [25, 31, None, 58, 64, 70], "smokes": [*"nnnyyy"]})
    >>> model = TableClassifier(C=1, gamma=0.5).fit(table, ["well"] * 3 + ["ill"] * 3)
    >>> model.predict({"age": 61, "smokes": "y"}).item()
    'ill'
    """

    C: float | None = None
    scoring: str | None = None
    positive: Any = None
    threshold: float | str | None = None
    probability: bool = False
    class_weight: Any = None
    slack_power: float | None = None
    multi_class: str | None = None
    rank: int | None = None

    task: ClassVar[Task] = "classification"

    def decision_function(self, X: Any) -> Array:
        """The signed scores. With two classes, a positive one speaks for the second."""
        return self._decision(self.transform(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`. Needs `probability=True`."""
        features = self.transform(X)
        return self.estimator_.predict_proba(features)

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_

    @property
    def positive_(self) -> Any:
        return None if self._positive is None else self.classes_.tolist()[self._positive]

    def _adopt(self, preparation: Preparation, estimator: Any) -> Self:
        self._positive = 1 if len(getattr(estimator, "classes_", ())) == 2 else None
        self.threshold_: float | None = None
        return super()._adopt(preparation, estimator)

    def _take_target(self, data: Dataset, settings: Settings) -> None:
        self._positive = settings["positive"]

    def _calibrate(self, data: Dataset, settings: Settings, notify: Notify) -> None:
        if not isinstance(goal := settings.get("threshold"), Goal):
            self.threshold_ = goal
            return
        held, scores = self._held_out(data, settings, TableClassifier._for_positive)
        truth, weights = held.target.codes == self._positive, held.row_weights
        if truth.all() or not truth.any():
            raise ValueError("A class has too few rows or groups to hold any out for --threshold.")
        self.threshold_ = meeting(goal, scores, truth, weights)
        answers = Answers(scores >= self.threshold_)
        recall, precision = (SCORES[s](truth, answers, weights, 1) for s in ("recall", "precision"))
        notify(
            f"For a {goal.name} of {goal.level:g}, the threshold is {self.threshold_:.3g}. On "
            f"{len(held):,} held-out rows it finds {recall:.1%} of the {str(self.positive_)!r} "
            f"rows, and that answer is right {precision:.1%} of the time."
        )

    def _decision(self, features: Any) -> Array:
        return self.estimator_.decision_function(features)

    def _ranks(self, features: Any) -> Array | None:
        """A column for each class: its probability, or else its score. Pairs' scores are none."""
        if hasattr(estimator := self.estimator_, "predict_proba"):
            return estimator.predict_proba(features)
        return None if self._scores_pairs else by_class(self._decision(features))

    @property
    def _scores_pairs(self) -> bool:
        shape = getattr(self.estimator_, "decision_function_shape", None)
        strategy = getattr(self.estimator_, "multi_class", "ovo")
        return len(self.classes_) > 2 and shape == strategy == "ovo"

    def _for_positive(self, features: Any) -> Array:
        return self._ranks(features)[:, self._positive]  # type: ignore[index]

    def _from_features(self, features: Any) -> Array:
        if self.threshold_ is None:
            return self.estimator_.predict(features)
        is_positive = self._for_positive(features) >= self.threshold_
        return self.classes_[(is_positive == self._positive).astype(int)]

    def _codes(self, features: Any) -> Array:
        return pd.Index(self.classes_).get_indexer(self._from_features(features))

    def _answers(self, features: Any, needs: str | None = None) -> Answers:
        codes = self._codes(features) if needs in (None, "predicted") else None
        ranks = None if needs == "predicted" else self._ranks(features)
        return Answers(codes, ranks, ranks if hasattr(self, "predict_proba") else None)
