"""The outer loop: choose a working set, solve it, update the gradient, and at last verify."""

import numpy as np

from widemargin._runtime.jit import frozen
from widemargin.gram.base import Gram
from widemargin.gram.held import HeldGram, padded
from widemargin.gram.stored import StoredGram
from widemargin.solvers.budget import Budget
from widemargin.solvers.certificate import StopReason
from widemargin.solvers.dual import working_set
from widemargin.solvers.dual.iterate import Iterate
from widemargin.solvers.dual.newton import newton_step
from widemargin.solvers.dual.remote import beside_the_rows
from widemargin.solvers.dual.smo import smo
from widemargin.solvers.dual.stopping import MarginWatch, StallWatch
from widemargin.solvers.dual.verdict import judge
from widemargin.solvers.problem import Problem, Solution

Array = np.ndarray

ROUND_GAIN = 0.05  # SMO leaves a working set when its violation has shrunk to this share,
PART_GAIN = 0.1  # and the loop leaves a part of the problem at this share,
NEARLY_THERE = 100  # unless the goal is within this factor, or the part costs next to nothing
ROUND_STEPS, STEPS_PER_VARIABLE = 1500, 3  # then a look at whether to shrink or to call Newton
FEW_SUPPORT = 40  # in a probe of up to 256 variables
SMALL = 256  # problems up to this size are solved far past `tol`, since that is nearly free
FINE = 1e-8  # of `tol`
NEWTON_MOST = 2000
ATTEMPTS = 6


def solve(
    gram: Gram,
    problem: Problem,
    tol: float,
    budget: Budget,
    *,
    certify: bool = True,
    spent: int = 0,
) -> Solution:
    """Solve to a KKT violation of `tol`, or say why not."""
    small = len(problem.samples) <= SMALL
    hard = problem.unbounded and problem.cost is None
    iterate = Iterate(gram.refined() if hard else gram.exact if small else gram, problem)
    rounding = gram.rounding if problem.gradient is not None else iterate.gram.rounding
    descent = Descent(budget, tol, spent, MarginWatch(gram, problem) if problem.unbounded else None)
    for attempt in range(ATTEMPTS):
        rough = iterate.gram.rounding is not None
        # Aiming below `tol` leaves room for the rounding that verification will uncover.
        goal = tol * (0.6 if attempt or (rough and certify) else 0.99)
        with beside_the_rows(iterate) as working:
            reason = descent.run(working, goal, polish=small and certify)
        if small:
            iterate.recompute()
        trusted = small or not (certify or iterate.noise() > 10 * tol)
        violation = iterate.violation() if trusted else iterate.verify(rounding)
        if violation <= tol or reason in ("max_iter", "max_time"):
            break
        if rough and (reason == "stalled" or attempt or violation > 10 * tol):
            iterate.gram = iterate.gram.refined()
        elif reason == "stalled":
            break
    if violation <= tol:
        reason = "converged"
    elif reason == "converged":
        reason = "stalled"
    if budget.report:
        budget.report(violation, iterate.totals().support)
    return judge(iterate, violation, reason, descent.steps)


class Descent:
    """The work on one problem, through all of its parts."""

    def __init__(self, budget: Budget, tol: float, spent: int, margin: MarginWatch | None) -> None:
        self.budget, self.tol, self.margin = budget, tol, margin
        self.steps = self.steps_at_newton = spent

    def run(self, iterate: Iterate, goal: float, *, polish: bool = False) -> StopReason:
        """Bring the violation down to `goal`; with `polish`, try briefly to go far below."""
        stall, spare_rounds = StallWatch(self.tol), 4 if polish else 0
        if working_set.gains_by_subsample(iterate):
            self._start(iterate, max(goal, PART_GAIN * iterate.violation()))
        while (gap := iterate.violation()) > (FINE if spare_rounds else 1) * goal:
            spare_rounds -= gap <= goal
            if reason := self.budget.spent(self.steps):
                return reason
            if stall.sees_no_progress(iterate, gap):
                return "stalled"
            if self.budget.report:
                self.budget.report(gap, iterate.totals().support)
            if (some := working_set.active(iterate)) is not None:
                cheap = len(some) <= working_set.WHOLE and 16 * len(some) < iterate.size
                aim = goal if cheap or gap < NEARLY_THERE * goal else PART_GAIN * gap
                if (reason := self._run_part(iterate, some, aim)) != "converged":
                    return reason
                continue
            if working_set.is_whole(iterate):
                chosen, aim = np.arange(iterate.size), goal * (FINE if polish else 0.9)
            else:
                chosen, aim = (
                    working_set.block(iterate, self.steps),
                    max(0.9 * goal, ROUND_GAIN * gap),
                )
            if not self._smo(iterate, chosen, aim) or not self._newton_if_slow(iterate, gap):
                return "stalled"
            if self.margin:
                self.margin.check(iterate)
        return "converged"

    def _start(self, iterate: Iterate, goal: float) -> None:
        """If a probe needs few support vectors, passes over all rows are cheap enough already."""
        some = working_set.probe(iterate)
        probe = iterate.part(some)
        self.run(probe, goal)
        if probe.support_size <= FEW_SUPPORT:
            iterate.absorb(some, probe)
        else:
            self._run_part(iterate, working_set.subsample(iterate), goal)

    def _run_part(self, iterate: Iterate, variables: Array, goal: float) -> StopReason:
        part = iterate.part(variables)
        reason = self.run(part, goal)
        iterate.absorb(variables, part)
        return reason

    def _smo(self, iterate: Iterate, chosen: Array, aim: float) -> bool:
        """False if nothing moved."""
        problem = iterate.problem
        samples = padded(problem.samples[chosen])
        K = frozen(iterate.gram.block(samples, samples))
        if len(chosen) == iterate.size and not isinstance(iterate.gram, HeldGram | StoredGram):
            iterate.gram = HeldGram(iterate.gram, problem.samples, K)
        allowed = min(
            ROUND_STEPS + STEPS_PER_VARIABLE * len(samples), self.budget.max_steps - self.steps
        )
        values, steps = smo(
            K, chosen, *iterate.state, iterate.limits, problem.cost, problem.power, aim, allowed
        )
        self.steps += steps
        return iterate.move(chosen, values)

    def _newton_if_slow(self, iterate: Iterate, gap: float) -> bool:
        """Take a Newton step once SMO has spent as much. False if float32 has had its day."""
        problem, spent = iterate.problem, self.steps - self.steps_at_newton
        if spent < 4 * iterate.size or self.steps >= self.budget.max_steps:
            return True
        free = iterate.free()
        # A Newton step costs the cube of the free variables, and an SMO step their number.
        if spent < 20 * len(free) + min(len(free), NEWTON_MOST) ** 2 / 12:
            return True
        self.steps_at_newton = self.steps
        if iterate.noise() > 10 * gap:
            return False
        if len(free) > 1:
            free = free[:: -(-len(free) // NEWTON_MOST)]
            samples = problem.samples[free]
            K = iterate.gram.exact.block(samples, samples)
            iterate.move(free, newton_step(K, problem.part(free, iterate.b[free]), iterate.g[free]))
        return True
