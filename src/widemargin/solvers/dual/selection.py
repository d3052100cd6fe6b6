"""Compiled passes over all variables: how far from optimal they are, and which to work on."""

import numpy as np

from widemargin._runtime.jit import compiled, inner

Array = np.ndarray
NEAR_BOUND = 1e-10  # of the largest coefficient: rounding can leave this much


@compiled(allocates=False)
def extremes(b: Array, g: Array, lower: Array, upper: Array, split: int, out: Array) -> float:
    """The KKT violation. For each group, `out` gets three values of g.

    They are the largest that can rise, the least that can fall, and the level: the mean over
    the free variables or, without any, the middle of the other two.
    """
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        top, bottom, free, total = -np.inf, np.inf, 0, 0.0
        for t in range(np.uint64(first), np.uint64(last)):
            rises, falls = b[t] < upper[t], b[t] > lower[t]
            # Whether a variable sits on a bound is unpredictable; whether it sets a record is not.
            if rises & (g[t] > top):
                top = g[t]
            if falls & (g[t] < bottom):
                bottom = g[t]
            free, total = free + (rises & falls), total + (rises & falls) * g[t]
        middle = top if bottom == np.inf else bottom if top == -np.inf else (top + bottom) / 2
        out[group, 0], out[group, 1], out[group, 2] = top, bottom, total / free if free else middle
    return max(out[0, 0] - out[0, 1], out[1, 0] - out[1, 1], 0.0)


@compiled(allocates=False)
def urgencies(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array, out: Array
) -> int:
    """How hard each variable pulls away from where it is, against its group's level.

    Free variables get infinity. Returns how many pull at all.
    """
    count = 0
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        level = limits[group, 2]
        for t in range(np.uint64(first), np.uint64(last)):
            rises, falls = b[t] < upper[t], b[t] > lower[t]
            either = np.inf if falls else g[t] - level
            urgency = either if rises else (level - g[t] if falls else -np.inf)
            out[t] = urgency
            count += urgency >= 0
    return count


@inner
def replace_least(scores: Array, members: Array, score: float, member: int) -> None:
    """Put a member at the root of a binary min-heap, and sift it down."""
    at, size = 0, len(scores)
    while 2 * at + 1 < size:
        left = 2 * at + 1
        child = left + int(scores[min(left + 1, size - 1)] < scores[left])
        if scores[child] >= score:
            break
        scores[at], members[at] = scores[child], members[child]
        at = child
    scores[at], members[at] = score, member


@compiled(allocates=False)
def worst(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array, skipped: Array,
    scores: Array, members: Array,
) -> None:  # fmt: skip
    """Fill two heaps with the worst violators that should fall, and that should rise."""
    for t in range(len(b)):
        group = np.int64(t >= split)
        top, bottom, level = limits[group, 0], limits[group, 1], limits[group, 2]
        rises = (b[t] < upper[t]) & ((g[t] > level) | (b[t] <= lower[t]))
        side = np.int64(rises)
        score = (g[t] - level) * (2 * side - 1)
        violates = (rises & (g[t] > bottom)) | (~rises & (b[t] > lower[t]) & (g[t] < top))
        if violates & (score > scores[side, 0]) & ~skipped[t]:
            replace_least(scores[side], members[side], score, t)


@compiled(allocates=False)
def level(b: Array, g: Array, lower: Array, upper: Array) -> float:
    """The mean g of one group's free variables or, without any, the middle of what is allowed."""
    near = 0.0
    for t in range(len(b)):
        near = max(near, NEAR_BOUND * abs(b[t]))
    top, bottom, free, total = -np.inf, np.inf, 0, 0.0
    for t in range(len(b)):
        margin = min(near, (upper[t] - lower[t]) / 4)
        rises, falls = b[t] < upper[t] - margin, b[t] > lower[t] + margin
        if rises and falls:
            free, total = free + 1, total + g[t]
        elif rises:
            top = max(top, g[t])
        else:
            bottom = min(bottom, g[t])
    if free:
        return total / free
    return top if bottom == np.inf else bottom if top == -np.inf else (top + bottom) / 2
