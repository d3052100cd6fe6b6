"""Every fold's models under one kernel, carried from each value of C to the next."""

from dataclasses import replace
from functools import partial

import numpy as np

from widemargin._runtime.threads import parallel_map
from widemargin.gram.base import Gram
from widemargin.gram.cache import cached
from widemargin.gram.kept import products
from widemargin.gram.remote import RemoteGram
from widemargin.search.bounds import box, conclude, grow
from widemargin.search.lockstep import Lockstep, OutOfTime
from widemargin.search.tasks import Classification, Point, Segment, Task
from widemargin.solvers.dual.warm import rebalanced
from widemargin.solvers.problem import Problem
from widemargin.solvers.trainer import Solve

Array = np.ndarray
UNOPPOSED = 1e3  # the score of a class whose rival has no training rows in a fold
SEED_FROM = 2000  # variables; below it, a cold start in lockstep is the faster
LOCKSTEP_UP_TO = 8000  # variables; above it, shrinking each fold saves more than sharing does
PROBE_ROWS = 64


class Path:
    """Ask for ascending values of C. All folds of `task` must share the Gram of `solve`."""

    def __init__(
        self, task: Task, epsilon: float | None, solve: Solve, megabytes: float, workers: int
    ) -> None:
        count, convex = len(task.rows), _semidefinite(solve.gram)
        self.task, self.workers = task, min(workers, count)
        share = megabytes / self.workers
        self.binaries = [Binary(task, k, epsilon, solve, share, convex) for k in range(count)]
        self.scores: list[Array] = []

    @property
    def saturated(self) -> bool:
        return all(binary.saturated.all() for binary in self.binaries)

    @property
    def converged(self) -> bool:
        return all(binary.converged.all() for binary in self.binaries)

    def move_to(self, point: Point, *, winners_only: bool = False) -> list[Array]:
        """For each fold, the scores of its held-out rows, with a column for each problem.

        With `winners_only`, a row may get other scores that elect the same class.
        """
        if not self.saturated:
            parallel_map(lambda binary: binary.move_to(point.C), self.binaries, self.workers)
            self.scores = self._by_pairs(winners_only) if self.task.segments else self._by_problem()
        return self.scores

    def _by_problem(self) -> list[Array]:
        """Every problem is on all rows, so its gradient holds all the scores."""
        scores = [np.empty((len(fold.test), len(self.binaries))) for fold in self.task.folds]
        for k, binary in enumerate(self.binaries):
            by_row = np.empty((len(scores), len(self.task.y)))
            by_row[:, binary.state.samples] = binary.scores()
            for out, fold, values in zip(scores, self.task.folds, by_row, strict=True):
                out[:, k] = values[fold.test]
        return scores

    def _by_pairs(self, winners_only: bool) -> list[Array]:
        """A pair also scores the rows of other classes. A support vector serves all its pairs."""
        task = self.task
        assert isinstance(task, Classification)
        contested = np.ones(task.weights.shape, bool)
        if winners_only:  # a class that wins all of its own pairs wins, whatever the others say
            contested[:, task.y >= 0] = False
            for binary in self.binaries:
                folds, lost = ((binary.scores() > 0) != binary.rises).nonzero()
                contested[folds, binary.state.samples[lost]] = True
        asked = [contested[f, fold.test] for f, fold in enumerate(task.folds)]
        tests = [fold.test[some] for fold, some in zip(task.folds, asked, strict=True)]
        levels = np.array([binary.levels for binary in self.binaries])
        sums = [levels[:, [f]].repeat(len(test), axis=1) for f, test in enumerate(tests)]
        shares = parallel_map(partial(self._share, tests), task.segments, self.workers)
        for segment, share in zip(task.segments, shares, strict=True):
            for total, part in zip(sums, share, strict=True):
                total[segment.problems] += part
        scores = [task.ballots[task.y[fold.test]] for fold in task.folds]
        for out, some, total in zip(scores, asked, sums, strict=True):
            out[some] = total.T
        return scores

    def _share(self, tests: list[Array], segment: Segment) -> list[Array]:
        """For each fold, what one class's support vectors add to the scores of its pairs."""
        states = [self.binaries[k].state for k in segment.problems]
        gram = min(states, key=lambda state: state.rounding).gram
        parts = [state.b[:, at] for state, at in zip(states, segment.places, strict=True)]
        return [
            products(gram, segment.rows, coef, test)
            for coef, test in zip(np.stack(parts, axis=1), tests, strict=True)
        ]


class Binary:
    """One binary problem in every fold: in lockstep where that works, and otherwise one by one.

    Unless the problem is convex, the optimum that is found depends on the way to it. The folds
    then share nothing but kernel values, so that no held-out row can point the way.
    """

    def __init__(
        self,
        task: Task,
        k: int,
        epsilon: float | None,
        solve: Solve,
        megabytes: float,
        convex: bool,
    ) -> None:
        self.task, self.k, self.epsilon = task, k, epsilon
        self.solve, self.megabytes, self.convex = solve, megabytes, convex
        rows, folds = task.rows[k], len(task.folds)
        unit = task.problem(k, rows, np.ones(len(rows)), epsilon)
        self.state = Lockstep(solve.gram, unit, folds, solve.tol)
        self.rises, self.penalised = unit.upper > 0, unit.cost is not None
        self.C, self.levels = 0.0, np.zeros(folds)
        self.saturated = np.zeros(folds, bool)  # no bound is active, so a larger C changes nothing
        self.converged = np.ones(folds, bool)
        trained = task.weights.take(unit.samples, axis=1) > 0
        up, down = (trained & self.rises).any(axis=1), (trained & ~self.rises).any(axis=1)
        self.opposed, self.constant = up & down, UNOPPOSED * (1.0 * up - down)

    def move_to(self, C: float) -> None:
        if self.saturated.all():
            return
        state, cold, plain = self.state, not self.C, np.inf > C and not self.penalised
        bounds = box(self.task.weights, state.samples, self.rises, C if plain else np.inf)
        unsolved = (self.opposed & ~self.saturated).nonzero()[0]
        together = self.convex and plain and state.gram.features is None
        together &= not isinstance(state.gram, RemoteGram)  # its gradients stay on the device
        together &= len(state.target) <= LOCKSTEP_UP_TO
        if not cold and np.inf > C:
            grow(state.b, state.g, state.churn, state.target, bounds, C / self.C, self.saturated)
        self.C, self.converged[unsolved] = C, True
        if together and cold and len(state.target) >= SEED_FROM and len(unsolved) > 1:
            self._one_by_one(unsolved[:1], cold=True)
            for fold in unsolved[1:]:
                state.b[fold, self._trained(fold)] = self._seeded(fold, unsolved[0]).start
            state.recompute()
        if together:
            unsolved = state.descend(bounds, self.solve.budget)
        if len(unsolved):
            self._one_by_one(unsolved, cold=cold and self.convex and not together)
        if plain:
            conclude(state.b, state.g, bounds, self.levels, self.saturated)
        self.levels = np.where(self.opposed, self.levels, self.constant)

    def scores(self) -> Array:
        """For each fold, the score at each variable's row, read off the gradient."""
        return self.state.target - self.state.g + self.levels[:, None]

    def _one_by_one(self, folds: Array, *, cold: bool) -> None:
        """With `cold`, the first fold is the start for the others."""
        gram = self.state.gram
        shared = cached(gram, np.sort(self.task.rows[self.k]), self.megabytes)
        solve = partial(self._solve_fold, replace(self.solve, gram=shared))
        if cold:
            solve(folds[0])
            solve, folds = partial(solve, source=folds[0]), folds[1:]
        parallel_map(solve, folds, gram.workers if shared is gram else 1)  # a cache takes turns

    def _solve_fold(self, solve: Solve, fold: int, source: int | None = None) -> None:
        if solve.budget.spent():
            raise OutOfTime
        state, trained, source = self.state, self._trained(fold), fold if source is None else source
        problem, change = self._seeded(fold, source), -state.b[source]
        change[trained] += problem.start
        gradient = state.g[source, trained] - state.product(solve.gram, change, trained)
        solution = solve(replace(problem, gradient=gradient))
        if solution.certificate.stop_reason == "max_time":
            raise OutOfTime
        state.adopt(fold, trained, solution, source)
        self.levels[fold] = solution.levels[0]
        self.converged[fold] = solution.certificate.converged

    def _seeded(self, fold: int, source: int) -> Problem:
        """A fold's problem on its training rows, starting from the b of `source`."""
        weight, rows = self.task.weights[fold], self.task.rows[self.k]
        rows = rows[weight[rows] > 0]
        problem = self.task.problem(self.k, rows, self.C * weight[rows], self.epsilon)
        guess = self.state.b[source, self._trained(fold)]
        return problem.started_near(guess) if source == fold else rebalanced(problem, guess)

    def _trained(self, fold: int) -> Array:
        return self.task.weights[fold, self.state.samples] > 0


def _semidefinite(gram: Gram) -> bool:
    """Judged on a sample of the rows."""
    rows = np.arange(0, gram.size, -(-gram.size // PROBE_ROWS))
    values = np.linalg.eigvalsh(gram.block(rows, rows).astype(np.float64))
    rounding = 1e-7 * values[-1] if gram.rounding is None else len(rows) * gram.rounding[rows].max()
    return values[0] >= -rounding
