"""What a search for a metric has chosen, in a form that can be repeated on any training rows."""

import warnings
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.search.scoring import fitted
from widemargin.kernels import Metric
from widemargin.kernels.rows import Rows
from widemargin.models.calibration import fit_sigmoid
from widemargin.models.metric import learnt_root
from widemargin.search.tasks import Point

Array = np.ndarray


class Sample(NamedTuple):
    X: Rows
    y: Array
    weight: Array
    groups: Array | None = None

    def take(self, rows: Array) -> "Sample":
        groups = None if self.groups is None else self.groups[rows]
        return Sample(self.X[rows], self.y[rows], self.weight[rows], groups)


class Lesson(NamedTuple):
    """One round: a model is fitted at `point`, and gives a metric of this power and form."""

    point: Point
    power: float
    full: bool

    def root(self, model: Any, rows: Sample) -> Array:
        return learnt_root(
            model._expansion, rows.X, rows.weight, model.support_, self.power, full=self.full
        )


class Recipe(NamedTuple):
    """`sigmoids` replace the model's own, whose folds would have shaped the metric."""

    shape: str
    point: Point
    lessons: tuple[Lesson, ...] = ()
    sigmoids: Array | None = None

    def fitted(self, template: Any, rows: Sample, X: Any = None) -> Any:
        """A fitted copy of the template. X is the rows as the user gave them, with any names."""
        model, root = copy(template), None
        vars(model).update(warm_start=True, verbose=False)
        if model.max_time:
            model.max_time /= max(len(self.lessons), 1)
        if hasattr(model, "probability"):
            model.probability = False
        for lesson in self.lessons:
            model = quietly_fitted(set_at(model, self.shape, root, lesson.point), rows)
            root = lesson.root(model, rows)
        model = set_at(template, self.shape, root, self.point)
        fitted(model, rows.X if X is None else X, *rows[1:])
        if self.sigmoids is not None:
            A, B = self.sigmoids
            model.probA_ = np.where(np.isnan(A), model.probA_, A)
            model.probB_ = np.where(np.isnan(B), model.probB_, model._libsvm_sign * B)
        return model


def set_at(model: Any, shape: str, root: Array | None, point: Point) -> Any:
    """A copy of the estimator with this kernel and these parameters."""
    model = copy(model)
    vars(model).update(point.params, kernel=shape)
    if root is not None:
        model.kernel, model.gamma = Metric(root, point.params["gamma"], shape), "scale"
    return model


def quietly_fitted(model: Any, rows: Sample) -> Any:
    with warnings.catch_warnings():  # only the final model's convergence concerns the user
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fitted(model, *rows)


def held_out_sigmoids(models: Sequence[Any], tests: Sequence[Sample], classes: int) -> Array | None:
    """From the folds that know every class. NaN for a problem of which they test one side only."""
    parts = []
    for model, test in zip(models, tests, strict=True):
        if len(model.classes_) == classes:
            signs = model._strategy.signs(model.classes_.searchsorted(test.y))
            parts.append((model._expansion.scores(test.X, model.n_jobs), signs, test.weight))
    if not parts:
        return None
    scores, signs, weight = map(np.concatenate, zip(*parts, strict=True))
    found = np.full((2, scores.shape[1]), np.nan)
    for problem, (score, sign) in enumerate(zip(scores.T, signs.T, strict=True)):
        if sign.min() < 0 < sign.max():
            own = sign != 0
            found[:, problem] = fit_sigmoid(score[own], 1.0 * sign[own], weight[own])
    return found
