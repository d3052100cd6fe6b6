"""LinearSVC and LinearSVR: models that keep their weight vector."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags, check_random_state
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, check_X_y

from widemargin._docstrings import documented
from widemargin._runtime.sklearn_private import (
    Interval,
    LinearClassifierMixin,
    LinearModel,
    SparseCoefMixin,
    StrOptions,
    validate_params,
)
from widemargin._runtime.threads import own_threads
from widemargin.estimators.convergence import warn_unless_converged
from widemargin.estimators.dask_input import cluster_of, lazy_on_dask, on_workers, refusal
from widemargin.estimators.inputs import check_parameters, checked_numbers, checked_target
from widemargin.estimators.rollback import all_or_nothing
from widemargin.estimators.weights import Labels, weighted_labels, weighted_rows
from widemargin.gram.dask.rows import is_local
from widemargin.kernels.base import NON_NEGATIVE, POSITIVE
from widemargin.kernels.rows import Rows
from widemargin.solvers.budget import Budget
from widemargin.solvers.certificate import combined
from widemargin.solvers.linear.cluster import ClusterDesign
from widemargin.solvers.linear.crammer_singer import crammer_singer
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.lasso import by_columns, lasso
from widemargin.solvers.linear.loss import POWERS, Loss
from widemargin.solvers.linear.solve import solve
from widemargin.solvers.linear.watch import Point, Solver, Watch, solve_each

WORTH_THREADS = 10_000  # numbers in X


def seed_from(random_state: Any) -> int:
    """None is a fixed seed, so that a fit repeats."""
    return 0 if random_state is None else int(check_random_state(random_state).randint(2**31 - 1))


class _LinearSVM(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list]] = {
        "dual": ["boolean", StrOptions({"auto"})],
        "tol": POSITIVE,
        "C": POSITIVE,
        "fit_intercept": ["boolean"],
        "intercept_scaling": [None, *POSITIVE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "n_jobs": [None, Integral],
    }

    def _training_data(self, X: Any, y: Any, **target_checks: Any) -> tuple[Rows, np.ndarray]:
        if not cluster_of(X):
            X = checked_numbers(self, X, reset=True)
            return X, checked_target(self, X, y, **target_checks)
        for name, value in (("penalty", "l1"), ("multi_class", "crammer_singer")):
            if getattr(self, name, None) == value:
                raise refusal(f"{name}={value!r}")
        X = on_workers(self, X)
        return X, checked_target(self, X, y, **target_checks)

    def _scores(self, X: Any) -> np.ndarray:
        if "coef_" not in vars(self):
            check_is_fitted(self)
        X = checked_numbers(self, X, reset=False, order=None)
        return safe_sparse_dot(X, self.coef_.T, dense_output=True) + self.intercept_

    def _design(self, X: Rows, rows: np.ndarray, workers: int) -> Design:
        if not is_local(X):
            return ClusterDesign(X[rows], self.fit_intercept, self.intercept_scaling, workers)
        X = X if len(rows) == X.shape[0] else X[rows]
        return Design(X, self.fit_intercept, self.intercept_scaling, workers)

    def _solve(self, design: Design, solver: Solver, count: int) -> None:
        brief = math.prod(design.matrix.shape) < WORTH_THREADS  # then threads queue for Python
        workers = 1 if brief else design.matrix.workers
        with Budget() as budget:
            results = solve_each(
                solver, count, self.tol, self.max_iter, workers, self.verbose, budget
            )
        weights, certificates, iterations = zip(*results, strict=True)
        self.certificate_, self.n_iter_ = combined(certificates), max(iterations)
        self.coef_, intercept = design.model(np.vstack(weights))
        self.intercept_ = intercept if self.fit_intercept else 0.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@documented
class LinearSVC(LinearClassifierMixin, SparseCoefMixin, _LinearSVM):
    """A linear support vector classifier, for many rows or many features.

    It keeps the weights themselves, so its cost grows in step with the data. It takes
    scikit-learn's parameters, but by default leaves the intercept out of the penalty.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        The norm of the weights that is penalised. "l1" sets weights to zero, and needs the
        squared hinge and `multi_class="ovr"`.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        What a row pays for its slack: its square, or the slack itself, as in `SVC`.
    $linear.dual $gap.tol $gap.C
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        A classifier for each class against the rest, or one joint problem with its own loss.
    $linear.fit_intercept $linear.intercept_scaling
    class_weight : dict or "balanced", default=None
        Multiplies C for the rows of each class; "balanced" evens out the classes' total weights.
        With more than two classes and "ovr", a class's weight counts in its own problem only.
    $linear.verbose $linear.random_state $linear.max_iter $n_jobs

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weight of each feature, in one row for two classes and otherwise a row for each.
    intercept_ : float or ndarray of shape (1,) or (n_classes,)
        The constant term of each score. It is 0.0 without `fit_intercept`.
    $classes_ $gap.certificate_ $linear.n_iter_ $n_features_in_ $feature_names_in_

    See Also
    --------
    SVC : With `kernel="linear"`, has support vectors, probabilities and a hard margin.
    l1_min_c : The C above which an L1 penalty leaves a weight that is not zero.

    References
    ----------
    $fan2008 $crammer2001

    Examples
    --------
    >>> from widemargin import LinearSVC
    >>> model = LinearSVC(loss="hinge").fit([[100], [104]], ["low", "high"])
    >>> model.coef_.round(6), model.intercept_.round(6), model.certificate_.converged
    (array([[-0.5]]), array([51.]), True)
    """

    _parameter_constraints: ClassVar = {
        **_LinearSVM._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "class_weight": [None, dict, StrOptions({"balanced"})],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        class_weight: dict | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows X and their classes y.

        $linear_classifier.fit
        """
        check_parameters(self)
        joint = self.multi_class == "crammer_singer"
        if self.penalty == "l1" and (joint or self.loss == "hinge"):
            other = "multi_class='crammer_singer'" if joint else "loss='hinge'"
            raise ValueError(f"The combination of penalty='l1' and {other} is not supported.")
        with all_or_nothing(self):
            X, y = self._training_data(X, y)
            # A bootstrap sample, given as weights, may miss all classes but one.
            labels = weighted_labels(y, sample_weight, self.class_weight, one_will_do=True)
            with own_threads(self.n_jobs) as workers:
                design = self._design(X, labels.rows, workers)
                (self._fit_jointly if joint else self._fit_each_class)(
                    design, labels, seed_from(self.random_state)
                )
            self.classes_ = labels.classes
        warn_unless_converged(self.certificate_, self.tol)
        return self

    @lazy_on_dask
    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the signed scores of each row.

        Parameters
        ----------
        $linear.X

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score, which is positive for `classes_[1]`. With more, one each.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row.

        $linear_classifier.predict
        """
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def _fit_jointly(self, design: Design, labels: Labels, seed: int) -> None:
        def solver(_: int, watch: Watch) -> Point:
            cost = self.C * labels.weight
            point = crammer_singer(design.matrix, labels.codes, cost, design.free, seed, watch)
            return point._replace(w=point.w[1] - point.w[0]) if len(point.w) == 2 else point

        self._solve(design, solver, 1)

    def _fit_each_class(self, design: Design, labels: Labels, seed: int) -> None:
        binary = len(labels.classes) == 2
        columns = by_columns(design.matrix) if self.penalty == "l1" else None

        def solver(index: int, watch: Watch) -> Point:
            positive, weight = labels.codes == index + binary, labels.weight
            if not binary:
                weight = np.where(positive, weight, labels.sample_weight)
            loss = Loss.hinge(positive, self.C * weight, POWERS[self.loss])
            if columns:
                return lasso(columns, loss, design.free, seed, watch)
            return solve(design.matrix, loss, design.penalty, seed, watch)

        self._solve(design, solver, 1 if binary else len(labels.classes))


@documented
class LinearSVR(RegressorMixin, LinearModel, _LinearSVM):
    """Linear support vector regression, for many rows or many features.

    It keeps the weights themselves, so its cost grows in step with the data. It takes
    scikit-learn's parameters, but by default leaves the intercept out of the penalty.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing. It is in the units of y.
    $gap.tol $gap.C
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        What a row pays for its error beyond `epsilon`: that excess, as in `SVR`, or its square.
    $linear.fit_intercept $linear.intercept_scaling $linear.dual $linear.verbose
    $linear.random_state $linear.max_iter $n_jobs

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weight of each feature.
    intercept_ : float or ndarray of shape (1,)
        The constant term. It is 0.0 without `fit_intercept`.
    $gap.certificate_ $linear.n_iter_ $n_features_in_ $feature_names_in_

    See Also
    --------
    SVR : Regression under any kernel.
    LinearSVC : The linear classifier.

    References
    ----------
    $ho2012

    Examples
    --------
    >>> from widemargin import LinearSVR
    >>> model = LinearSVR(C=10).fit([[0], [1], [2], [3], [4]], [1, 3, 500, 7, 9])
    >>> model.predict([[10]]).round(6)
    array([21.])
    """

    _parameter_constraints: ClassVar = {
        **_LinearSVM._parameter_constraints,
        "epsilon": NON_NEGATIVE,
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        dual: str | bool = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows X and their targets y.

        $linear_regressor.fit
        """
        check_parameters(self)
        with all_or_nothing(self):
            X, y = self._training_data(X, y, y_numeric=True)
            rows, weights = weighted_rows(sample_weight, len(y))
            seed = seed_from(self.random_state)
            loss = Loss.tube(y[rows], self.epsilon, self.C * weights, POWERS[self.loss])
            with own_threads(self.n_jobs) as workers:
                design = self._design(X, rows, workers)
                self._solve(
                    design,
                    lambda _, watch: solve(design.matrix, loss, design.penalty, seed, watch),
                    1,
                )
            self.coef_ = self.coef_.ravel()
        warn_unless_converged(self.certificate_, self.tol)
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        """Evaluate the fitted function at each row.

        $linear_regressor.predict
        """
        return self._scores(X)


@documented
@validate_params(
    {
        "X": ["array-like", "sparse matrix"],
        "y": ["array-like"],
        "loss": [StrOptions({"squared_hinge", "log"})],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [None, Interval(Real, 0, None, closed="neither")],
    },
    prefer_skip_nested_validation=True,
)
def l1_min_c(
    X: Any,
    y: Any,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float | None = None,
) -> float:
    """Find the C at and below which an L1 penalty sets every penalised weight to zero.

    A search over C for `LinearSVC(penalty="l1")` need not go lower. Give `fit_intercept` and
    `intercept_scaling` the values of the model that is to be fitted, which has no class weights.

    Parameters
    ----------
    $linear.X $labels.y
    loss : {"squared_hinge", "log"}, default="squared_hinge"
        The loss of `LinearSVC`, or that of logistic regression.
    $linear.fit_intercept $linear.intercept_scaling

    Returns
    -------
    float
        The largest C whose model uses no feature.

    Raises
    ------
    ValueError
        If every C gives weights of zero on this data.

    See Also
    --------
    LinearSVC : Selects features under `penalty="l1"`.

    Examples
    --------
    >>> from widemargin import l1_min_c
    >>> l1_min_c([[100], [104]], [0, 1])
    0.125
    """
    X, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
    signs = LabelBinarizer(neg_label=-1).fit_transform(y).astype(float)
    constant = (intercept_scaling or 0) if fit_intercept else 0
    if fit_intercept and intercept_scaling is None:
        signs -= signs.mean(axis=0)  # what the best intercept leaves unexplained
    pull = max(np.abs(X.T @ signs).max(), constant * np.abs(signs.sum(axis=0)).max())
    if not pull:
        raise ValueError("Ill-posed l1_min_c: on this data every C gives weights of zero.")
    return float((0.5 if loss == "squared_hinge" else 2.0) / pull)
