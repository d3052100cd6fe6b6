"""Newton's method in the primal, which the scale of the features does not slow down.

It minimises |w|²/2 + loss(w). The last len(`fixed`) weights are free of the penalty: the dual
holds the pull on them at `fixed`. For an intercept that is one zero.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.solvers.linear.sums import Implicit, Sums, Totals
from widemargin.solvers.linear.watch import Point, Watch

ROUNDING = 1e-15
IDLE_STEPS = 3
LINE_STEPS = 60
CG_STEPS = 300
SETTLED = 0.3
MOST_TIGHTENINGS = 80


def newton(sums: Sums, w: np.ndarray, fixed: np.ndarray, watch: Watch) -> Point:
    ridge = np.concatenate([np.ones(len(w) - len(fixed)), np.zeros(len(fixed))])
    linear = np.concatenate([np.zeros(len(w) - len(fixed)), fixed])

    def assess(totals: Totals) -> tuple[Point, np.ndarray]:
        gradient = ridge * w + linear - totals.pull
        primal = (ridge * w / 2 + linear) @ w + totals.loss
        return Point(w, primal, totals.slackness + ridge @ gradient**2 / 2), gradient

    def follow(direction: np.ndarray, slope: float, accuracy: float) -> Totals:
        nonlocal w
        sums.aim(direction)
        start, curvature = (ridge * w + linear) @ direction, ridge @ direction**2

        def derivatives(step: float) -> tuple[float, float]:
            first, second = sums.slope(step)
            return first + start + step * curvature, second + curvature

        step = line_minimum(derivatives, accuracy * abs(slope))
        w = w + step * direction
        return sums.advance(step)

    def audit(totals: Totals) -> Totals:
        """The gap is a bound only once the free weights are at their best."""
        for column in np.flatnonzero(ridge == 0):
            direction = np.zeros(len(w))
            direction[column] = totals.pull[column] - linear[column]
            if direction.any():
                totals = follow(direction, direction[column] ** 2, 1e-12)
        return sums.audit(w)

    totals = sums.at(w)
    best, least, idle, tightenings = assess(totals)[0], np.inf, 0, 0
    while True:
        point, gradient = assess(totals)
        stalled = idle >= (IDLE_STEPS if point.relative_gap <= watch.tol else 8 * IDLE_STEPS)
        if stalled or not watch.proceed(point):
            point, _ = assess(audit(totals))
            if stalled or not watch.proceed(point):
                break
            _, gradient = assess(sums.advance(0.0))
        best = min(best, point, key=lambda candidate: candidate.primal)
        direction = inverse(sums.hessian(), ridge)(-gradient)
        decrease, size = -gradient @ direction, abs(point.primal)
        totals = follow(direction, decrease, 0.1)
        idle = idle + 1 if decrease <= ROUNDING * size and point.gap > least / 2 else 0
        least = min(least, point.gap)
        # Tighten once the smoothed problem is solved better than it resembles the true one.
        smoothed = abs(assess(totals)[0].primal - totals.slackness)
        settled = decrease <= SETTLED * min(totals.slackness, smoothed)
        if settled and totals.slackness > watch.goal * size / 2 and tightenings < MOST_TIGHTENINGS:
            totals, idle, tightenings = sums.tighten(), 0, tightenings + 1
    if watch.reason and best.primal < point.primal:
        return best._replace(gap=point.gap - point.primal + best.primal)
    return point


def inverse(
    hessian: np.ndarray | Implicit, ridge: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Solves (hessian + diag(ridge)) x = v, with a little ridge where there is none."""
    diagonal = hessian.diagonal if isinstance(hessian, Implicit) else hessian.diagonal()
    ridge = np.where(ridge > 0, ridge, np.where(diagonal > 0, 1e-10 * diagonal, 1e-10))
    diagonal = np.abs(diagonal) + ridge
    if isinstance(hessian, Implicit):
        shape = (len(ridge), len(ridge))
        system = LinearOperator(shape, lambda v: hessian.times(v) + ridge * v, dtype=float)
        # Dividing by the whole diagonal would scatter the many eigenvalues that equal 1.
        scale = np.maximum(diagonal / 100, 1)
        scaling = LinearOperator(shape, lambda v: v / scale, dtype=float)
        return lambda v: cg(system, v, rtol=0.01, maxiter=CG_STEPS, M=scaling)[0]
    for damping in 10.0 ** np.arange(-14, 1, 2):  # rounding can leave it short of definite
        np.fill_diagonal(hessian, diagonal * (1 + damping))
        with suppress(np.linalg.LinAlgError):
            return partial(cho_solve, (np.linalg.cholesky(hessian).T, False), check_finite=False)
    return lambda v: v / diagonal


def line_minimum(derivatives: Callable[[float], tuple[float, float]], flat: float) -> float:
    """A positive step at which a convex function's slope is within `flat` of zero."""
    short, long, step = 0.0, np.inf, 1.0
    for _ in range(LINE_STEPS):
        slope, curvature = derivatives(step)
        if abs(slope) <= flat:
            break
        short, long = (step, long) if slope < 0 else (short, step)
        guess = step - slope / curvature if curvature > 0 else np.nan
        if abs(guess - step) <= 1e-14 * step:
            break
        if short < guess < long:
            step = guess
        else:
            step = 8 * short if long == np.inf else np.sqrt(short * long) if short else long / 8
    return float(step)
