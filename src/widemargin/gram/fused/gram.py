"""The fast path: kernels that are sums of `Term`s, evaluated by the compiled sweep."""

from functools import cached_property

import numpy as np

from widemargin._runtime.simd import PADDING, VECTOR_BYTES, aligned
from widemargin._runtime.threads import in_ranges
from widemargin.gram.base import MOST_ROUNDING, Basis, Gram, check_magnitude, lots
from widemargin.gram.fused.far import ROUNDINGS_ALLOWED, far_rows
from widemargin.gram.fused.layout import Layout, Points
from widemargin.gram.fused.products import REGISTER_PANELS, REGISTER_ROWS, pack_index, pack_panels
from widemargin.gram.fused.sweep import STRAIGHT, TRANSPOSED, sweep
from widemargin.kernels.base import CONSTANT, EXPONENTIAL, GAUSSIAN, POWER, TANH, Term
from widemargin.kernels.rows import Rows

BAND_BYTES = 2**19  # a level-2 cache
HEIGHT, BAND = 8 * REGISTER_ROWS, 256
STRIP = 160
GRID_ROWS = 256  # with fewer, looking for a grid costs more than it saves
TILE_NUMBERS = 2**18
PACKED_NUMBERS = 2**22
FLOAT32_RANGE = 1e12
NO_SUMS = np.empty((0, 0, 0))


class Formula:
    """A sum of terms with the layout of the rows that it will meet."""

    def __init__(self, terms: list[Term], X: Rows) -> None:
        shapes = {term.shape for term in terms} - {CONSTANT}
        by_distance = shapes <= {GAUSSIAN, EXPONENTIAL}
        self.terms, self.table = terms, np.array(terms, dtype=np.float64)
        self.is_rbf = len(terms) == terms[0].weight == 1 and terms[0].shape == GAUSSIAN
        self.layout = layout = Layout(X, centred=by_distance)
        # The root magnifies cancellation, so the Laplacian needs true differences of dense rows.
        self.differences = EXPONENTIAL in shapes
        self.compilable = not self.differences or (by_distance and not layout.is_sparse)
        self.gammas = [term.gamma for term in terms if term.shape == GAUSSIAN and term.gamma]
        # Float64 has digits to spare, which saves a centred copy unless the offset is large.
        offset = layout.centre @ layout.centre * max(self.gammas, default=0)
        self.shifts = offset > ROUNDINGS_ALLOWED / 4 and not self.differences
        products = layout.non_zeros * 0.04 if layout.is_sparse else layout.width * 0.021
        self.entry_cost = products + 0.45 * len(terms)

    def points(self, X: Rows, dtype: type, workers: int = 1) -> Points:
        points = self.layout.points(X, dtype, workers, shift=self.shifts or dtype is np.float32)
        if dtype is np.float32 or self.differences:
            return points
        return points._replace(far=far_rows(X, points.norms, self.gammas))

    def grid_points(self, X: Rows, workers: int = 1) -> Points | None:
        return None if self.differences else self.layout.grid_points(X, workers)

    def diagonal(self, norms: np.ndarray) -> np.ndarray:
        """k(x, x) for rows of these squared norms."""
        total = np.zeros(len(norms))
        for shape, weight, gamma, coef0, degree in self.terms:
            inner = gamma * norms.astype(np.float64) + coef0 if shape in (POWER, TANH) else None
            total += weight * (
                1 if inner is None else inner**degree if shape == POWER else np.tanh(inner)
            )
        return total

    @np.errstate(over="ignore", invalid="ignore")
    def largest(self, norm: float) -> float:
        """A bound on the kernel between rows of squared norm up to `norm`."""
        if not np.isfinite(norm):
            return np.inf
        powers = [np.float64(t.gamma * norm + abs(t.coef0)) ** t.degree for t in self.terms]
        return sum(
            t.weight * (p if t.shape == POWER else 1)
            for t, p in zip(self.terms, powers, strict=True)
        )

    @np.errstate(over="ignore", invalid="ignore")
    def rounding(self, norms: np.ndarray, other_norm: float, *, whole: bool = False) -> np.ndarray:
        """For each row, a bound on the float32 error of its entries with rows up to `other_norm`.

        A product's error grows as the root of its length. A distance kernel is negligible
        unless both rows have nearly one norm, so there the row's own norm decides. Between small
        `whole` numbers, products and distances are exact.
        """
        layout, norms = self.layout, norms.astype(np.float64)
        growth = 2 + np.sqrt(layout.non_zeros if layout.is_sparse else layout.width)
        bound = np.zeros(len(norms))
        for shape, weight, gamma, coef0, degree in self.terms:
            if shape in (POWER, TANH):
                base = gamma * np.sqrt(norms * other_norm) + abs(coef0)
                sensitivity = degree * base**degree + (shape == TANH)
            elif whole:
                sensitivity = 8 / (4 + growth)
            else:
                sensitivity = 1 + 3 * gamma * (norms if shape == GAUSSIAN else np.sqrt(norms))
            bound += weight * (4 if shape == CONSTANT else (4 + growth) * sensitivity)
        return bound * 2.0**-24

    def fits_float32(self, norm: float) -> bool:
        sizes = (norm, self.largest(norm))
        return all(1 / FLOAT32_RANGE < size < FLOAT32_RANGE for size in sizes)


class Columns:
    """Some rows packed as the columns of the sweep's tiles, padded to whole vectors."""

    def __init__(self, formula: Formula, points: Points, cols: np.ndarray) -> None:
        layout, (values, indices, starts, norms, width, unit, far) = formula.layout, points
        self.formula, self.count, self.dtype = formula, len(cols), norms.dtype
        self.entry_cost = formula.entry_cost * values.itemsize / (8 if unit else 4)
        step = VECTOR_BYTES // values.itemsize
        if layout.is_sparse:
            step *= REGISTER_PANELS
        self.size = -(-len(cols) // step) * step
        padded_norms = aligned(self.size, self.dtype)
        padded_norms[: len(cols)], padded_norms[len(cols) :] = norms[cols], 0
        if layout.is_inverted:
            common = layout.panel_of, layout.common
            packed = pack_index(values, indices, starts, cols, self.size, *common)
            height = max(1, min(HEIGHT, TILE_NUMBERS // max(1, self.size)))
            band = max(step, self.size)
        else:
            packed = pack_panels(values, indices, starts, width, cols, self.size), None
            fitting = BAND_BYTES // max(1, width * values.itemsize)
            height, band = HEIGHT, max(step, min(BAND, fitting) // step * step)
        self.packed, self.far = (*packed, padded_norms, height, band), None
        if far is not None:
            reach = np.concatenate([far.reach[cols], np.full(self.size - len(cols), -np.inf)])
            self.far = far, cols, reach

    def sums(
        self, points: Points, rows: np.ndarray, coef: np.ndarray, edges: np.ndarray, workers: int
    ) -> np.ndarray:
        sums = np.zeros((len(rows), len(edges) - 1, len(coef)))
        if points.far and self.far and not (far := points.far.reach[rows] > 0).all():
            # A few outliers must not send all rows the slow way. Both give the same bits.
            for some, own in (far, points), (~far, points._replace(far=None)):
                sums[some] = self.sums(own, rows[some], coef, edges, workers)
            return sums
        padded = aligned(len(coef) * self.size, self.dtype).reshape(len(coef), self.size)
        padded[:, : self.count], padded[:, self.count :] = coef, 0
        self._sweep(points, rows, workers, padded, edges, sums, 0, 0, 0, padded[:0])
        return sums

    def entries(
        self, points: Points, rows: np.ndarray, transposed: bool, workers: int
    ) -> np.ndarray:
        out = np.empty(
            (self.count, len(rows)) if transposed else (len(rows), self.count), self.dtype
        )
        self.write(points, rows, workers, TRANSPOSED if transposed else STRAIGHT, 0, out)
        return out

    def write(
        self, points: Points, rows: np.ndarray, workers: int, ways: int, left: int, out: np.ndarray
    ) -> None:
        self._sweep(points, rows, workers, out[:0], rows, NO_SUMS, ways, self.count, left, out)

    def _sweep(self, points: Points, rows: np.ndarray, workers: int, *use: object) -> None:
        far = None if points.far is None or self.far is None else (points.far, *self.far)
        formula = self.formula
        table = None if formula.is_rbf and far is None else formula.table
        kernel = table, float(formula.terms[0].gamma), formula.differences
        fixed = (*kernel, *points.arrays, *self.packed, far, rows)
        in_ranges(
            lambda begin, end: sweep(*fixed, begin, end, *use),
            len(rows),
            self.size * self.entry_cost,
            workers,
        )


class FusedGram(Gram):
    _last_packed: tuple[np.ndarray | None, Columns | None] = None, None

    def __init__(
        self, formula: Formula, X: Rows, workers: int, *, low_precision: bool,
        on_grid: Points | None = None,
    ) -> None:  # fmt: skip
        """Rows that lie exactly on a grid give float64 entries by integer products too.

        `on_grid` holds them, if that is already known.
        """
        self.formula, self.X, self.workers, self.size = formula, X, workers, X.shape[0]
        self.entry_cost = formula.entry_cost
        if on_grid is None and (low_precision or self.size > GRID_ROWS):
            on_grid = formula.grid_points(X, workers)
        # An inverted index is as fast in float64, and then leaves nothing to correct.
        if low_precision and not formula.layout.is_inverted:
            self.points = (
                on_grid.in_float32() if on_grid else formula.points(X, np.float32, workers)
            )
            norm = float(self.points.norms.max())
            if formula.fits_float32(norm):
                rounding = formula.rounding(self.points.norms, norm, whole=_is_whole(self.points))
                if rounding.max() < MOST_ROUNDING * formula.largest(norm):
                    self.rounding, self.on_grid = rounding, on_grid
                    return
        self.entry_cost *= 2
        if on_grid and (on_grid.norms.itemsize < 8 or far_rows(X, on_grid.norms, formula.gammas)):
            on_grid = None
        self.points = on_grid or formula.points(X, np.float64, workers)
        check_magnitude(formula.largest(self.points.norms.max()))

    @cached_property
    def exact(self) -> Gram:
        if self.rounding is None:
            return self
        given = self.formula, self.X, self.workers
        return FusedGram(*given, low_precision=False, on_grid=self.on_grid)

    def block(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        transposed = len(rows) < len(cols)
        packed, streamed = (rows, cols) if transposed else (cols, rows)
        columns = Columns(self.formula, self.points, packed)
        return columns.entries(self.points, streamed, transposed, self.workers)

    def fill(self, K: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> None:
        last_cols, columns = self._last_packed
        if columns is None or cols is not last_cols:
            columns = Columns(self.formula, self.points, cols)
        if left := 0 if rows is cols else len(rows):  # one group meets all the others in turn
            self._last_packed = cols, columns
        columns.write(self.points, rows, self.workers, STRAIGHT | TRANSPOSED, left, K)

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        return self.formula.diagonal(self.points.norms[rows])

    def matvec(self, cols: np.ndarray, coef: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.expensive and min(len(rows), len(cols)) > 2 * STRIP:
            return self._by_symmetry(np.bincount(cols, coef, self.size), rows)
        return self._matvec(cols, coef, rows)

    def _by_symmetry(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Among rows that also have weight, as in a verification, each entry serves twice."""
        both, bare = rows[weights[rows] != 0], rows[weights[rows] == 0]
        out, outside = np.zeros(self.size), weights.copy()
        outside[both] = 0
        for some, coef in ((bare, weights), (both, outside)):
            out[some] = self._matvec(coef.nonzero()[0], coef[coef != 0], some)
        for start in range(0, len(both), STRIP):
            strip, rest = both[start : start + STRIP], both[start:]
            K = self.block(rest, strip)
            out[rest] += K @ weights[strip]
            out[strip] += weights[rest[STRIP:]] @ K[STRIP:]
        return out[rows]

    def _matvec(self, cols: np.ndarray, coef: np.ndarray, rows: np.ndarray) -> np.ndarray:
        layout, result = self.formula.layout, np.zeros(len(rows))
        if self.rounding is not None:  # a run of one sign would swell the sums, and their rounding
            mixed = lots(np.arange(len(cols))).argsort()
            cols, coef = cols[mixed], coef[mixed]
        step = 4096 if layout.is_inverted else max(64, PACKED_NUMBERS // max(1, layout.width))
        for start in range(0, len(cols), step):
            columns = Columns(self.formula, self.points, cols[start : start + step])
            weights, edges = coef[None, start : start + step], np.array([0, columns.size])
            result += columns.sums(self.points, rows, weights, edges, self.workers)[:, 0, 0]
        return result


def _is_whole(points: Points) -> bool:
    if points.norms.max() > 2**22 or points.unit:
        return points.unit == 1 and points.norms.max() <= 2**22
    return all((some == np.rint(some)).all() for some in (points.values[:64], points.values))


class FusedBasis(Basis):
    def __init__(self, formula: Formula, fixed: Rows, coef: np.ndarray, edges: np.ndarray) -> None:
        super().__init__(coef, edges)
        self.formula, self.fixed, self.entry_cost = formula, fixed, formula.entry_cost
        # Each segment is padded to whole vectors, by repeating a row with no weight.
        sizes = np.diff(edges)
        self.padded_edges = np.concatenate([[0], np.cumsum(-(-sizes // PADDING) * PADDING)])
        self.places = np.arange(edges[-1]) + np.repeat(self.padded_edges[:-1] - edges[:-1], sizes)
        self.padded_coef = np.zeros((len(coef), self.padded_edges[-1]))
        self.padded_coef[:, self.places] = coef

    def block(self, X: Rows) -> np.ndarray:
        points = self.formula.points(X, np.float64)
        K = self._exact.entries(points, np.arange(X.shape[0]), False, 1)
        return K[:, : len(self.places)] if len(self.edges) == 2 else K[:, self.places]

    def sums(self, X: Rows) -> np.ndarray:
        return self._sums(self._exact, self.formula.points(X, np.float64))

    def low_precision_sums(self, X: Rows) -> tuple[np.ndarray, np.ndarray] | None:
        if self.formula.layout.is_inverted:
            return None
        points = self.formula.grid_points(X) if self._on_grid else None
        if not (packed := self._on_grid if points else self._in_float32):
            return None
        columns, norm = packed
        points = points.in_float32() if points else self.formula.points(X, np.float32)
        return self._sums(columns, points), self.formula.rounding(points.norms, norm)

    def _sums(self, columns: Columns, points: Points) -> np.ndarray:
        rows = np.arange(len(points.norms))
        return columns.sums(points, rows, self.padded_coef, self.padded_edges, 1)

    def _pack(self, points: Points) -> Columns:
        cols = np.zeros(self.padded_edges[-1], np.int64)
        cols[self.places] = np.arange(len(self.places))
        return Columns(self.formula, points, cols)

    @cached_property
    def _exact(self) -> Columns:
        return self._pack(self.formula.points(self.fixed, np.float64))

    @cached_property
    def _on_grid(self) -> tuple[Columns, float] | None:
        points = self.formula.grid_points(self.fixed)
        return self._low_precision(points.in_float32()) if points else None

    @cached_property
    def _in_float32(self) -> tuple[Columns, float] | None:
        return self._low_precision(self.formula.points(self.fixed, np.float32))

    def _low_precision(self, points: Points) -> tuple[Columns, float] | None:
        norm = float(points.norms.max())
        return (self._pack(points), norm) if self.formula.fits_float32(norm) else None
