"""A user's objective and constraints, checked and put in standard form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

MOST_INEQUALITIES = 12
KINKED = (sympy.Abs, sympy.Max, sympy.Min, sympy.Piecewise, sympy.sign, sympy.floor, sympy.ceiling)

Expr = Any


@dataclass(frozen=True)
class Program:
    """Minimise `objective` with the first `equalities` constraints 0, and the rest at most 0."""

    objective: Expr
    constraints: tuple[Expr, ...]
    equalities: int
    variables: tuple[Expr, ...]  # real stand-ins for `symbols`
    symbols: tuple[Expr, ...]
    multipliers: tuple[Expr, ...]

    @cached_property
    def lagrangian(self) -> Expr:
        pairs = zip(self.multipliers, self.constraints, strict=True)
        return self.objective + sum(multiplier * g for multiplier, g in pairs)

    @cached_property
    def gradient(self) -> list[Expr]:
        return [self.lagrangian.diff(variable) for variable in self.variables]

    @cached_property
    def linear(self) -> bool:
        """Whether every case is a system of linear equations."""
        unknowns = self.variables + self.multipliers
        return all(is_linear(e, unknowns) for e in (*self.gradient, *self.constraints))

    def shown(self, expression: Expr) -> Expr:
        """In the user's own symbols."""
        names = dict(zip(self.variables, self.symbols, strict=True))
        return expression.xreplace(names | {m: sympy.Symbol(m.name) for m in self.multipliers})


def is_linear(expression: Expr, unknowns: Any) -> bool:
    polynomial = expression.as_poly(*unknowns)
    return polynomial is not None and polynomial.total_degree() <= 1


def parse(objective: Any, equalities: Any, inequalities: Any) -> Program:
    equalities, inequalities = (
        list(given) if sympy.utilities.iterables.iterable(given) else [given]
        for given in (equalities, inequalities)
    )
    if len(inequalities) > MOST_INEQUALITIES:
        raise ValueError(
            f"{len(inequalities)} inequalities make 2^{len(inequalities)} cases; solve enumerates "
            f"them for at most {MOST_INEQUALITIES} constraints. For a separator, use SVC."
        )
    expressions = [
        _smooth(objective),
        *(_smooth(_difference(g, "equalities", {"==": 1})) for g in equalities),
        *(_smooth(_difference(g, "inequalities", {"<=": 1, ">=": -1})) for g in inequalities),
    ]
    symbols = tuple(sympy.ordered(set().union(*(e.free_symbols for e in expressions))))
    if not symbols:
        raise ValueError("There is no symbol to minimise over.")
    for symbol in symbols:
        if symbol.is_nonnegative or symbol.is_nonpositive or symbol.is_integer:
            raise ValueError(
                f"{symbol} is declared with a sign or as an integer. Use a plain or real symbol, "
                "and state its bound as an inequality, so that it gets a multiplier."
            )
    real = {symbol: sympy.Dummy(str(symbol), real=True) for symbol in symbols}
    objective, *constraints = (e.xreplace(real) for e in expressions)
    multipliers = tuple(sympy.Dummy(f"λ{i + 1}", real=True) for i in range(len(constraints)))
    variables = tuple(real.values())
    return Program(objective, tuple(constraints), len(equalities), variables, symbols, multipliers)


def _difference(constraint: Any, kind: str, signs: dict[str, int]) -> Any:
    if isinstance(constraint, bool | sympy.logic.boolalg.BooleanAtom):
        raise ValueError(
            f"One of the {kind} is simply {constraint}. Write Eq(a, b) in place of a == b, and "
            "use symbols without assumptions such as positive=True."
        )
    if not isinstance(constraint, sympy.Rel):
        return constraint
    if constraint.rel_op not in signs:
        raise ValueError(
            f"{constraint} cannot be among the {kind}. Equalities are written Eq(a, b), and "
            "inequalities with <= or >=, since a strict one may leave no minimum."
        )
    return signs[constraint.rel_op] * (constraint.lhs - constraint.rhs)


def _smooth(given: Any) -> Expr:
    """A differentiable expression whose decimals are exact fractions."""
    expression = given if isinstance(given, str) else sympy.sympify(given, strict=True)
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix:
        raise TypeError(f"Expected a scalar SymPy expression, got {given!r}.")
    if expression.has(*KINKED, sympy.oo, -sympy.oo, sympy.nan):
        raise ValueError(
            f"The KKT conditions need finite, differentiable functions, and {given} is not one. "
            "An absolute value or a maximum can become a new variable with two inequalities."
        )
    return expression.xreplace({f: sympy.Rational(str(f)) for f in expression.atoms(sympy.Float)})
