"""Distances that no matrix product gives: sums of |x - z|, or of (x - z)² / (x + z)."""

import numpy as np
from scipy import sparse

from widemargin._runtime.jit import compiled
from widemargin.kernels.rows import Rows, same_width

WORK_A_CALL = 2**26
TINY = np.finfo(np.float64).tiny  # turns 0 / 0 into 0 without a branch


def distances(X: Rows, Z: Rows, *, chi2: bool) -> np.ndarray:
    same_width(X, Z)
    out = np.empty((X.shape[0], Z.shape[0]))
    if sparse.issparse(X) or sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
        loop, arrays = _sparse, _csr_arrays
    else:
        loop, arrays = _dense, _dense_arrays
    others = arrays(Z)
    step = 1 + WORK_A_CALL // max(1, Z.size)
    for start in range(0, len(out), step):
        loop(*arrays(X[start : start + step]), *others, chi2, out[start : start + step])
    return out


def _dense_arrays(X: Rows) -> list[np.ndarray]:
    return [np.require(X, np.float64, ["C", "W"])]


def _csr_arrays(X: Rows) -> list[np.ndarray]:
    return [X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data.astype(np.float64)]


@compiled(allocates=False)
def _gap(x: float, z: float, chi2: bool) -> float:
    return (x - z) * ((x - z) / (x + z + TINY)) if chi2 else abs(x - z)


@compiled(reorder=True, allocates=False)
def _dense(X: np.ndarray, Z: np.ndarray, chi2: bool, out: np.ndarray) -> None:
    for i in range(X.shape[0]):
        for j in range(Z.shape[0]):
            total = 0.0
            for k in range(X.shape[1]):
                total += _gap(X[i, k], Z[j, k], chi2)
            out[i, j] = total


@compiled(allocates=False)
def _sparse(
    x_starts: np.ndarray,
    x_columns: np.ndarray,
    x: np.ndarray,
    z_starts: np.ndarray,
    z_columns: np.ndarray,
    z: np.ndarray,
    chi2: bool,
    out: np.ndarray,
) -> None:
    """Merge each pair of sorted rows. Against a zero, both distances are the absolute value."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            q, total = z_starts[j], 0.0
            for p in range(x_starts[i], x_starts[i + 1]):
                while q < z_starts[j + 1] and z_columns[q] < x_columns[p]:
                    total += abs(z[q])
                    q += 1
                if q < z_starts[j + 1] and z_columns[q] == x_columns[p]:
                    total += _gap(x[p], z[q], chi2)
                    q += 1
                else:
                    total += abs(x[p])
            for rest in range(q, z_starts[j + 1]):
                total += abs(z[rest])
            out[i, j] = total
