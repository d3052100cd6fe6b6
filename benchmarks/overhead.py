"""Fixed costs: a tiny fit, one row's prediction, start-up and the first compilation."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable

from sklearn import svm
from sklearn.datasets import load_iris

import widemargin
from benchmarks.harness import print_table, timed
from benchmarks.workloads import WORKLOADS

SCRIPT = """
from sklearn.datasets import load_{data}
from {module} import SVC
X, y = load_{data}(return_X_y=True)
SVC().fit(X, y).predict(X)
"""


def main(argv: list[str]) -> None:
    X, y = load_iris(return_X_y=True)
    rows = [
        [
            "fit on iris, ms",
            *in_turns(lambda: widemargin.SVC().fit(X, y), lambda: svm.SVC().fit(X, y)),
        ]
    ]
    rows.append(["one row of iris, ms", *one_row(X, y, X[:1])])
    for name in ("magic", "shuttle", "usps"):
        workload = WORKLOADS[name]
        X_train, y_train, X_test, _ = workload.load()
        times = one_row(X_train, y_train, X_test[:1], C=workload.C, gamma=workload.gamma)
        rows.append([f"one row of {name}, ms", *times])
    for data in ("iris", "digits"):
        ours, theirs = (
            ["-c", SCRIPT.format(data=data, module=m)] for m in ("widemargin", "sklearn.svm")
        )
        peer = process(theirs)
        rows.append([f"new process on {data}, s", process(ours), peer])
        with tempfile.TemporaryDirectory() as empty:
            rows.append(
                [f"first run ever on {data}, s", process(ours, 0, NUMBA_CACHE_DIR=empty), peer]
            )
    rows.append(["widemargin --help, s", process(["-m", "widemargin", "--help"]), None])
    cells = ([name, *("" if t is None else f"{t:.3g}" for t in times)] for name, *times in rows)
    print_table(["", "widemargin", "scikit-learn"], cells)


def in_turns(*works: Callable[[], object]) -> list[float]:
    """Median milliseconds, alternating so that the machine's moods hit all alike."""
    rounds = [[timeit.timeit(work, number=10) * 100 for work in works] for _ in range(31)]
    return [sorted(column)[15] for column in zip(*rounds, strict=True)]


def one_row(X: object, y: object, row: object, **parameters: float) -> list[float]:
    ours, theirs = (module.SVC(**parameters).fit(X, y) for module in (widemargin, svm))
    return in_turns(lambda: ours.predict(row), lambda: theirs.predict(row))


def process(arguments: list[str], repeats: int = 5, **environment: str) -> float:
    def run() -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)

    return timed(run, repeats, slow=float("inf") if repeats else 0)[0]
