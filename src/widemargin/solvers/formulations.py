"""Each model as a set-up of the one problem. `cost` is C times each row's weight."""

from dataclasses import replace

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


def nu_classification(samples: Array, sign: Array, weight: Array, nu: float) -> Problem:
    """Each class is a group, the negative one first, and carries nu / 2 of the whole weight."""
    split, share = int(np.count_nonzero(sign < 0)), nu * weight.sum() / 2
    start = np.concatenate([-filled(weight[:split], share), filled(weight[split:], share)])
    problem = classification(samples, sign, weight)
    return replace(problem, target=np.zeros(len(samples)), start=start, split=split)


def one_class(samples: Array, weight: Array, nu: float) -> Problem:
    """The coefficients carry nu of the whole weight, and the level is minus the offset."""
    zeros, size = np.zeros(len(samples)), len(samples)
    return Problem(samples, zeros, zeros, weight, filled(weight, nu * weight.sum()), size)


def enclosing_ball(samples: Array, weight: Array, nu: float, diagonal: Array) -> Problem:
    """The centre is the mean of the rows under b, and g grows with the distance from it."""
    return replace(one_class(samples, weight, nu), target=nu * weight.sum() * diagonal / 2)


def regression(samples: Array, y: Array, cost: Array, epsilon: float) -> Problem:
    """A row has one variable that pulls the function up to the tube, and one that pulls it down."""
    zeros = np.zeros(len(samples))
    target = np.concatenate([y - epsilon, y + epsilon])
    lower, upper = np.concatenate([zeros, -cost]), np.concatenate([cost, zeros])
    return Problem(np.tile(samples, 2), target, lower, upper, np.zeros(len(target)), len(target))


def nu_regression(samples: Array, y: Array, cost: Array, nu: float) -> Problem:
    """Each side's pull is fixed, and the two levels are the edges of the tube."""
    pull = filled(cost, nu * cost.sum() / 2)
    problem = regression(samples, y, cost, 0.0)
    start = np.concatenate([pull, -pull])  # the pulls cancel, so K start = 0
    return replace(problem, start=start, split=len(samples), gradient=problem.target)


def two_sided(coef: Array) -> Array:
    """A regression's variables, from its coefficient on each row."""
    return np.concatenate([np.maximum(coef, 0), np.minimum(coef, 0)])


def filled(room: Array, total: float) -> Array:
    """`total` poured into the variables in order, so that as few as possible are not zero."""
    return np.clip(total - (room.cumsum() - room), 0, room)
