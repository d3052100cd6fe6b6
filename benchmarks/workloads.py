"""The kernel workloads: RBF at tol=1e-3."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.data import Split, coats, fashion, libsvm, standardised


class Workload(NamedTuple):
    load: Callable[[], Split]
    C: float
    gamma: float
    regression: bool = False


WORKLOADS = {
    "a9a": Workload(lambda: libsvm("a9a"), 1, 0.05),
    "w8a": Workload(lambda: libsvm("w8a"), 16, 0.03125),
    "ijcnn1-rebuilt": Workload(lambda: libsvm("ijcnn1-rebuilt"), 32, 2),
    "magic": Workload(lambda: standardised(libsvm("magic")), 10, 0.1),
    "letter": Workload(lambda: libsvm("letter"), 16, 4),
    "shuttle": Workload(lambda: libsvm("shuttle"), 2048, 8),
    "usps": Workload(lambda: libsvm("usps"), 10, 0.01),
    "fashion20k": Workload(lambda: fashion(20_000), 10, 0.01),
    "coats": Workload(coats, 10, 0.02),
    "coats-standardised": Workload(lambda: standardised(coats()), 10, 0.002),
    "20news-tfidf": Workload(lambda: libsvm("20news-tfidf", sparse=True), 10, 0.5),
    "cadata": Workload(lambda: standardised(libsvm("cadata"), target=True), 4, 0.5, True),
}
