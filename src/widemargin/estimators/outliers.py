"""Outlier detection: a hyperplane away from the origin, or the smallest enclosing ball."""

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from widemargin._runtime.sklearn_private import Interval
from widemargin.estimators.base import KernelSVM
from widemargin.estimators.dask_input import lazy_on_dask
from widemargin.estimators.rollback import all_or_nothing
from widemargin.estimators.weights import weighted_rows
from widemargin.gram.bind import bind
from widemargin.kernels.rows import Rows, dense
from widemargin.models.expansion import Expansion
from widemargin.models.explanation import with_own_term
from widemargin.models.fit import Fit
from widemargin.models.one_class import fit_ball, fit_half_space
from widemargin.solvers.trainer import Trainer

if TYPE_CHECKING:
    import pandas as pd

Array = np.ndarray


class OutlierAnswers(OutlierMixin):
    """What follows from a `decision_function` that is negative for an outlier."""

    offset_: Array

    @lazy_on_dask
    def score_samples(self, X: Any) -> Array:
        """`decision_function` plus `offset_`: the lower, the more unusual."""
        return self.decision_function(X) + self.offset_

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """1 for an inlier and -1 for an outlier. The boundary counts as inside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)


class BaseOutliers(OutlierAnswers, KernelSVM):
    _parameter_constraints: ClassVar[dict[str, list]] = {
        **KernelSVM._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }
    _sums_to_zero = False

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.max_time = max_time
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on X; y is ignored. A row's weight acts exactly as that many copies of it."""
        with all_or_nothing(self):
            X = self._training_data(X)
            rows, weight = weighted_rows(sample_weight, X.shape[0])
            earlier = self._earlier_coef(X, rows, 1)
            with self._training(X, rows, weight) as trainer:
                guess = None if earlier is None else earlier.toarray()[0]
                self._set_fit(X, rows, self._solve(trainer.on(np.arange(len(rows))), weight, guess))
        self._warn_unless_converged(X)
        return self

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Negative for an outlier, and zero on the boundary."""
        X = self._new_rows(X)
        return self._expansion.scores(X, self.n_jobs)[:, 0]

    def _solve(self, trainer: Trainer, weight: Array, guess: Array | None) -> Fit:
        raise NotImplementedError


class OneClassSVM(BaseOutliers):
    """Outlier detection by the hyperplane that best separates the data from the origin.

    The parameters and attributes of scikit-learn's OneClassSVM keep their meaning.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows is flagged, and at least this share are
        support vectors.
    tol : float, default=1e-3
        The largest KKT violation that counts as converged. The coefficients sum to nu times
        the number of rows; where that is below 1, the violation is taken relative to it.
    kernel, degree, gamma, coef0, shrinking, cache_size, verbose, max_iter, n_jobs, warm_start, \
max_time, device
        As in `SVC`.

    Attributes
    ----------
    certificate_ : Certificate
        `converged`, `stop_reason`, `kkt_violation`, `primal` and `dual`.
    gamma_ : float or None
        The kernel's gamma, with "scale" and "auto" resolved; None if it has none.
    coef_, dual_coef_, fit_status_, intercept_, n_iter_, n_support_, offset_, shape_fit_, \
support_, support_vectors_
        As in scikit-learn.

    Examples
    --------
    >>> model = OneClassSVM(nu=0.1).fit([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> model.predict([[1, 1], [3, 3]]).tolist()
    [1, -1]
    """

    def _solve(self, trainer: Trainer, weight: Array, guess: Array | None) -> Fit:
        fit = fit_half_space(trainer, weight, self.nu, guess)
        self.offset_ = -fit.intercept
        return fit


class SVDD(BaseOutliers):
    """Support vector data description: the smallest ball around the data, in feature space.

    `decision_function` is the squared radius minus a row's squared distance from the centre.
    Where K(x, x) is constant, as under RBF, the ball flags the rows that `OneClassSVM` does.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows lies outside. Any value below one row's share
        gives the ball that encloses them all.
    kernel : as in `SVC`
        "precomputed" values need a constant diagonal, which new rows are taken to share.
    tol : float, default=1e-3
        As in `OneClassSVM`, and relative to the data's spread, so that units do not matter.
    degree, gamma, coef0, shrinking, cache_size, verbose, max_iter, n_jobs, warm_start, \
max_time, device
        As in `SVC`.

    Attributes
    ----------
    radius_ : float
    dual_coef_ : ndarray of shape (1, n_support)
        The centre as a weighted mean of the support vectors; the weights sum to 1.
    coef_ : ndarray of shape (1, n_features)
        The centre itself, under a linear kernel.
    offset_ : ndarray of shape (1,)
        Minus the squared radius, so that `score_samples` is minus the squared distance.
    intercept_ : ndarray of shape (1,)
        The score is 2 * dual_coef_ @ K(support_vectors_, x) - K(x, x) + intercept_.
    certificate_, fit_status_, n_iter_, n_support_, shape_fit_, support_, support_vectors_
        As in `OneClassSVM`.

    Examples
    --------
    >>> ball = SVDD(kernel="linear", nu=0.01).fit([[0, 0], [6, 8], [3, 3], [4, 5]])
    >>> ball.coef_.round(6), round(ball.radius_, 6)
    (array([[3., 4.]]), 5.0)
    """

    @property
    def coef_(self) -> Rows:
        """The centre. Only a linear kernel has one among the features."""
        return super().coef_ / 2

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """The squared radius minus the squared distance from the centre."""
        X = self._new_rows(X)
        return self._expansion.scores(X, self.n_jobs)[:, 0] - self._own_similarity(X)

    def explain(self, X: Any, top: int | None = 10) -> "pd.DataFrame":
        """As in `OneClassSVM`, with one more term for each row: "itself", which is -K(x, x)."""
        return with_own_term(super().explain(X, top), self._own_similarity(self._new_rows(X)))

    def _solve(self, trainer: Trainer, weight: Array, guess: Array | None) -> Fit:
        own = trainer.gram.exact.diagonal(np.arange(len(weight)))
        if self._kernel is None:
            if not np.allclose(own, own[0], rtol=1e-6, atol=0):
                raise ValueError(
                    "SVDD needs K(x, x) for each new row, and a precomputed matrix gives that only "
                    "if its diagonal is constant. Normalise the matrix, or pass the kernel itself."
                )
            self._diagonal, own = float(own[0]), np.full_like(own, own[0])
        fit, squared_norm = fit_ball(trainer, weight, self.nu, guess, own)
        self.offset_ = -fit.intercept - squared_norm
        self.radius_ = float(np.sqrt(max(0.0, -self.offset_[0])))
        return fit

    def _own_similarity(self, X: Rows) -> Array:
        if self._kernel is None:
            return np.full(X.shape[0], self._diagonal)
        return bind(self._kernel, X, exact=True).diagonal(np.arange(X.shape[0]))

    def _build_expansion(self) -> None:
        super()._build_expansion()
        kernel, vectors = self._kernel, self._expansion.vectors
        self._expansion = Expansion(kernel, vectors, 2 * dense(self.dual_coef_), self.intercept_)
