"""One binary problem in all folds at once, so that each kernel value serves every fold.

A fold is the problem on all rows, with the bounds of its held-out variables set to zero. Their
gradient is kept up like any other, and gives their scores. Each round takes one working set for
all folds, runs SMO for each fold on that one block, and updates all gradients in one pass.
"""

from functools import partial

import numpy as np

from widemargin._runtime.threads import parallel_map, slices
from widemargin.gram.base import Gram
from widemargin.gram.held import padded
from widemargin.gram.kept import products
from widemargin.search import rounds
from widemargin.solvers.budget import Budget
from widemargin.solvers.dual.iterate import distinct
from widemargin.solvers.problem import Problem, Solution

Array = np.ndarray
FOLDS_AT_ONCE = 10  # in a compiled call, which Ctrl-C must wait for
NOISE_ALLOWED = 10  # times `tol`; the estimate lies well above the typical error


class OutOfTime(Exception):
    """An unfinished model may still bear the marks of its start, so it is never scored."""


class Lockstep:
    """`b` and `g` = t - Kb have a row for each fold. Only the target of `problem` is used."""

    def __init__(self, gram: Gram, problem: Problem, folds: int, tol: float) -> None:
        self.gram, self.samples, self.target, self.tol = gram, problem.samples, problem.target, tol
        self.b, self.g = np.zeros((folds, len(self.target))), self.target[None].repeat(folds, 0)
        self.churn = np.zeros(folds)  # the squared coefficients whose rounding errors g holds
        self.rounding = 0.0 if gram.rounding is None else gram.rounding[self.samples].mean()

    def recompute(self) -> None:
        """The gradients, after b was set from outside."""
        self.churn = (self.b * self.b).sum(axis=1)
        if not self._sharpen():
            self.g[:] = self.target - self._times(self.samples, self.b, self.samples)

    def product(self, gram: Gram, coef: Array, variables: Array) -> Array:
        """K[variables] @ coef, for one fold."""
        used, samples = coef.nonzero()[0], self.samples[variables]
        if not (len(used) and len(samples)):
            return np.zeros(len(samples))
        rows, places = distinct(samples)
        return gram.matvec(self.samples[used], coef[used], rows)[places]

    def adopt(self, fold: int, trained: Array, solution: Solution, source: int) -> None:
        """Take a fold that was solved by itself, from the gradient of `source`."""
        self.b[fold, trained], self.g[fold, trained] = solution.b, solution.gradient
        self.churn[fold] = self.churn[source] + solution.b @ solution.b
        gram = self.gram.exact if self._is_noisy(self.churn[fold]) else self.gram
        self.g[fold, ~trained] = self.target[~trained] - self.product(gram, self.b[fold], ~trained)

    def descend(self, bounds: Array, budget: Budget) -> Array:
        """Work towards `tol`, and return the folds that are too ill-conditioned to get there."""
        folds, size = self.b.shape
        state, gaps, chosen = (self.b, self.g, *bounds), np.empty(folds), np.empty(size, bool)
        steps_left = np.full(folds, rounds.BASE_STEPS + rounds.STEPS_PER_VARIABLE * size)
        rounds_left = 20 + size // 32
        while True:
            self._sharpen()
            rounds.choose(*state, self.tol, gaps, chosen)
            unsolved = (~(gaps <= self.tol)).nonzero()[0]
            if not (len(unsolved) and rounds_left and steps_left[unsolved].min() > 0):
                return unsolved
            if budget.spent():
                raise OutOfTime
            variables, rest = chosen.nonzero()[0], (~chosen).nonzero()[0]
            rows, change = padded(self.samples[variables]), np.zeros((folds, len(variables)))
            fixed = self.gram.block(rows, rows), variables, *state, self.tol, gaps, steps_left
            workers = self.gram.workers if len(rest) else 1
            shares = slices(len(unsolved), 1 if workers > 1 else FOLDS_AT_ONCE)
            solve = partial(rounds.solve_folds, *fixed, change)
            parallel_map(solve, (unsolved[share] for share in shares), workers)
            if len(rest):
                rounds.subtract(self.g, rest, self._times(rows, change, self.samples[rest]))
            moved = np.einsum("ij,ij->i", change, change)
            self.churn += moved
            rounds_left = rounds_left - 1 if moved.any() else 0

    def _times(self, cols: Array, coef: Array, samples: Array) -> Array:
        """coef @ K[cols, samples], once for each row however often it is among the samples."""
        rows, places = distinct(samples)
        return np.ascontiguousarray(products(self.gram, cols, coef, rows)[:, places])

    def _is_noisy(self, churn: float) -> bool:
        return bool(churn * self.rounding**2 > (NOISE_ALLOWED * self.tol) ** 2)

    def _sharpen(self) -> bool:
        """Move to float64 entries for good, if the rounding of float32 has come near `tol`."""
        if not self._is_noisy(self.churn.max()):
            return False
        self.gram, self.rounding = self.gram.exact, 0.0
        self.recompute()
        return True
