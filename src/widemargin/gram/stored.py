"""Kernel values that are already in memory: precomputed by the user, or few enough to keep."""

import numpy as np
from scipy import sparse

from widemargin._runtime.jit import compiled, frozen
from widemargin.gram.base import Basis, Gram
from widemargin.kernels.rows import Rows

Array = np.ndarray


@compiled(allocates=False)
def gather(K: Array, rows: Array, cols: Array, out: Array) -> None:
    for r in range(len(rows)):
        source = K[rows[r]]
        for c in range(len(cols)):
            out[r, c] = source[np.uint64(cols[c])]


@compiled(allocates=False)
def add_rows(K: Array, rows: Array, coef: Array, cols: Array, every: bool, out: Array) -> None:
    """out += coef @ K[rows, cols], summed in order. With `every`, `cols` are consecutive."""
    for r in range(len(rows)):
        source, weight = K[rows[r]], coef[r]
        if every:
            source = source[cols[0] :]
            for c in range(len(out)):
                out[c] += weight * source[c]
        else:
            for c in range(len(out)):
                out[c] += weight * source[np.uint64(cols[c])]


class StoredGram(Gram):
    entry_cost = 0.5

    def __init__(self, K: Array, features: Rows | None = None) -> None:
        self.K, self.size, self.features = frozen(K), len(K), features

    def block(self, rows: Array, cols: Array) -> Array:
        out = np.empty((len(rows), len(cols)))
        gather(self.K, rows, cols, out)
        return out

    def matvec(self, cols: Array, coef: Array, rows: Array) -> Array:
        out = np.zeros(len(rows))
        add_rows(self.K, cols, coef, rows, False, out)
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
