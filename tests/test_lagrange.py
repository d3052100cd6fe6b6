import subprocess
import sys

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sympy import Eq, Rational
from sympy.abc import x, y, z

from widemargin.lagrange import solve


def test_relations_and_bare_expressions_state_the_same_problem():
    relations = solve(x**2 + y**2 + z**2, Eq(x + y, 2), 1 <= z)  # noqa: SIM300
    bare = solve(x**2 + y**2 + z**2, [x + y - 2], [1 - z])
    assert relations.cases == bare.cases
    assert (bare.minimum, bare.points) == (3, [{x: 1, y: 1, z: 1}])


def test_every_point_of_the_minimum_is_listed_once():
    assert solve((x**2 - 1) ** 2).points == [{x: -1}, {x: 1}]
    assert solve(x**2, inequalities=[x >= 0, 2 * x >= 0]).points == [{x: 0}]


def test_roots_with_no_radical_form_are_not_lost():
    objective = x**4 + y**4 + x * y - x
    expected = minimize(sympy.lambdify([[x, y]], objective), [0.5, -0.5], tol=1e-12).fun
    assert solve(objective, [], [x**2 + y**2 <= 1]).minimum == pytest.approx(expected)


def test_decimals_are_exact():
    assert solve((x - 0.1) ** 2, inequalities=[x >= 0.3]).minimum == Rational(1, 25)


@pytest.mark.parametrize(
    ("problem", "minimum"),
    [
        ((x + y, [], [x + y >= 1, x >= 0, y >= 0]), 1),
        (((x + y - 1) ** 2, [], [x >= Rational(22, 7)]), 0),
        ((x**2 + y**2, [], [x**2 + y**2 >= 1]), 1),
        ((x**2 + y**2, [Eq(x + y, 2), Eq(2 * x + 2 * y, 4)], []), 2),
        ((x * sympy.log(x) + y * sympy.log(y), [Eq(x + y, 1)], []), -sympy.log(2)),
        ((-x * y, [], [x + y <= 2, x >= 0, y >= 0]), -1),
        ((x**3 - 3 * x, [], [x >= -3]), -18),
        ((x + y, [], [x**2 + y**2 <= 2]), -2),
        ((x + 1 / x, [], [x >= 0]), 2),
    ],
)
def test_families_redundant_constraints_and_curved_problems(problem, minimum):
    solution = solve(*problem)
    assert solution.minimum == minimum
    assert all(problem[0].subs(point) == minimum for point in solution.points)


@pytest.mark.parametrize(
    "problem",
    [
        (-(x**2),),
        (x**3 - 3 * x,),
        (x * y,),
        (x,),
        (x**2, [], [x >= 1, x <= 0]),
        (x, [Eq(x**2, -1)]),
        (x**2 - y**2, [], [y >= 0]),
    ],
)
def test_no_minimum_is_claimed_for_an_unbounded_or_infeasible_problem(problem):
    solution = solve(*problem)
    assert (solution.minimum, solution.points) == (None, [])
    assert "unbounded" in str(solution)


@settings(max_examples=10)
@given(st.lists(st.tuples(*[st.integers(-3, 3)] * 2, st.integers(0, 3)), min_size=1, max_size=3))
def test_a_projection_agrees_with_a_numerical_solver(planes):
    solution = solve((x - 4) ** 2 + (y + 3) ** 2, [], [a * x + b * y - c for a, b, c in planes])
    A = np.array(planes)
    expected = minimize(
        lambda p: (p[0] - 4) ** 2 + (p[1] + 3) ** 2,
        [0, 0],
        constraints={"type": "ineq", "fun": lambda p: A[:, 2] - A[:, :2] @ p},
    )
    assert float(solution.minimum) == pytest.approx(expected.fun, abs=1e-4)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ((x, [], [x >= i for i in range(13)]), "at most 12"),
        ((x, [], [x > 0]), "strict"),
        ((x, [x == 1]), r"Eq\(a, b\)"),
        ((x, [x >= 1]), "among the equalities"),
        ((abs(x),), "differentiable"),
        ((sympy.Symbol("p", positive=True),), "as an inequality"),
        ((3,), "no symbol"),
        (("x**2",), "SymPy expression"),
        ((x**2 + sympy.exp(x) + sympy.sin(x),), "closed form"),
    ],
)
def test_what_cannot_be_solved_is_refused_with_the_cause(problem, message):
    with pytest.raises((ValueError, TypeError), match=message):
        solve(*problem)


def test_the_working_is_readable_in_a_terminal_and_a_notebook():
    solution = solve((x - 1) ** 2 + (y - 3) ** 2, inequalities=[x + y <= 2, y >= x])
    assert "rejected: breaks constraint 1, λ2 is negative" in str(solution)
    assert "Minimum 2 at x = 0, y = 2" in str(solution)
    latex = solution._repr_latex_()
    assert r"\left(x - 1\right)^{2}" in latex
    assert latex.count("{") == latex.count("}")


def test_without_sympy_the_extra_is_named():
    code = "import sys; sys.modules['sympy'] = None; import widemargin.lagrange"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "widemargin[lagrange]" in result.stderr
