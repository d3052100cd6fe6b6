"""The choice of solver for the L2 penalty."""

import numpy as np

from widemargin.solvers.linear.cluster import ClusterFeatures
from widemargin.solvers.linear.descent import dual_descent
from widemargin.solvers.linear.loss import Loss
from widemargin.solvers.linear.matrix import Features, Matrix
from widemargin.solvers.linear.newton import newton
from widemargin.solvers.linear.penalty import Penalty
from widemargin.solvers.linear.sums import RowSums, first_stiffness
from widemargin.solvers.linear.watch import SMALL_WIDTH, Point, Watch

NEWTON_WIDTH = 1024


def suits_newton(matrix: Matrix, outputs: int = 1) -> bool:
    """Whether factorising the Hessian costs no more than a few passes over the rows."""
    width, work = outputs * matrix.shape[1], outputs * matrix.entries
    return width <= SMALL_WIDTH or (width <= NEWTON_WIDTH and width**3 <= 300 * work)


def solve(features: Features, loss: Loss, penalty: Penalty, seed: int, watch: Watch) -> Point:
    """Fit a model. A weight that the penalty leaves free is that of a constant column."""
    watch.finish_small(features.shape)
    w = np.zeros(features.shape[1])
    if not penalty.free:
        return minimise(features, loss, penalty, w, seed, watch)[0]
    w[-1] = 1
    unit = w / features.scores(w)[0]
    if loss.low.max() <= loss.high.min():  # an optimum of zero has no relative gap to close
        return Point(unit * (loss.low.max() + loss.high.min()) / 2, 0.0, 0.0)
    start = unit * np.average(loss.edges(), weights=loss.cost)
    point, _ = minimise(features, loss, penalty, start, seed, watch)
    if watch.exact and not watch.reason:
        return point._replace(w=point.w + unit * loss.best_offset(features.scores(point.w)))
    return point


def minimise(
    features: Features, loss: Loss, penalty: Penalty, w: np.ndarray, seed: int, watch: Watch
) -> tuple[Point, np.ndarray]:
    """The weights and the dual u, by Newton's method from w.

    Wide data starts with coordinate descent instead, and goes on only if that crawls.
    """
    u = None
    if isinstance(features, Matrix) and not suits_newton(features):
        point, u = dual_descent(features, loss, penalty, np.random.default_rng(seed), watch)
        if watch.reason or point.relative_gap <= watch.goal:
            return point, u
        w = point.w
    spread = np.ptp(loss.edges()) / 2 if loss.power == 1 else 0.5
    stiffness = first_stiffness(spread, loss.cost, features.radius)
    if isinstance(features, ClusterFeatures):  # u stays on the workers
        return newton(features.sums(loss, stiffness), penalty, w, watch), np.empty(0)
    sums = RowSums(features, loss, stiffness, u)
    return newton(sums, penalty, w, watch), sums.u
