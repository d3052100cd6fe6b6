"""Kernel values that are already in memory: precomputed by the user, or few enough to keep."""

import numpy as np
from scipy import sparse

from widemargin._runtime.jit import compiled, frozen
from widemargin._runtime.simd import element
from widemargin._runtime.threads import in_ranges
from widemargin.gram.base import Basis, Gram
from widemargin.kernels.rows import Rows

Array = np.ndarray


@compiled(allocates=False)
def _gather(K: Array, rows: Array, cols: Array, begin: int, end: int, out: Array) -> None:
    for r in range(begin, end):
        if rows[r] >= 0:
            for c in range(len(cols)):
                out[np.uint64(r), c] = element(K, rows[r] * K.shape[1] + cols[c])


@compiled(allocates=False)
def _add_rows(
    K: Array, rows: Array, coef: Array, cols: Array, begin: int, end: int, out: Array
) -> None:
    width, last, span = K.shape[1], len(rows) - 1, range(np.uint64(begin), np.uint64(end))
    for r in range(0, len(rows), 4):  # four streams keep the memory busy
        a, b = rows[r] * width, rows[min(r + 1, last)] * width
        c, d = rows[min(r + 2, last)] * width, rows[min(r + 3, last)] * width
        wa, wb = coef[r], coef[r + 1] if r + 1 <= last else 0.0
        wc, wd = coef[r + 2] if r + 2 <= last else 0.0, coef[r + 3] if r + 3 <= last else 0.0
        for t in span:
            at = cols[t] if len(cols) else np.int64(t)
            half = out[t] + wa * element(K, a + at) + wb * element(K, b + at)
            out[t] = half + wc * element(K, c + at) + wd * element(K, d + at)


def gather(K: Array, rows: Array, cols: Array, workers: int) -> Array:
    """K[rows, cols], leaving the rows numbered -1 unwritten."""
    out = np.empty((len(rows), len(cols)), K.dtype)
    in_ranges(lambda *span: _gather(K, rows, cols, *span, out), len(rows), 2 * len(cols), workers)
    return out


def add_rows(
    K: Array, rows: Array, coef: Array, cols: Array | None, out: Array, workers: int
) -> None:
    """out += coef @ K[rows, cols], summed in order. None stands for all columns."""
    some = rows[:0] if cols is None else cols
    in_ranges(
        lambda *span: _add_rows(K, rows, coef, some, *span, out), len(out), len(rows) / 3, workers
    )


class StoredGram(Gram):
    entry_cost = 0.5

    def __init__(self, K: Array, features: Rows | None = None, workers: int = 1) -> None:
        self.K, self.size, self.features, self.workers = frozen(K), len(K), features, workers

    def block(self, rows: Array, cols: Array) -> Array:
        return gather(self.K, rows, cols, self.workers)

    def matvec(self, cols: Array, coef: Array, rows: Array) -> Array:
        out = np.zeros(len(rows))
        add_rows(self.K, cols, coef, rows, out, self.workers)
        return out


class PrecomputedBasis(Basis):
    """New rows arrive as their kernel values with every training row."""

    entry_cost = 2.0

    def __init__(self, support: Array, coef: Array, edges: Array) -> None:
        super().__init__(coef, edges)
        self.support = support

    def block(self, X: Rows) -> Array:
        K = X[:, self.support]
        return K.toarray() if sparse.issparse(K) else K
