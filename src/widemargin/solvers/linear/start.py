"""A nearly optimal start for the kernel solver, when the kernel is linear.

A variable of the general problem that lies between 0 and a bound is the dual of a row with a
one-sided loss, and each group's fixed sum is the dual of a free intercept for that group.
"""

import numpy as np

from widemargin.kernels.rows import Rows
from widemargin.solvers.budget import Budget
from widemargin.solvers.dual.warm import rebalanced
from widemargin.solvers.linear.design import CONSTANT, centre, extended
from widemargin.solvers.linear.loss import Loss
from widemargin.solvers.linear.matrix import Matrix, by_density
from widemargin.solvers.linear.penalty import Penalty
from widemargin.solvers.linear.solve import NEWTON_WIDTH, minimise, suits_newton
from widemargin.solvers.linear.watch import Watch
from widemargin.solvers.problem import Problem

SMO_ROWS, SMO_STIFFNESS = 1500, 1000
MOST_ITERATIONS = 300
GAP = 1e-6  # on wide data, from where SMO finishes sooner
HARD_COST = 1e15  # over the squared radius: as thin a margin as float64 can express


def starting_point(X: Rows, problem: Problem, budget: Budget) -> np.ndarray:
    """A feasible b. Variable i stands on the row X[problem.samples[i]]."""
    if (problem.cost is not None and problem.power != 2) or budget.spent():
        return problem.start
    X = by_density(X[problem.samples])
    shift, length = centre(X)
    if _suits_smo(problem, X.shape[1], length):
        return problem.start
    members = np.zeros((X.shape[0], len(problem.groups)))
    for column, group in enumerate(problem.groups):
        members[group, column] = CONSTANT * length
    matrix = Matrix(extended(X, shift, members))
    totals = [problem.start[group].sum() for group in problem.groups]
    one_intercept = len(totals) == 1 and abs(totals[0]) <= 1e-9 * np.abs(problem.start).sum()
    if not (one_intercept or suits_newton(matrix)):
        return problem.start

    # The shift changes the objective by a linear term, unless b sums to zero.
    target = problem.target - sum(totals) * (X @ shift - shift @ shift)
    loss = _loss(problem, target, HARD_COST / length**2)
    penalty = Penalty(matrix.shape[1], [CONSTANT * length * total for total in totals])
    watch = Watch(GAP, MOST_ITERATIONS, lambda *_: budget.spent(), exact=suits_newton(matrix))
    _, u = minimise(matrix, loss, penalty, np.zeros(matrix.shape[1]), 0, watch)

    def objective(b: np.ndarray) -> float:
        return np.square(b @ X).sum() / 2 - (problem.target - problem.slack(b) / 2) @ b

    return min(problem.start, rebalanced(problem, loss.cost * u).start, key=objective)


def _suits_smo(problem: Problem, width: int, length: float) -> bool:
    """SMO's steps grow with the rows and with C times their squared length, but are cheap."""
    cost = problem.upper - problem.lower if problem.cost is None else problem.cost
    few = len(cost) <= SMO_ROWS + 3 * min(width, NEWTON_WIDTH)
    return few and cost.mean() * length**2 <= SMO_STIFFNESS


def _loss(problem: Problem, target: np.ndarray, hard_cost: float) -> Loss:
    low = np.where(problem.upper > 0, target, -np.inf)
    high = np.where(problem.lower < 0, target, np.inf)
    if problem.cost is not None:
        return Loss(low, high, problem.cost, 2)
    reach = problem.upper - problem.lower
    return Loss(low, high, np.where(reach < np.inf, reach, hard_cost), 1)
