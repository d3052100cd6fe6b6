"""A sum or product of kernels on different encodings, each side on its own fastest path."""

import numpy as np

from widemargin.gram.base import Basis, Gram
from widemargin.kernels.rows import Rows

Array = np.ndarray
TILE_COLS, TILE_ROWS = 128, 2048


class JoinedGram(Gram):
    def __init__(self, join: np.ufunc, first: Gram, second: Gram) -> None:
        self.join, self.first, self.second, self.size = join, first, second, first.size
        self.entry_cost, self.workers = first.entry_cost + second.entry_cost, first.workers
        self.opaque = first.opaque or second.opaque

    def block(self, rows: Array, cols: Array) -> Array:
        K = self.first.block(rows, cols)
        return self.join(K, self.second.block(rows, cols), out=K)

    def diagonal(self, rows: Array) -> Array:
        return self.join(self.first.diagonal(rows), self.second.diagonal(rows))

    def matvec(self, cols: Array, coef: Array, rows: Array) -> Array:
        if self.join is np.add:
            return self.first.matvec(cols, coef, rows) + self.second.matvec(cols, coef, rows)
        result = np.zeros(len(rows))
        for i in range(0, len(rows), TILE_ROWS):
            for j in range(0, len(cols), TILE_COLS):
                K = self.block(rows[i : i + TILE_ROWS], cols[j : j + TILE_COLS])
                result[i : i + TILE_ROWS] += K @ coef[j : j + TILE_COLS]
        return result


class JoinedBasis(Basis):
    def __init__(self, join: np.ufunc, first: Basis, second: Basis) -> None:
        super().__init__(first.coef, first.edges)
        self.join, self.first, self.second = join, first, second
        self.entry_cost = first.entry_cost + second.entry_cost + 2 * (join is not np.add)

    def block(self, X: Rows) -> Array:
        return self.join(self.first.block(X.parts[0]), self.second.block(X.parts[1]))

    def sums(self, X: Rows) -> Array:
        if self.join is np.add:
            return self.first.sums(X.parts[0]) + self.second.sums(X.parts[1])
        return super().sums(X)
