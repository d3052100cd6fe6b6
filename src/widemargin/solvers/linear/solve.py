"""The choice of solver for the L2 penalty."""

import numpy as np

from widemargin.solvers.linear.descent import dual_descent
from widemargin.solvers.linear.loss import Loss
from widemargin.solvers.linear.matrix import Features, Matrix
from widemargin.solvers.linear.newton import newton
from widemargin.solvers.linear.sums import RowSums, first_stiffness
from widemargin.solvers.linear.watch import SMALL_WIDTH, Point, Watch

NEWTON_WIDTH = 1024
DESCENT_ROUNDS = 60


def suits_newton(matrix: Matrix, outputs: int = 1) -> bool:
    """Whether factorising the Hessian costs no more than a few passes over the rows."""
    width, work = outputs * matrix.shape[1], outputs * matrix.entries
    return width <= SMALL_WIDTH or (width <= NEWTON_WIDTH and width**3 <= 300 * work)


def solve(
    features: Features, loss: Loss, free: bool, seed: int, watch: Watch
) -> tuple[Point, np.ndarray]:
    """The weights and the dual u. If `free`, the last column is constant and has no penalty.

    Wide data starts with coordinate descent. Where that crawls, Newton's method takes over.
    """
    watch.finish_small(features.shape)
    w, u = np.zeros(features.shape[1]), np.zeros(features.shape[0])
    if free:
        unit = np.append(w[1:], 1.0)
        unit /= features.scores(unit)[0]
        if loss.low.max() <= loss.high.min():  # an optimum of zero has no relative gap to close
            return Point(unit * (loss.low.max() + loss.high.min()) / 2, 0.0, 0.0), u
        w = unit * np.average(loss.edges(), weights=loss.cost)
    if isinstance(features, Matrix) and not suits_newton(features):
        rng = np.random.default_rng(seed)
        point, u = dual_descent(features, loss, free, DESCENT_ROUNDS, rng, watch)
        if watch.reason or point.relative_gap <= watch.goal:
            return point, u
        w = point.w
    spread = loss.edges().std() if loss.power == 1 else 0.5
    sums = RowSums(features, loss, first_stiffness(spread, loss.cost, features.radius), u)
    point = newton(sums, w, np.zeros(int(free)), watch)
    if free and watch.exact and not watch.reason:
        point = point._replace(w=point.w + unit * loss.best_offset(features.scores(point.w)))
    return point, sums.u
