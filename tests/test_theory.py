"""The worked values of a classical course, and the slips that such courses invite."""

from math import factorial

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import laplacian_kernel
from sympy.abc import b, x, y

from widemargin import SVC, KernelPerceptron, LPClassifier, NotSeparableError, lagrange
from widemargin.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Sigmoid, check_mercer

# Samanta, Data Analytics, IIT Kharagpur, 2018: with four digits, and as the course prints them.
EIGHT = np.array(
    [
        *[(0.3858, 0.4687), (0.1763, 0.0579), (0.4057, 0.3529), (0.2146, 0.0099)],
        *[(0.4871, 0.6110), (0.9218, 0.4103), (0.7382, 0.8936), (0.9355, 0.8132)],
    ]
)
PRINTED = np.array(
    [
        *[(0.38, 0.47), (0.18, 0.58), (0.41, 0.35), (0.21, 0.10)],
        *[(0.49, 0.61), (0.92, 0.41), (0.74, 0.89), (0.93, 0.81)],
    ]
)
SIGNS = np.repeat([1, -1], 4)
XOR = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), np.array([-1, -1, 1, 1])
QUADRATIC = Polynomial(degree=2, coef0=1)
POINTS = np.random.default_rng(0).normal(size=(30, 2))


def hard_margin(X, labels, kernel="linear"):
    return SVC(kernel=kernel, C=np.inf).fit(X, labels)


def to_the_digit(actual, expected, decimals):
    assert_allclose(np.ravel(actual), expected, rtol=0, atol=0.5 * 10.0**-decimals)


@pytest.mark.parametrize(
    ("X", "multiplier", "w", "bias"),
    [(EIGHT, 65.550, (-6.6402, -9.3278), 7.9337), (PRINTED, 63.091, (-6.9401, -8.8328), 7.7886)],
)
def test_eight_points(X, multiplier, w, bias):
    model = hard_margin(X, SIGNS)
    assert sorted(model.support_) == [0, 4]
    to_the_digit(model.dual_coef_ * SIGNS[model.support_], [multiplier] * 2, 3)
    to_the_digit(model.coef_, w, 4)
    to_the_digit(model.intercept_, bias, 4)


def test_eight_points_decision_margin_and_the_course_s_rounder_figures():
    model = hard_margin(EIGHT, SIGNS)
    decision = model.decision_function([[0.5, 0.5]])
    to_the_digit(decision, -0.0503, 4)
    to_the_digit(model.margin_, 0.17467, 5)
    assert_allclose(np.abs(model.dual_coef_), 65.52, rtol=1e-3)
    assert_allclose([*model.coef_[0], *model.intercept_], [-6.64, -9.32, 7.93], atol=0.01)
    to_the_digit(decision, -0.05, 2)


def test_eight_points_by_the_kkt_cases():
    constraints = [s * (x * p + y * q + b) >= 1 for (p, q), s in zip(EIGHT, SIGNS, strict=True)]
    solution = lagrange.solve((x**2 + y**2) / 2, inequalities=constraints)
    (case,) = (case for case in solution.cases if case.valid)
    assert case.active == (1, 5)
    to_the_digit([float(case.point[s]) for s in (x, y, b)], [-6.6402, -9.3278, 7.9337], 4)
    to_the_digit(float(case.multipliers[0]), 65.550, 3)
    assert hard_margin(EIGHT, SIGNS).certificate_.primal == pytest.approx(float(solution.minimum))


def test_the_bias_from_a_negative_support_vector_is_minus_one_minus_w_x():
    model = hard_margin(EIGHT, SIGNS)
    assert_allclose(model.intercept_, -1 - model.coef_ @ EIGHT[4])
    assert_allclose(model.intercept_, 1 - model.coef_ @ EIGHT[0])


def test_equality_constraint():
    root = sympy.sqrt(5)
    solution = lagrange.solve(x + 2 * y, [sympy.Eq(x**2 + y**2, 4)])
    assert (solution.minimum, solution.points) == (-10 / root, [{x: -2 / root, y: -4 / root}])
    lowest, other = sorted(solution.cases, key=lambda case: case.value)
    assert lowest.multipliers == (root / 4,)
    assert (other.value, other.local_maximum, lowest.local_maximum) == (10 / root, True, False)


def test_inequalities():
    solution = lagrange.solve((x - 1) ** 2 + (y - 3) ** 2, inequalities=[x + y <= 2, y >= x])
    assert [(c.active, c.point, c.multipliers, c.reasons) for c in solution.cases] == [
        ((), {x: 1, y: 3}, (0, 0), ("breaks constraint 1",)),
        ((1,), {x: 0, y: 2}, (2, 0), ()),
        ((2,), {x: 2, y: 2}, (0, -2), ("breaks constraint 1", "λ2 is negative")),
        ((1, 2), {x: 1, y: 1}, (2, -2), ("λ2 is negative",)),
    ]
    assert (solution.minimum, solution.points) == (2, [{x: 0, y: 2}])


def test_the_dual_and_the_representer_theorem():
    X, labels = make_moons(60, noise=0.2, random_state=0)
    model = SVC(kernel=RBF(), C=5).fit(X, labels)
    coef, vectors = model.dual_coef_[0], model.support_vectors_
    assert (coef * (2 * labels[model.support_] - 1) > 0).all()
    assert coef.sum() == pytest.approx(0, abs=1e-9)
    dual = np.abs(coef).sum() - coef @ RBF()(vectors) @ coef / 2
    assert model.certificate_.dual == pytest.approx(dual)
    assert_allclose(model.decision_function(X), RBF()(X, vectors) @ coef + model.intercept_)
    assert_allclose(
        model.explain(X).groupby("row")["contribution"].sum(), model.decision_function(X)
    )


@pytest.mark.parametrize("power", [1, 1.5, 2, 3])
def test_soft_margin(power):
    X, labels = make_moons(60, noise=0.2, random_state=0)
    C, sign, multipliers = 2.0, 2 * labels - 1, np.zeros(60)
    model = SVC(kernel="linear", C=C, slack_power=power, tol=1e-7).fit(X, labels)
    w, slack = model.coef_[0], model.slack(X, labels)[:, 0]
    multipliers[model.support_] = np.abs(model.dual_coef_[0])
    assert model.certificate_.dual == pytest.approx(w @ w / 2 + C * (slack**power).sum())
    # Moving a violator slack / ‖w‖ along the normal puts it on its margin plane.
    moved = X + np.outer(sign * slack / np.linalg.norm(w), w / np.linalg.norm(w))
    assert_allclose((sign * model.decision_function(moved))[slack > 0], 1)
    if power == 1:
        assert_allclose((C - multipliers) * slack, 0, atol=1e-6)
    else:
        assert_allclose(multipliers, C * power * slack ** (power - 1), atol=1e-3)


def test_one_versus_one_needs_a_classifier_a_pair_and_a_class_must_win_all_of_its_own():
    X, labels = make_blobs(100, centers=5, cluster_std=3, random_state=0)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, labels)
    grid = np.random.default_rng(0).uniform(-12, 12, (3000, 2))
    scores, (first, second) = model.decision_function(grid), np.triu_indices(5, 1)
    assert scores.shape[1] == len(model.margin_) == 5 * 4 / 2
    wins = (np.where(scores > 0, first, second)[..., None] == np.arange(5)).sum(axis=1)
    assert_array_equal(model.ambiguous(grid), wins.max(axis=1) < 4)
    assert model.ambiguous(grid).any()


def test_one_versus_all_takes_the_largest_score_and_wants_exactly_one_positive():
    X, labels = make_blobs(90, centers=3, random_state=0)
    model = SVC(kernel="linear", multi_class="ovr").fit(X, labels)
    scores = model.decision_function(4 * POINTS)
    assert_array_equal(model.predict(4 * POINTS), scores.argmax(axis=1))
    assert_array_equal(model.ambiguous(4 * POINTS), (scores > 0).sum(axis=1) != 1)
    assert model.ambiguous(4 * POINTS).any()


def test_circle():
    X = np.random.default_rng(0).random((100, 2))
    outside = np.linalg.norm(X - 0.5, axis=1) > 0.2
    for linear in (SVC(kernel="linear", C=np.inf), LPClassifier()):
        with pytest.raises(NotSeparableError):
            linear.fit(X, outside)
    Z = X**2 - X
    assert_array_equal(Z.sum(axis=1) > -0.46, outside)
    assert hard_margin(Z, outside).score(Z, outside) == 1
    assert hard_margin(X, outside, QUADRATIC).score(X, outside) == 1


def test_quadratic_maps():
    (p, q), root = POINTS.T, np.sqrt(2)
    homogeneous = np.c_[p**2, root * p * q, q**2]
    assert_allclose(Polynomial(degree=2).feature_map(POINTS), homogeneous)
    mapped = np.c_[homogeneous, root * p, root * q, np.ones(30)]
    assert_allclose(QUADRATIC.feature_map(POINTS), mapped)
    assert_allclose(mapped @ mapped.T, QUADRATIC(POINTS), atol=1e-12)


@pytest.mark.parametrize(("N", "d"), [(2, 2), (3, 4), (10, 3), (256, 2)])
def test_the_number_of_monomials(N, d):
    count = factorial(N + d - 1) // (factorial(d) * factorial(N - 1))
    assert Polynomial(degree=d).feature_map(np.ones((1, N))).shape == (1, count)


def test_a_gaussian_s_gamma_is_one_over_twice_sigma_squared():
    sigma = 1.7
    expected = np.exp(-(cdist(POINTS, POINTS) ** 2) / (2 * sigma**2))
    assert_allclose(RBF(gamma=1 / (2 * sigma**2))(POINTS), expected)


def test_the_laplacian_is_euclidean_and_scikit_learn_s_is_norm_one():
    assert_allclose(Laplacian(0.3)(POINTS), np.exp(-0.3 * cdist(POINTS, POINTS)))
    assert_allclose(Laplacian(0.3, norm=1)(POINTS), laplacian_kernel(POINTS, gamma=0.3))


def test_kernel_algebra():
    first, second = RBF(), Linear()
    K1, K2 = first(POINTS), second(POINTS)
    for kernel, expected in (
        (first + 3, K1 + 3),
        (2 * first, 2 * K1),
        (2 * first + 5 * second, 2 * K1 + 5 * K2),
        (first * second, K1 * K2),
    ):
        assert_allclose(kernel(POINTS), expected)
        assert check_mercer(kernel, POINTS).ok


def test_not_a_kernel():
    class Lopsided(Kernel):
        def matrix(self, X, Z):
            return X - X @ Z.T

    X = POINTS[:, :1]
    report = check_mercer(Lopsided(), X)
    assert (report.ok, report.symmetric) == (False, False)
    assert report.witness @ Lopsided()(X) @ report.witness == pytest.approx(report.min_eigenvalue)
    assert report.min_eigenvalue < 0


def test_the_sigmoid_is_no_mercer_kernel_and_the_solver_still_ends():
    report = check_mercer(Sigmoid(), POINTS)
    assert (report.ok, report.symmetric) == (False, True)
    assert report.witness @ Sigmoid()(POINTS) @ report.witness < -0.1
    assert SVC(kernel=Sigmoid(), C=10).fit(POINTS, POINTS.prod(axis=1) > 0).certificate_.converged


@pytest.mark.parametrize("model", [LPClassifier(), KernelPerceptron(kernel="linear")], ids=repr)
def test_thirty_points_are_separated(model):
    X = 2 * POINTS
    above = X[:, 1] > 1 + X[:, 0]
    assert model.fit(X, above).score(X, above) == 1


def test_the_linear_program_s_right_hand_side_is_one_so_w_is_not_zero():
    margins = SIGNS * LPClassifier().fit(EIGHT, SIGNS).decision_function(EIGHT)
    assert margins.min() == pytest.approx(1)


def test_xor_is_infeasible_until_the_quadratic_kernel():
    X, labels = XOR
    with pytest.raises(NotSeparableError):
        LPClassifier().fit(X, labels)
    model = LPClassifier(kernel=QUADRATIC).fit(X, labels)
    assert_array_equal(model.predict(X), labels)
    assert (model.dual_coef_ * labels[model.support_] > 0).all()


def test_the_perceptron_s_weights_are_its_mistakes_times_the_step():
    model = KernelPerceptron(kernel="linear", eta0=0.1).fit(EIGHT, SIGNS)
    assert model.score(EIGHT, SIGNS) == 1
    assert_allclose(model.coef_[0], 0.1 * (model.mistakes_ * SIGNS) @ EIGHT)
    assert_allclose(model.intercept_, 0.1 * model.mistakes_ @ SIGNS)
