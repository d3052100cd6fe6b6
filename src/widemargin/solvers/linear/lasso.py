"""The L1 penalty with a squared loss: minimise Σ|w| + loss(w).

Coordinate descent finds which weights are not zero, and Newton's method settles their values.
The dual is that of the L2 penalty, with |Σ β x| at most 1 in each column in place of its square.
"""

import numpy as np

from widemargin._runtime.jit import compiled
from widemargin.solvers.linear.loss import Loss, balanced
from widemargin.solvers.linear.matrix import Matrix, Packed, by_density, spans
from widemargin.solvers.linear.newton import IDLE_STEPS, ROUNDING, line_minimum
from widemargin.solvers.linear.penalty import inverse
from widemargin.solvers.linear.sums import Implicit, RowSums
from widemargin.solvers.linear.watch import Point, Watch

CALL_ENTRIES = 1 << 21  # Ctrl-C is heard between compiled calls
STAGE = 10.0
STAGE_GAP = 0.3
SWEEPS = 10
DROPS = 200


def by_columns(matrix: Matrix) -> Matrix:
    return Matrix(by_density(matrix.X.T), matrix.workers)


def lasso(columns: Matrix, loss: Loss, free: bool, seed: int, watch: Watch) -> Point:
    """Solve on the transposed matrix. If `free`, its last row has no penalty."""
    watch.finish_small(columns.shape[::-1])
    rng = np.random.default_rng(seed)
    w, penalty = np.zeros(columns.shape[0]), np.ones(columns.shape[0])
    penalty[len(w) - free :] = 0
    # A large C is reached through smaller ones, which keep the support small on the way.
    fraction = min(1.0, STAGE / (_assess(columns, loss, penalty, w)[2].max() or 1))
    idle, previous = 0, np.inf
    while True:
        stage = loss._replace(cost=fraction * loss.cost)
        point, scores, pull = _assess(columns, stage, penalty, w)
        idle = idle + 1 if point.primal >= previous * (1 - ROUNDING) else 0
        if fraction < 1 and (point.relative_gap < STAGE_GAP or idle):
            fraction, idle, previous = min(1.0, STAGE * fraction), 0, np.inf
            continue
        previous, signs = point.primal, np.sign(w)
        if fraction < 1:  # its dual point is feasible for the true C as well
            primal = penalty @ np.abs(w) + loss.totals(scores, 0 * scores)[0]
            point = Point(w, primal, point.gap + primal - point.primal)
        if idle >= IDLE_STEPS or not watch.proceed(point):
            return point
        active = np.flatnonzero((w != 0) | (pull >= penalty))
        for _ in range(SWEEPS):
            rng.shuffle(active)
            for span in spans(len(active), max(1, CALL_ENTRIES // len(scores))):
                _sweep(columns.packed, active[span], stage[:3], penalty, w, scores)
            active = active[(w[active] != 0) | (signs[active] != 0)]
        support = np.flatnonzero(w)
        changes = 0 if watch.exact else np.count_nonzero(np.sign(w) != signs)
        if len(support) > 10 * changes:
            rows = Matrix(by_density(columns.X[support].T), columns.workers)
            w[support] = _newton_step(RowSums(rows, stage), w[support], penalty[support])


def _assess(
    columns: Matrix, loss: Loss, penalty: np.ndarray, w: np.ndarray
) -> tuple[Point, np.ndarray, np.ndarray]:
    """The point at w, its scores, and the strength of the pull on each weight."""
    scores = columns.combine(w)
    u = 2 * (np.clip(scores, loss.low, loss.high) - scores)
    u *= 1 if penalty.all() else balanced(loss.cost * u)
    pull = penalty * columns.scores(loss.cost * u)
    shrink = 1 / max(1.0, np.abs(pull).max())
    total, slackness = loss.totals(scores, shrink * u)
    norm = penalty @ np.abs(w)
    return Point(w, norm + total, slackness + norm - shrink * w @ pull), scores, np.abs(pull)


def _newton_step(sums: RowSums, w: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """A step on which no weight changes its sign, so that the penalty is linear along it."""
    push = penalty * np.sign(w)
    gradient = push - sums.at(w).pull
    direction = _signed_direction(sums.hessian(), gradient, w, penalty > 0)
    sums.aim(direction)

    def derivatives(step: float) -> tuple[float, float]:
        first, second = sums.slope(step)
        return first + push @ direction, second

    if gradient @ direction >= 0:
        return w
    if derivatives(1.0)[0] <= 0:
        return w + direction
    return w + line_minimum(derivatives, -gradient @ direction / 100) * direction


def _signed_direction(
    hessian: np.ndarray | Implicit, gradient: np.ndarray, w: np.ndarray, signed: np.ndarray
) -> np.ndarray:
    """Descend the quadratic model, and leave at zero each weight that gets there."""
    solve = inverse(hessian, np.zeros(len(w)))
    leg = solve(-gradient)
    if isinstance(hessian, Implicit):
        return np.where(signed & (w * (w + leg) < 0), -w, leg)
    here, removed = w.copy(), np.empty((0, len(w)))  # the inverse is that of `solve` less removed²
    for _ in range(DROPS):
        crossing = signed & (here * leg < 0)
        room = np.divide(-here, leg, out=np.full(len(w), np.inf), where=crossing)
        first = room.argmin()
        if room[first] > 1:
            return here + leg - w
        here += room[first] * leg
        here[first] = 0
        column = solve(np.eye(1, len(w), first)[0]) - removed[:, first] @ removed
        if column[first] <= 0:
            break
        leg = (1 - room[first]) * (leg - column * leg[first] / column[first]) * (here != 0)
        removed = np.vstack([removed, column / np.sqrt(column[first])])
    return here - w


@compiled(reorder=True, allocates=False)
def _sweep(
    columns: Packed,
    order: np.ndarray,
    loss: tuple,
    penalty: np.ndarray,
    w: np.ndarray,
    scores: np.ndarray,
) -> None:
    """A Newton step in each weight, taken back by halves while it does not lower the objective."""
    values, rows, starts = columns
    low, high, cost = loss
    for j in order:
        first = np.uint64(starts[j])
        entries = range(first, np.uint64(starts[j + 1]))
        slope = curvature = most = 0.0
        for k in entries:
            i = np.uint64(rows[k]) if len(rows) else k - first
            miss = scores[i] - min(max(scores[i], low[i]), high[i])
            term = 2 * cost[i] * values[k]
            slope += term * miss
            curvature += term * values[k] * (miss != 0)
            most += term * values[k]
        curvature = max(curvature, 1e-4 * most, 1e-100)
        plain = w[j] - slope / curvature
        move = np.sign(plain) * max(abs(plain) - penalty[j] / curvature, 0.0) - w[j]
        made = rise = 0.0
        while move != made:
            rise += penalty[j] * (abs(w[j] + move) - abs(w[j] + made))
            for k in entries:
                i = np.uint64(rows[k]) if len(rows) else k - first
                before = scores[i] - min(max(scores[i], low[i]), high[i])
                scores[i] += (move - made) * values[k]
                after = scores[i] - min(max(scores[i], low[i]), high[i])
                rise += cost[i] * (after - before) * (after + before)
            made = move
            if rise > 0 and 2 * curvature < most:
                move, curvature = move / 2, 2 * curvature
        w[j] += made
