"""Rows on a grid, as pixels, counts and ratings are: whole multiples of one unit.

As int16 they take half the memory of float32, and their products half the time.
"""

import numpy as np

from widemargin._runtime.jit import compiled

Array = np.ndarray
ROUNDING = 2.0**-22  # of a row's length: it may have been stored in float32
EXACT = 2.0**-50  # of its length: only float64 has rounded it
LONGEST = 2.0**15 - 1  # row, in units, so that its numbers fit 16 bits and its products 32


def unit_of(sample: Array) -> float | None:
    """The step between the sample's values, if they look as if they had one."""
    sizes = np.unique(np.append(np.abs(sample), 0))
    gaps = np.diff(sizes)
    gaps = gaps[gaps > 4 * ROUNDING * sizes[-1]]
    if not len(gaps) or sizes[-1] > LONGEST * gaps.min():
        return None
    # The mean of the least gaps has more digits than any of them, and the largest value more still.
    unit = sizes[-1] / np.rint(sizes[-1] / gaps[gaps < 1.5 * gaps.min()].mean())
    return float(unit) if np.abs(sizes / unit - np.rint(sizes / unit)).max() < 0.01 else None


@compiled(reorder=True, allocates=False)
def to_grid(X: Array, centre: Array, unit: float, out: Array, norms: Array) -> float:
    """Write the rows in units from the centre, and their squared norms.

    Returns the most that a row was rounded, as a share of its length: infinity if one is off it.
    """
    worst = 0.0
    for row in range(len(X)):
        squares = error = 0.0
        for k in range(X.shape[1]):
            units = (X[row, k] - centre[k]) * (1 / unit)
            whole = np.rint(min(max(units, -LONGEST - 1), LONGEST + 1))
            out[row, k] = np.int32(whole)
            squares, error = squares + whole * whole, error + (units - whole) ** 2
        if not (error <= ROUNDING**2 * squares and squares <= LONGEST**2):
            return np.inf
        norms[row], worst = squares * unit * unit, max(worst, error / max(squares, 1))
    return np.sqrt(worst)
