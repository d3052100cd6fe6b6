"""Distances that no matrix product gives: sums of |x - z|, (x - z)² or (x - z)² / (x + z)."""

import numpy as np
from scipy import sparse

from widemargin._runtime.jit import compiled
from widemargin.kernels.rows import Rows, same_width

WORK_A_CALL = 2**26
ABSOLUTE, SQUARE, CHI2 = range(3)
TINY = np.finfo(np.float64).tiny  # turns 0 / 0 into 0 without a branch


def distances(X: Rows, Z: Rows, gap: int, out: np.ndarray | None = None) -> np.ndarray:
    """The sums of `gap` over the columns. Given `out`, only its NaNs are filled in."""
    same_width(X, Z)
    out = np.full((X.shape[0], Z.shape[0]), np.nan) if out is None else out
    if sparse.issparse(X) or sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
        loop, arrays = _sparse, _csr_arrays
    else:
        loop, arrays = _dense, _dense_arrays
    others = arrays(Z)
    step = 1 + WORK_A_CALL // max(1, Z.size)
    for start in range(0, len(out), step):
        loop(*arrays(X[start : start + step]), *others, gap, out[start : start + step])
    return out


def _dense_arrays(X: Rows) -> list[np.ndarray]:
    return [np.require(X, np.float64, ["C", "W"])]


def _csr_arrays(X: Rows) -> list[np.ndarray]:
    return [X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data.astype(np.float64)]


@compiled(allocates=False)
def _gap(x: float, z: float, gap: int) -> float:
    if gap == CHI2:
        return (x - z) * ((x - z) / (x + z + TINY))
    return (x - z) * (x - z) if gap == SQUARE else abs(x - z)


@compiled(allocates=False)
def _gap_to_zero(x: float, gap: int) -> float:
    return x * x if gap == SQUARE else abs(x)


@compiled(reorder=True, allocates=False)
def _dense(X: np.ndarray, Z: np.ndarray, gap: int, out: np.ndarray) -> None:
    for i in range(X.shape[0]):
        for j in range(Z.shape[0]):
            if not np.isnan(out[i, j]):
                continue
            total = 0.0
            for k in range(X.shape[1]):
                total += _gap(X[i, k], Z[j, k], gap)
            out[i, j] = total


@compiled(allocates=False)
def _sparse(
    x_starts: np.ndarray,
    x_columns: np.ndarray,
    x: np.ndarray,
    z_starts: np.ndarray,
    z_columns: np.ndarray,
    z: np.ndarray,
    gap: int,
    out: np.ndarray,
) -> None:
    """Merge each pair of sorted rows."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            if not np.isnan(out[i, j]):
                continue
            q, total = z_starts[j], 0.0
            for p in range(x_starts[i], x_starts[i + 1]):
                while q < z_starts[j + 1] and z_columns[q] < x_columns[p]:
                    total += _gap_to_zero(z[q], gap)
                    q += 1
                if q < z_starts[j + 1] and z_columns[q] == x_columns[p]:
                    total += _gap(x[p], z[q], gap)
                    q += 1
                else:
                    total += _gap_to_zero(x[p], gap)
            for rest in range(q, z_starts[j + 1]):
                total += _gap_to_zero(z[rest], gap)
            out[i, j] = total
