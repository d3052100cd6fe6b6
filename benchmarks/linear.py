"""LinearSVC beside LIBLINEAR, and SVC(kernel="linear") beside scikit-learn."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.data import Split, coats, first_rows, libsvm
from benchmarks.flights import flights
from benchmarks.harness import isolated, print_table, remembered, timed


def two_halves() -> Split:
    X, y, X_test, y_test = libsvm("20news-tfidf", sparse=True)
    return Split(X, np.sign(y - 9.5), X_test, np.sign(y_test - 9.5))


WORKLOADS: dict[str, tuple[Callable[[], Split], float]] = {
    "a9a": (partial(libsvm, "a9a", sparse=True), 1),
    "w8a-8000": (partial(first_rows, "w8a", 8000, sparse=True), 1),  # binary, and few positives
    "cod-rna": (partial(libsvm, "cod-rna"), 1),
    "coats": (coats, 1),
    "flights": (flights, 1),
    "20news-tfidf": (partial(libsvm, "20news-tfidf", sparse=True), 10),
    "20news-halves": (two_halves, 10),
}
POWERS = {"squared_hinge": 2, "hinge": 1}
PEER_SOLVERS = {"squared_hinge": (2, 1), "hinge": (3,)}
PEER_TOLERANCES = (3, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 1e-4, 1e-5)
ALLOWED_EXCESS = 1e-3
PATIENCE = 30  # scikit-learn is stopped at this multiple of our time


def judged(split: Split, C: float, loss: str, coef: np.ndarray) -> dict[str, float]:
    """The objective and the accuracy of weights with a row for each problem."""
    classes = np.unique(split.y)
    signs = np.where(split.y[:, None] == classes[-len(coef) :], 1, -1)
    slack = np.maximum(0, 1 - signs * (split.X @ coef.T))
    scores = split.X_test @ coef.T
    predicted = classes[scores.argmax(axis=1) if len(coef) > 1 else (scores[:, 0] > 0).astype(int)]
    objective = (coef**2).sum() / 2 + C * (slack ** POWERS[loss]).sum()
    return {"objective": objective, "score": np.mean(predicted == split.y_test)}


def ours(split: Split, C: float) -> dict[str, dict[str, float]]:
    from widemargin import LinearSVC

    results = {}
    for loss in POWERS:
        fit = partial(LinearSVC(C=C, loss=loss, fit_intercept=False).fit, split.X, split.y)
        seconds, model = timed(fit, slow=np.inf)
        results[loss] = judged(split, C, loss, model.coef_)
        results[loss] |= {"seconds": seconds, "bound": model.certificate_.dual}
    return results


def liblinear(name: str, split: Split, C: float, loss: str, best: float) -> dict[str, Any]:
    """Its fastest solver at the loosest tolerance that is close enough; else the closest."""
    from liblinear import liblinearutil as api
    from liblinear.liblinear import PRINT_STRING_FUN

    problem = api.problem(split.y, sparse.csr_matrix(split.X))

    def run(flags: str, slow: float) -> dict[str, Any]:
        log: list[bytes] = []
        parameters = api.parameter(f"{flags} -c {C}")
        parameters.print_func = PRINT_STRING_FUN(log.append)
        seconds, model = timed(lambda: api.train(problem, parameters), slow=slow)
        capped = sum(b"max number of iterations" in line for line in log)
        order = np.argsort(model.get_labels())
        outputs = len(order) if len(order) > 2 else 1
        coef = np.ctypeslib.as_array(model.w, (model.nr_feature, outputs)).T
        coef = coef[order] if outputs > 1 else coef * (1 if order[0] else -1)
        details = {"seconds": seconds, "flags": flags, "capped": capped >= len(coef)}
        return judged(split, C, loss, coef) | details

    def rank(result: dict[str, Any]) -> tuple[float, float]:
        return max(result["objective"] / best - 1, ALLOWED_EXCESS), result["seconds"]

    def search() -> str:
        tried: list[dict[str, Any]] = []
        for solver in PEER_SOLVERS[loss]:
            for tolerance in PEER_TOLERANCES:
                tried.append(run(f"-s {solver} -e {tolerance}", slow=0))
                excess, seconds = rank(min(tried, key=rank))
                beaten = excess == ALLOWED_EXCESS and tried[-1]["seconds"] >= seconds
                # Once all of its problems end at the cap, a tighter tolerance changes nothing.
                if beaten or tried[-1]["capped"]:
                    break
        return min(tried, key=rank)["flags"]

    return run(remembered(f"liblinear-flags-{name}-{loss}", search), slow=1)


def against_liblinear(names: list[str]) -> None:
    rows, ratios = [], []
    for name in names:
        load, C = WORKLOADS[name]
        split = load()
        for loss, own in isolated(ours, split, C).items():
            peer = isolated(liblinear, name, split, C, loss, own["objective"])
            ratios.append(peer["seconds"] / own["seconds"])
            rows.append([name, loss, *_cells(own, own), peer["flags"], *_cells(peer, own)])
            rows[-1].append(f"{ratios[-1]:.1f}")
    cells = ["above optimum", "accuracy"]
    header = ["workload", "loss", "widemargin s", *cells, "LIBLINEAR", "s", *cells, "ratio"]
    print_table(header, rows)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}.\n")


def _cells(result: dict[str, float], own: dict[str, float]) -> list[str]:
    excess = result["objective"] / own["bound"] - 1
    return [f"{result['seconds']:.3f}", f"{abs(excess):.3%}", f"{result['score']:.4f}"]


def our_svc(split: Split) -> tuple[float, float, float]:
    from widemargin import SVC

    X, y, X_test, y_test = split
    seconds, model = timed(lambda: SVC(kernel="linear").fit(X, y), slow=np.inf)
    return seconds, model.certificate_.kkt_violation, model.score(X_test, y_test)


def their_svc(X: Any, y: np.ndarray, loaded: Any) -> None:
    from sklearn.svm import SVC

    loaded.set()
    SVC(kernel="linear", cache_size=2000).fit(X, y)


def against_scikit_learn() -> None:
    rows, context = [], multiprocessing.get_context("spawn")
    for name in ("magic", "a9a"):
        split = libsvm(name, sparse=name == "a9a")
        seconds, violation, score = isolated(our_svc, split)
        loaded = context.Event()
        peer = context.Process(target=their_svc, args=(split.X, split.y, loaded))
        peer.start()
        loaded.wait()
        start = time.perf_counter()
        peer.join(PATIENCE * seconds)
        theirs, over = time.perf_counter() - start, "over " * peer.is_alive()
        peer.kill()
        figures = [f"{seconds:.3f}", f"{violation:.1e}", f"{score:.4f}"]
        rows.append([name, *figures, f"{over}{theirs:.1f}", f"{over}{theirs / seconds:.0f}"])
    print_table(["workload", "widemargin s", "KKT", "accuracy", "scikit-learn s", "ratio"], rows)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks linear", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(WORKLOADS)} and svc")
    parts = parser.parse_args(argv).parts or [*WORKLOADS, "svc"]
    if names := [part for part in parts if part != "svc"]:
        against_liblinear(names)
    if "svc" in parts:
        against_scikit_learn()
