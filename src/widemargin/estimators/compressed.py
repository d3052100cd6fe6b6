"""The estimators that `compress` makes. They predict, and are never trained."""

from functools import partial
from typing import Any, NoReturn

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from widemargin._runtime.threads import slices
from widemargin.estimators.base import KernelModel
from widemargin.estimators.classifier import KernelClassifier
from widemargin.estimators.dask_input import lazy_on_dask
from widemargin.estimators.outliers import OutlierAnswers
from widemargin.kernels.rows import Rows, take
from widemargin.models.calibration import class_probabilities
from widemargin.models.expansion import Expansion
from widemargin.models.explanation import with_own_term

Array = np.ndarray


class Compressed(KernelModel):
    agreement_: float
    n_held_out_: int
    n_original_vectors_: int

    def __init__(self, *, kernel: Any = "rbf", n_jobs: int | None = None) -> None:
        self.kernel = kernel
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise ValueError(
            "A compressed model only predicts. Train the original model again, and compress that."
        )

    def _take(self, expansion: Expansion) -> None:
        """`expansion` has a row of coefficients for each binary problem."""
        self.kernel = self._kernel = expansion.kernel
        self.support_vectors_, self.shape_fit_ = expansion.vectors, expansion.vectors.shape
        self.dual_coef_, self.intercept_ = expansion.coef, expansion.intercept
        self.support_ = np.arange(self.shape_fit_[0], dtype=np.int32)
        self.n_features_in_ = self.shape_fit_[1]
        self._build_expansion()


class CompressedClassifier(Compressed, KernelClassifier):
    """A classifier on few centres, as `compress` returns it. It has no certificate.

    Parameters
    ----------
    kernel : Kernel
    n_jobs, decision_function_shape, break_ties
        As in `SVC`.

    Attributes
    ----------
    agreement_ : float
        The share of held-out rows that get the original's prediction.
    n_held_out_ : int
        How many rows that was measured on. They had no part in the fit.
    n_original_vectors_ : int
    support_vectors_ : ndarray or sparse matrix of shape (n_vectors, n_features)
        The centres, which all binary problems share. `support_` only numbers them.
    dual_coef_ : ndarray of shape (n_problems, n_vectors)
    intercept_ : ndarray of shape (n_problems,)
    classes_, probA_, probB_, coef_
        As in `SVC`.

    Examples
    --------
    >>> from widemargin import SVC, compress
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> small = compress(SVC().fit(X, (X**2).sum(axis=1) > 1), X, n_vectors=5)
    >>> small.predict([[0, 0], [2, 0]]).tolist()
    [False, True]
    """

    probA_: Array
    probB_: Array
    _class_costs: Array | None = None

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        n_jobs: int | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
    ) -> None:
        super().__init__(kernel=kernel, n_jobs=n_jobs)
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The class of each row: with probabilities, the most probable by the class weights."""
        if len(self.probA_):
            costs = 1 if self._class_costs is None else self._class_costs
            return self.classes_[(self.predict_proba(X) * costs).argmax(axis=1)]
        if not hasattr(self, "_order") or len(self.classes_) == 2:
            return super().predict(X)
        # The original came from LIBSVM, where tied votes go by the order of the file's labels.
        by_class = self._strategy.by_class  # type: ignore[attr-defined]
        votes = self._expansion.scores(self._new_rows(X), self.n_jobs, by_class).round()
        return self.classes_[self._order[votes[:, self._order].argmax(axis=1)]]

    @available_if(lambda self: len(self.probA_))
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, by the original's calibration, if it had one."""
        B = -self.probB_ if len(self.classes_) == 2 else self.probB_  # in LIBSVM's sign
        then = partial(class_probabilities, self._strategy, A=self.probA_, B=B)
        return self._expansion.scores(self._new_rows(X), self.n_jobs, then)

    @available_if(lambda self: len(self.probA_))
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def multi_class(self) -> str:  # type: ignore[override]
        return self._multi_class

    def _class_sizes(self) -> None:
        """The centres belong to no class."""


class CompressedRegressor(RegressorMixin, Compressed):
    """A regression on few centres, as `compress` returns it. It has no certificate.

    Parameters
    ----------
    kernel, n_jobs
        As in `CompressedClassifier`.

    Attributes
    ----------
    agreement_ : float
        The R² with which it gives the original's predictions on held-out rows.
    n_held_out_, n_original_vectors_, support_vectors_, dual_coef_, intercept_, coef_
        As in `CompressedClassifier`.

    Examples
    --------
    >>> from widemargin import SVR, compress
    >>> X = np.linspace(0, 6, 500)[:, None]
    >>> small = compress(SVR(epsilon=0.001).fit(X, np.sin(X[:, 0])), X, n_vectors=6)
    >>> small.predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The fitted function at each row."""
        return self._expansion.scores(self._new_rows(X), self.n_jobs)[:, 0]


class CompressedOutlierDetector(OutlierAnswers, Compressed):
    """An outlier detector on few centres, as `compress` returns it. It has no certificate.

    Parameters
    ----------
    kernel, n_jobs
        As in `CompressedClassifier`.

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` minus `decision_function`, as in the original.
    agreement_, n_held_out_, n_original_vectors_, support_vectors_, dual_coef_, intercept_
        As in `CompressedClassifier`.

    Examples
    --------
    >>> from widemargin import OneClassSVM, compress
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> compress(OneClassSVM().fit(X), X, n_vectors=10).predict([[0, 0], [5, 5]]).tolist()
    [1, -1]
    """

    _is_ball = False  # whether k(x, x) is taken from the score

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """Negative for an outlier."""
        X = self._new_rows(X)
        scores = self._expansion.scores(X, self.n_jobs)[:, 0]
        return scores - self._own_similarity(X) if self._is_ball else scores

    def explain(self, X: Any, top: int | None = 10) -> Any:
        """The centres that drive each score, as in `SVDD.explain`."""
        terms = super().explain(X, top)
        if not self._is_ball:
            return terms
        return with_own_term(terms, self._own_similarity(self._new_rows(X)))

    def _own_similarity(self, X: Rows) -> Array:
        assert self._kernel is not None
        tiles = (self._kernel(take(X, rows)) for rows in slices(X.shape[0], 64))
        return np.concatenate([tile.diagonal().copy() for tile in tiles])
