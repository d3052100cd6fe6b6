"""NystromSVC beside scikit-learn's Nystroem with LinearSVC, and on millions of rows."""

import argparse
import time
from typing import Any

import numpy as np

from benchmarks.data import Split
from benchmarks.flights import flights
from benchmarks.harness import isolated, peak_megabytes, print_table, remembered, timed

RANK, GAMMA = 1000, 0.1
ROWS = {"flights": 100_000, "million": 1_000_000, "three-million": 3_000_000}
TEST_ROWS = 50_000


def generated(rows: int) -> Split:
    """Ten normal features, a curved boundary and noisy labels."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(TEST_ROWS + rows, 10))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + (X[:, 3] ** 2 - 1) / 2 + X[:, 4] / 2
    y = np.sign(signal + rng.normal(size=len(X)))
    return Split(X[TEST_ROWS:], y[TEST_ROWS:], X[:TEST_ROWS], y[:TEST_ROWS])


def ours(name: str) -> dict[str, Any]:
    from widemargin import NystromSVC

    X, y, X_test, y_test = (flights if name == "flights" else generated)(ROWS[name])
    NystromSVC(rank=10).fit(X[:3000], y[:3000])  # compiles
    seconds, model = timed(lambda: NystromSVC(rank=RANK, gamma=GAMMA).fit(X, y))
    gap = f"{model.certificate_.kkt_violation:.0e}"
    return _result(seconds, model.score(X_test, y_test)) | {"gap": gap}


def scikit_learn() -> dict[str, Any]:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    X, y, X_test, y_test = flights(ROWS["flights"])
    model = make_pipeline(Nystroem(gamma=GAMMA, n_components=RANK, random_state=0), LinearSVC())
    start = time.perf_counter()
    model.fit(X, y)
    return _result(time.perf_counter() - start, model.score(X_test, y_test)) | {"gap": ""}


def _result(seconds: float, score: float) -> dict[str, Any]:
    return {"seconds": seconds, "score": score, "megabytes": peak_megabytes()}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks nystrom", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(ROWS)}")
    results = []
    for name in parser.parse_args(argv).parts or ROWS:
        results.append((name, "widemargin", isolated(ours, name)))
        if name == "flights":
            peer = remembered("nystrom-flights-scikit-learn", lambda: isolated(scikit_learn))
            results.append((name, "scikit-learn (measured once)", peer))
    print_table(
        ["workload", "rows", "contender", "seconds", "accuracy", "duality gap", "peak MB"],
        [
            [name, f"{ROWS[name]:,}", who, f"{result['seconds']:.1f}", f"{result['score']:.4f}",
             result["gap"], f"{result['megabytes']:.0f}"]
            for name, who, result in results
        ],
    )  # fmt: skip
