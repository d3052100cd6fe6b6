"""A low-rank kernel model: the function Σ w K(landmark, x) + intercept, fitted by Newton's method.

With k the kernel values between a row and the landmarks, and K those among the landmarks, the
function's squared norm is w'Kw. So this is the exact SVM for the kernel k'K⁻¹k.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.models.calibration import fit_sigmoid, folds_needed
from widemargin.models.fit import Fit
from widemargin.solvers.budget import Budget
from widemargin.solvers.linear.loss import Loss
from widemargin.solvers.linear.matrix import Features
from widemargin.solvers.linear.penalty import KernelPenalty
from widemargin.solvers.linear.solve import minimise, solve
from widemargin.solvers.linear.watch import Point, Result, Watch

Array = np.ndarray
FOLD_TOL = 1e-3


class LowRank(NamedTuple):
    landmarks: Array  # positions among the features' rows
    features: Features
    penalty: KernelPenalty
    budget: Budget

    def solve(self, loss: Loss, watch: Watch) -> Point:
        return solve(self.features, loss, self.penalty, 0, watch)

    def fit(self, result: Result) -> Fit:
        w, certificate, steps = result
        covers = f"the low-rank problem (rank {len(self.landmarks)})"
        squared_norm = w @ self.penalty.times(w)
        return Fit(
            self.landmarks, w[:-1], w[-1], squared_norm, steps, replace(certificate, covers=covers)
        )

    def sigmoid(
        self, loss: Loss, w: Array, weight: Array, folds: Array, watch: Watch
    ) -> tuple[float, float]:
        """Calibrate the classifier w on held-out scores. A held-out row is one without cost."""
        sign, scores = loss.edges(), self.features.scores(w)
        needed = folds_needed(sign)
        for fold in range(needed):
            held = folds == fold
            rest = loss._replace(cost=loss.cost * ~held)
            rough = replace(watch, tol=FOLD_TOL, exact=False, iterations=0, reason=None)
            point, _ = minimise(self.features, rest, self.penalty, w, 0, rough)
            scores[held] = self.features.scores(point.w)[held]
        scored = folds < (needed or np.inf)
        return fit_sigmoid(scores[scored], sign[scored], weight[scored])
