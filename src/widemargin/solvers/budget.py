"""The limits on one fit, which all of its binary problems share."""

import math
from collections.abc import Callable

from widemargin._runtime.jit import clock
from widemargin.solvers.certificate import StopReason


class Cancelled(Exception):
    """Ends the other threads of a fit that has already failed or been interrupted."""


class Budget:
    """Use it as a context manager, so that no thread works on after the fit has ended.

    `max_steps` is for each problem. `report` is called with the KKT violation and the
    number of support vectors.
    """

    def __init__(
        self,
        max_steps: int = -1,
        max_time: float | None = None,
        report: Callable[[float, int], None] | None = None,
    ) -> None:
        self.max_steps = max_steps if max_steps >= 0 else 2**62
        self.deadline = math.inf if max_time is None else clock() + max_time
        self.report = report
        self.planned = self.finished = 0  # problems, for showing progress
        self.ended = False

    def __enter__(self) -> "Budget":
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = True

    def spent(self, steps: int = 0) -> StopReason | None:
        if self.ended:
            raise Cancelled
        if steps >= self.max_steps:
            return "max_iter"
        return "max_time" if clock() > self.deadline else None
