"""The one quadratic program behind every kernel model.

    minimise  b'Kb / 2 - t'b + penalty(b)   with   lower <= b <= upper   and a fixed sum per group

The coefficients b carry their signs, so K holds no labels. With g = t - Kb - penalty'(b), b is
optimal when, in each group, no variable that can rise has a larger g than one that can fall. The
largest such excess is the KKT violation, and the level between the two kinds is the intercept.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from widemargin.solvers.certificate import Certificate

Array = np.ndarray


class NotSeparableError(ValueError):
    """A hard margin was asked for, and the classes cannot be separated."""

    __module__ = "widemargin"


@dataclass(frozen=True)
class Problem:
    """One entry per variable in each array.

    Attributes
    ----------
    samples : the row of K that each variable stands on.
    target, lower, upper : t and the bounds.
    start : any feasible b; it fixes the sums.
    split : the variables before it form the first group, and the rest, if any, the second.
    cost, power : with a slack power above 1, the primal pays cost * slack^power for each row.
    gradient : t - K start, where an earlier solution gives it without any kernel values.
    """

    samples: Array
    target: Array
    lower: Array
    upper: Array
    start: Array
    split: int
    cost: Array | None = None
    power: float = 1.0
    gradient: Array | None = None

    @property
    def groups(self) -> list[slice]:
        size = len(self.samples)
        return [slice(0, self.split), slice(self.split, size)][: 1 + (self.split < size)]

    @property
    def unbounded(self) -> bool:
        return bool(self.upper[0] - self.lower[0] == np.inf)

    def slack(self, b: Array, variables: Array | slice = slice(None)) -> Array | float:
        """penalty'(b): the signed slack at which the variables take these values."""
        if self.cost is None:
            return 0.0
        share = np.abs(b) / (self.power * self.cost[variables])
        return np.sign(b) * share ** (1 / (self.power - 1))

    def part(self, variables: Array, start: Array) -> "Problem":
        """The problem on some variables, in ascending order. Its target is not adjusted."""
        arrays = (a[variables] for a in (self.samples, self.target, self.lower, self.upper))
        split = int(np.searchsorted(variables, self.split))
        cost = None if self.cost is None else self.cost[variables]
        return Problem(*arrays, start, split, cost, self.power)  # type: ignore[call-arg]

    def started_near(self, guess: Array) -> "Problem":
        """This problem, starting from a feasible point near `guess`."""
        b = np.clip(guess, self.lower, self.upper)
        for group in self.groups:
            part, start = b[group], self.start[group]
            excess = part.sum() - start.sum()
            # Shrinking towards zero keeps the support; only if that falls short may it grow.
            bound = (self.lower if excess > 0 else self.upper)[group]
            towards_zero = np.where(part * excess > 0, part, 0.0)
            for room in (towards_zero, None):
                room = part - bound if room is None else room
                if abs(excess) > 1e-14 * np.abs(part).sum() and room.any():
                    share = min(1.0, excess / room.sum())
                    part -= share * room
                    excess -= share * room.sum()
        return replace(self, start=np.clip(b, self.lower, self.upper), gradient=None)


class Solution(NamedTuple):
    b: Array
    gradient: Array  # t - Kb, without the penalty
    levels: tuple[float, ...]  # for each group
    squared_norm: float  # b'Kb
    steps: int
    certificate: Certificate
