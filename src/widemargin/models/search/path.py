"""Every fold's models under one kernel, carried from each value of C to the next."""

from typing import NamedTuple

import numpy as np

from widemargin.models.search.tasks import Point, Task
from widemargin.solvers.problem import Problem, Solution
from widemargin.solvers.trainer import Solve
from widemargin.solvers.warm import rebalanced

Array = np.ndarray


class OutOfTime(Exception):
    """An unfinished model may still bear the marks of its start, so it is never scored."""


class Solved(NamedTuple):
    C: float
    solution: Solution
    saturated: bool  # no bound that moves with C is active, so any larger C has this solution


class Path:
    """Ask for ascending values of C. `solves` has one for all folds, or one for each."""

    def __init__(self, task: Task, solves: list[Solve], megabytes: float, workers: int) -> None:
        self.task, self.solves, self.megabytes, self.workers = task, solves, megabytes, workers
        self.scores = [np.empty((len(fold.test), len(task.rows))) for fold in task.folds]
        self.last: dict[tuple[int, int], Solved] = {}

    @property
    def saturated(self) -> bool:
        return all(solved.saturated for solved in self.last.values())

    @property
    def converged(self) -> bool:
        return all(solved.solution.certificate.converged for solved in self.last.values())

    def move_to(self, point: Point) -> None:
        """Bring `scores`, each fold's on its held-out rows, to this point."""
        for k in range(len(self.task.rows)):
            for fold in range(len(self.task.folds)):
                self._solve(k, fold, point, self.solves[fold % len(self.solves)])

    def _solve(self, k: int, fold: int, point: Point, solve: Solve) -> None:
        last = self.last.get((k, fold))
        if last and last.saturated:
            return
        problem = self.task.problem(k, fold, point)
        if not isinstance(problem, Problem):
            self.scores[fold][:, k] = problem
            return
        if solve.budget.spent():
            raise OutOfTime
        if last and np.inf > point.C:
            problem = rebalanced(problem, last.solution.b * (point.C / last.C))
        solution = solve(problem)
        if solution.certificate.stop_reason == "max_time":
            raise OutOfTime
        b = solution.b
        bounded = (np.abs(b) >= problem.upper - problem.lower).any()
        self.last[k, fold] = Solved(point.C, solution, problem.cost is None and not bounded)
        support = b.nonzero()[0]
        rows, places = np.unique(self.task.folds[fold].test, return_inverse=True)
        fitted = solve.gram.exact.matvec(problem.samples[support], b[support], rows)
        self.scores[fold][:, k] = fitted[places] + solution.levels[0]
