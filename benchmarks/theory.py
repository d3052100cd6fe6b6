"""A composed kernel beside scikit-learn's callable, and kernels on categories and strings."""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_validate

from benchmarks.contenders import PEER_CACHE
from benchmarks.data import folder
from benchmarks.harness import isolated, peak_megabytes, print_table, remembered, timed
from benchmarks.workloads import WORKLOADS

MAGIC = WORKLOADS["magic"]


def mixture(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """0.5 * RBF + 0.5 * Laplacian, in place and by chunks so that the peer holds one matrix."""
    K = np.empty((len(X), len(Z)))
    for start in range(0, len(X), 256):
        squared = euclidean_distances(X[start : start + 256], Z, squared=True)
        both = np.exp(-MAGIC.gamma * squared) + np.exp(-MAGIC.gamma * np.sqrt(squared))
        K[start : start + 256] = 0.5 * both
    return K


def violation(X: np.ndarray, y: np.ndarray, model: Any) -> float:
    """The KKT violation, recomputed in float64 from the plain function."""
    sign, b = np.where(y == y.max(), 1.0, -1.0), np.zeros(len(y))
    b[model.support_] = model.dual_coef_[0]
    gradient = sign - mixture(X, X[model.support_]) @ b[model.support_]
    bound = sign * MAGIC.C
    return float(gradient[b < bound.clip(0)].max() - gradient[b > bound.clip(None, 0)].min())


def composed(contender: str) -> dict[str, float]:
    X, y, X_test, y_test = MAGIC.load()
    if contender == "widemargin":
        from widemargin import SVC
        from widemargin.kernels import RBF, Laplacian

        model = SVC(C=MAGIC.C, kernel=0.5 * RBF(MAGIC.gamma) + 0.5 * Laplacian(MAGIC.gamma))
    else:
        from sklearn.svm import SVC

        model = SVC(C=MAGIC.C, kernel=mixture, cache_size=PEER_CACHE)
    seconds, _ = timed(lambda: model.fit(X, y), slow=np.inf if contender == "widemargin" else 2)
    result = {"fit": seconds, "memory": peak_megabytes()}
    return result | {"score": model.score(X_test, y_test), "kkt": violation(X, y, model)}


def composed_table(afresh: bool) -> None:
    isolated(composed, "widemargin")  # a first run compiles, which is no part of a fit's memory
    ours = isolated(composed, "widemargin")
    peer = remembered(
        "scikit-learn.magic-composed", lambda: isolated(composed, "scikit-learn"), afresh=afresh
    )
    rows = [
        [name, f"{r['fit']:.2f}", f"{r['memory']:,.0f}", f"{r['score']:.4f}", f"{r['kkt']:.5f}"]
        for name, r in (("widemargin", ours), ("scikit-learn, callable", peer))
    ]
    ratios = [f"{peer[key] / ours[key]:.1f}" for key in ("fit", "memory")]
    print_table(
        ["0.5 RBF + 0.5 Laplacian on magic", "Fit, s", "Peak MB", "Accuracy", "KKT violation"],
        [*rows, ["Ratio", *ratios, "", ""]],
    )


def discrete_table() -> None:
    from widemargin import SVC
    from widemargin.kernels import Overlap, Spectrum

    mushrooms = pd.read_csv(folder() / "tables/agaricus-lepiota.data.xz", header=None)
    splice = pd.read_csv(folder() / "tables/splice-sequences.csv")
    sequences, junctions = splice["sequence"], splice["class"]
    letters = np.array([list(sequence) for sequence in sequences])
    rows = []
    for name, kernel, X, y in (
        ("mushroom", Overlap(), mushrooms.iloc[:, 1:], mushrooms[0]),
        *(("splice", Spectrum(k), sequences, junctions) for k in (4, 6, 8)),
        ("splice, a column a position", Overlap(), letters, junctions),
    ):
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        result = cross_validate(SVC(kernel=kernel, C=10), X, y, cv=folds)
        scores, seconds = result["test_score"], np.median(result["fit_time"])
        accuracy = f"{scores.mean():.4f} ± {scores.std():.4f}"
        rows.append([name, f"{len(y):,}", f"`{kernel!r}`", accuracy, f"{seconds:.2f}"])
    print_table(["Data", "Rows", "Kernel", "5-fold accuracy, C = 10", "One fit, s"], rows)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks theory", description=__doc__)
    parser.add_argument("--afresh", action="store_true", help="measure scikit-learn again")
    composed_table(parser.parse_args(argv).afresh)
    discrete_table()
