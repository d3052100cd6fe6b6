"""The outer loop: choose a working set, solve it, update the gradient, and at last verify."""

import numpy as np

from widemargin.gram.base import Gram
from widemargin.solvers.budget import Budget
from widemargin.solvers.certificate import StopReason
from widemargin.solvers.iterate import Iterate
from widemargin.solvers.newton import newton
from widemargin.solvers.problem import Problem, Solution
from widemargin.solvers.smo import smo
from widemargin.solvers.verdict import judge
from widemargin.solvers.watch import MarginWatch, StallWatch

Array = np.ndarray
NOTHING = np.empty(0, np.int64)

WORKING_SET = 256
WHOLE = 512  # a problem up to this size is its own working set
ROUND_GAIN = 0.2  # SMO leaves a working set when its violation has shrunk to this share
PART_GAIN = 0.1  # and the loop leaves a shrunken problem at this share
SHRINK_BELOW = 0.5
STEPS_PER_VARIABLE = 20
SMALL = 256  # problems up to this size are solved far past `tol`, since that is nearly free
FINE = 1e-8  # of `tol`
NEWTON_MOST = 2000
ATTEMPTS = 6


def solve(
    gram: Gram, problem: Problem, tol: float, budget: Budget, *, certify: bool = True
) -> Solution:
    """Solve to a KKT violation of `tol`, or say why not."""
    small = len(problem.samples) <= SMALL
    hard = problem.unbounded and problem.cost is None
    iterate = Iterate(gram.exact if small or hard else gram, problem)
    rounding = iterate.gram.rounding
    descent = Descent(budget, tol, MarginWatch(gram, problem) if problem.unbounded else None)
    for attempt in range(ATTEMPTS):
        rough = iterate.gram.rounding is not None
        # Aiming below `tol` leaves room for the rounding that verification will uncover.
        reason = descent.run(
            iterate, tol * (0.5 if rough or attempt else 0.99), polish=small and certify
        )
        if small:
            iterate.recompute()
        trusted = small or not (certify or iterate.noise() > 10 * tol)
        violation = iterate.violation() if trusted else iterate.verify(rounding)
        if violation <= tol or reason in ("max_iter", "max_time"):
            break
        if rough and (reason == "stalled" or attempt or violation > 10 * tol):
            iterate.gram = iterate.gram.exact
        elif reason == "stalled":
            break
    if violation <= tol:
        reason = "converged"
    elif reason == "converged":
        reason = "stalled"
    return judge(iterate, violation, reason, descent.steps)


class Descent:
    """The work on one problem, through all of its shrunken parts."""

    def __init__(self, budget: Budget, tol: float, margin: MarginWatch | None) -> None:
        self.budget, self.tol, self.margin = budget, tol, margin
        self.steps = self.steps_at_newton = 0
        self.rounds = 0

    def run(self, iterate: Iterate, goal: float, *, polish: bool = False) -> StopReason:
        stall, kept = StallWatch(), NOTHING
        spare_rounds = 4 if polish else 0
        while (gap := iterate.violation()) > (FINE if spare_rounds else 1) * goal:
            spare_rounds -= gap <= goal
            if reason := self.budget.spent(self.steps):
                return reason
            if stall.sees_no_progress(iterate, gap):
                return "stalled"
            if self.budget.report:
                self.budget.report(gap, iterate.totals().support)
            if iterate.size <= WHOLE:
                chosen, aim = np.arange(iterate.size), goal * (FINE if polish else 1) / 2
            else:
                candidates = iterate.violators()
                if len(candidates) < SHRINK_BELOW * iterate.size:
                    reason = self._shrink(iterate, candidates.copy(), gap, goal)
                    if reason != "converged":
                        return reason
                    kept = NOTHING
                    continue
                chosen, aim = (
                    iterate.choose(candidates, kept, WORKING_SET),
                    max(goal / 2, ROUND_GAIN * gap),
                )
            moved = self._smo(iterate, chosen, aim)
            if not len(moved) or not self._newton_if_slow(iterate, gap):
                return "stalled"
            if self.margin:
                self.margin.check(iterate)
            free = iterate.free(moved)
            kept = free[-(WORKING_SET // 2) :]
        return "converged"

    def _shrink(self, iterate: Iterate, variables: Array, gap: float, goal: float) -> StopReason:
        part = iterate.part(variables)
        reason = self.run(part, PART_GAIN * gap if gap > 30 * self.tol else goal)
        iterate.absorb(variables, part)
        return reason

    def _smo(self, iterate: Iterate, chosen: Array, aim: float) -> Array:
        problem = iterate.problem
        whole_vectors = np.arange(-(-len(chosen) // 16) * 16)
        samples = problem.samples[chosen].take(whole_vectors, mode="clip")
        allowed = min(STEPS_PER_VARIABLE * len(samples), self.budget.max_steps - self.steps)
        values, steps = smo(
            iterate.gram.block(samples, samples), chosen, *iterate.state, iterate.limits,
            problem.cost, problem.power, aim, allowed,
        )  # fmt: skip
        self.steps += steps
        self.rounds += 1
        return iterate.move(chosen, values)

    def _newton_if_slow(self, iterate: Iterate, gap: float) -> bool:
        """Take a Newton step once SMO has spent as much. False if float32 has had its day."""
        problem, spent = iterate.problem, self.steps - self.steps_at_newton
        if spent < 4 * iterate.size or self.steps >= self.budget.max_steps:
            return True
        free = iterate.free(np.arange(iterate.size))
        if spent < 20 * len(free) + min(len(free), NEWTON_MOST) ** 3 / 1000:
            return True
        self.steps_at_newton = self.steps
        if iterate.noise() > 10 * gap:
            return False
        if len(free) < 2 or problem.power not in (1, 2):
            return True
        free = free[:: -(-len(free) // NEWTON_MOST)]
        K = iterate.gram.exact.block(problem.samples[free], problem.samples[free])
        if problem.cost is not None:
            K[np.diag_indices_from(K)] += 0.5 / problem.cost[free]
        arrays = (array[free] for array in iterate.state[:4])
        iterate.move(free, newton(K, *arrays, int(np.searchsorted(free, problem.split))))
        return True
