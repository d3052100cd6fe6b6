"""Time and memory of `widemargin predict` on a million rows, against a hundred thousand."""

import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file

from benchmarks.harness import isolated, peak_megabytes, print_table
from widemargin.cli import app

TRAINING_ROWS, SIZES = 2000, (100_000, 1_000_000)


def generated(rows: int) -> pd.DataFrame:
    """Eight numbers, a category and a label."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 8)).round(5)).add_prefix("x")
    table["region"] = random.choice(["north", "east", "south", "west"], rows)
    table["label"] = np.where(table["x0"] * table["x1"] > 0, "yes", "no")
    return table


def write(table: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".svm":
        X = np.ascontiguousarray(table.iloc[:, :8]).copy()
        dump_svmlight_file(X, (table["label"] == "yes").astype(int), str(path), zero_based=False)
    elif path.suffix == ".csv":
        table.to_csv(path, index=False)
    else:
        table.to_parquet(path)


def run(*arguments: object) -> None:
    with redirect_stdout(StringIO()):
        if app([str(argument) for argument in arguments], standalone_mode=False):
            raise RuntimeError(f"widemargin {arguments} failed")


def predicting(model: Path, small: Path, data: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. A small file goes first, to keep imports out of the time."""
    run("predict", model, small, "-o", model.with_suffix(".out"))
    start = time.perf_counter()
    run("predict", model, data, "-o", model.with_suffix(".out"))
    return time.perf_counter() - start, peak_megabytes()


def main(argv: list[str]) -> None:
    table, rows = generated(max(SIZES)), []
    for suffix in argv or ("csv", "parquet", "svm"):
        with tempfile.TemporaryDirectory() as folder:
            model, small, data = (Path(folder, n) for n in ("m", f"a.{suffix}", f"b.{suffix}"))
            write(table[:TRAINING_ROWS], small)
            run("train", small, "-o", model, "-C", 10, "--gamma", 0.1)
            results = []
            for size in SIZES:
                write(table[:size], data)
                results.append(isolated(predicting, model, small, data))
        cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in results]
        rows.append([suffix, *cells, f"{results[1][0] / results[0][0]:.1f}"])
    print_table(["Format", *(f"{size:,} rows" for size in SIZES), "Ratio of times"], rows)
