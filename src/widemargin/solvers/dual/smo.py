"""Second-order SMO on one working set (Fan, Chen and Lin, JMLR 2005)."""

import numpy as np

from widemargin._runtime.jit import compiled, inner
from widemargin._runtime.simd import (
    filled,
    fma,
    greatest,
    lanes,
    least,
    load,
    maximum,
    minimum,
    store,
    tag_of,
    tagged,
)  # fmt: skip
from widemargin.solvers.dual.slack import pair_step, slack_at, stiffness

Array = np.ndarray
BARRED = 1e30  # added to a slope to keep its variable out of a search
RUNAWAY = 1e6  # times the first violation: the problem has no minimum
SNAP = 1e-12  # a step that ends this close to a bound ends on it


@inner
def update_and_scan(
    K: Array, i: int, j: int, step: float, slope: Array, barred: Array, side: int
) -> tuple[int, float]:
    """Apply the last step; find the steepest that can rise, and the least slope that can fall."""
    size = len(slope)
    top, bottom = filled(K, -BARRED), filled(K, BARRED)
    for t in range(0, size, lanes(K)):
        value = fma(load(K, j * size + t) - load(K, i * size + t), step, load(slope, t))
        store(slope, t, value)
        top = maximum(top, tagged(value - load(barred, side * size + t), t))
        bottom = minimum(bottom, value + load(barred, (side + 1) * size + t))
    return tag_of(greatest(top)), least(bottom)


@inner
def best_partner(
    K: Array, i: int, flattest: float, slope: Array, diagonal: Array, barred: Array, side: int
) -> int:
    """The variable that gains most by falling while i rises."""
    size = len(slope)
    best, steepest, own = filled(K, 0), filled(K, slope[i]), filled(K, diagonal[i])
    for t in range(0, size, lanes(K)):
        excess = maximum(steepest - load(slope, t) - load(barred, side * size + t), 0)
        curvature = maximum(fma(load(K, i * size + t), -2, own + load(diagonal, t)), flattest)
        best = maximum(best, tagged(excess * excess / curvature, t))
    return tag_of(greatest(best))


@compiled()
def smo(
    K: Array, chosen: Array, b: Array, g: Array, lower: Array, upper: Array, split: int,
    limits: Array, cost: Array | None, power: float, goal: float, max_steps: int,
) -> tuple[Array, int]:  # fmt: skip
    """Work on the chosen variables until their violation is within `goal`.

    K is their square block, padded to whole vectors. Returns their new values and the steps.
    The slopes are g relative to the present violation, so K's precision serves at any scale.
    """
    size, count, groups = len(K), len(chosen), 1 + (split < len(b))
    scale = max(limits[0, 0] - limits[0, 1], limits[1, 0] - limits[1, 1])
    resolution, tiny = (1e-6, 1e-20) if K.itemsize == 4 else (1e-14, 1e-60)
    x, work = np.empty(count), np.zeros((6, size), K.dtype)
    slope, diagonal, barred = work[0], work[1], work[2:]  # barred[2 * group + (0: rise, 1: fall)]
    for t in range(size):
        barred[0, t] = barred[1, t] = barred[2, t] = barred[3, t] = BARRED
    for t in range(count):
        v = chosen[t]
        group = int(v >= split)
        if limits[group, 0] > limits[group, 1]:
            slope[t] = (g[v] - (limits[group, 0] + limits[group, 1]) / 2) / scale
            barred[2 * group, t] = 0 if b[v] < upper[v] else BARRED
            barred[2 * group + 1, t] = 0 if b[v] > lower[v] else BARRED
        x[t], diagonal[t] = b[v], K[t, t]
        if cost is not None:
            diagonal[t] += stiffness(b[v], scale, cost[v], power)

    i = j = 0
    step = 0.0
    for steps in range(max_steps):
        gap, side, leader = 0.0, 0, 0
        for group in range(groups):
            top, bottom = update_and_scan(K, i, j, step / scale, slope, barred, 2 * group)
            step, violation = 0.0, slope[top] - barred[2 * group, top] - bottom
            if violation > gap:
                gap, side, leader = violation, 2 * group, top
        if not goal < gap * scale < RUNAWAY * scale:
            return x, steps
        i = leader
        flattest = resolution * abs(K[i, i]) + tiny
        j = best_partner(K, i, flattest, slope, diagonal, barred, side + 1)
        u, v, excess = chosen[i], chosen[j], (np.float64(slope[i]) - slope[j]) * scale
        curvature = max(np.float64(K[i, i]) + K[j, j] - 2.0 * K[i, j], flattest)
        rise, fall = upper[u] - x[i], x[j] - lower[v]
        step = min(excess / curvature, rise, fall)
        if cost is not None:
            step = pair_step(excess, curvature, step, x[i], cost[u], x[j], cost[v], power)
        higher = upper[u] if rise - step <= SNAP * abs(x[i]) else x[i] + step
        lesser = lower[v] if fall - step <= SNAP * abs(x[j]) else x[j] - step
        for t, value in ((i, higher), (j, lesser)):
            v = chosen[t]
            if cost is not None:
                change = slack_at(value, cost[v], power) - slack_at(x[t], cost[v], power)
                slope[t] -= change / scale
                diagonal[t] = K[t, t] + stiffness(value, gap * scale, cost[v], power)
            x[t] = value
            barred[side, t] = 0 if value < upper[v] else BARRED
            barred[side + 1, t] = 0 if value > lower[v] else BARRED
    return x, max_steps
