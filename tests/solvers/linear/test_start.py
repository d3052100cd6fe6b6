import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_digits

import widemargin
from widemargin.solvers.budget import Budget
from widemargin.solvers.dual import outer
from widemargin.solvers.formulations import Sides, classification
from widemargin.solvers.linear.start import starting_point


def binary(y, cost):
    order = np.argsort(y <= 0, kind="stable")
    sides = Sides(order, np.array([0, np.count_nonzero(y > 0), len(y)]))
    return classification(sides, np.full(len(y), cost))


@pytest.fixture
def starts(monkeypatch):
    """The steps that SMO took after each start from the linear solvers."""
    taken, solve_block = [], outer.solve_block

    def start(*given):
        taken.append(0)
        return starting_point(*given)

    def count(*given):
        values, steps = solve_block(*given)
        taken[-1:] = [before + steps - given[5] for before in taken[-1:]]
        return values, steps

    monkeypatch.setattr("widemargin.solvers.linear.start.starting_point", start)
    monkeypatch.setattr(outer, "solve_block", count)
    return taken


def overlapping(rows=600, width=4, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, width)) * (rng.random((rows, width)) < density)
    return X, X.sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize(
    ("name", "options"),
    [("SVC", {}), ("NuSVC", {"nu": 0.6}), ("SVR", {}), ("NuSVR", {}), ("OneClassSVM", {})],
)
def test_leaves_smo_nothing_to_do(name, options, starts):
    X, y = overlapping(6000)
    X, y = X + 3, y > 0 if name.endswith("C") else y
    ours = getattr(widemargin, name)(kernel="linear", **options).fit(X, y)
    theirs = getattr(svm, name)(kernel="linear", tol=1e-7, **options).fit(X, y)
    assert max(starts, default=0) < 5
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-3)
    assert set(ours.support_) == set(theirs.support_)


def test_it_is_called_only_when_smo_is_seen_to_crawl(starts):
    X, y = load_digits(return_X_y=True)
    widemargin.SVC(kernel="linear").fit(X, y)
    assert not starts
    X, y = overlapping(3000)
    widemargin.SVC(kernel="linear", C=100).fit(X * [1e-2, 1, 30, 1e3], y > 0)
    assert len(starts) == 1


@pytest.mark.parametrize("options", [{}, {"C": 1000}, {"slack_power": 2}])
def test_converges_on_unscaled_features(options):
    X, y = overlapping(2000)
    model = widemargin.SVC(kernel="linear", max_iter=30_000, **options)
    assert model.fit(X * [1e-2, 1, 30, 1e3], y > 0).certificate_.converged


def test_hard_margin():
    X, y = overlapping()
    clear = np.abs(X[:, 0]) > 0.01
    model = widemargin.SVC(kernel="linear", C=np.inf).fit(X[clear], X[clear, 0] > 0)
    assert model.margin_ >= 0.02
    with pytest.raises(widemargin.NotSeparableError):
        model.fit(X, y > 0)


@pytest.mark.parametrize("max_time", [None, 0])
def test_wide_rows_give_a_feasible_point_with_few_free_variables(max_time):
    X, y = overlapping(500, 3000, 0.01)
    sign = np.sign(y)
    problem = binary(y, 0.02)
    b = starting_point(sparse.csr_array(X), problem, np.zeros(2), Budget(max_time=max_time))
    assert ((problem.lower <= b) & (b <= problem.upper)).all()
    assert abs(b.sum()) < 1e-12
    if max_time is None:
        exact = svm.SVC(kernel="linear", C=0.02, tol=1e-8).fit(X, sign)
        assert_allclose(b @ X[problem.samples], exact.coef_[0], atol=1e-3)
        on_bounds = np.count_nonzero(np.abs(exact.dual_coef_) == 0.02)
        assert abs(np.count_nonzero(np.abs(b) == 0.02) - on_bounds) <= 2


def test_a_stop_in_mid_course_is_never_worse_than_the_start(monkeypatch):
    X, y = overlapping()
    X *= 1000
    monkeypatch.setattr("widemargin.solvers.linear.start.MOST_ITERATIONS", 2)
    problem = binary(y, 1.0)
    b = starting_point(X, problem, np.zeros(2), Budget())
    assert np.square(b @ X[problem.samples]).sum() / 2 - problem.target @ b <= 0
