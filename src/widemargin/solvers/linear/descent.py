"""Coordinate descent in the dual, whose steps cost one row each however many features there are.

A free intercept enters as a penalised one whose centre follows it (the method of multipliers).
"""

from collections.abc import Callable

import numpy as np

from widemargin._runtime.jit import compiled
from widemargin.solvers.linear.loss import Loss, balanced, response, row_totals
from widemargin.solvers.linear.matrix import Matrix, Packed, add_row, dot_row, spans
from widemargin.solvers.linear.penalty import Penalty
from widemargin.solvers.linear.watch import Point, Watch

CALL_ENTRIES = 1 << 21  # Ctrl-C is heard between compiled calls
DESCENT_ROUNDS = 60
ROUND_PASSES = 3
ROUND_SWEEPS = 100


def dual_descent(
    matrix: Matrix, loss: Loss, penalty: Penalty, rng: np.random.Generator, watch: Watch
) -> tuple[Point, np.ndarray]:
    """The point and the u that it reaches before it is time for Newton's method."""
    u, w = np.zeros(matrix.shape[0]), np.zeros(matrix.shape[1])
    rows = loss.low, loss.high, loss.cost, matrix.squared_norms
    constant = matrix.X[0, -1]

    def sweep(order: np.ndarray) -> float:
        return _sweep(matrix.packed, order, rows, loss.power, loss.limit, u, w)

    def recentre() -> None:
        if penalty.free:
            w[-1] += constant * (loss.cost @ u)

    while True:
        scores = matrix.scores(w)
        feasible = u * balanced(loss.cost * u) if penalty.free else u
        total, slackness = loss.totals(scores, feasible)
        misfit = penalty.misfit(w - matrix.combine(loss.cost * feasible))
        point = Point(w, penalty.value(w) + total, slackness + misfit)
        if watch.iterations >= DESCENT_ROUNDS or not watch.proceed(point):
            return point, u
        side = (scores < loss.low).astype(float) - (scores > loss.high)
        settled = (u == side) & ((side == 0) | (loss.power == 1))
        active = np.flatnonzero(~settled)
        sweep_active(sweep, recentre, active, matrix, point, watch, rng)


def sweep_active(
    sweep: Callable[[np.ndarray], float],
    recentre: Callable[[], None],
    active: np.ndarray,
    matrix: Matrix,
    point: Point,
    watch: Watch,
    rng: np.random.Generator,
) -> None:
    """Visit the active rows in random orders, until they show a small gap or the round is spent."""
    count = matrix.shape[0]
    enough = max(point.gap / 30, watch.goal * point.primal / 2)
    calls = spans(len(active), max(1, CALL_ENTRIES * count // matrix.entries))
    sweeps = ROUND_PASSES * count // max(1, len(active)) if watch.iterations > 1 else 1
    for _ in range(min(ROUND_SWEEPS, sweeps)):
        rng.shuffle(active)
        slackness = sum(sweep(active[span]) for span in calls)
        recentre()
        if slackness <= enough:
            break


@compiled(reorder=True, allocates=False)
def _sweep(
    X: Packed,
    order: np.ndarray,
    rows: tuple,
    power: int,
    limit: float,
    u: np.ndarray,
    w: np.ndarray,
) -> float:
    """Make each u in turn the best. Returns the slackness that the rows showed."""
    low, high, cost, squared_norms = rows
    own = 0.5 if power == 2 else 1e-100  # the loss's curvature in u; a row may be all zeros
    slackness = 0.0
    for i in order:
        score = dot_row(X, i, w)
        below, above = low[i] - score, score - high[i]
        slackness += cost[i] * row_totals(below, above, power, u[i])[1]
        shared = cost[i] * squared_norms[i]
        best = response(below, above, u[i] * (shared / (shared + own)), 1 / (shared + own), limit)
        if best != u[i]:
            add_row(X, i, cost[i] * (best - u[i]), w)
            u[i] = best
    return slackness
