"""A certificate is true, whether the fit converged or stopped early."""

import re

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from tests.estimators.oracle import FAMILY, SIZES, blobs, data_for, naive_gram, scores, violation
from widemargin import SVC, SVDD, SVR, NuSVC, NuSVR


def assert_certified(model, X, y, weight=None):
    found, certificate = violation(model, X, y, weight), model.certificate_
    assert (certificate.converged, certificate.stop_reason) == (True, "converged")
    assert found <= model.tol * (1.5 if isinstance(model, SVDD) else 1)  # its spread is sampled
    if not isinstance(model, SVDD):
        assert certificate.kkt_violation == pytest.approx(found, abs=0.01 * model.tol)


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("rows", [*SIZES, 1500])
def test_the_violation_is_the_one_that_a_naive_kernel_gives(family, kernel, rows):
    X, y = data_for(family, rows, 3, apart=2.5)
    weight = np.random.default_rng(1).uniform(0.5, 2, rows)
    model = family(kernel=kernel, gamma=0.3, degree=2, coef0=1).fit(X, y, weight)
    assert_certified(model, X, y, weight)
    primal, dual = model.certificate_.primal, model.certificate_.dual
    assert -1e-9 <= (primal - dual) / abs(dual) < 2e-3


@pytest.mark.parametrize("family", [SVC, NuSVC])
def test_one_versus_all_is_optimal(family):
    X, y = blobs(700, 3)
    assert_certified(family(gamma=0.3, multi_class="ovr").fit(X, y), X, y)


@pytest.mark.parametrize("power", [1.2, 1.5, 2, 3])
@pytest.mark.parametrize("rows", SIZES)
def test_slack_powers_are_optimal(power, rows):
    X, y = blobs(rows)
    model = SVC(gamma=0.3, C=2, slack_power=power).fit(X, y)
    assert_certified(model, X, y)
    primal = 2 / model.margin_[0] ** 2 + 2 * (model.slack(X, y) ** power).sum()
    assert model.certificate_.primal == pytest.approx(primal, rel=1e-4)
    assert model.certificate_.dual == pytest.approx(primal, rel=1e-3)


@pytest.mark.parametrize("family", [SVC, SVR])
def test_the_objective_is_a_general_solvers(family):
    X, y = data_for(family, 30)
    model = family(gamma=0.3, C=2).fit(X, y)
    if family is SVC:
        mix, gain = np.diag(2.0 * y - 1), np.ones(30)
    else:
        mix, gain = np.hstack([np.eye(30), -np.eye(30)]), np.r_[y, -y] - model.epsilon
    Q = mix.T @ naive_gram(model, X) @ mix
    best = minimize(
        lambda a: (a @ Q @ a / 2 - gain @ a, Q @ a - gain), 0 * gain, jac=True, method="SLSQP",
        bounds=[(0, 2)] * len(gain), constraints={"type": "eq", "fun": lambda a: (mix @ a).sum()},
        options={"ftol": 1e-12, "maxiter": 500},
    )  # fmt: skip
    assert model.certificate_.dual == pytest.approx(-best.fun, rel=1e-7)
    assert model.certificate_.primal == pytest.approx(-best.fun, rel=1e-7)


@pytest.mark.parametrize(("C", "gamma"), [(1000, 0.1), (32768, 0.01), (1e6, 0.002)])
def test_large_costs_on_magic(libsvm_data, C, gamma):
    X, y, _, _ = libsvm_data("magic")
    X, y = scale(X)[::5], y[::5]
    assert_certified(SVC(C=C, gamma=gamma).fit(X, y), X, y)


@pytest.mark.parametrize("C", [1e3, 1e4, 1e5])
def test_large_costs_on_overlapping_rows(C):
    X, y = blobs(3000, apart=1)
    assert_certified(SVC(C=C, gamma=0.01).fit(X, y), X, y)


@pytest.mark.parametrize("family", [SVR, NuSVR])
@pytest.mark.parametrize("C", [1, 1e6])
@pytest.mark.parametrize("rows", SIZES)
def test_targets_in_the_millions(family, C, rows):
    X, y = data_for(family, rows)
    y = 1e6 * (y + 5)
    assert_certified(family(C=C, gamma=0.3).fit(X, y), X, y)


@pytest.mark.parametrize("family", [SVC, SVR])
@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("case", ["opposite duplicates", "sigmoid", "constant"])
def test_degenerate_problems_end(family, rows, case):
    X, y = blobs(rows)
    if case == "opposite duplicates":
        X, y = np.vstack([X, X]), np.r_[y, 1 - y]
    X = np.full_like(X, 0.1) if case == "constant" else X
    model = family(kernel="sigmoid" if case == "sigmoid" else "rbf", gamma=1.0, coef0=1, C=10)
    assert_certified(model.fit(X, y), X, y)


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("rows", SIZES)
def test_max_iter_counts_steps_and_warns(family, rows):
    X, y = data_for(family, rows)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model = family(gamma=0.3, max_iter=5).fit(X, y)
    assert caught[0].filename == __file__
    certificate = model.certificate_
    assert (certificate.converged, certificate.stop_reason) == (False, "max_iter")
    assert (np.max(model.n_iter_), model.fit_status_) == (5, 1)
    assert certificate.kkt_violation > model.tol
    assert np.isfinite(scores(model, X)).all()
    if family in (SVC, SVR):
        assert certificate.kkt_violation == pytest.approx(violation(model, X, y))


@pytest.mark.parametrize("family", FAMILY)
def test_max_time_warns(family):
    X, y = data_for(family, 700, 3)
    with pytest.warns(ConvergenceWarning, match="Raise max_time"):
        model = family(max_time=1e-9).fit(X, y)
    assert model.certificate_.stop_reason == "max_time"
    assert np.isfinite(scores(model, X)).all()


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("rows", SIZES)
def test_the_progress_bar_ends_on_the_result(family, rows, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    model = family(verbose=True).fit(*data_for(family, rows, 3))
    printed = capsys.readouterr()
    shown = re.search(r"100% violation (\S+)  support vectors (\S+)", printed.err)
    assert float(shown[1]) == pytest.approx(model.certificate_.kkt_violation, rel=0.01, abs=0)
    assert shown[2] == f"{len(model.support_):,}"
    assert not printed.out
