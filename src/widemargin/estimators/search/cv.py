"""Support vector machines that choose their own C, gamma and epsilon by cross-validation."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from widemargin.estimators.search.base import BaseSearch, checked_values
from widemargin.estimators.svc import SVC
from widemargin.estimators.svc_base import wants_probability
from widemargin.estimators.svr import SVR
from widemargin.estimators.weights import weighted_labels
from widemargin.models.multiclass import strategy
from widemargin.search.tasks import Classification, Fold, Regression, Task

Array = np.ndarray


class SVCCV(ClassifierMixin, BaseSearch):
    """`SVC` with C and gamma chosen by cross-validation, for the price of a few fits.

    Parameters
    ----------
    Cs, gammas : list of float, default=None
        The values to try. A parameter left at None is searched adaptively, over powers of two.
        A kernel object is searched through its `gamma`; a kernel with none searches C alone.
    cv : int, splitter or iterable of (train, test), default=None
        As in scikit-learn: None is five stratified folds, not shuffled.
    scoring : str or callable, default=None
        Any scikit-learn scorer. None is accuracy.
    learn_metric : bool, default=False
        Learn how much each feature, or each direction, counts in the distance of the "rbf" or
        "laplacian" kernel. Where cross-validation shows a gain, the model's kernel is a `Metric`.
    max_time : float, default=None
        Seconds after which the search ends with its best point so far. The final fit has the
        same limit again.
    verbose : bool, default=False
        Show the progress and the best point on stderr.
    random_state : int, RandomState or None, default=None
        Seeds the subsamples of large data (None acts as 0), and the folds of `probability=True`.
    kernel, degree, coef0, class_weight, probability, multi_class, slack_power, tol, cache_size, \
n_jobs, device
        As in `SVC`.

    Attributes
    ----------
    C_, gamma_ : float
        The chosen values; `gamma_` is None for a kernel without one.
    best_score_ : float
        Their mean score on the held-out rows.
    cv_results_ : dict
        A column for each key and a row for each point that was tried; it loads into pandas.
    best_estimator_ : SVC
        Trained on all rows. Its attributes, such as `certificate_`, are this object's too.
    relevance_ : ndarray of shape (n_features,)
        With `learn_metric`: each feature's share of the model's squared slopes.
    steps_ : list of dict
        With `learn_metric`: each `step` that was tried, its `score`, its `gain` over the best one
        before it, and whether it was `kept`.
    best_params_, best_index_, n_splits_
        As in scikit-learn's GridSearchCV.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> search = SVCCV(Cs=[0.01, 1, 100], gammas=[0.001, 0.1]).fit(X, y)
    >>> search.C_, search.gamma_, round(search.best_score_, 2)
    (1.0, 0.1, 0.98)
    >>> SVCCV().fit(X, y).certificate_.converged
    True
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        **BaseSearch._parameter_constraints,
        **{
            name: SVC._parameter_constraints[name]
            for name in ("class_weight", "probability", "multi_class", "slack_power")
        },
    }
    _refitted, _default_scoring = SVC, "accuracy"

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        probability: bool = False,
        multi_class: str = "ovo",
        slack_power: float = 1.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        n_jobs: int | None = None,
        verbose: bool = False,
        max_time: float | None = None,
        random_state: Any = None,
        device: str = "cpu",
        learn_metric: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.probability = probability
        self.multi_class = multi_class
        self.slack_power = slack_power
        self.tol = tol
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.max_time = max_time
        self.random_state = random_state
        self.device = device
        self.learn_metric = learn_metric

    def decision_function(self, X: Any) -> Array:
        """The signed scores of the refitted model."""
        return self._fitted.decision_function(X)

    @available_if(wants_probability)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`. Needs `probability=True`."""
        return self._fitted.predict_proba(X)

    @available_if(wants_probability)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return self._fitted.predict_log_proba(X)

    def ambiguous(self, X: Any) -> Array:
        """The rows that the refitted model cannot settle; see `SVC.ambiguous`."""
        return self._fitted.ambiguous(X)

    def slack(self, X: Any, y: Any) -> Array:
        """How far each row falls short of the refitted model's margin; see `SVC.slack`."""
        return self._fitted.slack(X, y)

    def _task(self, y: Array, weight: Array, folds: Callable[[], list[Fold]]) -> tuple[Task, Array]:
        labels = weighted_labels(y, weight, self.class_weight)
        codes = np.full(len(y), -1)
        codes[labels.rows] = labels.codes
        scheme = strategy(len(labels.classes), self.multi_class)
        by_class = None if self.class_weight == "balanced" else labels.class_weight
        common = codes, weight, folds(), np.arange(len(y))
        return Classification(*common, scheme, by_class, float(self.slack_power)), labels.classes


class SVRCV(RegressorMixin, BaseSearch):
    """`SVR` with C, gamma and epsilon chosen by cross-validation.

    Parameters
    ----------
    epsilons : list of float, default=None
        The half-widths of the tube to try, in the units of y. None searches adaptively.
    Cs, gammas, cv, scoring, kernel, degree, coef0, tol, cache_size, n_jobs, verbose, max_time, \
random_state, device, learn_metric
        As in `SVCCV`. The default folds are not stratified, and the default score is R².

    Attributes
    ----------
    epsilon_ : float
    C_, gamma_, best_score_, cv_results_, best_estimator_, best_params_, best_index_, n_splits_, \
relevance_, steps_
        As in `SVCCV`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 6, (80, 1))
    >>> search = SVRCV().fit(X, np.sin(X[:, 0]))
    >>> search.best_score_ > 0.99, search.predict([[np.pi / 2]]).round(1).item()
    (True, 1.0)
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        **BaseSearch._parameter_constraints,
        "epsilons": ["array-like", None],
    }
    _refitted, _default_scoring = SVR, "r2"
    _target_checks: ClassVar = {"y_numeric": True}

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        epsilons: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        n_jobs: int | None = None,
        verbose: bool = False,
        max_time: float | None = None,
        random_state: Any = None,
        device: str = "cpu",
        learn_metric: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.epsilons = epsilons
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.max_time = max_time
        self.random_state = random_state
        self.device = device
        self.learn_metric = learn_metric

    @property
    def epsilon_(self) -> float:
        return self.best_params_["epsilon"]

    def _task(self, y: Array, weight: Array, folds: Callable[[], list[Fold]]) -> tuple[Task, None]:
        return Regression(y.astype(np.float64), weight, folds(), np.arange(len(y))), None

    def _epsilons(self) -> list[float] | None:
        return checked_values("epsilons", self.epsilons, zero=True)
