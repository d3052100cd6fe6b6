"""The overhead of a Dask cluster on this machine's own cores, against a local fit on the same."""

import argparse
import logging
import os
from typing import Any

import numpy as np
from sklearn.base import clone

import widemargin as wm
from benchmarks.data import libsvm
from benchmarks.harness import print_table, timed


def generated(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten features; the label says on which side of a noisy sphere the first three lie."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 10))
    return X, np.linalg.norm(X[:, :3], axis=1) + rng.normal(0, 0.2, rows) > 1.5


CASES = {
    "a9a": (wm.SVC(C=1, gamma=0.05), lambda: libsvm("a9a")[:2]),
    "exact": (wm.SVC(), lambda: generated(150_000)),
    "low-rank": (wm.NystromSVC(rank=500), lambda: generated(500_000)),
    "linear": (wm.LinearSVC(), lambda: generated(4_000_000)),
}


def compared(name: str, client: Any, workers: int) -> list[Any]:
    import dask.array as da

    model, load = CASES[name]
    X, y = load()
    blocks = client.scatter(np.array_split(X, workers))
    shapes = client.gather(client.map(np.shape, blocks))
    spread = da.concatenate(
        [da.from_delayed(*each, X.dtype) for each in zip(blocks, shapes, strict=True)]
    )
    gather, waits = client.gather, []

    def on_cluster() -> Any:
        waits.clear()
        return clone(model).fit(spread, y)

    here, local = timed(lambda: clone(model).set_params(n_jobs=workers).fit(X, y), repeats=1)
    client.gather = lambda *args, **options: waits.append(1) or gather(*args, **options)
    there, found = timed(on_cluster, repeats=1)
    client.gather = gather
    assert found.certificate_.converged
    difference = abs(found.certificate_.dual / local.certificate_.dual - 1)
    times = f"{here:.2f}", f"{there:.2f}", f"{there / here:.1f}"
    label = f"`{type(model).__name__}`, {'a9a' if name == 'a9a' else 'generated'}"
    return [label, f"{len(y):,}", *times, len(waits), f"{difference:.0e}"]


def main(argv: list[str]) -> None:
    from distributed import Client, LocalCluster

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    private = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=options.workers, threads_per_worker=1, **private) as cluster,
        Client(cluster) as client,
    ):
        header = (
            "Model",
            "Rows",
            "Local, s",
            "Cluster, s",
            "Ratio",
            "Round trips",
            "Objectives differ by",
        )
        print_table(header, (compared(name, client, options.workers) for name in options.cases))
