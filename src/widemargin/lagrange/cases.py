"""One choice of active inequalities: its stationary points, and the verdict on each."""

from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np
import sympy
from scipy.linalg import null_space
from scipy.optimize import linprog

from widemargin.lagrange.equations import Values, solutions
from widemargin.lagrange.program import Expr, Program, is_linear

DIGITS = 50
ZERO = 1e-30
TRIALS = [sympy.Rational(n) for n in ("0", "1", "-1", "1/2", "-1/2", "2", "-2", "10", "-10")]
MOST_TRIALS = 100


@dataclass(frozen=True)
class Case:
    """A stationary point of the Lagrangian with some inequalities held as equalities.

    Attributes
    ----------
    active : tuple of int
        The numbers, from 1 as printed, of the inequalities that are held as equalities.
    reasons : tuple of str
        Why the case is rejected. Empty when it is `valid`.
    point : dict or None
        The value of each symbol. None if the equations have no real solution.
    multipliers : tuple or None
        The multiplier of each constraint, with those of the equalities first.
    value : SymPy number or None
        The objective at `point`.
    family : dict
        Where the equations have infinitely many solutions, an expression for each symbol that
        gives all of them. `point` is then one of those.
    local_maximum : bool
        Whether the point meets the conditions, but was found to be a local maximum.
    valid : bool
        Whether the point meets all of the KKT conditions.

    See Also
    --------
    lagrange.solve : Lists the cases in its solution.

    Examples
    --------
    >>> from sympy.abc import x
    >>> from widemargin import lagrange
    >>> free, held = lagrange.solve(x**2, inequalities=[x >= 1]).cases
    >>> free.reasons, held.valid, held.multipliers
    (('breaks constraint 1',), True, (2,))
    """

    active: tuple[int, ...]
    reasons: tuple[str, ...]
    point: Values | None = None
    multipliers: tuple[Expr, ...] | None = None
    value: Expr = None
    family: Values = field(default_factory=dict)
    local_maximum: bool = False

    @property
    def valid(self) -> bool:
        """Whether the point meets all of the KKT conditions."""
        return not self.reasons


def number(expression: Expr) -> float:
    """The value of a constant, with exact zeros kept. NaN unless it is real and finite."""
    value = complex(expression if expression.is_Rational else expression.evalf(DIGITS))
    if not np.isfinite(value) or abs(value.imag) > ZERO:
        return np.nan
    return value.real if abs(value.real) > ZERO else 0.0


def solve_case(program: Program, active: tuple[int, ...]) -> list[Case]:
    held = [*range(program.equalities), *active]
    idle = {m: sympy.S.Zero for i, m in enumerate(program.multipliers) if i not in held}
    unknowns = [*(program.multipliers[i] for i in held), *program.variables]
    equations = [e.xreplace(idle) for e in program.gradient]
    equations += [program.constraints[i] for i in held]
    numbers = tuple(i + 1 for i in active)
    found = solutions(equations, unknowns, program.linear)
    cases = [_examine(program, numbers, solution | idle) for solution in found]
    return [case for case in cases if case] or [Case(numbers, ("no real solution found",))]


def _examine(program: Program, active: tuple[int, ...], solution: Values) -> Case | None:
    """The verdict on a solution or, for a family of them, on a valid member if one is found."""
    verdict = None
    for member in _members(program, solution):
        at = {unknown: value.xreplace(member) for unknown, value in solution.items()}
        values = [
            *at.values(),
            *(e.xreplace(at) for e in (program.objective, *program.constraints)),
        ]
        if np.isnan([number(value) for value in values]).any():
            continue
        reasons = _reasons(program, at)
        if verdict is None or not reasons:
            verdict = at, reasons
        if not reasons:
            break
    if verdict is None:
        return None
    at, reasons = verdict
    general = {program.shown(v): program.shown(solution[v]) for v in program.variables}
    return Case(
        active,
        reasons,
        {program.shown(v): _tidy(at[v]) for v in program.variables},
        tuple(_tidy(at[m]) for m in program.multipliers),
        _tidy(program.objective.xreplace(at)),
        general if any(value.free_symbols for value in general.values()) else {},
        not (reasons or active) and _curves_down(program, at),
    )


def _reasons(program: Program, at: Values) -> tuple[str, ...]:
    optional = range(program.equalities, len(program.constraints))
    broken = [i for i in optional if number(program.constraints[i].xreplace(at)) > 0]
    negative = [i for i in optional if number(at[program.multipliers[i]]) < 0]
    return (
        *(f"breaks constraint {i + 1}" for i in broken),
        *(f"λ{i + 1} is negative" for i in negative),
    )


def _members(program: Program, solution: Values) -> list[Values]:
    """Values to try for the free unknowns. Linear conditions are decided by a linear program."""
    free = list(sympy.ordered(set().union(*(value.free_symbols for value in solution.values()))))
    if not free:
        return [{}]
    trials = [
        dict(zip(free, values, strict=True))
        for values in islice(product(TRIALS, repeat=len(free)), MOST_TRIALS)
    ]
    conditions = [g.xreplace(solution) for g in program.constraints[program.equalities :]]
    conditions += [-solution[m] for m in program.multipliers[program.equalities :]]
    linear = [c for c in conditions if c.free_symbols and is_linear(c, free)]
    if not linear:
        return trials
    A, b = (np.array(m, dtype=float) for m in sympy.linear_eq_to_matrix(linear, free))
    result = linprog(np.zeros(len(free)), A, b.ravel(), bounds=(None, None))
    if not result.success:
        return trials[:1] if program.linear else trials
    rounded = {f: sympy.Rational(f"{x:.12g}") for f, x in zip(free, result.x, strict=True)}
    tight = [c for c, room in zip(linear, result.slack, strict=True) if room < 1e-9]
    vertices = solutions(tight, free, linear=True)  # the same corner, in exact arithmetic
    exact = [{f: value.xreplace(rounded) for f, value in vertex.items()} for vertex in vertices]
    return [*exact, rounded, *trials]


def _curves_down(program: Program, at: Values) -> bool:
    """Whether the Lagrangian bends down in every direction that the equalities allow."""

    def jacobian(functions: list[Expr]) -> np.ndarray:
        entries = [number(f.diff(v).xreplace(at)) for f in functions for v in program.variables]
        return np.reshape(entries, (len(functions), len(program.variables)))

    normals = jacobian([sympy.S.Zero, *program.constraints[: program.equalities]])
    hessian = jacobian(program.gradient)
    if np.isnan(normals).any() or np.isnan(hessian).any():
        return False
    tangents = null_space(normals)
    bends = np.linalg.eigvalsh(tangents.T @ hessian @ tangents)
    return bool(bends.size and bends.max() < -1e-12 * np.abs(hessian).max())


def _tidy(value: Expr) -> Expr:
    if value.has(sympy.Float):
        return sympy.Float(number(value)) if number(value) else sympy.S.Zero
    return value if value.is_Rational or sympy.count_ops(value) > 60 else sympy.simplify(value)
