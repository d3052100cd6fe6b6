"""The same answers as sklearn.svm, in the same shapes and containers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, svm
from sklearn.base import is_classifier
from sklearn.preprocessing import MinMaxScaler

from tests.estimators.oracle import FAMILY, blobs, data_for, scores
from widemargin import SVC, OneClassSVM
from widemargin.kernels.rows import dense

SHARED = FAMILY[:-1]
ATTRIBUTES = "dual_coef_ intercept_ n_support_ support_ support_vectors_ n_iter_ fit_status_"
ATTRIBUTES += " shape_fit_ coef_ classes_ class_weight_ offset_ n_features_in_"


def assert_same_layout(ours, theirs):
    for name in ATTRIBUTES.split():
        assert hasattr(ours, name) == hasattr(theirs, name), name
        a, b = getattr(ours, name, None), getattr(theirs, name, None)
        assert type(a) is type(b), name
        assert getattr(a, "shape", None) == getattr(b, "shape", None), name
        assert name == "n_iter_" or getattr(a, "dtype", None) == getattr(b, "dtype", None), name


def thinned(X, density, seed):
    return (X + 1) * (np.random.default_rng(seed).random(X.shape) < density)


@pytest.mark.parametrize("family", SHARED)
@settings(max_examples=20)
@given(
    kernel=st.sampled_from(["rbf", "poly", "linear"]),
    rows=st.sampled_from([40, 90, 600]),
    classes=st.integers(2, 5),
    density=st.sampled_from([0.3, 1]),
    container=st.sampled_from([np.asarray, sparse.csr_matrix]),
    seed=st.integers(0, 1000),
)
def test_the_function_is_scikit_learns(family, kernel, rows, classes, density, container, seed):
    X, y = data_for(family, rows, classes, width=8, seed=seed)
    X = thinned(X, density, seed)
    options = {"kernel": kernel, "degree": 2, "coef0": 1, "tol": 1e-7}
    if is_classifier(family()):
        options["decision_function_shape"] = "ovo"
        # This nu leaves a margin, and a free support vector in each class to pin it.
        options |= {"nu": 0.873} if "nu" in family().get_params() else {}
    ours = family(**options).fit(container(X), y)
    theirs = getattr(svm, family.__name__)(**options).fit(X, y)
    expected = scores(theirs, X)
    # scikit-learn keeps its kernel values in float32.
    assert_allclose(scores(ours, container(X)), expected, atol=2e-4 * max(1, abs(expected).max()))


@pytest.mark.parametrize("family", SHARED)
@settings(max_examples=12)
@given(
    kernel=st.sampled_from(["rbf", "linear", "precomputed"]),
    classes=st.integers(2, 5),
    container=st.sampled_from([np.asarray, sparse.csr_matrix, sparse.csr_array]),
    seed=st.integers(0, 1000),
)
def test_the_attributes_are_scikit_learns(family, kernel, classes, container, seed):
    # With more features than rows, the coefficients are unique under every kernel.
    X, y = data_for(family, 35, classes, width=80, seed=seed)
    X = thinned(X, 0.5, seed) / 5
    X = X @ X.T if kernel == "precomputed" else container(X)
    ours = family(kernel=kernel, tol=1e-8).fit(X, y)
    theirs = getattr(svm, family.__name__)(kernel=kernel, tol=1e-8).fit(X, y)
    assert_same_layout(ours, theirs)
    assert_array_equal(ours.support_, theirs.support_)
    # On sparse input without classes, scikit-learn's n_support_ is the number of features.
    counts = theirs.n_support_ if is_classifier(ours) else [len(theirs.support_)]
    assert_array_equal(ours.n_support_, counts)
    for name in "dual_coef_", "intercept_", "support_vectors_", "coef_":
        if hasattr(theirs, name):
            assert_allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)), atol=1e-4)


def test_sparse_attributes_follow_the_configured_interface():
    if "sparse_interface" not in config_context.__doc__:
        pytest.skip("this scikit-learn has one sparse interface")
    X, y = blobs(40)
    with config_context(sparse_interface="sparray"):
        models = (m(kernel="linear").fit(sparse.csr_matrix(X), y) for m in (SVC, svm.SVC))
        assert_same_layout(*models)


@pytest.mark.parametrize("break_ties", [False, True])
def test_votes_and_ties_are_scikit_learns(break_ties):
    X, y = blobs(100, 5, apart=0.5)
    new = 3 * blobs(2000, seed=1)[0]
    ours, theirs = (
        m(kernel="linear", tol=1e-9, break_ties=break_ties).fit(X, y) for m in (SVC, svm.SVC)
    )
    assert ours.ambiguous(new).sum() > 20
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "sigmoid", "gamma": 0.02},
        {"gamma": "auto", "class_weight": "balanced"},
        {"class_weight": {0: 3, 2: 0.5}, "gamma": 0.3},
        {"kernel": lambda X, Z: (X @ Z.T + 1) ** 2, "C": 0.1},
    ],
)
def test_other_options_are_scikit_learns(options):
    X, y = blobs(101, 3)
    ours, theirs = (m(tol=1e-8, **options).fit(X, y) for m in (SVC, svm.SVC))
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_score_samples_is_scikit_learns():
    X, _ = blobs(100)
    ours, theirs = (m(tol=1e-8).fit(X) for m in (OneClassSVM, svm.OneClassSVM))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-5)


@pytest.mark.parametrize(
    ("scaled", "C", "gamma", "correct"),
    [(False, 1, 0.25, 2677), (True, 1, 0.25, 3846), (True, 2, 2, 3875)],
    ids=["66.925%", "96.15%", "96.875%"],
)
def test_the_figures_of_hsu_chang_and_lin(libsvm_data, scaled, C, gamma, correct):
    X, y, X_test, y_test = libsvm_data("svmguide1")
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    model = SVC(C=C, gamma=gamma).fit(X, y)
    right = model.predict(X_test) == y_test
    # A score within tol of zero may fall either way. In the second case one row scores 0.0002,
    # and the exact optimum gets it wrong.
    undecided = abs(model.decision_function(X_test)) < model.tol
    assert (right & ~undecided).sum() <= correct <= (right | undecided).sum()
    assert abs(right.sum() - correct) <= 1
