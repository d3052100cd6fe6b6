"""Nu classification, solved and then restated as the C classification that it equals."""

from dataclasses import replace

import numpy as np

from widemargin.models.geometry import spread
from widemargin.models.multiclass import OneVersusOne, Strategy
from widemargin.solvers.certificate import Certificate
from widemargin.solvers.dual.warm import resumed
from widemargin.solvers.formulations import classification, nu_classification
from widemargin.solvers.problem import Problem, Solution
from widemargin.solvers.trainer import Solve

Array = np.ndarray
FIRST_GOAL, LEAST = 1e-5, 1e-13  # violations, as shares of the largest that rho could be
PATIENCE = 100  # steps a row, for rho to stand out from the violation


def largest_nu(totals: Array, scheme: Strategy) -> float:
    """`totals` is each class's weight. Both sides of a problem must supply nu / 2 of its weight."""
    others = totals.max() if isinstance(scheme, OneVersusOne) else totals.sum() - totals.min()
    return float(2 * totals.min() / (totals.min() + others))


def solve_nu(
    solve: Solve, samples: Array, sign: Array, weight: Array, nu: float, guess: Array | None
) -> tuple[Problem, Solution]:
    """The margins lie at scores of ±rho, and dividing by rho gives the solution for C = 1 / rho.

    The violation is divided too, so the tolerance has to follow rho as that comes to light.

    A nu that these rows do not allow is lowered until they do. All of the lighter side is then
    on its bound, and any wider margin on that side is optimal too. It is widened by one rho for
    each factor of ten that nu was lowered, so that more weight still wins more rows.
    """
    order = sign.argsort(kind="stable")
    totals = np.bincount(sign > 0, weight)
    asked, nu = nu, min(nu, 2 * totals.min() / weight.sum())
    problem = nu_classification(samples[order], sign[order], weight[order], nu)
    problem = resumed(problem, None if guess is None else guess[order])
    most = nu * weight.sum() * spread(solve.gram, samples)
    goal, steps = FIRST_GOAL * most, 0
    while True:
        solution = replace(solve, tol=goal, spent=steps)(problem)
        rho, found = (solution.levels[0] - solution.levels[1]) / 2, solution.certificate
        reached, steps = found.kkt_violation, steps + solution.steps
        if reached < solve.tol * rho or not found.converged:
            break
        if rho > 2 * reached and found.primal < 0:  # which proves that there is a margin
            goal = 0.7 * solve.tol * rho
        elif reached > LEAST * most and steps < PATIENCE * (len(samples) + 1000):
            goal = reached / 2
        else:
            break
        problem = replace(problem, start=solution.b, gradient=solution.gradient)

    widening = max(rho, 0) * np.log10(asked / nu)
    rho, middle = (
        rho + widening,
        np.mean(solution.levels) + widening * np.sign(totals[1] - totals[0]),
    )
    # Where the classes leave no margin, a stand-in for rho keeps the model finite.
    unit = max(rho, reached, LEAST * most)
    b, gradient = np.empty((2, len(samples)))
    b[order], gradient[order] = solution.b / unit, sign[order] + solution.gradient / unit
    level, squared_norm = float(middle / unit), solution.squared_norm / unit**2
    violation = float(max(reached, 2 * (unit - rho)) / unit)
    converged = violation <= solve.tol
    certificate = Certificate(
        converged,
        "converged" if converged else "stalled" if found.converged else found.stop_reason,
        violation,
        float(squared_norm / 2 + weight @ np.maximum(sign * (gradient - level), 0) / unit),
        float(sign @ b - squared_norm / 2),
    )
    equal = classification(samples, sign, weight / unit)
    return equal, Solution(b, gradient, (level,), squared_norm, steps, certificate)
