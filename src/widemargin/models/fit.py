"""What is kept of one solved problem."""

from typing import NamedTuple

import numpy as np

from widemargin.solvers.certificate import Certificate
from widemargin.solvers.problem import Problem, Solution


class Fit(NamedTuple):
    """The function sum of coef * K(support, x) + intercept."""

    support: np.ndarray  # rows of the Gram
    coef: np.ndarray
    intercept: float
    squared_norm: float  # of w
    steps: int
    certificate: Certificate

    @classmethod
    def of(cls, problem: Problem, solution: Solution) -> "Fit":
        """Variables on one row are merged. The intercept is the mean level of the groups."""
        by_row = np.bincount(problem.samples, solution.b)
        support = (by_row != 0).nonzero()[0]
        intercept = sum(solution.levels) / len(solution.levels)
        return cls(support, by_row[support], intercept, *solution[3:])
