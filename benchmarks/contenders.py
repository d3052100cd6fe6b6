"""One contender on one workload: times, test score and the KKT violation recomputed in float64."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score, r2_score
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.harness import SLOW_SECONDS, timed
from benchmarks.workloads import WORKLOADS, Workload

PEER_CACHE = 2000
EPSILON = 0.1


class Estimator:
    """A contender with scikit-learn's interface."""

    def __init__(self, name: str, workload: Workload, X: Any, y: np.ndarray) -> None:
        options = {"cache_size": PEER_CACHE}
        if name == "widemargin":
            import widemargin as module

            options = {}
        elif name == "scikit-learn":
            from sklearn import svm as module
        else:
            from sklearnex import svm as module
        family = module.SVR if workload.regression else module.SVC
        self.model = family(C=workload.C, gamma=workload.gamma, **options)
        self.dtype = np.float32 if name == "Intel 32" else np.float64
        self.X, self.y = self.convert(X), y

    def convert(self, X: Any) -> Any:
        return X.astype(self.dtype, copy=False)

    def fit(self) -> None:
        self.model.fit(self.X, self.y)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X)

    def expansion(self) -> tuple[np.ndarray, np.ndarray]:
        return self.model.support_, np.ravel(self.model.dual_coef_)


class Libsvm:
    """LIBSVM's own binding, with the conversion of the training data left out of its time."""

    def __init__(self, name: str, workload: Workload, X: Any, y: np.ndarray) -> None:
        from libsvm import svmutil

        self.api = svmutil
        self.problem = svmutil.svm_problem(y, self.convert(X))
        task = f"-s 3 -p {EPSILON}" if workload.regression else "-s 0"
        flags = f"{task} -c {workload.C} -g {workload.gamma} -m {PEER_CACHE} -q"
        self.parameters = svmutil.svm_parameter(flags)

    def convert(self, X: Any) -> Any:
        return sparse.csr_matrix(X)

    def fit(self) -> None:
        self.model = self.api.svm_train(self.problem, self.parameters)

    def predict(self, X: Any) -> np.ndarray:
        return np.array(self.api.svm_predict([], X, self.model, "-q")[0])

    def expansion(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.model.get_sv_indices()) - 1, np.ravel(self.model.get_sv_coef())


def kkt_violation(
    workload: Workload, X: np.ndarray, y: np.ndarray, support: np.ndarray, coef: np.ndarray
) -> float:
    sign = np.where(y == y.max(), 1.0, -1.0)
    b = np.zeros(len(y))
    b[support] = coef if workload.regression else np.abs(coef) * sign[support]
    chunks = np.array_split(X, max(1, len(X) // 2000))
    fitted = np.concatenate(
        [rbf_kernel(chunk, X[support], gamma=workload.gamma) @ b[support] for chunk in chunks]
    )
    C = workload.C * (1 - 1e-6)  # a float32 coefficient at its bound may round to just inside
    if workload.regression:
        rising = (y - fitted - np.where(b < 0, -EPSILON, EPSILON))[b < C]
        falling = (y - fitted - np.where(b > 0, EPSILON, -EPSILON))[b > -C]
    else:
        rising = (sign - fitted)[b < np.maximum(0, C * sign)]
        falling = (sign - fitted)[b > np.minimum(0, C * sign)]
    return float(rising.max() - falling.min())


def measure(name: str, workload_name: str) -> dict[str, float]:
    warnings.simplefilter("ignore", FutureWarning)
    workload = WORKLOADS[workload_name]
    X, y, X_test, y_test = workload.load()
    contender = (Libsvm if name == "LIBSVM" else Estimator)(name, workload, X, y)
    # Our first call may compile, so it never stands in for a measurement.
    slow = {"widemargin": np.inf, "scikit-learn": 2, "LIBSVM": 2}.get(name, SLOW_SECONDS)
    fit_seconds, _ = timed(contender.fit, slow=slow)
    X_test = contender.convert(X_test)
    predict_seconds, predicted = timed(lambda: contender.predict(X_test), slow=slow)
    score = (r2_score if workload.regression else accuracy_score)(y_test, predicted)
    result = {"fit": fit_seconds, "predict": predict_seconds, "score": float(score)}
    if workload.regression or len(np.unique(y)) == 2:
        result["kkt"] = kkt_violation(workload, X, y, *contender.expansion())
    return result
