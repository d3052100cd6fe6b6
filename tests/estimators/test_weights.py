"""A weight acts exactly as that many copies of its row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from tests.estimators.oracle import FAMILY, base, blobs, data_for, scores
from widemargin import SVC, NuSVC
from widemargin.kernels import RBF, Mahalanobis


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("kernel", ["rbf", Mahalanobis()], ids=str)
@pytest.mark.parametrize("rows", [40, 500])
def test_whole_weights_are_repeats(family, kernel, rows):
    X, y = base() if rows == 40 else data_for(family, rows)
    weight = np.random.default_rng(1).integers(5, size=rows)
    options = {"kernel": kernel, "tol": 1e-7}
    if family in (SVC, NuSVC):
        options["class_weight"] = "balanced"
    weighted = family(**options).fit(X, y, weight)
    repeated = family(**options).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(scores(weighted, X), scores(repeated, X), atol=1e-5)


@pytest.mark.parametrize("family", [SVC, NuSVC])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("absent", range(3))
def test_a_class_of_no_weight_is_left_out(family, container, absent):
    X, y = blobs(60, 3)
    expected = family().fit(X[y != absent], y[y != absent])
    by_row = family().fit(container(X), y, y != absent)
    for model in by_row, family(class_weight={absent: 0}).fit(container(X), y):
        assert_array_equal(model.classes_, expected.classes_)
        assert_array_equal(model.predict(container(X)), expected.predict(X))


@pytest.mark.parametrize("family", FAMILY)
def test_support_counts_the_rows_of_no_weight(family):
    X, y = base()
    weight = np.arange(40) >= 10
    model = family(gamma=0.5).fit(X, y, weight)
    assert_array_equal(X[model.support_], model.support_vectors_)
    assert model.support_.min() >= 10
    precomputed = family(kernel="precomputed").fit(RBF(0.5)(X), y, weight)
    assert_allclose(scores(precomputed, RBF(0.5)(X)), scores(model, X), atol=1e-7)


def test_nu_svc_respects_class_weights():
    X, y = base()
    by_class = NuSVC(nu=0.3, gamma=0.5, class_weight={0: 5, 1: 1}).fit(X, y)
    by_row = NuSVC(nu=0.3, gamma=0.5).fit(X, y, np.where(y, 1, 5))
    assert_allclose(scores(by_class, X), scores(by_row, X), atol=1e-8)
    assert not np.allclose(scores(by_class, X), scores(NuSVC(nu=0.3, gamma=0.5).fit(X, y), X))


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("weight", [np.zeros(40), -np.ones(40), np.r_[-1, np.ones(39)]])
def test_useless_weights_are_refused(family, weight):
    with pytest.raises(ValueError, match=r"(?i)sample.weight"):
        family().fit(*base(), weight)


@pytest.mark.parametrize("family", [SVC, NuSVC])
def test_weight_on_one_class_alone_is_refused(family):
    X, y = base()
    with pytest.raises(ValueError, match="sample_weight"):
        family().fit(X, y, y)


@pytest.mark.parametrize("class_weight", [{"typo": 2}, {0: -1}, {0: np.inf}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        SVC(class_weight=class_weight).fit(*base())


def test_exact_values_under_a_class_weight():
    model = SVC(kernel="linear", C=100, class_weight={-1: 0.5}).fit([[0], [11], [10]], [-1, -1, 1])
    assert_allclose([model.coef_.item(), model.intercept_.item()], [0.2, -1])
    assert_allclose(model.dual_coef_, [[-5.02, -50, 55.02]])


@pytest.mark.parametrize("model", [SVC(), NuSVC(nu=0.3)], ids=repr)
def test_stated_class_weights_count_in_the_default_gamma(model):
    X = np.random.default_rng(0).normal(size=(40, 2)) * np.repeat([[1], [3]], 20, axis=0)
    y = np.repeat([0, 1], 20)
    by_class = clone(model).set_params(class_weight={0: 5}).fit(X, y)
    repeated = clone(model).fit(X.repeat(5 - 4 * y, axis=0), y.repeat(5 - 4 * y))
    np.testing.assert_allclose(
        by_class.decision_function(X), repeated.decision_function(X), atol=1e-7
    )
