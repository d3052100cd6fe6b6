"""Crammer and Singer's joint loss for many classes, on the same two methods as the hinge.

    minimise  |W|²/2 + Σ cost · max_c excess_c,   excess_c = [c ≠ y] + score_c − score_y

In the dual each row's own class gives up to 1 to the others, and W = −Σ cost · share · x, where a
row's shares sum to zero.
Newton's method sees W with a column for each class, flattened, so the intercepts come last.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from widemargin._runtime.jit import compiled, inner
from widemargin.solvers.linear.descent import (
    LEAST_VISITS,
    ROUND_GAIN,
    ROUND_PASSES,
    ROUND_SWEEPS,
)
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Loss
from widemargin.solvers.linear.matrix import Matrix, Packed, add_row, dot_row
from widemargin.solvers.linear.newton import newton
from widemargin.solvers.linear.pace import Pace
from widemargin.solvers.linear.penalty import Penalty
from widemargin.solvers.linear.schedule import schedule
from widemargin.solvers.linear.solve import solve
from widemargin.solvers.linear.sums import (
    TIGHTENING,
    WIDEST_HESSIAN,
    Implicit,
    Totals,
    first_stiffness,
)
from widemargin.solvers.linear.watch import Point, Watch


class Joint(NamedTuple):
    matrix: Matrix
    codes: np.ndarray
    label: np.ndarray  # a row of zeros and a one for each sample
    cost: np.ndarray
    free: bool

    def scores(self, w: np.ndarray) -> np.ndarray:
        return self.matrix.X @ w.reshape(-1, self.label.shape[1])

    def excess(self, w: np.ndarray) -> np.ndarray:
        shifted = self.scores(w) - self.label
        return shifted - np.einsum("ic,ic->i", shifted, self.label)[:, None]

    def held(self, share: np.ndarray) -> np.ndarray:
        """Which shares are off their bounds."""
        return share > -self.label

    def totals(self, excess: np.ndarray, share: np.ndarray) -> Totals:
        worst = excess.max(axis=1)
        slackness = worst - np.einsum("ic,ic->i", share, excess)
        pull = self.matrix.X.T @ (-self.cost[:, None] * share)
        return Totals(self.cost @ worst, self.cost @ slackness, pull.ravel())

    def feasible(self, share: np.ndarray) -> np.ndarray:
        """Scale down what each class's rows give away, until it equals what the class receives."""
        if not self.free:
            return share
        balancing = null_space(share.T @ (self.cost[:, None] * self.label), rcond=1e-12)
        factors = np.maximum(balancing @ balancing.sum(axis=0), 0)
        return share * (self.label @ (factors / (factors.max() or 1)))[:, None]


class JointSums:
    """The sums for Newton's method, with the corners rounded as in `RowSums`."""

    def __init__(self, joint: Joint, share: np.ndarray) -> None:
        self.joint, self.anchor, self.along = joint, share, np.zeros_like(share)
        self.stiffness = first_stiffness(1.0, joint.cost, joint.matrix.radius)

    def at(self, w: np.ndarray) -> Totals:
        self.excess = self.joint.excess(w)
        return self.advance(0.0)

    def hessian(self) -> np.ndarray | Implicit:
        matrix, classes = self.joint.matrix, self.share.shape[1]
        held = self.joint.held(self.share)
        rows = np.flatnonzero(held.sum(axis=1) > 1)
        held, weight = held[rows], self.stiffness * self.joint.cost[rows]
        size, width = held.sum(axis=1), matrix.shape[1]
        if width * classes > WIDEST_HESSIAN:
            X = matrix.X[rows]

            def times(v: np.ndarray) -> np.ndarray:
                change = _centred(X @ v.reshape(width, classes), held)
                return (X.T @ (weight[:, None] * change)).ravel()

            diagonal = (X * X).T @ (held * (weight * (1 - 1 / size))[:, None])
            return Implicit(times, diagonal.ravel())
        hessian = np.zeros((width, classes, width, classes))
        for a, b in combinations(range(classes), 2):
            if (both := held[:, a] & held[:, b]).any():
                block = matrix.outer(rows[both], (weight / size)[both])
                hessian[:, a, :, a] += block
                hessian[:, b, :, b] += block
                hessian[:, a, :, b] = hessian[:, b, :, a] = -block
        return hessian.reshape(width * classes, -1)

    def aim(self, direction: np.ndarray) -> None:
        scores = self.joint.scores(direction)
        self.along = scores - np.einsum("ic,ic->i", scores, self.joint.label)[:, None]

    def slope(self, step: float) -> tuple[float, float]:
        share = self._share(self.excess + step * self.along)
        first = np.einsum("i,ic,ic", self.joint.cost, self.along, share)
        change = _centred(self.along, self.joint.held(share))
        return first, self.stiffness * np.einsum("i,ic,ic", self.joint.cost, self.along, change)

    def advance(self, step: float) -> Totals:
        self.excess += step * self.along
        self.share = self._share(self.excess)
        return self.joint.totals(self.excess, self.share)

    def audit(self, w: np.ndarray) -> Totals:
        return self.joint.totals(self.joint.excess(w), self.joint.feasible(self.share))

    def tighten(self) -> Totals:
        self.anchor, self.stiffness = self.share, self.stiffness * TIGHTENING
        return self.advance(0.0)

    def _share(self, excess: np.ndarray) -> np.ndarray:
        share = self.anchor + self.stiffness * (excess - excess.max(axis=1, keepdims=True))
        _project_rows(share, self.joint.codes)
        return share


def crammer_singer(
    matrix: Matrix, codes: np.ndarray, cost: np.ndarray, free: bool, seed: int, watch: Watch
) -> Point:
    """The solution, whose `w` has a row for each class."""
    classes = codes.max() + 1
    joint = Joint(matrix, codes, np.eye(classes)[codes], cost, free)
    watch.finish_small(matrix.shape)
    penalty = Penalty(matrix.shape[1] * classes, [0.0] * (classes * free))
    share, point = np.zeros_like(joint.label), Point(np.zeros_like(penalty.ridge), 1.0, 1.0)
    if (pace := Pace(matrix, 1, classes)).worth_starting:
        point = _descend(joint, penalty, share, seed, watch, pace)
    if not watch.reason and point.relative_gap > watch.goal:
        point = newton(JointSums(joint, share), penalty, point.w, watch)
    W = point.w.reshape(-1, classes).T
    return point._replace(w=W - W.mean(axis=0))  # only differences between the classes count


def two_classes(
    design: Design, second: np.ndarray, cost: np.ndarray, seed: int, watch: Watch
) -> Point:
    """The difference w of the two classes' weights. The problem is the hinge's, in w/√2."""
    low, high, cost, power = Loss.hinge(second, cost, 1)
    loss = Loss(low / 2**0.5, high / 2**0.5, cost * 2**0.5, power)
    point = solve(design.matrix, loss, design.penalty, seed, watch)
    return point._replace(w=point.w * 2**0.5)


def _descend(
    joint: Joint, penalty: Penalty, share: np.ndarray, seed: int, watch: Watch, pace: Pace
) -> Point:
    """Coordinate descent on one row's shares at a time, among the classes that are in play."""
    matrix, codes, cost = joint.matrix, joint.codes, joint.cost
    W = np.zeros((share.shape[1], matrix.shape[1]))

    rows, constant = (codes, cost, matrix.squared_norms), matrix.constant * joint.free
    while True:
        w = W.T.ravel()
        excess = joint.excess(w)
        totals = joint.totals(excess, joint.feasible(share))
        gap = totals.slackness + penalty.misfit(w - totals.pull)
        point = Point(w, penalty.value(w) + totals.loss, gap)
        if pace.crawls(point, watch) or not watch.proceed(point):
            return point
        in_play = excess >= np.where(joint.held(share), excess, np.inf).min(axis=1, keepdims=True)
        active = np.flatnonzero(in_play.sum(axis=1) > 1)
        enough = max(ROUND_GAIN * point.gap, watch.goal * point.primal / 2)
        visits = max(ROUND_PASSES * len(cost), 4 * LEAST_VISITS) if watch.iterations > 1 else 0
        fixed = matrix.packed, rows, constant, in_play, share, W, active
        pace.visits += (
            _sweeps(*fixed, enough, visits, seed + watch.iterations) + 2 * len(cost) + LEAST_VISITS
        )


def _centred(values: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The derivative of the projection, applied to `values`."""
    values = values * held
    return values - held * (values.sum(axis=1) / held.sum(axis=1))[:, None]


@inner
def _project(share: np.ndarray, own: int) -> None:
    """Move to the nearest point that sums to 0 and keeps its bounds (Michelot's method)."""
    level, previous = -np.inf, -1
    for _ in range(len(share) + 1):
        total, count = 0.0, 0
        for c in range(len(share)):
            if share[c] - level > (-1.0 if c == own else 0.0):
                total, count = total + share[c], count + 1
            else:
                total -= c == own
        if count == previous:
            break
        level, previous = total / count, count
    for c in range(len(share)):
        share[c] = max(share[c] - level, (-1.0 if c == own else 0.0))


@compiled(allocates=False)
def _project_rows(shares: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(shares)):
        _project(shares[row], codes[row])


@compiled(reorder=True)
def _sweeps(
    X: Packed, rows: tuple, constant: float, in_play: np.ndarray, share: np.ndarray, W: np.ndarray,
    active: np.ndarray, enough: float, most: int, seed: int,
) -> int:  # fmt: skip
    """As `descent._sweeps`, with the classes in play packed to the front of each row's vectors."""
    codes, cost, squared_norms = rows
    excess, best, totals = np.empty(len(W)), np.empty(len(W)), np.zeros(len(W))
    classes, visits = np.empty(len(W), np.int64), 0
    order, gains, gained = np.empty(2 * len(active), np.int64), np.zeros(len(share)), 0.0
    for i in range(len(share)):
        for c in range(len(W)):
            totals[c] += cost[i] * share[i, c]
    for sweep in range(ROUND_SWEEPS):
        length = schedule(active, gains, gained, order, seed * ROUND_SWEEPS + sweep)
        slackness = gained = 0.0
        for i in order[:length]:
            count, own, worst = np.int64(0), np.int64(0), -np.inf
            for c in range(len(W)):
                if in_play[i, c] or c == codes[i]:
                    own = count if c == codes[i] else own
                    classes[count], excess[count] = c, dot_row(X, i, W[c]) + (c != codes[i])
                    worst, count = max(worst, excess[count]), count + 1
            curvature = cost[i] * squared_norms[i] + 1e-100
            for k in range(count):
                best[k] = share[i, classes[k]] + (excess[k] - worst) / curvature
                slackness += cost[i] * (share[i, classes[k]] + (k == own)) * (worst - excess[k])
            _project(best[:count], own)
            for k in range(count):
                change = cost[i] * (best[k] - share[i, classes[k]])
                if change != 0:
                    add_row(X, i, -change, W[classes[k]])
                    gain = change * (best[k] - share[i, classes[k]]) * curvature
                    gains[i], gained = gains[i] + gain, gained + gain
                    share[i, classes[k]] = best[k]
                    totals[classes[k]] += change
        for c in range(len(W)):
            W[c, -1] -= constant * totals[c]
        visits += length
        if slackness <= enough or visits + len(active) > most:
            break
    return visits
