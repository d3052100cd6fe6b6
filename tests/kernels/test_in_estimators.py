"""Every kernel in every kernel estimator, in a search and in a model file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV

import widemargin
from widemargin.kernels import (
    RBF,
    Chi2,
    Kernel,
    Laplacian,
    Linear,
    Mahalanobis,
    OnColumns,
    Overlap,
    Polynomial,
    Sigmoid,
    Spectrum,
)

TRAIN = 300  # above the size whose Gram matrix is stored, so that tiles are used
random = np.random.default_rng(0)
y = np.arange(TRAIN + 30) % 3
NUMBERS = random.random((len(y), 3)) + 0.7 * np.eye(3)[y]
WORDS = np.array(["".join(random.choice(list("abcde"[k : k + 3]), 9)) for k in y], dtype=object)
CATEGORIES = np.array(list("pqrstuvw"), dtype=object)[(4 * NUMBERS).astype(int)]
WORDS[[5, -2]], WORDS[-1] = None, "abxyz"
CATEGORIES[[5, -2], 0], CATEGORIES[-1, 1] = None, "unseen"
TABLE = pd.DataFrame(NUMBERS, columns=list("uvw")).assign(kind=CATEGORIES[:, 0], word=WORDS)


class Cauchy(Kernel):
    def __init__(self, width=1.0):
        self.width = width

    def matrix(self, X, Z):
        return 1 / (1 + ((X[:, None] - Z[None]) ** 2).sum(axis=2) / self.width**2)


MIXED = OnColumns(Mahalanobis(), TABLE.columns[:3]) + OnColumns(Overlap(), "kind") * OnColumns(
    Spectrum(2), "word"
)
KERNELS = {
    "linear": (2 * Linear(), NUMBERS, "k1__value"),
    "polynomial": (Polynomial(2, coef0=1), NUMBERS, "gamma"),
    "rbf": (RBF(), NUMBERS, "gamma"),
    "laplacian": (Laplacian(), NUMBERS, "gamma"),
    "manhattan": (Laplacian(norm=1), NUMBERS, "gamma"),
    "sigmoid": (Sigmoid(0.05), NUMBERS, "gamma"),
    "mahalanobis": (Mahalanobis(), NUMBERS, "gamma"),
    "chi2": (Chi2(), NUMBERS, "gamma"),
    "sum": (0.5 * RBF() + 0.5 * Laplacian(), NUMBERS, "k1__k2__gamma"),
    "overlap": (Overlap() + 1, CATEGORIES, "k2__value"),
    "spectrum": (Spectrum(2), WORDS.tolist(), "k"),
    "columns": (MIXED, TABLE, "k1__kernel__gamma"),
    "own": (Cauchy(), NUMBERS, "width"),
}
ESTIMATORS = {
    "SVC": {"tol": 1e-7},
    "NuSVC": {"tol": 1e-7},
    "SVR": {"tol": 1e-7},
    "NuSVR": {"tol": 1e-7},
    "OneClassSVM": {"tol": 1e-7},
    "SVDD": {"tol": 1e-7},
    "LPClassifier": {"C": 1},
    "KernelPerceptron": {"max_iter": 5},
}
every_kernel = pytest.mark.parametrize(("kernel", "X", "parameter"), KERNELS.values(), ids=KERNELS)


def scores(model, X):
    return model.predict(X) if is_regressor(model) else model.decision_function(X)


@pytest.mark.filterwarnings("ignore:The perceptron reached")
@pytest.mark.parametrize("name", ESTIMATORS)
@every_kernel
def test_a_kernel_gives_the_model_of_its_plain_definition(name, kernel, X, parameter):
    train, test, target = X[:TRAIN], X[TRAIN:], y[:TRAIN] == 0
    model = getattr(widemargin, name)(kernel=kernel, **ESTIMATORS[name]).fit(train, target * 1.0)
    K = clone(kernel).fit(train)(X)
    lookup = clone(model).set_params(
        kernel=lambda i, j: K[np.ix_(*(a[:, 0].astype(int) for a in (i, j)))]
    )
    rows = np.arange(len(y))[:, None]
    lookup.fit(rows[:TRAIN], target * 1.0)
    assert_allclose(scores(model, test), scores(lookup, rows[TRAIN:]), atol=1e-4)


@every_kernel
def test_a_kernel_works_in_the_approximate_estimators(kernel, X, parameter):
    train, test = X[:TRAIN], X[TRAIN:]
    options = {"kernel": kernel, "C": 10, "rank": 40, "random_state": 0}
    classifier = widemargin.NystromSVC(**options).fit(train, y[:TRAIN])
    assert classifier.score(test, y[TRAIN:]) > 0.8
    assert widemargin.NystromSVR(**options).fit(train, y[:TRAIN]).score(test, y[TRAIN:]) > 0.5


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@every_kernel
def test_a_kernel_works_in_the_self_tuning_estimators(name, kernel, X, parameter):
    tuned = parameter in ("gamma", "k1__kernel__gamma")
    options = {"Cs": [1, 4], "cv": 2} | ({"gammas": [0.1]} if tuned else {})
    options |= {"epsilons": [0.1]} if name == "SVR" else {}
    search = getattr(widemargin, f"{name}CV")(kernel=kernel, **options).fit(X[:60], y[:60])
    chosen = clone(kernel).set_params(**{parameter: 0.1}) if tuned else kernel
    plain = getattr(widemargin, name)(kernel=chosen, C=search.C_).fit(X[:60], y[:60])
    assert_allclose(scores(search, X), scores(plain, X), atol=0.02)


@every_kernel
def test_a_kernel_s_parameters_are_searched(kernel, X, parameter):
    grid = {f"kernel__{parameter}": [1, 3]}
    search = GridSearchCV(widemargin.SVC(kernel=kernel), grid, cv=2, error_score="raise")
    best = search.fit(X[:90], y[:90]).best_estimator_
    by_hand = clone(kernel).set_params(**{parameter: search.best_params_[f"kernel__{parameter}"]})
    assert_array_equal(
        scores(best, X), scores(widemargin.SVC(kernel=by_hand).fit(X[:90], y[:90]), X)
    )


@every_kernel
def test_a_model_file_keeps_the_kernel_or_refuses_a_user_s_own(kernel, X, parameter, tmp_path):
    model, path = widemargin.SVC(kernel=kernel).fit(X[:60], y[:60]), tmp_path / "model"
    if isinstance(kernel, Cauchy):
        with pytest.raises((TypeError, ValueError), match="Cauchy"):
            widemargin.save(model, path)
    else:
        widemargin.save(model, path)
        assert_array_equal(scores(widemargin.load(path), X), scores(model, X))
