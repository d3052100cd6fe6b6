"""What is cross-validated: the folds, and the binary problems that each of them trains."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from widemargin.models.multiclass import OneVersusOne, Strategy
from widemargin.solvers.formulations import classification, regression
from widemargin.solvers.problem import Problem

Array = np.ndarray
FEWEST = 20  # rows that a subsample keeps of each class, and of each side of each fold


class Point(NamedTuple):
    """None stands for a parameter that the model does not have."""

    C: float
    epsilon: float | None
    gamma: float | None

    @property
    def params(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Fold(NamedTuple):
    weight: Array  # for every row: its weight in training, or 0
    test: Array  # may repeat rows


class Segment(NamedTuple):
    """The rows of one class, the pairs that it is in, and where they lie among each pair's rows."""

    rows: Array
    problems: Array
    places: list[slice]


@dataclass(frozen=True)
class Task(ABC):
    """`origin` gives each row's position in the user's data, of which this may be a subsample."""

    y: Array
    weight: Array
    folds: list[Fold]
    origin: Array

    @property
    @abstractmethod
    def rows(self) -> list[Array]:
        """For each binary problem, the rows that some fold may train it on."""

    @abstractmethod
    def problem(self, k: int, rows: Array, cost: Array, epsilon: float | None) -> Problem:
        """Binary problem k on some of its rows."""

    @abstractmethod
    def predictions(self, scores: Array) -> Array:
        """From a column of scores for each binary problem to values like `y`."""

    @abstractmethod
    def score(self, test: Array, scores: Array) -> float:
        """The default score."""

    @cached_property
    def weights(self) -> Array:
        """For each fold and row: the multiple of C that the row costs in training."""
        return np.array([fold.weight * self._class_weight(fold) for fold in self.folds])

    @cached_property
    def segments(self) -> list[Segment]:
        """Empty if every problem is on all rows."""
        return []

    @property
    def unit(self) -> float:
        """The size of the values to be fitted, which C and epsilon are proportional to."""
        return 1.0

    def subsample(self, order: Array, size: int) -> Self:
        """The first rows of `order`, in the same folds as before so that groups stay apart."""
        kept = np.zeros(len(order), bool)
        kept[order[:size]] = True
        for members in self._strata():
            kept[order[members[order]][:FEWEST]] = True
        place = np.cumsum(kept) - 1
        folds = [Fold(weight[kept], place[test[kept[test]]]) for weight, test in self.folds]
        return replace(
            self, y=self.y[kept], weight=self.weight[kept], folds=folds, origin=self.origin[kept]
        )

    def _class_weight(self, fold: Fold) -> Array | float:
        return 1.0

    def _strata(self) -> list[Array]:
        tested = [np.bincount(fold.test, minlength=len(self.y)) > 0 for fold in self.folds]
        return tested + [fold.weight > 0 for fold in self.folds]


@dataclass(frozen=True)
class Classification(Task):
    """`y` holds positions among the classes, or -1 for a class that has no weight."""

    strategy: Strategy
    class_weight: Array | None  # None balances the classes of each fold's training rows
    power: float

    @cached_property
    def rows(self) -> list[Array]:
        return self.strategy.rows(self.y)

    @cached_property
    def segments(self) -> list[Segment]:
        scheme, segments = self.strategy, []
        if not isinstance(scheme, OneVersusOne):
            return []
        for code in range(scheme.n_classes):
            rows, first = (self.y == code).nonzero()[0], scheme.positive == code
            problems = (first | (scheme.negative == code)).nonzero()[0]
            places = [slice(len(rows)) if first[k] else slice(-len(rows), None) for k in problems]
            segments.append(Segment(rows, problems, places))
        return segments

    @cached_property
    def ballots(self) -> Array:
        """For each class, scores that elect it."""
        return self.strategy.signs(np.arange(self.strategy.n_classes))

    def problem(self, k: int, rows: Array, cost: Array, epsilon: float | None) -> Problem:
        return classification(rows, self.strategy.sign(k, self.y[rows]), cost, self.power)

    def predictions(self, scores: Array) -> Array:
        return self.strategy.winner(scores)

    def score(self, test: Array, scores: Array) -> float:
        weight = self.weight[test]
        return weight[self.predictions(scores) == self.y[test]].sum() / weight.sum()

    def _class_weight(self, fold: Fold) -> Array:
        if self.class_weight is not None:
            return np.append(self.class_weight, 0)[self.y]
        totals = np.bincount(self.y + 1, fold.weight, self.strategy.n_classes + 1)[1:]
        share = totals.sum() / max(1, np.count_nonzero(totals))
        return np.append(share / np.where(totals > 0, totals, np.inf), 0)[self.y]

    def _strata(self) -> list[Array]:
        return super()._strata() + [self.y == code for code in range(self.strategy.n_classes)]


@dataclass(frozen=True)
class Regression(Task):
    @cached_property
    def rows(self) -> list[Array]:
        return [np.arange(len(self.y))]

    @property
    def unit(self) -> float:
        spread = np.sqrt(_variance(self.y, self.weight))
        return float(spread) if spread > 1e-12 * np.abs(self.y).max() else 1.0

    def problem(self, k: int, rows: Array, cost: Array, epsilon: float | None) -> Problem:
        assert epsilon is not None
        return regression(rows, self.y[rows], cost, epsilon)

    def predictions(self, scores: Array) -> Array:
        return scores[:, 0].copy()

    def score(self, test: Array, scores: Array) -> float:
        """R², with scikit-learn's conventions for one row and for a constant target."""
        y, weight = self.y[test], self.weight[test]
        if len(test) < 2:
            return np.nan
        error = weight @ (y - scores[:, 0]) ** 2 / weight.sum()
        return 1 - error / _variance(y, weight) if np.ptp(y) else float(error == 0)


def _variance(y: Array, weight: Array) -> float:
    share = weight / weight.sum()
    return share @ (y - share @ y) ** 2
