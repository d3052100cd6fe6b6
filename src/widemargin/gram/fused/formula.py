"""A kernel that is a sum of `Term`s: the rows that it needs, its cost and its rounding."""

import numpy as np

from widemargin.gram.fused.far import ROUNDINGS_ALLOWED, far_rows
from widemargin.gram.fused.layout import FLOAT_COST, Layout, Points
from widemargin.kernels.base import CONSTANT, EXPONENTIAL, GAUSSIAN, POWER, TANH, Term
from widemargin.kernels.rows import Rows

TERM_COST = 0.45  # nanoseconds for the scalar map in float32
FLOAT32_RANGE = 1e12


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
        self.entry_cost = layout.cost + TERM_COST * len(terms)

    def cost(self, points: Points) -> float:
        """Roughly the nanoseconds for an entry."""
        if points.grid is None:
            return self.entry_cost * points.norms.itemsize / 4
        maps = TERM_COST * len(self.terms) * points.norms.itemsize / 4
        return points.grid.products * FLOAT_COST + maps

    def points(self, X: Rows, dtype: type, workers: int = 1) -> Points:
        points = self.layout.points(X, dtype, workers, shift=self.shifts or dtype is np.float32)
        if dtype is np.float32 or self.differences:
            return points
        return points._replace(far=far_rows(X, points.norms, self.gammas))

    def grid_points(self, X: Rows, workers: int = 1) -> Points | None:
        """On the fastest grid that all rows lie on, if there is any."""
        grids = [] if self.differences else self.layout.grids
        return next(filter(None, (self.layout.grid_points(X, g, workers) for g in grids)), None)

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
    def rounding(
        self, norms: np.ndarray, other_norm: float, *, on_grid: bool = False, whole: bool = False
    ) -> np.ndarray:
        """For each row, a bound on the float32 error of its entries with rows up to `other_norm`.

        Off a grid, a product's error grows as the root of its length. A distance kernel is
        negligible unless both rows have nearly one norm, so there the row's own norm decides.
        Between small `whole` numbers, products and distances are exact.
        """
        layout, norms = self.layout, norms.astype(np.float64)
        length = layout.non_zeros if layout.is_sparse else layout.width
        growth = 2 + np.sqrt(4 if on_grid else length)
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
