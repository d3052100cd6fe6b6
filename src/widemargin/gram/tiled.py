"""Any kernel at all, evaluated from its plain definition one BLAS-sized tile at a time."""

import numpy as np

from widemargin._runtime.threads import parallel_map, slices
from widemargin.gram.base import Basis, Gram, check_magnitude
from widemargin.kernels.base import Kernel
from widemargin.kernels.rows import Rows, take

TILE_ROWS, TILE_COLS = 1024, 256  # fixed, so that results do not depend on the thread count
ENTRY_COST = 30.0


def tile(kernel: Kernel, A: Rows, B: Rows) -> np.ndarray:
    """The kernel between encoded rows."""
    with np.errstate(over="ignore"):
        K = kernel._between(A, B)
    check_magnitude(np.maximum(K.max(initial=0), -K.min(initial=0)))
    return K


def _matrix(kernel: Kernel, A: Rows, B: Rows, workers: int) -> np.ndarray:
    K = np.empty((A.shape[0], B.shape[0]))

    def fill(cols: slice) -> None:
        some = take(B, cols)
        for rows in slices(len(K), TILE_ROWS):
            K[rows, cols] = tile(kernel, take(A, rows), some)

    parallel_map(fill, slices(K.shape[1], TILE_COLS), workers)
    return K


class TiledGram(Gram):
    entry_cost, opaque = ENTRY_COST, True

    def __init__(self, kernel: Kernel, encoded: Rows, workers: int) -> None:
        self.kernel, self.encoded, self.workers = kernel, encoded, workers
        self.size = encoded.shape[0]

    def block(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return _matrix(
            self.kernel, take(self.encoded, rows), take(self.encoded, cols), self.workers
        )

    def matvec(self, cols: np.ndarray, coef: np.ndarray, rows: np.ndarray) -> np.ndarray:
        result = np.zeros(len(rows))
        for some in slices(len(cols), TILE_COLS):
            for part in slices(len(rows), 8 * TILE_ROWS):
                result[part] += coef[some] @ self.block(cols[some], rows[part])
        return result


class TiledBasis(Basis):
    entry_cost = ENTRY_COST

    def __init__(self, kernel: Kernel, fixed: Rows, coef: np.ndarray, edges: np.ndarray) -> None:
        super().__init__(coef, edges)
        self.kernel, self.fixed = kernel, fixed

    def block(self, X: Rows) -> np.ndarray:
        return _matrix(self.kernel, X, self.fixed, 1)
