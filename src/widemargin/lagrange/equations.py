"""Solving the equations of one case without losing a root."""

import sympy

from widemargin.lagrange.program import Expr

ROOT_DIGITS = 120
RESIDUAL = 1e-60

Values = dict[Expr, Expr]


def solutions(equations: list[Expr], unknowns: list[Expr], linear: bool) -> list[Values]:
    """An unknown that is left free stands for itself."""
    if linear:
        return [dict(zip(unknowns, s, strict=True)) for s in sympy.linsolve(equations, unknowns)]
    equations = [e for e in equations if e != 0]
    if any(e.is_number for e in equations):
        return []
    try:
        found = _solve(equations, unknowns) if equations else [{}]
    except NotImplementedError as error:
        raise ValueError(f"SymPy finds no closed form for the equations {equations}.") from error
    return [{unknown: s.get(unknown, unknown) for unknown in unknowns} for s in found]


def _solve(equations: list[Expr], unknowns: list[Expr]) -> list[Values]:
    """`sympy.solve` drops the roots that have no radical form, and can hang on those that do."""
    polynomials = [e.as_poly(*unknowns) for e in equations]
    if all(p is not None and (p.domain.is_ZZ or p.domain.is_QQ) for p in polynomials):
        basis = sympy.groebner(equations, *unknowns, order="grevlex", domain="QQ")
        if basis.is_zero_dimensional:
            return _real_roots(basis.exprs, unknowns)
    return sympy.solve(equations, unknowns, dict=True)


def _real_roots(equations: list[Expr], unknowns: list[Expr]) -> list[Values]:
    """Eliminate down to each unknown in turn, and keep the combinations of roots that fit."""

    def triangular(last: Expr) -> list[Expr]:
        order = [*(u for u in unknowns if u != last), last]
        return sympy.groebner(equations, *order, order="grevlex", domain="QQ").fglm("lex").exprs

    def fits(values: Values) -> bool:
        numbers = {unknown: value.evalf(ROOT_DIGITS) for unknown, value in values.items()}
        decided = (e for e in checks if e.free_symbols <= numbers.keys())
        return all(abs(e.xreplace(numbers)) < RESIDUAL for e in decided)

    checks = triangular(unknowns[-1])
    found: list[Values] = [{}]
    for unknown in reversed(unknowns):
        roots = sympy.real_roots(sympy.sqf_part(triangular(unknown)[-1]), unknown)
        roots = [r.evalf(ROOT_DIGITS) if r.has(sympy.CRootOf) else r for r in roots]
        found = list(filter(fits, (values | {unknown: r} for values in found for r in roots)))
    return found
