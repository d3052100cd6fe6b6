"""One numeric kernel on a device: by a matrix product where that keeps the digits."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import row_norms

from widemargin._runtime.threads import slices
from widemargin.gram.fused.formula import Formula
from widemargin.gram.torch.device import Device, Tensor
from widemargin.kernels import Chi2, Laplacian, Mahalanobis
from widemargin.kernels.base import EXPONENTIAL, Term
from widemargin.kernels.distance import DistanceKernel, middle, safe_norm
from widemargin.kernels.dot_product import DotProductKernel
from widemargin.kernels.rows import Rows, dense

SAMPLE_ROWS = 127
NUMBERS_AT_ONCE = 2**22
MOST_DISTANCES = 2**23  # ROCm's cdist fails from 2**24


class Points(NamedTuple):
    """Dense rows on the device, and their squared norms about the centre."""

    values: Tensor
    norms: Tensor


class Part:
    """A kernel, arranged for some encoded rows. `formula` serves only for its bounds.

    Distances lose fewer digits near the origin, so rows are centred. But centring rounds a far
    row, so float64 rows of which true differences will be taken stay as they were given.
    """

    def __init__(self, kernel: Any, rows: Rows, device: Device) -> None:
        self.kernel, self.rows, self.device = kernel, rows, device
        terms = kernel._terms() or [Term(EXPONENTIAL, 1.0, kernel.gamma or 0.0)]
        self.formula = Formula(terms, rows)
        self.safe_norm = safe_norm(terms[0].gamma, rows.shape[1])
        by_distance = isinstance(kernel, DistanceKernel)
        self.centre = middle(rows, SAMPLE_ROWS) if by_distance else np.zeros(rows.shape[1])
        self.is_unwhitened = isinstance(kernel, Mahalanobis) and kernel._far

    def fits_float32(self, norm: float) -> bool:
        return not self.is_unwhitened and self.formula.fits_float32(norm)

    def place(self, rows: Rows, dtype: Any) -> Points:
        device, as_given = self.device, self._as_given(dtype)
        points = Points(device.zeros(rows.shape, dtype), device.zeros(rows.shape[0], dtype))
        for some, chunk in _chunks(rows):
            centred = device.put(chunk - self.centre, dtype)
            points.values[some] = device.put(chunk, dtype) if as_given else centred
            points.norms[some] = device.xp.sum(centred * centred, axis=1)
        return points

    def between(self, A: Points, B: Points) -> Tensor:
        kernel, xp = self.kernel, self.device.xp
        if isinstance(kernel, DotProductKernel):
            return kernel._of_dot(A.values @ B.values.T, xp)
        if isinstance(kernel, Chi2):
            return xp.exp(-kernel.gamma * _chi_squared(A.values, B.values, xp))
        if isinstance(kernel, Laplacian):  # a root would magnify the cancellation in a product
            return xp.exp(-kernel.gamma * self._distances(A.values, B.values, kernel.norm))
        return kernel._of_squared_distance(self._squared_distances(A, B), xp)

    def _as_given(self, dtype: Any) -> bool:
        if dtype != self.device.xp.float64 or not isinstance(self.kernel, DistanceKernel):
            return False
        return isinstance(self.kernel, Laplacian) or self.is_unwhitened or self._has_far_rows

    @cached_property
    def _has_far_rows(self) -> bool:
        """If not, a far row that comes later is near none, and its entries are zero anyway."""
        norms = (row_norms(chunk - self.centre, squared=True) for _, chunk in _chunks(self.rows))
        return any(some.max() > self.safe_norm for some in norms)

    def _squared_distances(self, A: Points, B: Points) -> Tensor:
        device, a, b = self.device, A.values, B.values
        if self.is_unwhitened:
            W = device.put(self.kernel._whitening(self.kernel._metric[1]), a.dtype)
            return self._in_pieces(a, b, lambda x, z: (((x[:, None] - z) @ W) ** 2).sum(axis=2))
        if not self._as_given(a.dtype):
            return _expanded(A, B)
        centre = device.put(self.centre)
        squared = _expanded(Points(a - centre, A.norms), Points(b - centre, B.norms))
        (i,), (j,) = (device.xp.where(points.norms > self.safe_norm) for points in (A, B))
        squared[i[:, None], j] = self._distances(a[i], b[j], 2) ** 2
        return squared

    def _distances(self, A: Tensor, B: Tensor, norm: int) -> Tensor:
        cdist = self.device.xp.cdist
        return self._in_pieces(A, B, lambda x, z: cdist(x, z, norm, "donot_use_mm_for_euclid_dist"))

    def _in_pieces(self, A: Tensor, B: Tensor, pairwise: Callable[..., Tensor]) -> Tensor:
        """For a function that may hold every difference at once, as cdist does on Apple's GPUs."""
        pairs = max(1, min(self.device.tile // A.shape[1], MOST_DISTANCES))
        width = max(1, min(len(B), pairs))
        out = self.device.zeros((len(A), len(B)), A.dtype)
        for rows, cols in product(slices(len(A), pairs // width), slices(len(B), width)):
            out[rows, cols] = pairwise(A[rows], B[cols])
        return out


def _chunks(rows: Rows) -> Iterator[tuple[slice, np.ndarray]]:
    for some in slices(rows.shape[0], 1 + NUMBERS_AT_ONCE // rows.shape[1]):
        yield some, dense(rows[some])


def _expanded(A: Points, B: Points) -> Tensor:
    squared = A.values @ B.values.T
    squared *= -2
    squared += A.norms[:, None]
    squared += B.norms
    return squared.clip(min=0)


def _chi_squared(A: Tensor, B: Tensor, xp: Any) -> Tensor:
    tiny = xp.finfo(A.dtype).tiny  # turns 0 / 0 into 0
    columns = zip(A.T[:, :, None], B.T, strict=True)
    return sum((a - b) * ((a - b) / (a + b + tiny)) for a, b in columns)
