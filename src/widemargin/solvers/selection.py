"""Compiled passes over all variables: how far from optimal they are, and which to work on."""

import numpy as np

from widemargin._runtime.jit import compiled, inner

Array = np.ndarray
NEAR_BOUND = 1e-10  # of the largest coefficient: rounding can leave this much


@compiled(allocates=False)
def extremes(b: Array, g: Array, lower: Array, upper: Array, split: int, out: Array) -> float:
    """The KKT violation. out[group] = the largest g that can rise, and the least that can fall."""
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        top, bottom = -np.inf, np.inf
        for t in range(np.uint64(first), np.uint64(last)):
            # Testing g first makes the branches predictable, since few variables set a record.
            if g[t] + (0.0 if b[t] < upper[t] else -np.inf) > top:
                top = g[t]
            if g[t] + (0.0 if b[t] > lower[t] else np.inf) < bottom:
                bottom = g[t]
        out[group, 0], out[group, 1] = top, bottom
    return max(out[0, 0] - out[0, 1], out[1, 0] - out[1, 1], 0.0)


@compiled(allocates=False)
def violators(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array, out: Array
) -> int:
    """List in `out` the variables that form a violating pair with some other, and count them."""
    count = np.uint64(0)
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        top, bottom = limits[group, 0], limits[group, 1]
        for t in range(np.uint64(first), np.uint64(last)):
            out[count] = t
            rises, falls = (b[t] < upper[t]) & (g[t] > bottom), (b[t] > lower[t]) & (g[t] < top)
            count += np.uint64(rises | falls)
    return np.int64(count)


@inner
def replace_least(scores: Array, members: Array, score: float, member: int) -> None:
    """Put a member at the root of a binary min-heap, and sift it down."""
    at, size = 0, len(scores)
    while 2 * at + 1 < size:
        left = 2 * at + 1
        child = left + np.int64(scores[min(left + 1, size - 1)] < scores[left])
        if scores[child] >= score:
            break
        scores[at], members[at] = scores[child], members[child]
        at = child
    scores[at], members[at] = score, member


@compiled(allocates=False)
def working_set(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array,
    candidates: Array, taken: Array, count: int, scores: Array, members: Array, chosen: Array,
) -> int:  # fmt: skip
    """Add the worst violators from both sides to chosen[:count], and return the new count.

    `scores` and `members` are two heaps, as large as a side may get. `taken` is all False.
    """
    for c in range(count):
        taken[chosen[c]] = True
    for t in candidates:
        group = 0 if t < split else 1
        excess = g[t] - (limits[group, 0] + limits[group, 1]) / 2
        rises = (b[t] < upper[t]) & ((excess > 0) | (b[t] <= lower[t]))
        side = np.int64(rises)
        score = excess * (2 * side - 1)
        if score > scores[side, 0] and not taken[t]:
            replace_least(scores[side], members[side], score, t)
    for c in range(count):
        taken[chosen[c]] = False
    for side in range(2):
        for c in range(scores.shape[1]):
            if scores[side, c] > -np.inf:
                chosen[count] = members[side, c]
                count += 1
    return count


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
