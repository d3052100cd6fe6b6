"""Compiled passes over all variables: how far from optimal they are, and which to work on."""

import numpy as np

from widemargin._runtime.jit import compiled, inner

Array = np.ndarray
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1
LIMITS = 2, 5  # the shape of what `extremes` finds
NEAR = 0.1  # of the violation: a variable this close to violating may join a working set


@compiled(allocates=False)
def extremes(b: Array, g: Array, lower: Array, upper: Array, split: int, out: Array) -> float:
    """The KKT violation. For each group, `out` gets three values of g and two counts.

    The values are the largest that can rise, the least that can fall, and the intercept: the mean
    over the free variables or, without any, the middle of the other two. The counts are of the free
    variables, and of those that are not zero.
    """
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        top, bottom, free, support, total = -np.inf, np.inf, 0, 0, 0.0
        for t in range(np.uint64(first), np.uint64(last)):
            rises, falls = b[t] < upper[t], b[t] > lower[t]
            # Whether a variable sits on a bound is unpredictable; whether it sets a record is not.
            if rises & (g[t] > top):
                top = g[t]
            if falls & (g[t] < bottom):
                bottom = g[t]
            free, total = free + (rises & falls), total + (rises & falls) * g[t]
            support += b[t] != 0
        middle = top if bottom == np.inf else bottom if top == -np.inf else (top + bottom) / 2
        out[group, 0], out[group, 1], out[group, 2] = top, bottom, total / free if free else middle
        out[group, 3], out[group, 4] = free, support
    return max(out[0, 0] - out[0, 1], out[1, 0] - out[1, 1], 0.0)


@compiled(allocates=False)
def urgencies(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array, out: Array
) -> int:
    """How hard each variable pulls away from where it is, against its group's intercept.

    Free variables get infinity. Returns how many pull at all.
    """
    count = 0
    for group in range(2):
        first, last = (0, split) if group == 0 else (split, len(b))
        intercept = limits[group, 2]
        for t in range(np.uint64(first), np.uint64(last)):
            rises, falls = b[t] < upper[t], b[t] > lower[t]
            either = np.inf if falls else g[t] - intercept
            urgency = either if rises else (intercept - g[t] if falls else -np.inf)
            out[t] = urgency
            count += urgency >= 0
    return count


@compiled()
def choose(
    b: Array, g: Array, lower: Array, upper: Array, split: int, limits: Array, most_free: int,
    newcomers: int, seed: int, out: Array,
) -> int:  # fmt: skip
    """Write a working set to `out` in ascending order, and return its size. Follows `extremes`.

    It has the free variables, since they all move together, and each side's worst violators. But
    the worst lie close together, so a few moves mend them all. So too many free ones are drawn by
    lot, and luck counts among the violators too, the more as support vectors end on their bounds.
    """
    groups, size = 1 + (split < len(b)), len(b)
    near = NEAR * max(limits[0, 0] - limits[0, 1], limits[1, 0] - limits[1, 1])
    free, support = limits[0, 3] + limits[1, 3], limits[0, 4] + limits[1, 4]
    merit = ((free + 1) / (max(support - free, 0) + 1)) ** 2
    room, odds, lot = newcomers // (2 * groups), most_free / max(free, 1), seed * GOLDEN % 1
    scores, members = np.empty((2, room + 1)), np.empty((2, room + 1), np.int64)
    marked, counts, to_beat = np.empty(size, np.bool_), members[:, room], scores[:, room]
    for group in range(groups):
        first, last = (0, split) if group == 0 else (split, size)
        top, bottom, intercept = limits[group, 0], limits[group, 1], limits[group, 2]
        counts[0] = counts[1] = 0
        to_beat[0], to_beat[1] = intercept - top - near, bottom - near - intercept
        for t in range(np.uint64(first), np.uint64(last)):
            rises, falls, marked[t] = b[t] < upper[t], b[t] > lower[t], False
            if rises & falls:
                lot += GOLDEN - (lot + GOLDEN >= 1)
                if lot < odds and most_free:
                    marked[t], most_free = True, most_free - 1
                    continue
            side = np.int64(rises & (~falls | (g[t] > intercept)))
            score, draw = (2 * side - 1) * (g[t] - intercept), (np.int64(t) + seed) * GOLDEN
            luck = (draw - np.floor(draw)) * ((g[t] != top) & (g[t] != bottom))
            score = min(score, 0.0) + max(score, 0.0) * merit / (merit + luck)
            if (rises | falls) & (score > to_beat[side]):
                if counts[side] < room:
                    _push(scores[side], members[side], counts[side], score, t)
                    counts[side] += 1
                else:
                    _replace_least(scores[side], members[side], room, score, t)
                if counts[side] == room:
                    to_beat[side] = scores[side, 0]
        for heap in range(2):
            for k in range(counts[heap]):
                marked[members[heap, k]] = True
    count = 0
    for t in range(size):
        out[count] = t
        count += marked[t]
    return count


@inner
def _push(scores: Array, members: Array, size: int, score: float, member: int) -> None:
    """Add a member to a binary min-heap of this size."""
    at = size
    while at and scores[(at - 1) // 2] > score:
        parent = (at - 1) // 2
        scores[at], members[at], at = scores[parent], members[parent], parent
    scores[at], members[at] = score, member


@inner
def _replace_least(scores: Array, members: Array, size: int, score: float, member: int) -> None:
    """Put a member at the heap's root, and sift it down."""
    at = 0
    while 2 * at + 1 < size:
        left = 2 * at + 1
        child = left + int(scores[min(left + 1, size - 1)] < scores[left])
        if scores[child] >= score:
            break
        scores[at], members[at] = scores[child], members[child]
        at = child
    scores[at], members[at] = score, member
