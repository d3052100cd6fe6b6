"""Other people's programs as clients: scikit-learn's own SVM tests, and LIBSVM's grid.py."""

import argparse
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WIDEMARGIN = [sys.executable, "-m", "widemargin"]


def sklearn_tests(folder: Path, extra: list[str]) -> None:
    """docs/reference/differences.md accounts for each failure."""
    modules = [f"sklearn.svm.tests.{name}" for name in ("test_svm", "test_sparse")]
    pytest = ["pytest", "-q", "--tb=line", "-p", "no:cacheprovider", "--disable-warnings"]
    subprocess.run([*WIDEMARGIN, "run", "-m", *pytest, *extra, "--pyargs", *modules], cwd=folder)


def grid(folder: Path, extra: list[str]) -> None:
    """The rate at each point of the grid on heart_scale, from both programs."""
    source = Path(os.environ["WIDEMARGIN_DATA"])
    parts = sorted(source.glob("heart_scale.*.svm.xz"), reverse=True)
    (folder / "heart_scale").write_bytes(b"".join(lzma.decompress(p.read_bytes()) for p in parts))
    (wrapper := folder / "svm-train").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -m widemargin svm-train "$@"\n'
    )
    wrapper.chmod(0o755)
    points = []
    for name, program in [("LIBSVM", shutil.which("svm-train")), ("widemargin", wrapper)]:
        command = ["svm-grid", "-svmtrain", program, "-gnuplot", "null", *extra, "heart_scale"]
        best = subprocess.check_output(command, cwd=folder, text=True).splitlines()[-1]
        points.append(set((folder / "heart_scale.out").read_text().splitlines()))
        print(f"{name}: best C, gamma and rate: {best}")
    print(f"The rates are equal at {len(points[0] & points[1])} of {len(points[0])} points.")
    print(*sorted(points[0] ^ points[1]), sep="\n")


def main(options: list[str]) -> None:
    clients = {"sklearn": sklearn_tests, "grid": grid}
    parser = argparse.ArgumentParser("python -m benchmarks switching", description=__doc__)
    parser.add_argument("client", choices=clients)
    parser.add_argument("extra", nargs=argparse.REMAINDER, help="for pytest or grid.py")
    given = parser.parse_args(options)
    with tempfile.TemporaryDirectory() as folder:
        clients[given.client](Path(folder), given.extra)
