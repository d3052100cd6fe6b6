"""The model that `widemargin train` saves: a preparation followed by an estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from sklearn.utils.metaestimators import available_if

from widemargin.tables.preparation import Preparation

Task = Literal["classification", "regression", "outliers"]


def _estimator_has(method: str) -> Callable[["Pipeline"], bool]:
    return lambda pipeline: hasattr(pipeline.estimator, method)


@dataclass(eq=False, repr=False)
class Pipeline:
    """Predicts from rows as they stood in the training file.

    X is a DataFrame, whose columns are matched by name, one row as a dict or a Series, or an
    array of the columns that the model uses. A model trained on a LIBSVM file takes an array or
    a sparse matrix.

    Attributes
    ----------
    preparation : Preparation
        Missing values, categories, dates and scaling.
    estimator : estimator
        Fitted on the prepared features. Its classes are integers or booleans if every label
        reads as one, and text otherwise.
    task : {"classification", "regression", "outliers"}
    target : str or None
        The name of the predicted column.
    labels : tuple of str
        How the training file spelled each of `classes_`.
    target_offset, target_scale : float
        A regression predicts `estimator.predict(...) * target_scale + target_offset`.
    training : dict
        Plain facts about the training run, for `widemargin inspect`. Prediction uses none.
    """

    preparation: Preparation
    estimator: Any
    task: Task
    target: str | None = None
    labels: tuple[str, ...] = ()
    target_offset: float = 0.0
    target_scale: float = 1.0
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator.classes_

    @property
    def certificate_(self) -> Any:
        return self.estimator.certificate_

    def transform(self, X: Any) -> Any:
        """The features that `estimator` sees."""
        return self.preparation.transform(X)

    def predict(self, X: Any) -> np.ndarray:
        """A class, a value in the target's units, or -1 for an outlier and 1 otherwise."""
        return self._from_features(self.transform(X))

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator.predict_proba(self.transform(X))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return self.estimator.decision_function(self.transform(X))

    def _from_features(self, features: Any) -> np.ndarray:
        predicted = self.estimator.predict(features)
        if self.task == "regression":
            return predicted * self.target_scale + self.target_offset
        return predicted

    def __repr__(self) -> str:
        return f"Pipeline(target={self.target!r}, estimator={self.estimator!r})"
