"""The compiled parts of a round in lockstep. `b`, `g` and the bounds have a row for each fold."""

import numpy as np

from widemargin._runtime.jit import compiled, inner
from widemargin._runtime.simd import element
from widemargin.solvers.selection import extremes
from widemargin.solvers.smo import smo

Array = np.ndarray
FREE, RISING, FALLING = range(3)
NEAR = 0.1  # of the violation: a variable this close to violating stays active
SHRINK_BELOW = 0.7
STEPS_PER_VARIABLE = 4  # then another look at which variables are active


@compiled()
def survey(b: Array, g: Array, lower: Array, upper: Array, goal: float) -> tuple[Array, Array]:
    """Each fold's violation, and each variable's strongest pull in any fold that is unsolved.

    The pulls of free variables, and of those that can only rise or only fall, are kept apart.
    """
    folds, size = b.shape
    gaps, limits, pulls = np.empty(folds), np.empty((2, 3)), np.empty((3, size))
    for t in range(size):
        pulls[0, t] = pulls[1, t] = pulls[2, t] = -np.inf
    for f in range(folds):
        gaps[f] = extremes(b[f], g[f], lower[f], upper[f], size, limits)
        if gaps[f] <= goal:
            continue
        for t in range(np.uint64(size)):
            rises, falls = b[f, t] < upper[f, t], b[f, t] > lower[f, t]
            excess = g[f, t] - limits[0, 2]
            pulls[FREE, t] = max(pulls[FREE, t], abs(excess) if rises & falls else -np.inf)
            pulls[RISING, t] = max(pulls[RISING, t], excess if rises > falls else -np.inf)
            pulls[FALLING, t] = max(pulls[FALLING, t], -excess if falls > rises else -np.inf)
    return gaps, pulls


@inner
def _active(
    b: Array, g: Array, lower: Array, upper: Array, low: float, high: float, out: Array
) -> int:
    count = 0
    for t in range(len(b)):
        out[count] = t
        count += ((b[t] < upper[t]) & (g[t] > low)) | ((b[t] > lower[t]) & (g[t] < high))
    return count


@compiled()
def solve_block(
    K: Array, chosen: Array, b: Array, g: Array, lower: Array, upper: Array, goal: float,
    max_steps: int,
) -> tuple[Array, Array, int]:  # fmt: skip
    """SMO for one fold on the chosen variables, shrinking to the active ones as they thin out.

    K is their padded block. Returns their new values, their gradient and the steps taken.
    """
    count = len(chosen)
    state, limits, active = np.empty((4, count)), np.empty((2, 3)), np.empty(count + 1, np.int64)
    x, slope, low, high = state[0], state[1], state[2], state[3]
    for t in range(count):
        v = chosen[t]
        x[t], slope[t], low[t], high[t] = b[v], g[v], lower[v], upper[v]
    steps = np.int64(0)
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
        allowed = min(200 + STEPS_PER_VARIABLE * size, max_steps - steps)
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
    return x, slope, int(steps)
