"""Newton's method on the free variables, for problems so ill-conditioned that SMO crawls."""

import numpy as np
from scipy.linalg import lapack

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
    direction, changes, count = inverse @ g, np.empty((size + 2, size)), 0

    def constrain(members: slice) -> bool:
        """Keep the sum of these variables where it is."""
        nonlocal count
        column = (
            inverse[:, members].sum(axis=1) - changes[:count, members].sum(axis=1) @ changes[:count]
        )
        pivot = column[members].sum()
        if pivot <= 0:  # rounding has used up the inverse
            return False
        direction[:] -= column * (direction[members].sum() / pivot)
        changes[count], count = column / np.sqrt(pivot), count + 1
        return True

    sound = all(constrain(group) for group in groups)
    while sound and count < size:
        direction *= free
        with np.errstate(divide="ignore", invalid="ignore"):
            room = (np.where(direction > 0, upper, lower) - x) / direction
        room[direction == 0] = np.inf
        first = int(room.argmin())
        share = min(1.0, max(0.0, room[first]))
        x += share * direction
        if share == 1:
            break
        x[first], free[first] = (upper if direction[first] > 0 else lower)[first], False
        direction *= 1 - share
        sound = constrain(slice(first, first + 1))

    for group in groups:  # rounding in the inverse lets the sums drift
        part, loose = x[group], free[group]
        part[loose] -= (part - b[group]).sum() / max(1, loose.sum())
    change = np.clip(x, lower, upper) - b
    drift = max(abs(change[group].sum()) for group in groups)
    slope, curvature = g @ change, change @ K @ change
    if not slope > 0 or drift > 1e-13 * (np.abs(b).sum() + np.abs(change).sum()):
        return b
    return np.clip(x if slope > 0.6 * curvature else b + slope / curvature * change, lower, upper)
