"""What a fit proves about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

StopReason = Literal["converged", "max_iter", "max_time", "stalled"]


@dataclass(frozen=True)
class Certificate:
    """How close a fit came to its optimum.

    Attributes
    ----------
    converged : bool
        True only if `kkt_violation` is within `tol`.
    stop_reason : {"converged", "max_iter", "max_time", "stalled"}
    kkt_violation : float
        The distance from optimality that `tol` bounds, recomputed in float64; the worst
        of the binary problems. The linear solvers give the relative duality gap.
    primal, dual : float
        The objectives, summed over the binary problems. The optimum lies between them.
    covers : str
        The problem that these figures are about.
    """

    converged: bool
    stop_reason: StopReason
    kkt_violation: float
    primal: float
    dual: float
    covers: str = "the exact problem"


def combined(parts: Sequence[Certificate]) -> Certificate:
    """The worst case and the sums over several binary problems."""
    if len(parts) == 1:
        return parts[0]
    worst = max(parts, key=lambda part: (not part.converged, part.kkt_violation))
    return Certificate(
        worst.converged,
        worst.stop_reason,
        max(part.kkt_violation for part in parts),
        sum(part.primal for part in parts),
        sum(part.dual for part in parts),
        worst.covers,
    )
