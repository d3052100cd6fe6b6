"""Shapley values beside shap's KernelExplainer over scikit-learn's SVC."""

import argparse
import time
import tracemalloc
from functools import partial
from math import comb
from typing import Any

import numpy as np

from benchmarks.data import libsvm, standardised
from benchmarks.harness import print_table, remembered, timed

BACKGROUND, ROWS = 50, 32
WORKLOADS = {  # the data, its training rows, and the model
    "magic": ("magic", 4000, {"C": 10, "gamma": 0.1}),
    "magic-poly": ("magic", 4000, {"kernel": "poly", "gamma": 0.1, "coef0": 1}),
    "magic-narrow": ("magic", 4000, {"C": 10, "gamma": 1000}),
    "satimage": ("satimage", 4435, {"C": 16, "gamma": 1}),
    "a9a": ("a9a", 2000, {"C": 1, "gamma": 0.05}),
    "usps": ("usps", 2000, {"C": 10, "gamma": 0.01}),
}


def problem(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
    """Two classes, so that both sides explain the same single score."""
    data, count, parameters = WORKLOADS[name]
    X, y, X_test, _ = standardised(libsvm(data)) if data == "magic" else libsvm(data)
    rows = np.random.default_rng(0).permutation(len(y))[:count]
    return X[rows], y[rows] > y.mean(), X_test[:ROWS], parameters


def peer_seconds(name: str) -> float:
    """For one row, with the explainer's default number of samples."""
    import shap
    from sklearn.svm import SVC

    X, y, rows, parameters = problem(name)
    explainer = shap.KernelExplainer(SVC(**parameters).fit(X, y).decision_function, X[:BACKGROUND])
    start = time.perf_counter()
    explainer.shap_values(rows[:1], silent=True)
    return time.perf_counter() - start


def enumerated(score: Any, x: np.ndarray, background: np.ndarray) -> np.ndarray:
    count = len(x)
    subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    mixed = np.where(subsets[:, None], x, background).reshape(-1, count)
    worth = score(mixed).reshape(len(subsets), -1).mean(axis=1)
    chances = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    return np.array(
        [
            chances[subsets[~has].sum(axis=1)] @ (worth[has] - worth[~has])
            for has in subsets.T
        ]
    )  # fmt: skip


def measured(name: str, afresh: bool) -> list[str]:
    from widemargin import SVC, shapley

    X, y, rows, parameters = problem(name)
    model, background = SVC(**parameters).fit(X, y), X[:BACKGROUND]
    alone, _ = timed(partial(shapley, model, rows[:1], background))
    seconds, found = timed(partial(shapley, model, rows, background), repeats=1)
    tracemalloc.start()
    shapley(model, rows, background)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    error = "too many"
    if X.shape[1] <= 12:
        truth = enumerated(model.decision_function, rows[0], background)
        error = f"{np.abs(found.values[0] - truth).max():.0e}"
    peer = remembered(f"shapley-{name}", partial(peer_seconds, name), afresh=afresh)
    return [
        name,
        f"{len(model.support_):,} × {X.shape[1]}",
        f"{peer:.1f}",
        f"{1000 * alone:.1f} ({peer / alone:,.0f}×)",
        f"{1000 * seconds / ROWS:.1f} ({peer * ROWS / seconds:,.0f}×)",
        error,
        f"{np.abs(found.scores - model.decision_function(rows)).max():.0e}",
        f"{peak / 1e6:.1f}",
    ]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks shapley", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--afresh", action="store_true", help="measure shap again")
    options = parser.parse_args(argv)
    print_table(
        ["workload", "vectors × columns", "shap, s a row", "one row, ms", f"each of {ROWS}, ms",
         "error against all subsets", "error of the sum", "peak MB"],
        [measured(name, options.afresh) for name in options.parts or WORKLOADS],
    )  # fmt: skip
