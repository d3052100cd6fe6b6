"""Constrained minimisation by the Karush-Kuhn-Tucker conditions, case by case and exactly."""

from itertools import combinations
from typing import Any

try:
    import sympy  # noqa: F401
except ImportError as error:
    raise ImportError(
        "widemargin.lagrange needs SymPy: pip install 'widemargin[lagrange]'"
    ) from error

from widemargin._docstrings import documented
from widemargin.lagrange import cases, program, report

__all__ = ["solve"]


@documented
def solve(objective: Any, equalities: Any = (), inequalities: Any = ()) -> report.Solution:
    """Minimise a SymPy expression over all of its symbols, and show the working.

    Each constraint is moved to the form g = 0 or g ≤ 0, and the Lagrangian is f + Σ λᵢgᵢ,
    numbered with the equalities first. Every choice of active inequalities is solved.

    Parameters
    ----------
    objective : SymPy expression
        The function f to minimise. Each of its symbols is a real variable.
    equalities : sequence, default=()
        Each is an `Eq(a, b)`, or an expression that must be 0.
    inequalities : sequence, default=()
        Each is `a <= b`, `a >= b`, or an expression that must be at most 0. There may be 12,
        which make 4,096 cases.

    Returns
    -------
    Solution
        The `minimum`, its `points`, and all `cases`. It prints as a table.

    See Also
    --------
    SVC : Solves the same conditions numerically, for the widest margin.

    References
    ----------
    $boyd2004

    Examples
    --------
    >>> from sympy.abc import x, y
    >>> from widemargin import lagrange
    >>> solution = lagrange.solve((x - 1) ** 2 + (y - 3) ** 2, inequalities=[x + y <= 2, y >= x])
    >>> solution.minimum, solution.points
    (2, [{x: 0, y: 2}])
    """
    stated = program.parse(objective, equalities, inequalities)
    optional = range(stated.equalities, len(stated.constraints))
    found = [
        case
        for size in range(len(optional) + 1)
        for active in combinations(optional, size)
        for case in cases.solve_case(stated, active)
    ]
    return report.conclude(stated, found)
