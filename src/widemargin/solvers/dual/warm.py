"""Starting points from an earlier solution."""

import numpy as np

from widemargin.solvers.formulations import filled
from widemargin.solvers.problem import Problem

Array = np.ndarray
MOST_GROWTH = 20  # after a larger rise of C, most variables will have left their bounds


def resumed(problem: Problem, guess: Array | None) -> Problem:
    """The problem, starting from the solution of one like it, whose C or nu may have differed.

    The guess is scaled so that the variables that sat on a bound sit on the new one.
    """
    if guess is None or not guess.any():
        return problem
    share = np.abs(guess) / (problem.upper - problem.lower)
    on_bound, total = share > (1 - 1e-9) * share.max(), np.abs(problem.start).sum()
    # Up to two variables may share the largest value without any bound.
    if np.count_nonzero(on_bound) > 2 and (total or share.max() * MOST_GROWTH >= 1):
        bounds = np.where(guess > 0, problem.upper, problem.lower)
        guess = np.where(on_bound, bounds, guess / share.max())
    elif total:  # nu fixes it
        guess = guess * (total / np.abs(guess).sum())
    return rebalanced(problem, guess)


def rebalanced(problem: Problem, guess: Array) -> Problem:
    """The problem, starting from `guess` with its sums restored by as few variables as may be.

    Every variable that leaves a bound costs a step and a row of the kernel to bring back.
    """
    b = np.clip(guess, problem.lower, problem.upper)
    for group in problem.groups:
        part, lower, upper = b[group], problem.lower[group], problem.upper[group]
        excess = part.sum() - problem.start[group].sum()
        room = np.minimum(part - lower if excess > 0 else upper - part, abs(excess))
        order = np.lexsort((part == 0, (part == lower) | (part == upper)))
        part[order] -= np.sign(excess) * filled(room[order], abs(excess))
    return problem.started_near(b)
