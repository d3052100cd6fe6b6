"""One fit's Gram, limits and threads, and the solving of its problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from widemargin._runtime.threads import parallel_map
from widemargin.gram.base import Gram
from widemargin.gram.cache import WORTH_CACHING, cached
from widemargin.solvers.budget import Budget
from widemargin.solvers.outer import SMALL, solve
from widemargin.solvers.problem import Problem, Solution

Solve = Callable[[Problem], Solution]
WORTH_THREADS = 1e7  # nanoseconds for the whole Gram


@dataclass(frozen=True)
class Trainer:
    gram: Gram
    tol: float
    budget: Budget
    megabytes: float
    workers: int
    certify: bool = True  # False for a throwaway model: it is verified only if rounding is large

    def solver(self, rows: np.ndarray, sharers: int = 1) -> Solve:
        """Solves problems on any of these rows, one at a time, with one cache for them all."""
        return partial(self._solve, cached(self.gram, rows, self.megabytes / sharers))

    def map(self, work: Callable[[int, Solve], Any], rows: Sequence[np.ndarray]) -> list:
        """`work(k, solve)` for each set of rows: side by side, unless they can share a cache."""
        self.budget.planned += len(rows)
        if self.gram.entry_cost > WORTH_CACHING and all(some is rows[0] for some in rows):
            shared = self.solver(rows[0])
            return [work(k, shared) for k in range(len(rows))]
        threads = min(self.workers, len(rows))
        if self.gram.size**2 * self.gram.entry_cost < WORTH_THREADS:
            threads = 1
        return parallel_map(
            lambda k: work(k, self.solver(rows[k], threads)), range(len(rows)), threads
        )

    def _solve(self, gram: Gram, problem: Problem) -> Solution:
        if gram.features is not None and len(problem.samples) > SMALL:
            from widemargin.solvers.linear.start import starting_point

            start = starting_point(gram.features, problem, self.budget)
            problem = replace(problem, start=start, gradient=None)
        solution = solve(gram, problem, self.tol, self.budget, certify=self.certify)
        self.budget.finished += 1
        return solution
