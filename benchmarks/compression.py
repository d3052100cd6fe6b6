"""Compressed models beside their originals: accuracy, file size and time."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import fashion, libsvm
from benchmarks.harness import print_table, timed
from benchmarks.workloads import WORKLOADS, Workload

CASES = {  # with the factor by which the vectors shrink; None is the linear kernel
    "a9a": (WORKLOADS["a9a"], 50),
    "magic": (WORKLOADS["magic"], 50),
    "cod-rna": (Workload(partial(libsvm, "cod-rna"), 10, 0.125), 50),
    "satimage": (Workload(partial(libsvm, "satimage"), 16, 1), 10),
    "usps": (WORKLOADS["usps"], 10),
    "fashion10k": (Workload(partial(fashion, 10_000), 10, 0.01), 10),
    "a9a-linear": (WORKLOADS["a9a"], None),
}


def kilobytes(model: Any) -> str:
    from widemargin import save

    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "model.wm"))
        return f"{path.stat().st_size / 1000:,.0f}"


def measured(name: str, seeds: int) -> list[str]:
    from widemargin import SVC, compress

    workload, factor = CASES[name]
    X, y, X_test, y_test = workload.load()
    model = SVC(C=workload.C, gamma=workload.gamma, kernel="rbf" if factor else "linear").fit(X, y)
    size = len(model.support_) // factor if factor else None
    slow, before = timed(partial(model.predict, X_test))
    compress(model, X[:20], 2)  # loads the compiled code
    start = time.perf_counter()
    small = compress(model, X, size)
    seconds = time.perf_counter() - start
    fast, after = timed(partial(small.predict, X_test))
    accuracy = np.mean(before == y_test)
    others = [compress(model, X, size, random_state=seed) for seed in range(1, seeds)]
    losses = [100 * (accuracy - each.score(X_test, y_test)) for each in (small, *others)]
    return [
        name,
        f"{len(model.support_):,} → {len(small.support_):,}",
        f"{accuracy:.2%} → {np.mean(after == y_test):.2%}",
        ", ".join(f"{loss:z.2f}" for loss in losses),
        f"{np.mean(small.predict(X) == model.predict(X)):.1%}, {small.agreement_:.1%}, "
        f"{np.mean(after == before):.1%}",
        f"{kilobytes(model)} → {kilobytes(small)}",
        f"{1e6 * slow / len(y_test):.2f} → {1e6 * fast / len(y_test):.2f}",
        f"{seconds:.1f}",
    ]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks compression", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seeds", type=int, default=1, help="how many to give the loss for")
    options = parser.parse_args(argv)
    print_table(
        ["model", "vectors", "test accuracy", "points lost", "agreement: training, stated, test",
         "file, kB", "predict, µs a row", "compress, s"],
        [measured(name, options.seeds) for name in options.parts or CASES],
    )  # fmt: skip
