"""A nearly optimal start for the kernel solver, when the kernel is linear."""

import numpy as np

from widemargin.kernels.rows import Rows
from widemargin.solvers.budget import Budget
from widemargin.solvers.problem import Problem


def starting_point(X: Rows, problem: Problem, budget: Budget) -> np.ndarray:
    """A feasible b. Variable i stands on the row X[problem.samples[i]]."""
    return problem.start
