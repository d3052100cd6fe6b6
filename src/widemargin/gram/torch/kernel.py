"""The numeric kernels, and their sums and products, evaluated on a device as they are defined."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from widemargin.gram.base import check_magnitude
from widemargin.gram.fused.gram import Formula
from widemargin.gram.torch.device import Device, Tensor
from widemargin.kernels import RBF, Chi2, Laplacian, Linear, Mahalanobis, Polynomial, Sigmoid
from widemargin.kernels.algebra import Constant, Product, Sum
from widemargin.kernels.base import EXPONENTIAL, Kernel, Term
from widemargin.kernels.columns import OnColumns
from widemargin.kernels.distance import DistanceKernel
from widemargin.kernels.dot_product import DotProductKernel
from widemargin.kernels.rows import Bundle, Rows, dense

Array = np.ndarray
NUMERIC = (Linear, Polynomial, Sigmoid, RBF, Laplacian, Mahalanobis, Chi2)
SAMPLE_ROWS = 127
NUMBERS_AT_ONCE = 2**22


class Points(NamedTuple):
    """Dense rows on the device, and their squared norms."""

    values: Tensor
    norms: Tensor


class Placed:
    """Rows on the device, as `Points` for each of a kernel's parts."""

    def __init__(self, parts: list[Points]) -> None:
        self.parts, self.dtype = parts, parts[0].values.dtype

    def __len__(self) -> int:
        return len(self.parts[0].norms)

    def __getitem__(self, index: Tensor | slice) -> "Placed":
        return Placed([Points(values[index], norms[index]) for values, norms in self.parts])


def check_kernel(kernel: Any) -> None:
    """Refuse what a device cannot evaluate. A subclass may have redefined its parent."""
    if type(kernel) in (Sum, Product):
        check_kernel(kernel.k1)
        check_kernel(kernel.k2)
    elif type(kernel) is OnColumns:
        check_kernel(kernel.kernel)
    elif type(kernel) not in (*NUMERIC, Constant):
        name = "kernel='precomputed'" if kernel is None else f"The kernel {type(kernel).__name__}"
        name = "A callable kernel" if hasattr(kernel, "function") else name
        raise ValueError(
            f"{name} runs only with device='cpu'. A GPU takes "
            f"{', '.join(kind.__name__ for kind in NUMERIC)}, and their sums and products."
        )


class DeviceKernel:
    """A kernel, arranged for some encoded rows and for all that meet them later."""

    def __init__(self, kernel: Kernel, encoded: Rows, device: Device) -> None:
        check_kernel(kernel)
        self.kernel, self.device = kernel, device
        self.parts = [_Part(part, rows) for part, rows in _leaves(kernel, encoded)]

    def place(self, encoded: Rows, dtype: Any) -> Placed:
        leaves = zip(self.parts, _leaves(self.kernel, encoded), strict=True)
        return Placed([part.place(rows, self.device, dtype) for part, (_, rows) in leaves])

    def between(self, A: Placed, B: Placed) -> Tensor:
        each = zip(self.parts, A.parts, B.parts, strict=True)
        return _joined(self.kernel, (part.between(a, b, self.device.xp) for part, a, b in each))

    def largest(self, A: Placed) -> float:
        """A bound on the kernel among these rows."""
        return _joined(self.kernel, self._largest(self._widest(A)))

    def check(self, A: Placed) -> None:
        check_magnitude(self.largest(A))

    @np.errstate(over="ignore", invalid="ignore")
    def rounding(self, A: Placed, B: Placed) -> Array:
        """For each row of A, a bound on the float32 error of its entries with B."""
        widest = self._widest(B)
        if not all(p.formula.fits_float32(n) for p, n in zip(self.parts, widest, strict=True)):
            return np.full(len(A), np.inf)
        sizes = list(self._largest(map(max, widest, self._widest(A))))
        errors = (
            part.formula.rounding(self.device.get(points.norms), norm)
            for part, points, norm in zip(self.parts, A.parts, widest, strict=True)
        )
        # Sums and products only grow with their parts, so the worst case is at the top.
        largest = _joined(self.kernel, iter(sizes))
        return _joined(self.kernel, map(np.add, sizes, errors)) - largest * (1 - 2.0**-22)

    def _widest(self, A: Placed) -> list[float]:
        return [float(points.norms.max()) for points in A.parts]

    def _largest(self, norms: Iterable[float]) -> Iterator[float]:
        return (part.formula.largest(norm) for part, norm in zip(self.parts, norms, strict=True))


class _Part:
    """One of the numeric kernels. `formula` serves only for its bounds."""

    def __init__(self, kernel: Any, rows: Rows) -> None:
        self.kernel, self.centre = kernel, 0.0
        self.formula = Formula(kernel._terms() or [Term(EXPONENTIAL, 1.0, kernel.gamma)], rows)
        if isinstance(kernel, DistanceKernel):  # distances lose fewer digits near the origin
            sample = dense(rows[:: -(-rows.shape[0] // SAMPLE_ROWS)])
            self.centre = np.sort(sample, axis=0)[len(sample) // 2]

    def place(self, rows: Rows, device: Device, dtype: Any) -> Points:
        points = Points(device.zeros(rows.shape, dtype), device.zeros(rows.shape[0], dtype))
        step = 1 + NUMBERS_AT_ONCE // rows.shape[1]
        for some in (slice(start, start + step) for start in range(0, rows.shape[0], step)):
            points.values[some] = values = device.put(dense(rows[some]) - self.centre, dtype)
            points.norms[some] = device.xp.sum(values * values, axis=1)
        return points

    def between(self, A: Points, B: Points, xp: Any) -> Tensor:
        kernel = self.kernel
        if isinstance(kernel, DotProductKernel):
            return kernel._of_dot(A.values @ B.values.T, xp)
        if isinstance(kernel, Chi2):
            return xp.exp(-kernel.gamma * _chi_squared(A.values, B.values, xp))
        if isinstance(kernel, Laplacian):  # a root would magnify the cancellation in a product
            direct = "donot_use_mm_for_euclid_dist"
            return xp.exp(-kernel.gamma * xp.cdist(A.values, B.values, kernel.norm, direct))
        squared = A.values @ B.values.T
        squared *= -2
        squared += A.norms[:, None]
        squared += B.norms
        return kernel._of_squared_distance(xp.clip(squared, min=0), xp)


def _chi_squared(A: Tensor, B: Tensor, xp: Any) -> Tensor:
    tiny = xp.finfo(A.dtype).tiny  # turns 0 / 0 into 0
    columns = zip(A.T[:, :, None], B.T, strict=True)
    return sum((a - b) * ((a - b) / (a + b + tiny)) for a, b in columns)


def _leaves(kernel: Kernel, encoded: Rows) -> Iterator[tuple[Kernel, Rows]]:
    """The numeric kernels within a kernel, each with its own encoding of the rows."""
    if isinstance(kernel, OnColumns):
        yield from _leaves(kernel.kernel, encoded)
    elif isinstance(kernel, Sum | Product):
        first, second = encoded.parts if isinstance(encoded, Bundle) else (encoded, encoded)
        yield from _leaves(kernel.k1, first)
        yield from _leaves(kernel.k2, second)
    elif not isinstance(kernel, Constant):
        yield kernel, encoded


def _joined(kernel: Kernel, values: Iterator[Any]) -> Any:
    """The kernel's value, from those of its leaves."""
    if isinstance(kernel, OnColumns):
        return _joined(kernel.kernel, values)
    if isinstance(kernel, Sum | Product):
        first, second = _joined(kernel.k1, values), _joined(kernel.k2, values)
        return first + second if isinstance(kernel, Sum) else first * second
    return kernel.value if isinstance(kernel, Constant) else next(values)
