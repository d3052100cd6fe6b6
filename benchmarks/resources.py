"""Two threads against one, peak memory, and all 60,000 rows of Fashion-MNIST."""

import time
from pathlib import Path

import widemargin
from benchmarks.data import fashion
from benchmarks.harness import isolated, peak_megabytes, print_table, timed
from benchmarks.workloads import WORKLOADS, Workload

ALL = WORKLOADS | {"fashion60k": Workload(lambda: fashion(60_000, 10_000), 10, 0.01)}
CACHE, ALLOWANCE = 200, 300


def main(argv: list[str]) -> None:
    rows = []
    for name in WORKLOADS:
        one, two = (isolated(fit_seconds, name, threads) for threads in (1, 2))
        rows.append([name, f"{one:.3g}", f"{two:.3g}", f"{one / two:.2f}"])
    print_table(["Seconds to fit", "One thread", "Two threads", "×"], rows)
    header = [
        "Megabytes",
        "Data",
        "Peak",
        "Twice the data, the cache and 300",
        "Seconds",
        "Accuracy",
    ]
    print_table(
        header, (isolated(footprint, name) for name in ("a9a", "w8a", "coats", "fashion60k"))
    )


def fit_seconds(name: str, threads: int) -> float:
    X, y, *_ = ALL[name].load()
    family = widemargin.SVR if ALL[name].regression else widemargin.SVC
    model = family(C=ALL[name].C, gamma=ALL[name].gamma, n_jobs=threads)
    return timed(lambda: model.fit(X, y), slow=float("inf"))[0]


def footprint(name: str) -> list[str]:
    """The whole process's peak during a first fit: interpreter, libraries and data included."""
    X, y, X_test, y_test = ALL[name].load()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of reading the files
    start = time.perf_counter()
    model = widemargin.SVC(C=ALL[name].C, gamma=ALL[name].gamma).fit(X, y)
    seconds, peak, data = time.perf_counter() - start, peak_megabytes(), X.nbytes / 2**20
    sizes = (f"{size:.0f}" for size in (data, peak, 2 * data + CACHE + ALLOWANCE))
    return [name, *sizes, f"{seconds:.1f}", f"{model.score(X_test, y_test):.4f}"]
