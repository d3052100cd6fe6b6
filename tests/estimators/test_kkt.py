"""`kkt_table` against SciPy's solution of the same dual, which shares no code with it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from tests.estimators.oracle import blobs
from widemargin import SVC, SVCCV, SVR, SVRCV, NuSVC, NuSVR, NystromSVC, from_sklearn
from widemargin.kernels import Spectrum

X, y = blobs(30, width=2, apart=1)
TARGET = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 3
WEIGHT = np.random.default_rng(1).choice([0, 0.5, 1, 3], 30)
EXACT = {"gamma": 1.0, "tol": 1e-9}


def gram(rows):
    return np.exp(-cdist(rows, rows, "sqeuclidean"))


def dual(Q, linear, sign, bound, penalty=lambda a: (0, 0)):
    """The a in [0, bound] with sign·a = 0 that minimises a'Qa / 2 - linear·a + penalty(a)."""

    def objective(a):
        value, slope = penalty(a.clip(0))
        return a @ Q @ a / 2 - linear @ a + value, Q @ a - linear + slope

    balance = {"type": "eq", "fun": lambda a: sign @ a, "jac": lambda _: 1.0 * sign}
    options = {"ftol": 1e-15, "maxiter": 1000}
    limits = [(0, top) for top in bound]
    return minimize(
        objective, 0 * linear, jac=True, bounds=limits, constraints=balance, options=options
    ).x


def assert_classifier(table, rows, sign, cost, power=1):
    Q, ones = np.outer(sign, sign) * gram(rows), np.ones(len(sign))
    if power == 1:
        bound, paid = cost, 0 * ones
        a = dual(Q, ones, sign, bound)
    else:

        def penalty(a):
            slack = (a / (power * cost)) ** (1 / (power - 1))
            return a @ slack - cost @ slack**power, slack

        bound = np.inf * ones
        paid = penalty(a := dual(Q, ones, sign, bound, penalty))[1]
    free = (a > 1e-3) & (a < bound - 1e-3)
    margin = Q @ a + sign * np.mean((sign * (1 - paid - Q @ a))[free])
    assert_allclose(table["multiplier"], a, atol=1e-3)
    assert_allclose(table["bound"], bound, rtol=1e-6)
    assert_allclose(table["margin"], margin, atol=1e-3)
    assert_allclose(table["slack"], (1 - margin).clip(0), atol=1e-3)
    places = ["beyond the margin", "on the margin", "inside the margin"]
    near = 1e-4 if power == 1 else 0  # a power leaves no row on the margin
    expected = np.select([margin > 1 + near, margin > 1 - near, margin > 0], places, "wrong side")
    assert table["case"].tolist() == expected.tolist()


@pytest.mark.parametrize("power", [1, 1.5, 2])
@pytest.mark.parametrize("class_weight", [None, {0: 4}, "balanced"])
def test_weights_and_slack_powers(class_weight, power):
    model = SVC(C=2, class_weight=class_weight, slack_power=power, **EXACT).fit(X, y, WEIGHT)
    table, kept = model.kkt_table(X, y, WEIGHT), WEIGHT > 0
    by_class = {"None": np.ones(2), "balanced": WEIGHT.sum() / 2 / np.bincount(y, WEIGHT)}
    cost = 2 * WEIGHT * by_class.get(str(class_weight), np.array([4, 1]))[y]
    assert_array_equal(table[["row", "label"]].T, [np.flatnonzero(kept), y[kept]])
    assert_classifier(table, X[kept], 2 * y[kept] - 1, cost[kept], power)


@pytest.mark.parametrize("power", [1, 2])
def test_a_hard_margin_has_no_bound_and_no_slack(power):
    rows, labels = blobs(20, apart=3)
    table = SVC(C=np.inf, slack_power=power, **EXACT).fit(rows, labels).kkt_table(rows, labels)
    assert_classifier(table, rows, 2 * labels - 1, np.full(20, np.inf))


def test_nu_gives_the_table_of_the_equal_svc():
    model = NuSVC(nu=0.6, class_weight={1: 1.5}, **EXACT).fit(X, y, WEIGHT)
    table, kept = model.kkt_table(X, y, WEIGHT), WEIGHT > 0
    weight = (WEIGHT * np.where(y, 1.5, 1))[kept]
    assert {"on the margin", "inside the margin"} <= set(table["case"])
    assert_classifier(table, X[kept], 2 * y[kept] - 1, weight * table["bound"][0] / weight[0])


def test_a_nu_that_was_lowered_puts_the_light_class_on_its_bound():
    with pytest.warns(UserWarning, match="too uneven"):
        model = NuSVC(class_weight={1: 20}, **EXACT).fit(X, y)
    light = model.kkt_table(X, y).query("label == 0")
    assert_allclose(light["multiplier"], light["bound"])


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_each_binary_problem_has_its_own_rows(multi_class):
    rows, codes = blobs(24, 3, width=3)
    labels = np.array(["a", "b", "c"])[codes]
    table = SVC(multi_class=multi_class, **EXACT).fit(rows, labels).kkt_table(rows, labels)
    sides = combinations("abc", 2) if multi_class == "ovo" else [(c, "rest") for c in "abc"]
    for first, second in sides:
        inside = (labels == first) | (labels == second) | (second == "rest")
        part = table[table["problem"] == f"{first} vs {second}"]
        assert_array_equal(part["row"], np.flatnonzero(inside))
        sign = np.where(labels[inside] == first, 1, -1)
        assert_classifier(part, rows[inside], sign, np.ones(inside.sum()))


@pytest.mark.parametrize("model", [SVR(epsilon=0.2, C=0.3), NuSVR(C=0.3)], ids=["SVR", "NuSVR"])
def test_regression(model):
    table = model.set_params(**EXACT).fit(X, TARGET, WEIGHT).kkt_table(X, TARGET, WEIGHT)
    kept = WEIGHT > 0
    K, target, bound = gram(X[kept]), TARGET[kept], 0.3 * WEIGHT[kept]
    epsilon = getattr(model, "epsilon", (table["residual"].abs() - table["slack"]).max())
    sign = np.repeat([1, -1], len(K))
    Q, linear = np.block([[K, -K], [-K, K]]), np.r_[target, -target] - epsilon
    coef = np.subtract(*dual(Q, linear, sign, np.r_[bound, bound]).reshape(2, -1))
    free = (abs(coef) > 1e-3) & (abs(coef) < bound - 1e-3)
    residual = target - K @ coef - np.mean((target - K @ coef - epsilon * np.sign(coef))[free])
    expected = [abs(coef), bound, residual, (abs(residual) - epsilon).clip(0)]
    assert_allclose(table[["multiplier", "bound", "residual", "slack"]].T, expected, atol=1e-3)
    side = np.sign((abs(residual) - epsilon).round(4)).astype(int)
    assert table["case"].tolist() == [f"{['on', 'outside', 'inside'][s]} the tube" for s in side]
    assert len(set(side)) == 3


def test_every_container_gives_the_same_table():
    expected = SVC(**EXACT).fit(X, y).kkt_table(X, y)
    for model, rows in [
        (SVC(**EXACT), sparse.csr_array(X)),
        (SVC(**EXACT), pd.DataFrame(X, index=range(30, 0, -1), columns=["u", "v"])),
        (SVC(kernel="precomputed", tol=1e-9), gram(X)),
        (SVCCV(Cs=[1], gammas=[1], tol=1e-9), X),
    ]:
        pd.testing.assert_frame_equal(model.fit(rows, y).kkt_table(rows, y), expected, atol=1e-6)
    converted = from_sklearn(svm.SVC(**EXACT).fit(X, y)).kkt_table(X, y)
    pd.testing.assert_frame_equal(converted, expected, atol=1e-4)


def test_strings_and_a_regression_search():
    words, labels = ["aaa", "aab", "abb", "bbb", "aaa"], [0, 0, 1, 1, 1]
    table = SVC(kernel=Spectrum(2)).fit(words, labels).kkt_table(words, labels)
    assert table["case"][4] == "wrong side"
    search = SVRCV(Cs=[2], gammas=[1]).fit(X, TARGET)
    assert_allclose(search.kkt_table(X, TARGET)["residual"], TARGET - search.predict(X))


def test_the_model_is_left_as_it_was():
    model = SVC().fit(X, y)
    before = model.explain(X[:2])
    pd.testing.assert_frame_equal(model.kkt_table(X, y), model.kkt_table(X, y))
    pd.testing.assert_frame_equal(model.explain(X[:2]), before)


def test_a_fit_that_stopped_early_has_a_table():
    with pytest.warns(ConvergenceWarning):
        model = SVC(max_iter=3).fit(X, y)
    assert_array_equal(model.kkt_table(X, y).query("multiplier > 0")["row"], sorted(model.support_))


@pytest.mark.parametrize("family", [SVC, NuSVC, SVR, NuSVR])
def test_other_data_than_the_fits_is_refused(family):
    model = family().fit(X, y, WEIGHT)
    for other in [
        (X[1:], y[1:], WEIGHT[1:]),
        (X[::-1], y[::-1], WEIGHT[::-1]),
        (X + 0.1, y, WEIGHT),
        (X, 1 - y, WEIGHT),
        (X, y + 1, WEIGHT),
        (X, y, None),
        (X, y, WEIGHT * (np.arange(30) != model.support_[0])),
    ]:
        with pytest.raises(ValueError, match="that fit was given"):
            model.kkt_table(*other)
    with pytest.raises(NotFittedError):
        family().kkt_table(X, y)


def test_a_changed_c_is_refused_and_landmarks_have_no_multipliers():
    with pytest.raises(ValueError, match="parameters that the model had"):
        SVC().fit(X, y).set_params(C=2).kkt_table(X, y)
    assert not hasattr(NystromSVC(), "kkt_table")
