import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from tests.estimators.oracle import SIZES, base, binary_problems, blobs, naive_gram, violation
from widemargin import SVC, NotSeparableError, NuSVC


@pytest.mark.parametrize("names", [(0, 1), (5, 10), ("cat", "dog")])
@pytest.mark.parametrize("step", [1, -1])
def test_a_positive_score_means_the_second_class(names, step):
    X, y = base()
    labels = np.array(names)[y]
    model = SVC().fit(X[::step], labels[::step])
    assert model.classes_.tolist() == list(names)
    assert_allclose(model.decision_function(X), SVC().fit(X, y).decision_function(X), atol=1e-8)
    assert_array_equal(model.predict(X) == names[1], model.decision_function(X) > 0)
    assert model.score(X, labels) > 0.9


def test_a_label_for_every_row_suggests_regression():
    with pytest.raises(ValueError, match="regression"):
        SVC().fit(np.zeros((47_000, 2)), np.arange(47_000))


def test_a_wild_polynomial_ends():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=r"overflow.*Scale"):
        SVC(kernel="poly", degree=7, gamma=4000, C=0.7).fit(X, y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = SVC(kernel="poly", degree=7, gamma=40, C=0.7).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("copies", [1, 20])
def test_overflow_is_named(copies):
    X, y = base()
    with pytest.raises(ValueError, match=r"overflow.*[Ss]cale"):
        SVC(kernel="poly", degree=100, gamma=1).fit(100 * X.repeat(copies, 0), y.repeat(copies))


def test_gamma_is_one_on_constant_data():
    assert SVC().fit(np.full((40, 2), 0.1), base()[1])._kernel.gamma == 1


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", SIZES)
def test_a_hard_margin_leaves_no_slack(kernel, rows):
    X, y = blobs(rows, 3, apart=7)
    model = SVC(kernel=kernel, gamma=0.3, C=np.inf).fit(X, y)
    assert violation(model, X, y) <= model.tol
    assert model.slack(X, y).max() <= model.tol
    assert model.certificate_.primal == pytest.approx((2 / model.margin_**2).sum())


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("rows", SIZES)
def test_a_hard_margin_refuses_overlap(kernel, rows):
    X, y = blobs(rows, apart=0.5)
    with pytest.raises(NotSeparableError, match="finite C"):
        SVC(kernel=kernel, C=np.inf).fit(np.vstack([X, X[:1]]), np.r_[y, 1 - y[0]])


@pytest.mark.parametrize("rows", SIZES)
def test_one_versus_all_is_a_binary_fit_for_each_class(rows):
    X, y = blobs(rows, 3)
    model = SVC(multi_class="ovr", tol=1e-6).fit(X, y)
    each = np.column_stack([SVC(tol=1e-6).fit(X, y == c).decision_function(X) for c in range(3)])
    assert_allclose(model.decision_function(X), each, atol=1e-5)
    assert model.dual_coef_.shape == (3, len(model.support_))
    assert_array_equal(model.predict(X), each.argmax(axis=1))
    assert_array_equal(model.ambiguous(X), (each > 0).sum(axis=1) != 1)
    assert model.ambiguous(X).any()


def test_a_row_is_ambiguous_when_no_class_wins_all_of_its_pairs():
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(*blobs(60, 3, apart=0.5))
    X = 3 * blobs(2000, seed=1)[0]
    ab, ac, bc = (model.decision_function(X) > 0).T
    assert_array_equal(model.ambiguous(X), (ab == bc) & (ab != ac))
    assert model.ambiguous(X).any()


@pytest.mark.parametrize("family", [SVC, NuSVC])
@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovo"), (4, "ovo"), (3, "ovr")])
def test_margin_and_slack_follow_their_definitions(family, classes, multi_class):
    X, y = blobs(90, classes)
    model = family(gamma=0.3, multi_class=multi_class).fit(X, y)
    K, slack = naive_gram(model, X), model.slack(X, y)
    for k, (sign, b) in enumerate(binary_problems(model, y)):
        assert model.margin_[k] == pytest.approx(2 / np.sqrt(b @ K @ b))
        shortfall = np.maximum(0, 1 - sign * (K @ b + model.intercept_[k]))
        assert_allclose(slack[:, k], np.abs(sign) * shortfall, atol=1e-9)
    with pytest.raises(ValueError, match="label 7"):
        model.slack(X[:1], [7])
