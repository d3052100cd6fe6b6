"""Newton's method on the free variables, for problems so ill-conditioned that SMO crawls."""

import numpy as np
from scipy.linalg import lapack

Array = np.ndarray
RIDGE = 1e-11  # of the mean diagonal: keeps a singular block factorable


def newton(K: Array, b: Array, g: Array, lower: Array, upper: Array, split: int) -> Array:
    """Better values for some variables, whose Hessian is K and whose sums must stay.

    Walks towards the minimum, fixing each variable that meets a bound on the way. Every
    constraint, the sums included, is one rank-one change to the inverse.
    """
    size = len(b)
    factor, failed = lapack.dpotrf(K + RIDGE * K.trace() / size * np.eye(size), lower=True)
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
    if slope <= 0 or drift > 1e-13 * (np.abs(b).sum() + np.abs(change).sum()):
        return b
    return np.clip(x if slope > 0.6 * curvature else b + slope / curvature * change, lower, upper)
