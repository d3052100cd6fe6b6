"""One binary problem in all folds at once, so that each kernel value serves every fold.

A fold is the problem on all rows, with the bounds of its held-out variables set to zero. Their
gradient is kept up like any other, and gives their scores. Each round takes one working set for
all folds, runs SMO for each fold on that one block, and updates all gradients in one pass.
"""

from typing import NamedTuple

import numpy as np

from widemargin.gram.base import Gram
from widemargin.gram.held import padded
from widemargin.gram.kept import products
from widemargin.models.search.rounds import FALLING, FREE, RISING, solve_block, survey
from widemargin.solvers.budget import Budget
from widemargin.solvers.problem import Problem, Solution
from widemargin.solvers.selection import level

Array = np.ndarray
MOST_FREE, MOST_NEW, NEAR = 1024, 256, 64  # variables in a working set; the last two for a side
ROUND_GAIN = 0.002
BASE_STEPS, STEPS_PER_VARIABLE = 3000, 3  # a fold that needs more is better off with Newton steps
NOISE_ALLOWED = 10  # times `tol`; the estimate lies well above the typical error


class OutOfTime(Exception):
    """An unfinished model may still bear the marks of its start, so it is never scored."""


class Bounds(NamedTuple):
    lower: Array
    upper: Array


class Lockstep:
    """`b` and `g` = t - Kb have a row for each fold. Only the target of `problem` is used."""

    def __init__(self, gram: Gram, problem: Problem, folds: int, tol: float) -> None:
        self.gram, self.samples, self.target, self.tol = gram, problem.samples, problem.target, tol
        self.rows, self.places = np.unique(self.samples, return_inverse=True)
        self.b, self.g = np.zeros((folds, len(self.target))), np.tile(self.target, (folds, 1))
        self.churn = np.zeros(folds)  # the squared coefficients whose rounding errors g holds
        self.rounding = 0.0 if gram.rounding is None else gram.rounding[self.rows].mean()

    def scale(self, factor: Array) -> None:
        """Multiply each fold's b. Its gradient follows with no kernel value."""
        self.b *= factor[:, None]
        self.g = self.target - factor[:, None] * (self.target - self.g)
        self.churn *= factor**2

    def recompute(self, folds: Array | slice = slice(None)) -> None:
        """The gradient of folds whose b was set from outside."""
        b = self.b[folds]
        self.churn[folds] = (b * b).sum(axis=1)
        if not self._sharpen():
            self.g[folds] = self.target - self._times(self.samples, b)

    def product(self, gram: Gram, coef: Array, variables: Array) -> Array:
        """K[variables] @ coef, for one fold."""
        used = coef.nonzero()[0]
        rows, places = np.unique(self.samples[variables], return_inverse=True)
        if not (len(used) and len(rows)):
            return np.zeros(len(places))
        return gram.matvec(self.samples[used], coef[used], rows)[places]

    def adopt(self, fold: int, trained: Array, solution: Solution, source: int) -> None:
        """Take a fold that was solved by itself, from the gradient of `source`."""
        self.b[fold, trained], self.g[fold, trained] = solution.b, solution.gradient
        self.churn[fold] = self.churn[source] + solution.b @ solution.b
        gram = self.gram.exact if self._is_noisy() else self.gram
        self.g[fold, ~trained] = self.target[~trained] - self.product(gram, self.b[fold], ~trained)

    def descend(self, bounds: Bounds, budget: Budget) -> Array:
        """Work towards `tol`, and return the folds that are too ill-conditioned to get there."""
        size = len(self.target)
        steps_left = np.full(len(self.b), BASE_STEPS + STEPS_PER_VARIABLE * size)
        rounds_left = 20 + size // 32
        while True:
            self._sharpen()
            gaps, pulls = survey(self.b, self.g, *bounds, self.tol)
            unsolved = (~(gaps <= self.tol)).nonzero()[0]
            if not (len(unsolved) and rounds_left and steps_left[unsolved].min() > 0):
                return unsolved
            if budget.spent():
                raise OutOfTime
            chosen = _working_set(pulls)
            rows = padded(self.samples[chosen])
            K, values, slopes = self.gram.block(rows, rows), self.b[:, chosen], self.g[:, chosen]
            for f in unsolved:
                state = self.b[f], self.g[f], bounds.lower[f], bounds.upper[f]
                goal = max(0.9 * self.tol, ROUND_GAIN * gaps[f])
                allowed = min(steps_left[f], BASE_STEPS + STEPS_PER_VARIABLE * len(chosen))
                values[f], slopes[f], steps = solve_block(K, chosen, *state, goal, allowed)
                steps_left[f] -= steps
            change = values - self.b[:, chosen]
            self.g -= self._times(rows, change, skipped=chosen)
            self.b[:, chosen], self.g[:, chosen] = values, slopes
            self.churn += (change * change).sum(axis=1)
            rounds_left = rounds_left - 1 if change.any() else 0

    def levels(self, bounds: Bounds) -> Array:
        g = np.where(bounds.lower < bounds.upper, self.g, np.inf)  # which `level` passes over
        return np.array([level(*fold) for fold in zip(self.b, g, *bounds, strict=True)])

    def _times(self, samples: Array, coef: Array, skipped: Array | slice = slice(0)) -> Array:
        """coef @ K[samples, variables], which may be left at zero for the skipped variables."""
        used, wanted = np.flatnonzero(coef.any(axis=0)), np.bincount(self.places)
        wanted -= np.bincount(self.places[skipped], minlength=len(wanted))
        out, some = np.zeros((len(coef), len(self.rows))), wanted.nonzero()[0]
        out[:, some] = products(self.gram, samples[used], coef[:, used], self.rows[some])
        return out.take(self.places, axis=1)

    def _is_noisy(self) -> bool:
        return bool(np.sqrt(self.churn.max()) * self.rounding > NOISE_ALLOWED * self.tol)

    def _sharpen(self) -> bool:
        """Move to float64 entries for good, if the rounding of float32 has come near `tol`."""
        if not self._is_noisy():
            return False
        self.gram, self.rounding = self.gram.exact, 0.0
        self.recompute()
        return True


def _working_set(pulls: Array) -> Array:
    """The free variables, since they all move together, and the worst violators of each side."""
    size, wanted = pulls.shape[1], (pulls >= 0).sum(axis=1)
    chosen = np.zeros(size, bool)
    for kind in (FREE, RISING, FALLING):
        most, near = (MOST_FREE, 0) if kind == FREE else (MOST_NEW, NEAR)
        if count := min(wanted[kind] + near, most, size):
            strongest = np.argpartition(pulls[kind], -count)[-count:]
            chosen[strongest[pulls[kind, strongest] > -np.inf]] = True
    return chosen.nonzero()[0]
