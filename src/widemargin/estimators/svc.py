"""Support vector classification."""

import warnings
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from widemargin._runtime.sklearn_private import Interval
from widemargin.estimators.svc_base import BaseSVC
from widemargin.estimators.weights import Labels
from widemargin.models.classification import Price
from widemargin.models.multiclass import Strategy
from widemargin.models.nu import largest_nu


class SVC(BaseSVC):
    """Support vector classification, with a certificate of convergence.

    The parameters and attributes of scikit-learn's SVC keep their meaning. The additions are
    `C=numpy.inf`, kernel objects, and everything from `slack_power` on.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. `numpy.inf` asks for a hard margin, and raises `NotSeparableError`
        if there is none.
    kernel : {"rbf", "linear", "poly", "sigmoid", "laplacian", "precomputed"}, Kernel or callable
        "laplacian" is exp(-gamma ‖x - z‖), and takes the root of a gamma "scale" or "auto".
        A callable is asked for the matrix between two sets of rows, a tile at a time.
    degree : int, default=3
    gamma : {"scale", "auto"} or float, default="scale"
    coef0 : float, default=0.0
        The parameters of the kernels named by a string. A `Kernel` carries its own.
    shrinking : bool, default=True
        Accepted for compatibility; the solver always shrinks, which changes no result.
    probability : bool, default=False
        Calibrate `predict_proba` on held-out scores. `predict` then gives the class whose
        probability times its class weight is largest, and `decision_function` stays the margin.
    tol : float, default=1e-3
        The largest KKT violation that counts as converged.
    cache_size : float, default=200
        Megabytes of kernel values to keep.
    class_weight : dict or "balanced", default=None
        The cost of an error on each class. It does not move `predict_proba`.
    verbose : bool, default=False
        Show a progress bar on stderr.
    max_iter : int, default=-1
        The most SMO steps for each binary problem; -1 is no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
    break_ties : bool, default=False
    random_state : int, RandomState or None, default=None
        Seeds the folds of `probability=True`.
    slack_power : float, default=1.0
        The primal pays C times the sum of slack to this power, which is 1 or more.
    multi_class : {"ovo", "ovr"}, default="ovo"
        A classifier for each pair of classes, or for each class against the rest.
    n_jobs : int, default=None
        Threads; None is as many as BLAS is allowed. It changes no result.
    warm_start : bool, default=False
        Start from the last fit's coefficients.
    max_time : float, default=None
        Seconds after which to return the best model so far.
    device : str, default="cpu"
        "cuda", "cuda:1" or "mps" trains and predicts on that GPU, through PyTorch.

    Attributes
    ----------
    certificate_ : Certificate
        `converged`, `stop_reason`, `kkt_violation`, `primal` and `dual`.
    gamma_ : float or None
        The kernel's gamma, with "scale" and "auto" resolved; None if it has none.
    margin_ : ndarray
        2 / ‖w‖ for each binary problem.
    classes_, class_weight_, coef_, dual_coef_, fit_status_, intercept_, n_iter_, n_support_, \
probA_, probB_, shape_fit_, support_, support_vectors_
        As in scikit-learn. Under "ovr", `dual_coef_` has a row for each class.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=np.inf).fit([[0, 0], [2, 0], [3, 1]], ["a", "b", "b"])
    >>> model.predict([[1.5, 9]]).item(), model.margin_.round(6).item()
    ('b', 2.0)
    >>> model.certificate_.converged
    True
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        **BaseSVC._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right")],
        "slack_power": [Interval(Real, 1, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        slack_power: float = 1.0,
        multi_class: str = "ovo",
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.slack_power = slack_power
        self.multi_class = multi_class
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.max_time = max_time
        self.device = device

    def _price(self) -> Price:
        return Price(self.C, float(self.slack_power))


class NuSVC(BaseSVC):
    """Support vector classification, with the share of support vectors in place of C.

    The parameters and attributes of scikit-learn's NuSVC keep their meaning. The result is the
    SVC whose C gives that share, so `tol` and the certificate mean what they do there.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows violates the margin, and at least this share are support
        vectors. It can reach twice the smaller class's share of each binary problem.
    kernel, degree, gamma, coef0, shrinking, probability, tol, cache_size, class_weight, verbose, \
max_iter, decision_function_shape, break_ties, random_state, multi_class, n_jobs, warm_start, \
max_time, device
        As in `SVC`, whose attributes it has too.

    Examples
    --------
    >>> model = NuSVC(nu=0.5, kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.support_.tolist(), model.predict([[2.1]]).item()
    ([1, 2], 'b')
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        **BaseSVC._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }
    _if_stalled = (
        "The classes overlap too much for this nu, which leaves next to no margin: raise nu, or "
        "use a more flexible kernel."
    )

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multi_class: str = "ovo",
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.multi_class = multi_class
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.max_time = max_time
        self.device = device

    def _check_labels(self, labels: Labels, scheme: Strategy) -> None:
        nu, totals = self.nu * (1 - 1e-12), np.bincount(labels.codes, labels.sample_weight)
        limit = largest_nu(totals * labels.class_weight, scheme)
        if nu <= limit:
            return
        cause = f"nu={self.nu:g}, and the smaller class's weight allows at most {limit:.6g}"
        if nu > largest_nu(totals, scheme):
            raise ValueError(
                f"specified nu is infeasible: {cause}, twice its share. Lower nu, or set "
                "class_weight='balanced'."
            )
        # scikit-learn ignores class_weight here, so a program that ran there must not fail.
        warnings.warn(f"class_weight is too uneven: {cause}, which is used instead.", stacklevel=5)

    def _price(self) -> Price:
        return Price(nu=self.nu)
