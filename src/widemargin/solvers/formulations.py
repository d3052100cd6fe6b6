"""Each model as a set-up of the one problem. `cost` is C times each row's weight."""

import numpy as np

from widemargin.solvers.problem import Problem

Array = np.ndarray


def classification(samples: Array, sign: Array, cost: Array, power: float = 1.0) -> Problem:
    """b = sign * alpha, with 0 <= alpha <= cost; a slack power above 1 lifts the upper bound."""
    penalised = power > 1 and cost[0] < np.inf
    reach = sign * (np.inf if penalised else cost)
    lower, upper, size = np.minimum(reach, 0), np.maximum(reach, 0), len(samples)
    return Problem(
        samples, sign, lower, upper, np.zeros(size), size, cost if penalised else None, power
    )


def regression(samples: Array, y: Array, cost: Array, epsilon: float) -> Problem:
    """A row has one variable that pulls the function up to the tube, and one that pulls it down."""
    zeros = np.zeros(len(samples))
    target = np.concatenate([y - epsilon, y + epsilon])
    lower, upper = np.concatenate([zeros, -cost]), np.concatenate([cost, zeros])
    return Problem(np.tile(samples, 2), target, lower, upper, np.zeros(len(target)), len(target))
