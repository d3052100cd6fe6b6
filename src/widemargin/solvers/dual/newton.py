"""Newton's method on the free variables, for problems so ill-conditioned that SMO crawls."""

import numpy as np
from scipy.linalg import lapack

from widemargin._runtime.jit import compiled
from widemargin.solvers.problem import Problems

Array = np.ndarray
RIDGE = 1e-11  # of the diagonal: keeps a singular block factorable


def newton_step(K: Array, problem: Problems, g: Array) -> Array:
    """Better values than its start for a problem of free variables, whose gradient is g."""
    b, bounds = problem.start, (problem.lower, problem.upper, problem.split)
    if problem.cost is None:
        return newton(K, b, g, *bounds)
    slack = problem.slack(b)
    x = newton(K + np.diag(slack / b / (problem.power - 1)), b, g, *bounds)
    change, g = x - b, g - g.mean()
    curvature = change @ K @ change
    for share in 0.5 ** np.arange(30):  # the penalty is not quadratic, so the step may overshoot
        trial = b + share * change
        extra = (trial @ problem.slack(trial) - b @ slack) * (1 - 1 / problem.power)
        if share * change @ (g + slack) - share**2 * curvature / 2 > extra:
            return trial
    return b


def newton(K: Array, b: Array, g: Array, lower: Array, upper: Array, split: int) -> Array:
    """Better values for some variables, whose Hessian is K and whose sums must stay.

    Walks towards the minimum, fixing each variable that meets a bound on the way. Every
    constraint, the sums included, is one rank-one change to the inverse.
    """
    size = len(b)
    ridge = RIDGE * np.maximum(K.diagonal(), np.median(K.diagonal()))
    factor, failed = lapack.dpotrf(K + np.diag(ridge), lower=True)
    if failed:  # an indefinite kernel has no minimum to walk to
        return b
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse += np.tril(inverse, -1).T
    groups = [group for group in (slice(0, split), slice(split, size)) if len(b[group])]
    g, x, free = g.copy(), b.copy(), np.ones(size, bool)
    for group in groups:
        g[group] -= g[group].mean()
    _walk(inverse.T, inverse @ g, x, free, lower, upper, split, np.empty((size, size)))
    for group in groups:  # rounding in the inverse lets the sums drift
        part, loose = x[group], free[group]
        part[loose] -= (part - b[group]).sum() / max(1, loose.sum())
    change = np.clip(x, lower, upper) - b
    drift = max(abs(change[group].sum()) for group in groups)
    slope, curvature = g @ change, change @ K @ change
    if not slope > 0 or drift > 1e-13 * (np.abs(b).sum() + np.abs(change).sum()):
        return b
    return np.clip(x if slope > 0.6 * curvature else b + slope / curvature * change, lower, upper)


@compiled(reorder=True, allocates=False)
def _walk(
    inverse: Array, direction: Array, x: Array, free: Array, lower: Array, upper: Array, split: int,
    changes: Array,
) -> None:  # fmt: skip
    """Each turn keeps the sum of x[first:last] where it is: a group's, and later one variable's."""
    size, first, last = len(x), split * 0, split or len(x)
    for turn in range(size):
        column, pivot, pull = changes[turn], 0.0, 0.0
        for t in range(size):
            column[t] = 0.0
        for member in range(first, last):
            for t in range(size):
                column[t] += inverse[member, t]
        for earlier in range(turn):
            weight = 0.0
            for member in range(first, last):
                weight += changes[earlier, member]
            for t in range(size):
                column[t] -= weight * changes[earlier, t]
        for member in range(first, last):
            pivot, pull = pivot + column[member], pull + direction[member]
        if not pivot > 0:  # rounding has used up the inverse
            return
        for t in range(size):
            direction[t] = (direction[t] - column[t] * (pull / pivot)) * free[t]
            column[t] /= np.sqrt(pivot)
        if not turn and last < size:
            first, last = last, size
            continue
        share = 1.0
        for t in range(size):
            room = ((upper[t] if direction[t] > 0 else lower[t]) - x[t]) / direction[t]
            if direction[t] and room < share:
                share, first = max(0.0, room), t
        bound = upper[first] if direction[first] > 0 else lower[first]
        for t in range(size):
            x[t], direction[t] = x[t] + share * direction[t], (1 - share) * direction[t]
        if share == 1:
            return
        x[first], free[first], last = bound, False, first + 1
