"""The cost of probability=True, and its test log loss beside CalibratedClassifierCV."""

import argparse
import math
from functools import partial

from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from benchmarks.data import Split
from benchmarks.harness import print_table, remembered, timed
from benchmarks.workloads import WORKLOADS
from widemargin import SVC

NAMES = ["a9a", "w8a", "ijcnn1-rebuilt", "magic", "letter", "shuttle", "usps", "coats"]
PEER_SOLVES = ["magic", "shuttle", "usps"]  # elsewhere its six fits take minutes


def reference_loss(model: object, split: Split) -> float:
    calibrated = CalibratedClassifierCV(model, ensemble=False).fit(split.X, split.y)
    return float(log_loss(split.y_test, calibrated.predict_proba(split.X_test)))


def measure(name: str, peer: bool) -> list[str]:
    workload = WORKLOADS[name]
    split, settings = workload.load(), {"C": workload.C, "gamma": workload.gamma}
    # A first call may compile, so it never stands in for a measurement.
    plain, _ = timed(partial(SVC(**settings).fit, split.X, split.y), slow=math.inf)
    calibrated = SVC(**settings, probability=True, random_state=0)
    seconds, _ = timed(partial(calibrated.fit, split.X, split.y), slow=math.inf)
    loss = log_loss(split.y_test, calibrated.predict_proba(split.X_test))
    inner = svm.SVC(**settings, cache_size=2000) if peer else SVC(**settings)
    solver = "scikit-learn" if peer else "widemargin"
    reference = remembered(f"probability-{name}-{solver}", partial(reference_loss, inner, split))
    times = f"{plain:.2f}", f"{seconds:.2f}", f"{seconds / plain:.1f}"
    return [name, *times, f"{loss:.4f}", f"{reference:.4f}", solver]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks probability", description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="workloads")
    parser.add_argument("--peer", action="store_true", help="calibrate scikit-learn's SVC on all")
    options = parser.parse_args(argv)
    header = ["Workload", "Plain (s)", "With probabilities (s)", "Ratio", "Log loss"]
    print_table(
        [*header, "CalibratedClassifierCV", "over the SVC of"],
        (measure(name, options.peer or name in PEER_SOLVES) for name in options.names),
    )
