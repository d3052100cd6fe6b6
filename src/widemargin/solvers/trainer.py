"""One fit's Gram, limits and threads, and the solving of its problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin._runtime.threads import parallel_map
from widemargin.gram.base import Gram
from widemargin.gram.cache import cached
from widemargin.gram.held import ClassBlocks
from widemargin.solvers.budget import Budget
from widemargin.solvers.dual.outer import SMALL, solve
from widemargin.solvers.problem import Problem, Solution

WORTH_THREADS = 1e7  # nanoseconds for the whole Gram


@dataclass(frozen=True)
class Solve:
    """Solves problems one at a time, with one cache for them all. Vary it with `replace`."""

    gram: Gram
    tol: float
    budget: Budget
    certify: bool = True  # False for a throwaway model: it is verified only if rounding is large
    spent: int = 0  # SMO steps that already count against the budget

    def __call__(self, problem: Problem) -> Solution:
        if self.gram.features is not None and len(problem.samples) > SMALL:
            from widemargin.solvers.linear.start import starting_point

            start = starting_point(self.gram.features, problem, self.budget)
            problem = replace(problem, start=start, gradient=None)
        return solve(
            self.gram, problem, self.tol, self.budget, certify=self.certify, spent=self.spent
        )


@dataclass(frozen=True)
class Trainer:
    gram: Gram
    tol: float
    budget: Budget
    megabytes: float
    workers: int
    certify: bool = True

    def solver(self, rows: np.ndarray, sharers: int = 1) -> Solve:
        """For problems on any of these rows, with a share of the cache."""
        return self._on(cached(self.gram, rows, self.megabytes / sharers))

    def map(
        self,
        work: Callable[[int, Solve], Any],
        rows: Sequence[np.ndarray],
        codes: np.ndarray | None = None,
    ) -> list:
        """`work(k, solve)` for each set of rows, sharing kernel values where that pays.

        Problems on the very same rows share one cache, and so take turns. Other problems run
        side by side; given `codes`, each is a pair of whole classes, one after the other.
        """
        same_rows = all(some is rows[0] for some in rows)
        shared = self.solver(rows[0]) if same_rows and self.gram.dear else None
        small = max(map(len, rows)) <= SMALL  # such problems are solved in float64
        blocks = None
        if codes is not None and not same_rows:
            blocks = ClassBlocks(self.gram.exact if small else self.gram, codes, self.megabytes)
        brief = self.gram.size**2 * self.gram.entry_cost < WORTH_THREADS
        holds_gil = small and not self.gram.dear  # since most of its time is spent in Python
        threads = 1 if shared or brief or holds_gil else min(self.workers, len(rows))
        megabytes = (self.megabytes - (blocks.megabytes if blocks else 0)) / threads

        def task(k: int) -> Any:
            held = blocks.pair(rows[k]) if blocks and not self.budget.spent() else None
            result = work(k, shared or self._on(held or cached(self.gram, rows[k], megabytes)))
            self.budget.finished += 1
            return result

        self.budget.planned += len(rows)
        return parallel_map(task, range(len(rows)), threads)

    def _on(self, gram: Gram) -> Solve:
        return Solve(gram, self.tol, self.budget, self.certify)
