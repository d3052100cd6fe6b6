"""What a fit proves about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

StopReason = Literal["converged", "max_iter", "max_time", "stalled"]


@dataclass(frozen=True)
class Certificate:
    """How close a fit came to its optimum. A trained model holds one as `certificate_`.

    With a kernel that is not positive semidefinite, such as the sigmoid, it shows a stationary
    point, which need not be the optimum.

    Attributes
    ----------
    converged : bool
        True only if `kkt_violation` is within `tol`.
    stop_reason : {"converged", "max_iter", "max_time", "stalled"}
        Why the solver stopped. "stalled" means that it could make no more progress.
    kkt_violation : float
        The distance from optimality that `tol` bounds, recomputed in float64, for the worst of
        the binary problems. The linear and low-rank solvers give the relative duality gap.
    primal : float
        The primal objective of the fitted model, summed over the binary problems.
    dual : float
        The dual objective, summed likewise. The optimum lies between it and `primal`.
    covers : str
        The problem that these figures are about, such as "the exact problem".

    See Also
    --------
    SVC : A model that has a certificate.

    Examples
    --------
    >>> from widemargin import SVC
    >>> certificate = SVC(kernel="linear").fit([[0], [2]], ["a", "b"]).certificate_
    >>> certificate.stop_reason, round(certificate.primal, 6), round(certificate.dual, 6)
    ('converged', 0.5, 0.5)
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
