"""The compiled parts of a round in lockstep. `b`, `g` and the bounds have a row for each fold."""

import numpy as np

from widemargin._runtime.jit import compiled, inner
from widemargin._runtime.simd import element
from widemargin.solvers.dual.selection import extremes, replace_least
from widemargin.solvers.dual.smo import smo

Array = np.ndarray
FREE, RISING, FALLING = range(3)
WHOLE = 400  # up to this many variables are one working set
MOST_FREE, MOST_NEW, NEAR_NEW = 1024, 256, 64  # in a working set; the last two for each side
ROUND_GAIN = 0.002
BASE_STEPS, STEPS_PER_VARIABLE = 3000, 3  # a fold that needs more is better off with Newton steps
NEAR = 0.1  # of the violation: a variable this close to violating stays active
SHRINK_BELOW = 0.7
STEPS_PER_ACTIVE = 4  # then another look at which variables are active


@compiled()
def choose(
    b: Array, g: Array, lower: Array, upper: Array, tol: float, gaps: Array, chosen: Array
) -> None:
    """Fill in each fold's violation, and mark one working set for all folds that are unsolved.

    It has the free variables, since they all move together, and each side's worst violators.
    """
    folds, size = b.shape
    limits, pulls = np.empty((2, 3)), np.empty((3, size))
    for t in range(size):
        pulls[FREE, t] = pulls[RISING, t] = pulls[FALLING, t] = -np.inf
        chosen[t] = size <= WHOLE
    for f in range(folds):
        gaps[f] = extremes(b[f], g[f], lower[f], upper[f], size, limits)
        if gaps[f] <= tol or size <= WHOLE:
            continue
        for t in range(np.uint64(size)):
            rises, falls = b[f, t] < upper[f, t], b[f, t] > lower[f, t]
            excess = g[f, t] - limits[0, 2]
            pulls[FREE, t] = max(pulls[FREE, t], abs(excess) if rises & falls else -np.inf)
            pulls[RISING, t] = max(pulls[RISING, t], excess if rises > falls else -np.inf)
            pulls[FALLING, t] = max(pulls[FALLING, t], -excess if falls > rises else -np.inf)
    scores, members = np.empty(MOST_FREE), np.empty(MOST_FREE, np.int64)
    for kind in range(3):
        count = 0 if kind == FREE else NEAR_NEW
        for t in range(size):
            count += pulls[kind, t] >= 0
        count = min(count, MOST_FREE if kind == FREE else MOST_NEW)
        _mark_strongest(pulls[kind], scores[:count], members[:count], chosen)


@inner
def _mark_strongest(pulls: Array, scores: Array, members: Array, chosen: Array) -> None:
    """`scores` and `members` are room for a heap of as many as are wanted."""
    for k in range(len(scores)):
        scores[k] = -np.inf
    for t in range(len(pulls) if len(scores) else 0):
        if pulls[t] > scores[0]:
            replace_least(scores, members, pulls[t], t)
    for k in range(len(scores)):
        if scores[k] > -np.inf:
            chosen[members[k]] = True


@compiled()
def solve_folds(
    K: Array, chosen: Array, b: Array, g: Array, lower: Array, upper: Array, tol: float,
    gaps: Array, steps_left: Array, change: Array, folds: Array,
) -> None:  # fmt: skip
    """SMO for these folds on the chosen variables, whose padded block is K.

    Their b and g are updated in place, and `change` gets what was added to b.
    """
    count = len(chosen)
    state = np.empty((4, count))
    for f in folds:
        for t in range(count):
            v = chosen[t]
            state[0, t], state[1, t] = b[f, v], g[f, v]
            state[2, t], state[3, t] = lower[f, v], upper[f, v]
        goal = max(0.9 * tol, ROUND_GAIN * gaps[f] if count < b.shape[1] else 0)
        allowed = min(steps_left[f], BASE_STEPS + STEPS_PER_VARIABLE * count)
        steps_left[f] -= _solve_block(K, state, goal, allowed)
        for t in range(count):
            v = chosen[t]
            change[f, t], b[f, v], g[f, v] = state[0, t] - b[f, v], state[0, t], state[1, t]


@compiled()
def _solve_block(K: Array, state: Array, goal: float, max_steps: int) -> int:
    """SMO that shrinks to the active variables as they thin out. Returns the steps taken."""
    x, slope, low, high = state[0], state[1], state[2], state[3]
    count, steps = len(x), np.int64(0)
    limits, active = np.empty((2, 3)), np.empty(count + 1, np.int64)
    while steps < max_steps:
        gap = extremes(x, slope, low, high, count, limits)
        if gap <= goal:
            break
        near = NEAR * gap
        size = _active(x, slope, low, high, limits[0, 1] - near, limits[0, 0] + near, active)
        if size > SHRINK_BELOW * count:
            block, size = K, count
            for t in range(count):
                active[t] = t
        else:
            block = np.zeros((-(-size // 16) * 16, -(-size // 16) * 16), K.dtype)
            for r in range(size):
                for c in range(np.uint64(size)):
                    block[r, c] = element(K, active[r] * len(K) + active[c])
        allowed = min(200 + STEPS_PER_ACTIVE * size, max_steps - steps)
        values, taken = smo(
            block, active[:size], x, slope, low, high, count, limits, None, 1.0, 0.9 * goal, allowed
        )
        if not taken:
            break
        steps += taken
        for a in range(size):
            change, row = values[a] - x[active[a]], K[active[a]]
            if change:
                x[active[a]] = values[a]
                for t in range(count):
                    slope[t] -= change * row[t]
    return int(steps)


@inner
def _active(
    b: Array, g: Array, lower: Array, upper: Array, low: float, high: float, out: Array
) -> int:
    count = 0
    for t in range(len(b)):
        out[count] = t
        count += ((b[t] < upper[t]) & (g[t] > low)) | ((b[t] > lower[t]) & (g[t] < high))
    return count


@compiled(allocates=False)
def subtract(g: Array, variables: Array, sums: Array) -> None:
    """g[:, variables] -= sums, which NumPy does several times slower."""
    for f in range(len(g)):
        for t in range(len(variables)):
            g[f, np.uint64(variables[t])] -= sums[f, t]
