"""The two one-class models, with boundaries that keep the promise of nu."""

from dataclasses import replace

import numpy as np

from widemargin.models.fit import Fit
from widemargin.models.geometry import TILE, spread
from widemargin.solvers.dual.warm import resumed
from widemargin.solvers.formulations import enclosing_ball, one_class
from widemargin.solvers.problem import Problem
from widemargin.solvers.trainer import Trainer

Array = np.ndarray
ROUNDING = 1e-12  # of the largest terms in a score


def fit_half_space(trainer: Trainer, weight: Array, nu: float, guess: Array | None) -> Fit:
    problem = one_class(np.arange(len(weight)), weight, nu)
    return _fit(trainer, resumed(problem, guess), min(1.0, nu * weight.sum()))


def fit_ball(
    trainer: Trainer, weight: Array, nu: float, guess: Array | None, diagonal: Array
) -> Fit:
    """The centre's coefficients and squared norm; the intercept is R² less that norm."""
    samples, total = np.arange(len(weight)), float(nu * weight.sum())
    problem = resumed(enclosing_ball(samples, weight, nu, diagonal), guess)
    fit = _fit(trainer, problem, min(1.0, total) * spread(trainer.gram, samples))
    found, scale = fit.certificate, 2 / total**2  # so that the optimum is R² plus the mean excess
    return fit._replace(
        coef=fit.coef / total,
        intercept=2 * fit.intercept / total,
        squared_norm=fit.squared_norm / total**2,
        certificate=replace(found, primal=scale * found.primal, dual=scale * found.dual),
    )


def _fit(trainer: Trainer, problem: Problem, unit: float) -> Fit:
    """Solve with the violation measured in `unit`s.

    Only rows at their upper bound may be flagged, and those weigh at most nu. So the boundary
    is drawn just outside all the others, instead of through the middle of the free ones.
    """
    solution = replace(trainer, tol=trainer.tol * unit).solver(problem.samples)(problem)
    fit, found = Fit.of(problem, solution), solution.certificate
    level = solution.gradient[solution.b < problem.upper].max(initial=fit.intercept)
    some = fit.support[:: -(-len(fit.support) // TILE)]
    largest = fit.coef.sum() * np.abs(trainer.gram.exact.block(some, some)).max()
    return fit._replace(
        intercept=float(level + ROUNDING * largest),
        certificate=replace(found, kkt_violation=float(found.kkt_violation / unit)),
    )
