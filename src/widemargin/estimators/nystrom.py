"""NystromSVC and NystromSVR: kernel models whose cost grows in step with the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from widemargin._docstrings import documented
from widemargin._runtime.sklearn_private import Interval, StrOptions
from widemargin._runtime.threads import own_threads
from widemargin.estimators.base import KernelModel, KernelSVM
from widemargin.estimators.convergence import warn_unless_converged
from widemargin.estimators.dask_input import lazy_on_dask
from widemargin.estimators.kernel_choice import NAMES, fitted_kernel, takes_numbers
from widemargin.estimators.linear import seed_from
from widemargin.estimators.rollback import all_or_nothing
from widemargin.estimators.svc_base import BaseSVC
from widemargin.estimators.weights import Labels, weighted_rows
from widemargin.gram.bind import bind
from widemargin.gram.dask.rows import gathered, is_local
from widemargin.kernels.base import NON_NEGATIVE, POSITIVE
from widemargin.kernels.dot_product import DotProductKernel
from widemargin.kernels.rows import Rows, as_numbers, canonical, take
from widemargin.models.calibration import Folds
from widemargin.models.fit import Fit
from widemargin.models.multiclass import strategy
from widemargin.models.nystrom.landmarks import (
    choose_landmarks,
    warn_of_drowned_columns,
    weighted_sample,
)
from widemargin.models.nystrom.low_rank import LowRank
from widemargin.models.nystrom.placement import features_on
from widemargin.solvers.budget import Budget
from widemargin.solvers.linear.loss import POWERS, Loss
from widemargin.solvers.linear.penalty import KernelPenalty
from widemargin.solvers.linear.watch import Point, Solver, Watch, solve_each

Array = np.ndarray
CANDIDATES_PER_LANDMARK, FEWEST_CANDIDATES = 4, 2000
KERNEL_SAMPLE = 20_000  # rows from which the kernel learns, gamma="scale" included
HIGHEST_RANK = 20_000  # a few matrices of this size, 3 GB each, are alive at once


class _Nystrom(KernelSVM):
    _parameter_constraints: ClassVar[dict[str, list]] = {
        **KernelModel._parameter_constraints,
        "kernel": [StrOptions(NAMES), callable],
        "rank": [Interval(Integral, 1, HIGHEST_RANK, closed="both")],
        "C": POSITIVE,
        "tol": POSITIVE,
        "cache_size": POSITIVE,
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "max_time": [None, *POSITIVE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "device": [str],
    }
    rank: int
    random_state: Any

    def _checked(self, X: Any, *, reset: bool) -> Rows:
        """Numbers keep their type and layout, so that a memory map is never copied."""
        if not takes_numbers(self.kernel):
            return super()._checked(X, reset=reset)
        return canonical(validate_data(self, X, reset=reset, accept_sparse="csr"))

    @contextmanager
    def _low_rank(self, X: Rows, rows: Array, weights: Array) -> Iterator[LowRank]:
        """Settle the kernel and the landmarks on the rows that have weight."""
        rng = np.random.default_rng(seed_from(self.random_state))
        remote = not is_local(X)  # then the kernel learns from partial sums
        count = max(FEWEST_CANDIDATES, CANDIDATES_PER_LANDMARK * self.rank)
        with own_threads(self.n_jobs) as workers, Budget(max_time=self.max_time) as budget:
            sample = weighted_sample(np.ones(len(rows)), max(KERNEL_SAMPLE, count), rng)
            self._kernel = kernel = fitted_kernel(
                self.kernel, self.gamma, self.degree, self.coef0,
                X[rows[sample]] if remote else self._taken(X, rows[sample]), weights[sample],
            )  # fmt: skip
            assert kernel is not None
            candidates = sample[weighted_sample(weights[sample], count, rng)]
            pool = self._taken(X, rows[candidates])
            chosen, K = choose_landmarks(
                bind(kernel, pool, workers, exact=True), self.rank, rng, workers
            )
            if isinstance(kernel, DotProductKernel) and len(chosen) < min(
                self.rank, len(candidates)
            ):
                warn_of_drowned_columns(pool)
            landmarks = self._taken(X, rows[candidates[chosen]])
            features = features_on(
                self.device, kernel, landmarks, K, X, rows, self.cache_size, workers
            )
            yield LowRank(candidates[chosen], features, KernelPenalty(K), budget)

    def _taken(self, X: Rows, rows: Array) -> Rows:
        taken = gathered(take(X, rows))
        return as_numbers(taken) if takes_numbers(self.kernel) else taken

    def _solve(self, model: LowRank, solver: Solver, count: int) -> Fit:
        results = solve_each(
            solver,
            count,
            self.tol,
            self.max_iter,
            model.features.workers,
            self.verbose,
            model.budget,
        )
        return model.fit(results)


@documented
class NystromSVC(_Nystrom, BaseSVC):
    """A kernel classifier for up to millions of rows, whose function rests on `rank` landmarks.

    It minimises the SVM's own objective over all rows, among the functions that the landmarks
    span. More than two classes are fitted one versus all.

    Parameters
    ----------
    $nystrom.rank $gap.C $nystrom.kernel $degree $gamma $coef0
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        What a row pays for its slack. The hinge, as in `SVC`, takes several times as many steps.
    $class_weight $probability $gap.tol $nystrom.cache_size $nystrom.max_iter $nystrom.max_time
    $gap.verbose $nystrom.random_state $n_jobs $device

    Attributes
    ----------
    $nystrom.certificate_ $classes_ $class_weight_ $nystrom.support_ $nystrom.support_vectors_
    $classes.n_support_ $nystrom.dual_coef_ $classes.coef_ $classes.intercept_ $probA_ $probB_
    $gamma_ $classes.n_iter_ $fit_status_ $shape_fit_ $n_features_in_ $feature_names_in_

    See Also
    --------
    SVC : The exact model, whose time grows with about the square of the rows.
    compress : Makes a model small after it is trained.

    References
    ----------
    $williams2001 $chen2025

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from widemargin import NystromSVC
    >>> X, y = make_circles(500, noise=0.05, factor=0.5, random_state=0)
    >>> model = NystromSVC(rank=20).fit(X, y)
    >>> model.score(X, y), model.certificate_.covers
    (1.0, 'the low-rank problem (rank 20)')
    """

    multi_class = "ovr"
    _parameter_constraints: ClassVar = {
        **_Nystrom._parameter_constraints,
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "probability": ["boolean"],
    }

    def __init__(
        self,
        *,
        rank: int = 1000,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        loss: str = "squared_hinge",
        class_weight: Any = None,
        probability: bool = False,
        tol: float = 1e-4,
        cache_size: float = 2000,
        max_iter: int = 1000,
        max_time: float | None = None,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.rank = rank
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.loss = loss
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.max_time = max_time
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def _random(self) -> np.random.RandomState:
        return np.random.RandomState(seed_from(self.random_state))

    def _fit_labels(self, X: Rows, labels: Labels, folds: Folds | None) -> Array:
        positive, cost = strategy(len(labels.classes), "ovr").positive, self.C * labels.weight
        sigmoids = np.empty((2, len(positive) if folds else 0))

        def solver(k: int, watch: Watch) -> Point:
            loss = Loss.hinge(labels.codes == positive[k], cost, POWERS[self.loss])
            point = model.solve(loss, watch)
            if folds:
                sigmoids[:, k] = model.sigmoid(loss, point.w, folds, watch)
            return point

        with self._low_rank(X, labels.rows, labels.copies) as model:
            fit = self._solve(model, solver, len(positive))
        self._set_classifier(X, labels, fit)
        self._set_certificate(fit.certificate)
        return sigmoids


@documented
class NystromSVR(RegressorMixin, _Nystrom):
    """Kernel regression for up to millions of rows, whose function rests on `rank` landmarks.

    It minimises the SVM's own objective over all rows, among the functions that the landmarks span.

    Parameters
    ----------
    $nystrom.rank $gap.C
    epsilon : float, default=0.1
        Errors up to this size cost nothing. It is in the units of y.
    $nystrom.kernel $degree $gamma $coef0
    loss : str, default="squared_epsilon_insensitive"
        What a row pays for its error beyond `epsilon`. The default is the square of that excess.
        "epsilon_insensitive" is the excess itself, as in `SVR`, and takes more steps.
    $gap.tol $nystrom.cache_size $nystrom.max_iter $nystrom.max_time $gap.verbose
    $nystrom.random_state $n_jobs $device

    Attributes
    ----------
    $nystrom.certificate_ $nystrom.support_ $nystrom.support_vectors_ $n_support_
    $nystrom.dual_coef_ $coef_ $intercept_ $gamma_ $n_iter_ $fit_status_ $shape_fit_
    $n_features_in_ $feature_names_in_

    See Also
    --------
    SVR : The exact model, whose time grows with about the square of the rows.
    compress : Makes a model small after it is trained.

    References
    ----------
    $williams2001 $chen2025

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import NystromSVR
    >>> X = np.linspace(0, 6, 500)[:, None]
    >>> model = NystromSVR(rank=20, C=10, epsilon=0.001).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    _parameter_constraints: ClassVar = {
        **_Nystrom._parameter_constraints,
        "epsilon": NON_NEGATIVE,
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def __init__(
        self,
        *,
        rank: int = 1000,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        loss: str = "squared_epsilon_insensitive",
        tol: float = 1e-4,
        cache_size: float = 2000,
        max_iter: int = 1000,
        max_time: float | None = None,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.rank = rank
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.loss = loss
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.max_time = max_time
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows X and their targets y.

        $regressor.fit
        """
        with all_or_nothing(self):
            X, y = self._training_data(X, y, y_numeric=True)
            rows, weights = weighted_rows(sample_weight, len(y))
            loss = Loss.tube(y[rows], self.epsilon, self.C * weights, POWERS[self.loss])
            with self._low_rank(X, rows, weights) as model:
                fit = self._solve(model, lambda _, watch: model.solve(loss, watch), 1)
            self._set_fit(X, rows, fit)
        warn_unless_converged(self.certificate_, self.tol)
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Evaluate the fitted function at each row.

        $regressor.predict
        """
        X = self._new_rows(X)
        return self._expansion.scores(X, self.n_jobs)[:, 0]
