"""Scores on held-out folds of a classification, from the solution on all of its rows."""

from dataclasses import replace

import numpy as np

from widemargin._runtime.jit import compiled, frozen
from widemargin.gram.held import padded
from widemargin.solvers.dual.selection import extremes
from widemargin.solvers.dual.smo import smo
from widemargin.solvers.dual.warm import rebalanced
from widemargin.solvers.problem import Problem
from widemargin.solvers.trainer import Solve

Array = np.ndarray
ONE_BLOCK = 1536  # variables; up to here the outer loop would cost more than the steps do
STEPS_PER_VARIABLE = 20
ROUGH_NORM = 1e3  # of b; beyond it float32 entries would blur the scores


def held_out_scores(
    solve: Solve, problem: Problem, b: Array, gradient: Array, folds: Array, count: int
) -> Array:
    """Each row's score under the model without its fold, for the first `count` folds."""
    scores, done = np.full(len(b), np.nan), 0
    if len(b) <= ONE_BLOCK and problem.cost is None and not solve.budget.spent():
        samples = padded(problem.samples)
        gram = solve.gram if np.linalg.norm(b) < ROUGH_NORM else solve.gram.exact
        K = frozen(gram.block(samples, samples))
        arrays = problem.target, problem.lower, problem.upper, b, gradient, folds
        done = _in_one_block(K, *arrays, count, float(solve.tol), scores)
    for fold in range(done, count):
        scores[folds == fold] = _without(folds == fold, solve, problem, b, gradient)
    return scores


def _without(held: Array, solve: Solve, problem: Problem, b: Array, gradient: Array) -> Array:
    def gradient_at(values: Array) -> Array:
        """Only what has changed costs kernel values."""
        change = -b
        change[kept] += values
        moved = change.nonzero()[0]
        return gradient - solve.gram.matvec(problem.samples[moved], change[moved], problem.samples)

    kept = (~held).nonzero()[0]
    part = rebalanced(problem.part(kept, problem.start[kept]), b[kept])
    found = solve(replace(part, gradient=gradient_at(part.start)[kept]))
    return (problem.target - gradient_at(found.b))[held] + found.levels[0]


@compiled()
def _in_one_block(
    K: Array, sign: Array, lower: Array, upper: Array, b: Array, gradient: Array, folds: Array,
    count: int, tol: float, scores: Array,
) -> int:  # fmt: skip
    """Fill in `scores` by SMO alone, and return how many folds it could solve.

    One call for all folds, since many short calls make threads queue for the interpreter.
    """
    size, limits = len(b), np.empty((2, 3))
    everything = np.arange(size)
    for fold in range(count):
        low, high, start, g, excess = lower.copy(), upper.copy(), b.copy(), gradient.copy(), 0.0
        for t in range(size):
            if folds[t] == fold:
                low[t] = high[t] = start[t] = 0.0
                excess -= b[t]
        for t in range(size):
            if start[t] * excess > 0:
                cut = start[t] if abs(start[t]) < abs(excess) else excess
                start[t], excess = start[t] - cut, excess - cut
        _follow(K, b, start, g)
        if extremes(start, g, low, high, size, limits) > tol:
            most = STEPS_PER_VARIABLE * size
            end, _ = smo(
                K, everything, start, g, low, high, size, limits, None, 1.0, 0.9 * tol, most
            )
            _follow(K, start, end, g)
            if not extremes(end, g, low, high, size, limits) <= tol:
                return fold
        for t in range(size):
            if folds[t] == fold:
                scores[t] = sign[t] - g[t] + limits[0, 2]
    return count


@compiled(allocates=False)
def _follow(K: Array, before: Array, after: Array, g: Array) -> None:
    for t in range(len(g)):
        if after[t] != before[t]:
            for u in range(len(g)):
                g[u] -= (after[t] - before[t]) * K[t, u]
