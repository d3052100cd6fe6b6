"""Where the normal w and the slacks lie in a figure, from scores on its grid."""

import numpy as np

Array = np.ndarray
FLAT = 1e-5  # of the scores' range: what rounding may leave of a plane


def plane_through(grid: Array, scores: Array) -> tuple[Array, float] | None:
    """w and b such that the scores are w·x + b at the points of the grid, if there are any."""
    centre, size = grid.mean(axis=0), grid.std(axis=0)
    standard, heights = (grid - centre) / size, scores - scores.mean()
    slope = np.linalg.lstsq(standard, heights)[0]
    if not np.abs(standard @ slope - heights).max() < FLAT * np.ptp(scores):
        return None
    return slope / size, scores.mean() - centre @ (slope / size)


def feet_on_line(points: Array, w: Array, b: float, level: float) -> Array:
    """The nearest point of w·x + b = level, for each point."""
    return points + np.outer(level - points @ w - b, w / (w @ w))


def feet_on_curves(points: Array, curves: list[Array]) -> Array:
    """The nearest point of any of the polylines, for each point."""
    starts = np.vstack([curve[:-1] for curve in curves])
    steps = np.vstack([np.diff(curve, axis=0) for curve in curves])
    lengths = np.square(steps).sum(axis=1).clip(np.finfo(float).tiny)

    def foot(point: Array) -> Array:
        along = (((point - starts) * steps).sum(axis=1) / lengths).clip(0, 1)
        feet = starts + along[:, None] * steps
        return feet[np.square(feet - point).sum(axis=1).argmin()]

    return np.array([foot(point) for point in points]).reshape(-1, 2)


def clearest_tail(points: Array, grid: Array, w: Array, b: float, arrow: Array) -> Array:
    """Where on w·x + b = 0 an arrow keeps farthest from the points and from the grid's edges."""
    low, high = grid.min(axis=0), grid.max(axis=0)
    along = np.linspace(-0.5, 0.5, 41) * np.linalg.norm(high - low) / np.linalg.norm(w)
    tails = feet_on_line((low + high) / 2 + np.outer(along, [-w[1], w[0]]), w, b, 0)
    marks = tails[:, None] + np.linspace(0, 1.3, 4)[:, None] * arrow  # its label lies beyond it
    to_points = np.linalg.norm(marks[:, :, None] - points, axis=3).min(axis=(1, 2))
    to_edges = np.minimum(marks - low, high - marks).min(axis=(1, 2))
    return tails[np.minimum(to_points, to_edges).argmax()]
