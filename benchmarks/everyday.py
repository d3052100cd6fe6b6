"""The small and many-class fits that people run most, with predictions, beside scikit-learn."""

import argparse
import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets, svm
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.preprocessing import scale

import widemargin
from benchmarks import data
from benchmarks.harness import print_table

SECONDS_EACH = 0.3
MOST_TURNS = 200
PREDICTED_ROWS = 1000


class Case(NamedTuple):
    data: str
    model: str
    options: dict[str, Any]

    def __str__(self) -> str:
        shown = (f"{k}={getattr(v, '__name__', None) or repr(v)}" for k, v in self.options.items())
        return f"{self.model}({', '.join(shown)})"


def blobs(classes: int, rows: int, width: int, spread: float, unit: float = 1) -> tuple:
    """Standard normal centres, with `rows` rows around each."""
    random, y = np.random.default_rng(0), np.repeat(np.arange(classes), rows)
    X = random.normal(size=(classes, width))[y] + spread * random.normal(size=(len(y), width))
    return X / unit, y


def bundled(name: str, *, standardised: bool = True, rows: int | None = None) -> tuple:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (scale(X) if standardised else X)[:rows], y[:rows]


def sampled(name: str, rows: int, *, standardised: bool = False, sparse: bool = False) -> tuple:
    X, y, *_ = data.libsvm(name, sparse=sparse)
    some = np.random.default_rng(0).permutation(len(y))[:rows]
    return scale(X[some]) if standardised else X[some], y[some]


def precomputed() -> tuple:
    X, y = sampled("magic", 3000, standardised=True)
    return rbf_kernel(X), y


def imbalanced() -> tuple:
    return datasets.make_classification(2000, weights=[0.95], flip_y=0.02, random_state=0)


DATA: dict[str, Callable[[], tuple]] = {
    **{name: partial(bundled, name) for name in ("iris", "wine", "diabetes")},
    "cancer": partial(bundled, "breast_cancer"),
    "cancer, unscaled": partial(bundled, "breast_cancer", standardised=False),
    "digits": partial(bundled, "digits", standardised=False),
    "digits, 500 rows": partial(bundled, "digits", standardised=False, rows=500),
    **{
        f"blobs{shape}": partial(blobs, *shape)
        for shape in [
            (300, 8, 128, 1), (300, 8, 10, 1), (60, 15, 128, 1.5), (40, 10, 4096, 5),
            (2, 30, 33, 4), (77, 100, 384, 4), (2, 40, 20000, 30),
        ]
    },
    "blobs(77, 100, 384, 4) / 80": partial(blobs, 77, 100, 384, 4, 80),
    "moons, 1,000 rows": partial(datasets.make_moons, 1000, noise=0.3, random_state=0),
    "5% positive, 2,000 rows": imbalanced,
    "RBF matrix, 3,000 rows": precomputed,
    "heart_scale": partial(sampled, "heart_scale", 270),
    "svmguide3": partial(sampled, "svmguide3", 1243, standardised=True),
    "a9a, 2,000 rows": partial(sampled, "a9a", 2000, sparse=True),
    "letter, 3,000 rows": partial(sampled, "letter", 3000),
    "satimage, 2,000 rows": partial(sampled, "satimage", 2000),
    "kin8nm, 2,000 rows": partial(sampled, "kin8nm", 2000, standardised=True),
    "20news, 2,000 rows": partial(sampled, "20news-tfidf", 2000, sparse=True),
}  # fmt: skip
LINEAR = {"kernel": "linear"}
CASES = [
    Case(*case)
    for case in [
        ("digits", "SVC", LINEAR),
        ("digits, 500 rows", "LinearSVC", {"multi_class": "crammer_singer"}),
        ("blobs(300, 8, 128, 1)", "SVC", LINEAR),
        ("blobs(300, 8, 10, 1)", "SVC", {}),
        ("diabetes", "LinearSVR", {"C": 10}),
        ("blobs(60, 15, 128, 1.5)", "SVC", LINEAR | {"probability": True}),
        ("cancer", "LinearSVC", {}),
        ("blobs(40, 10, 4096, 5)", "SVC", {"C": 10}),
        ("RBF matrix, 3,000 rows", "SVC", {"kernel": "precomputed", "C": 10}),
        ("wine", "SVC", {}),
        ("cancer", "SVC", {}),
        ("digits", "SVC", {}),
        ("digits", "NuSVC", {"nu": 0.2}),
        ("blobs(2, 30, 33, 4)", "SVC", LINEAR),
        ("blobs(77, 100, 384, 4)", "SVC", {"C": 10}),
        ("blobs(77, 100, 384, 4) / 80", "LinearSVC", {}),
        ("iris", "SVC", {}),
        ("iris", "LinearSVC", {}),
        ("heart_scale", "SVC", {"probability": True}),
        ("cancer, unscaled", "SVC", LINEAR),
        ("cancer", "LinearSVC", {"penalty": "l1"}),
        ("cancer", "OneClassSVM", {"nu": 0.1}),
        ("digits", "SVC", {"kernel": "poly"}),
        ("digits", "LinearSVC", {}),
        ("diabetes", "SVR", {"C": 100}),
        ("diabetes", "NuSVR", {"C": 100}),
        ("blobs(2, 40, 20000, 30)", "SVC", LINEAR),
        ("moons, 1,000 rows", "SVC", {"C": 100}),
        ("5% positive, 2,000 rows", "SVC", {"class_weight": "balanced"}),
        ("svmguide3", "SVC", {"kernel": laplacian_kernel}),
        ("svmguide3", "SVC", {"kernel": "sigmoid"}),
        ("a9a, 2,000 rows", "SVC", {}),
        ("a9a, 2,000 rows", "LinearSVC", {"loss": "hinge"}),
        ("letter, 3,000 rows", "SVC", {"C": 10}),
        ("satimage, 2,000 rows", "OneClassSVM", {}),
        ("kin8nm, 2,000 rows", "SVR", {}),
        ("20news, 2,000 rows", "SVC", LINEAR),
        ("20news, 2,000 rows", "LinearSVC", {}),
    ]
]


def seconds_in_turn(*works: Callable[[], Any], each: float = SECONDS_EACH) -> list[float]:
    """The median time of each. They take turns, so that a slow spell falls on all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(MOST_TURNS):
        for work, taken in zip(works, times, strict=True):
            if sum(taken) > 3 * each:  # slow work is timed once
                continue
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
        if len(times[0]) >= 3 and sum(map(sum, times)) > each:
            break
    return [statistics.median(taken) for taken in times]


def measure(case: Case) -> tuple[list[Any], float, float]:
    X, y = DATA[case.data]()
    models = [getattr(library, case.model)(**case.options) for library in (widemargin, svm)]
    models[0].fit(X, y).predict(X[:PREDICTED_ROWS])  # compiles
    fit = seconds_in_turn(*(partial(model.fit, X, y) for model in models))
    X, y = X[:PREDICTED_ROWS], y[:PREDICTED_ROWS]
    predict = seconds_in_turn(*(partial(model.predict, X) for model in models))
    scores = [m.score(X, y) if hasattr(m, "score") else (m.predict(X) > 0).mean() for m in models]
    ratios = fit[1] / fit[0], predict[1] / predict[0]
    row = [case.data, f"`{case}`", f"{1e3 * fit[0]:.3g}" if fit[0] < 1 else f"{1e3 * fit[0]:.0f}"]
    row += [*(f"{ratio:.1f}" for ratio in ratios), "{:.3f}, {:.3f}".format(*scores)]
    return [*row, "yes" if models[0].certificate_.converged else "no"], *ratios


def megabytes(case: Case) -> float:
    """The most that a fit and a prediction hold at once."""
    X, y = DATA[case.data]()
    tracemalloc.start()
    getattr(widemargin, case.model)(**case.options).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("everyday", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases that mention one of these")
    words = parser.parse_args(argv).words or [""]
    warnings.simplefilter("ignore")  # LIBLINEAR often stops short
    cases = [case for case in CASES if any(word in f"{case.data} {case}" for word in words)]
    rows, *ratios = zip(*map(measure, cases), strict=True)
    summary = [
        [name, "", "", *(f"**{of(each):.1f}**" for each in ratios), "", ""]
        for name, of in (("geometric mean", statistics.geometric_mean), ("least", min))
    ]
    header = "Data", "Model", "Fit (ms)", "Fit ×", "Predict ×", "Scores", "Certified"
    print_table(header, [*rows, *summary])
    if many := [case for case in cases if case.data.startswith("blobs(300")]:
        peaks = [[case.data, f"`{case}`", f"{megabytes(case):.0f}"] for case in many]
        print_table(["Data", "Model", "Megabytes"], peaks)
