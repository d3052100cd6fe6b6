"""Kernel training and prediction on the large workloads, beside every peer."""

import argparse
import runpy
import timeit
from functools import partial
from importlib.metadata import version
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.contenders import measure
from benchmarks.harness import isolated, print_table, remembered, timed
from benchmarks.workloads import WORKLOADS

OURS = "widemargin"
SLOW_PEERS, FAST_PEERS = ("scikit-learn", "LIBSVM"), ("Intel 64", "Intel 32")
PEERS = (*SLOW_PEERS, *FAST_PEERS)
PACKAGES = ("numpy", "numba", "scikit-learn", "libsvm-official", "scikit-learn-intelex")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks kernel", description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), metavar="WORKLOAD")
    parser.add_argument("--afresh", action="store_true", help="measure the slow peers again")
    parser.add_argument("--baseline", metavar="FILE", help="also time its fit(X, y, C, gamma)")
    parser.add_argument("--chart", metavar="FILE", help="draw the training times")
    options = parser.parse_args(argv)
    print(", ".join(f"{package} {version(package)}" for package in PACKAGES), end="\n\n")

    results = {}
    for workload in options.workloads:
        row = results[workload] = {OURS: isolated(measure, OURS, workload)}
        for peer in PEERS:
            run = partial(isolated, measure, peer, workload)
            row[peer] = remembered(
                f"{peer}.{workload}", run, afresh=options.afresh or peer in FAST_PEERS
            )
    print_times(results, "fit")
    print_times(results, "predict")
    print_quality(results)
    print_throughput(results)
    if options.baseline:
        print_baseline(results, options.baseline)
    if options.chart:
        draw(results, options.chart)


def print_times(results: dict, task: str) -> None:
    rows, ratios = [], []
    for workload, row in results.items():
        ours, peers = row[OURS][task], [row[peer][task] for peer in PEERS]
        ratios.append((min(peers) / ours, peers[0] / ours))
        rows.append(
            [workload, *(f"{s:.3g}" for s in (ours, *peers)), *(f"{r:.1f}" for r in ratios[-1])]
        )
    means = (f"**{geometric_mean(column):.1f}**" for column in zip(*ratios, strict=True))
    names = [f"{peer}*" if peer in SLOW_PEERS else peer for peer in PEERS]
    header = [f"Seconds to {task}", OURS, *names, "× fastest peer", "× scikit-learn"]
    print_table(header, [*rows, ["geometric mean", *[""] * 5, *means]])


def print_quality(results: dict) -> None:
    def cell(result: dict) -> str:
        return f"{result['score']:.4f}" + (f" ({result['kkt']:.1e})" if "kkt" in result else "")

    rows = ([workload, *map(cell, row.values())] for workload, row in results.items())
    print_table(["Score (KKT violation)", OURS, *PEERS], rows)


def print_throughput(results: dict) -> None:
    flops, rows = isolated(matrix_product_flops), []
    for workload, row in results.items():
        entries, terms = isolated(count_entries, workload)
        rate, ceiling = entries / row[OURS]["fit"], flops / (2 * terms)
        figures = (
            f"{entries / 1e6:,.0f}",
            f"{rate / 1e6:,.0f}",
            f"{terms:.0f}",
            f"{ceiling / 1e6:,.0f}",
        )
        rows.append([workload, *figures, f"{rate / ceiling:.0%}"])
    ceiling_name = f"Ceiling at {flops / 1e9:.0f} GFLOP/s"
    print_table(
        ["Throughput", "Million entries", "A second", "Products an entry", ceiling_name, "Share"],
        rows,
    )


def matrix_product_flops() -> float:
    """The best of many runs, since a busy host would lower a median below what fits reach."""
    A = np.ones((3000, 3000), np.float32)
    return 2 * len(A) ** 3 / min(timeit.repeat(lambda: A @ A, number=1, repeat=50))


def count_entries(name: str) -> tuple[int, float]:
    """The kernel entries that a fit computes, and what each takes, in float32 multiplications."""
    from widemargin import SVC, SVR
    from widemargin.gram.fused.columns import Columns

    counts, products, sweep = [], [], Columns._sweep

    def counting(columns: Columns, points: Any, rows: np.ndarray, *rest: object) -> None:
        counts.append(len(rows) * columns.count)
        layout = columns.formula.layout
        plain = layout.non_zeros if layout.is_sparse else layout.width
        products.append(points.grid.products if points.grid else plain)
        sweep(columns, points, rows, *rest)

    Columns._sweep = counting
    workload = WORKLOADS[name]
    (SVR if workload.regression else SVC)(C=workload.C, gamma=workload.gamma).fit(
        *workload.load()[:2]
    )
    return sum(counts), products[0]


def print_baseline(results: dict, path: str) -> None:
    rows = []
    for workload, row in results.items():
        if seconds := isolated(time_baseline, path, workload):
            ours = row[OURS]["fit"]
            rows.append([workload, f"{ours:.3g}", f"{seconds:.3g}", f"{seconds / ours:.1f}"])
    print_table(["Seconds to fit", OURS, "baseline", "×"], rows)


def time_baseline(path: str, name: str) -> float | None:
    """A baseline handles dense classification only."""
    workload, fit = WORKLOADS[name], runpy.run_path(path)["fit"]
    X, y, *_ = workload.load()
    if workload.regression or sparse.issparse(X):
        return None
    return timed(lambda: fit(X, y, workload.C, workload.gamma), slow=np.inf)[0]


def draw(results: dict, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    ax, heights = figure.subplots(), np.arange(len(results))
    styles = zip(
        (OURS, *PEERS),
        "Dos^v",
        ("#D55E00", "#0072B2", "#009E73", "#999999", "#333333"),
        strict=True,
    )
    for name, marker, colour in styles:
        seconds = [row[name]["fit"] for row in results.values()]
        ax.plot(seconds, heights, marker, color=colour, label=name)
    for height, row in zip(heights, results.values(), strict=True):
        ours, best = row[OURS]["fit"], min(row[peer]["fit"] for peer in PEERS)
        ax.hlines(height, ours, best, color="#D55E00", linewidth=0.8, zorder=0)
        ax.text(np.sqrt(ours * best), height - 0.1, f"{best / ours:.1f}×", ha="center", fontsize=8)
    ax.set(xscale="log", xlabel="Seconds to train (log scale)", ylim=(len(results) - 0.5, -0.7))
    ax.set_yticks(heights, list(results))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False, handletextpad=0.1)
    figure.savefig(path, dpi=130, metadata={"Software": None})
