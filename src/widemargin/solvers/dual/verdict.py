"""From a final iterate to its intercepts, objectives and certificate."""

import numpy as np

from widemargin.solvers.certificate import Certificate, StopReason
from widemargin.solvers.dual.iterate import Iterate
from widemargin.solvers.dual.selection import level
from widemargin.solvers.problem import Solution


def judge(iterate: Iterate, violation: float, reason: StopReason, steps: int) -> Solution:
    problem, (b, g, lower, upper, _) = iterate.problem, iterate.state
    slack = problem.slack(b)
    gradient = g + slack
    excess, levels = gradient.copy(), []
    for group in problem.groups:
        levels.append(level(b[group], g[group], lower[group], upper[group]))
        excess[group] -= levels[-1]
    linear = b @ problem.target
    squared_norm = max(0.0, linear - b @ gradient) if problem.unbounded else linear - b @ gradient
    dual = linear - squared_norm / 2
    if problem.cost is not None:
        dual -= (1 - 1 / problem.power) * (b @ slack)
        loss = problem.cost @ np.maximum(problem.target * excess, 0) ** problem.power
        primal = squared_norm / 2 + loss
    elif problem.unbounded:
        primal = squared_norm / 2
    else:  # the duality gap is what each variable would gain at its better bound
        primal = dual + (np.where(excess > 0, upper, lower) - b) @ excess
    certificate = Certificate(reason == "converged", reason, violation, float(primal), float(dual))
    return Solution(b, gradient, tuple(levels), float(squared_norm), steps, certificate)
