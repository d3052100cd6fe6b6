import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import svm

import widemargin
from widemargin.solvers.budget import Budget
from widemargin.solvers.formulations import classification
from widemargin.solvers.linear.start import starting_point


@pytest.fixture(autouse=True)
def no_problem_is_small(monkeypatch):
    monkeypatch.setattr("widemargin.solvers.linear.start.SMO_STIFFNESS", 0)


def overlapping(rows=600, width=4, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, width)) * (rng.random((rows, width)) < density)
    return X, X.sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize(
    ("name", "options"),
    [("SVC", {}), ("NuSVC", {"nu": 0.6}), ("SVR", {}), ("NuSVR", {}), ("OneClassSVM", {})],
)
def test_leaves_smo_nothing_to_do(name, options):
    X, y = overlapping()
    X, y = X + 3, y > 0 if name.endswith("C") else y
    ours = getattr(widemargin, name)(kernel="linear", **options).fit(X, y)
    theirs = getattr(svm, name)(kernel="linear", tol=1e-7, **options).fit(X, y)
    assert np.sum(ours.n_iter_) < 5
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-3)
    assert set(ours.support_) == set(theirs.support_)


@pytest.mark.parametrize("options", [{}, {"C": 1000}, {"slack_power": 2}])
def test_converges_on_unscaled_features(options):
    X, y = overlapping(2000)
    model = widemargin.SVC(kernel="linear", max_iter=2000, **options)
    assert model.fit(X * [1e-2, 1, 30, 1e3], y > 0).certificate_.converged


def test_hard_margin():
    X, y = overlapping()
    clear = np.abs(X[:, 0]) > 0.01
    model = widemargin.SVC(kernel="linear", C=np.inf).fit(X[clear], X[clear, 0] > 0)
    assert model.n_iter_ < 5
    assert model.margin_ >= 0.02
    with pytest.raises(widemargin.NotSeparableError):
        model.fit(X, y > 0)


@pytest.mark.parametrize("max_time", [None, 0])
def test_wide_rows_give_a_feasible_point_with_few_free_variables(max_time):
    X, y = overlapping(500, 3000, 0.01)
    sign = np.sign(y)
    problem = classification(np.arange(500), sign, np.full(500, 0.02))
    b = starting_point(sparse.csr_array(X), problem, Budget(max_time=max_time))
    assert ((problem.lower <= b) & (b <= problem.upper)).all()
    assert abs(b.sum()) < 1e-12
    if max_time is None:
        exact = svm.SVC(kernel="linear", C=0.02, tol=1e-8).fit(X, sign)
        assert_allclose(b @ X, exact.coef_[0], atol=1e-3)
        on_bounds = np.count_nonzero(np.abs(exact.dual_coef_) == 0.02)
        assert abs(np.count_nonzero(np.abs(b) == 0.02) - on_bounds) <= 2


def test_a_stop_in_mid_course_is_never_worse_than_the_start(monkeypatch):
    X, y = overlapping()
    X *= 1000
    monkeypatch.setattr("widemargin.solvers.linear.start.MOST_ITERATIONS", 2)
    problem = classification(np.arange(600), np.sign(y), np.ones(600))
    b = starting_point(X, problem, Budget())
    assert np.square(b @ X).sum() / 2 - problem.target @ b <= 0
