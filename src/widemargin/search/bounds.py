"""What a change of C does to every fold's bounds and solution. Each array has a row for a fold."""

import numpy as np

from widemargin._runtime.jit import compiled
from widemargin.solvers.dual.selection import level

Array = np.ndarray


@compiled()
def box(weights: Array, samples: Array, rises: Array, C: float) -> Array:
    """The lower and the upper bounds. Both are zero for a row of no weight, at any C."""
    bounds = np.empty((2, len(weights), len(samples)))
    for f in range(len(weights)):
        for t in range(len(samples)):
            weight = weights[f, np.uint64(samples[t])]
            cost = C * weight if weight else 0.0
            bounds[0, f, t], bounds[1, f, t] = (0.0, cost) if rises[t] else (-cost, 0.0)
    return bounds


@compiled(reorder=True, allocates=False)
def grow(
    b: Array, g: Array, churn: Array, target: Array, bounds: Array, ratio: float, saturated: Array
) -> None:
    """Scale each solution with C if that improves it, as it does when most of it is bounded.

    Its gradient follows with no kernel value.
    """
    for f in range(len(b)):
        linear = quadratic = 0.0
        for t in range(len(target)):
            linear += b[f, t] * target[t]
            quadratic += b[f, t] * (target[t] - g[f, t])
        if saturated[f] or not linear > quadratic * (1 + ratio) / 2:
            continue
        churn[f] *= ratio**2
        for t in range(len(target)):
            value = ratio * b[f, t]
            bound = bounds[1, f, t] if value > 0 else bounds[0, f, t]
            # Rounding must not leave a variable just off its bound.
            b[f, t] = bound if abs(value - bound) < 1e-14 * abs(value) else value
            g[f, t] = target[t] - ratio * (target[t] - g[f, t])


@compiled()
def conclude(b: Array, g: Array, bounds: Array, levels: Array, saturated: Array) -> None:
    """Fill in each fold's intercept, and whether none of its bounds is active."""
    lower, upper, trained = bounds[0], bounds[1], np.empty(b.shape[1])
    for f in range(len(b)):
        bounded = False
        for t in range(len(trained)):
            trained[t] = g[f, t] if lower[f, t] < upper[f, t] else np.inf  # `level` passes it over
            bounded |= (b[f, t] != 0) & ((b[f, t] == lower[f, t]) | (b[f, t] == upper[f, t]))
        levels[f], saturated[f] = level(b[f], trained, lower[f], upper[f]), not bounded
