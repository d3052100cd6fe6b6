import numpy as np
import pandas as pd
import pytest

from widemargin.tables.cells import Spelling
from widemargin.tables.dataset import Roles, from_table

_random = np.random.default_rng(0)
UNIT, MIXED = np.arange(50).repeat(4), _random.permutation(200)
X, Y = _random.normal(size=200), _random.integers(0, 2, 200)
AGE, TOWN = _random.normal(50, 9, 50)[UNIT], _random.choice([*"abc"], 50)[UNIT]


def doubts(columns, **roles):
    table = pd.DataFrame({"x": X, "y": Y} | columns)
    return " ".join(from_table(table, Roles("y", **roles), None, Spelling(), lambda _: None).doubts)


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"customer_id": UNIT[MIXED] * 7 + 1000}, {}),
        ({"Subject": UNIT[MIXED]}, {"ignore": ["Subject"]}),
        ({"tree": UNIT + 1}, {}),
        ({"code": [f"K{unit}" for unit in UNIT]}, {}),
        ({"n": UNIT[MIXED] * 3 + 9, "age": AGE[MIXED], "town": TOWN[MIXED]}, {}),
    ],
)
def test_a_repeating_identifier_is_named(columns, roles):
    name = next(iter(columns))
    assert f"--group {name!r}" in doubts(columns, **roles)
    assert not doubts(columns, group=name)


@pytest.mark.parametrize(
    "columns",
    [
        {"age": UNIT + 18},  # by which the table is sorted
        {"country": [f"C{unit}" for unit in UNIT[MIXED]]},
        {"id": MIXED},
        {"valid": UNIT[MIXED]},
        {"hint": Y + X},
    ],
)
def test_ordinary_columns_raise_no_doubt(columns):
    assert not doubts(columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"leak": Y + X / 10},
        {"leak": np.where(Y, "refunded", _random.choice(["paid", "open"], 200))},
        {"leak": np.where(Y, X, np.nan)},
        {"leak": np.exp(X), "y": X + _random.normal(0, 0.05, 200), "x": Y},
    ],
)
def test_a_column_that_gives_the_target_away_is_named(columns):
    assert doubts(columns).startswith("The column 'leak' alone all but gives the target")
    assert not doubts(columns, ignore=["leak"])


def test_what_is_merely_constant_within_groups_gives_nothing_away():
    assert not doubts({"y": Y[UNIT], "age": AGE, "who": UNIT}, group="who")
