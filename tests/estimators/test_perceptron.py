import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import KernelPerceptron

ORDER = "The check shuffles the weighted rows, and a perceptron depends on the order of its rows."
unseparated = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def separable(seed, rows):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    y = np.where(X[:, 0] + X[:, 1] > 0.5, 1, -1)
    X[:, 0] += 0.1 * y
    return X, y


def primal_perceptron(X, y, step):
    w, b, mistakes = np.zeros(X.shape[1]), 0.0, np.zeros(len(y), int)
    while (y * (X @ w + b) <= 0).any():
        for i in range(len(y)):
            if y[i] * (X[i] @ w + b) <= 0:
                w, b = w + step * y[i] * X[i], b + step * y[i]
                mistakes[i] += 1
    return w, b, mistakes


@unseparated
@parametrize_with_checks(
    [KernelPerceptron(max_iter=30)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": ORDER,
        "check_sample_weight_equivalence_on_sparse_data": ORDER,
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@settings(max_examples=5)
@given(st.integers(0, 1000), st.sampled_from([30, 600]))
def test_the_dual_form_makes_the_mistakes_of_the_primal_form(seed, rows):
    X, y = separable(seed, rows)
    model = KernelPerceptron(kernel="linear", eta0=0.5).fit(X, y)
    w, b, mistakes = primal_perceptron(X, y, 0.5)
    assert_array_equal(model.mistakes_, mistakes)
    assert_allclose(np.r_[model.coef_[0], model.intercept_], np.r_[w, b], atol=1e-9)
    assert_allclose(model.dual_coef_[0], (0.5 * mistakes * y)[model.support_])


def test_a_weight_is_that_many_consecutive_copies():
    X, y = make_moons(60, noise=0.2, random_state=0)
    weights = np.arange(60) % 5
    weighted = KernelPerceptron().fit(X, y, weights)
    repeated = KernelPerceptron().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-9)
    assert weighted.mistakes_.sum() == repeated.mistakes_.sum()


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_many_classes_are_separated_and_a_seed_repeats(multi_class):
    X, y = load_iris(return_X_y=True)
    options = {"gamma": 5, "multi_class": multi_class, "shuffle": True}
    first, again, other = (
        KernelPerceptron(random_state=seed, **options).fit(X, y) for seed in (0, 0, 1)
    )
    assert first.certificate_.converged
    assert first.score(X, y) == 1
    assert_array_equal(first.mistakes_, again.mistakes_)
    assert (first.mistakes_ != other.mistakes_).any()


@pytest.mark.parametrize("limit", [{"max_iter": 5}, {"max_time": 1e-9}])
def test_overlapping_classes_end_with_a_warning_and_a_true_certificate(limit):
    X, y = make_moons(300, noise=0.3, random_state=0)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = KernelPerceptron(kernel="linear", **limit).fit(X, y)
    errors = np.maximum(0, (1 - 2 * y) * model.decision_function(X))
    assert not model.certificate_.converged
    assert model.certificate_.primal == pytest.approx(errors.sum())


@unseparated
def test_more_passes_never_fit_worse():
    X, y = make_moons(100, noise=0.3, random_state=0)
    scores = [KernelPerceptron(max_iter=n).fit(X, y).score(X, y) for n in range(1, 12)]
    assert scores == sorted(scores)
    assert scores[-1] > scores[0]
