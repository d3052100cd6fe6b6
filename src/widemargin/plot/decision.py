"""A fitted model, drawn over its data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from sklearn.base import is_classifier, is_regressor

from widemargin.kernels import Chi2
from widemargin.kernels.mercer import sample
from widemargin.kernels.rows import as_rows, take
from widemargin.plot import style
from widemargin.plot.plane import choose_plane
from widemargin.plot.scores import ON_THE_MARGIN, Unwrapped, targets
from widemargin.plot.style import BLUE, GREY, INK, VERMILION

MOST_POINTS = 2000
MOST_NUMBERS = 2e7  # wide rows get fewer points and a coarser grid
HATCH = "#aaaaaa"
DOT: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.3}
BOUNDARY: dict[str, Any] = {"color": INK, "linewidth": 1.3, "linestyle": "-"}
MARGIN: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted model over its data.

    A classifier shows its boundary, margins, violators and unclassifiable regions, a regressor
    its prediction, and an outlier detector its frontier. Support vectors are ringed when X is
    the training data. Of more than 2,000 rows, a sample is drawn.

    Parameters
    ----------
    model : a fitted estimator, pipeline or search
    X, y : the rows, and their labels or targets
    features : one or two names or positions, optional
        Draw the slice along these features. Without it, more than two features are shown on
        the plane of their first two principal components. A caption says which.
    legend : bool
    ax : Axes, optional

    Examples
    --------
    >>> from widemargin import SVC
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> ax = boundary(SVC(C=100).fit(X, y), X, y)
    """
    fitted, X = Unwrapped(model), as_rows(X)
    if getattr(fitted.final, "kernel", None) == "precomputed":
        raise ValueError("A precomputed kernel has no values between the rows. Try plot.margins.")
    rows = sample(X.shape[0], int(np.clip(MOST_NUMBERS / X.shape[-1], 200, MOST_POINTS)))
    support = fitted.support(X)
    canvas = _Canvas(
        fitted, take(X, rows), None if support is None else support[rows], features, ax
    )
    if is_classifier(fitted.final):
        _classes(canvas, fitted.codes(y, X.shape[0])[rows])
    elif is_regressor(fitted.final):
        (_curve if canvas.flat else _surface)(canvas, targets(y, X.shape[0])[rows].astype(float))
    else:
        _frontier(canvas)
    sampled = f"{len(rows):,} of {X.shape[0]:,} rows are shown." if len(rows) < X.shape[0] else ""
    if note := f"{canvas.plane.note} {sampled}".strip():
        style.caption(canvas.ax, note)
    if legend and canvas.entries:
        style.side_legend(canvas.ax, canvas.entries)
    return canvas.ax


class _Canvas:
    """The Axes, a grid over the plane, and the legend's entries so far."""

    def __init__(
        self, fitted: Unwrapped, X: Any, support: Any, features: Any, ax: Axes | None
    ) -> None:
        self.fitted, self.X, self.support = fitted, X, support
        self.plane = choose_plane(X, features)
        self.flat = self.plane.points.shape[1] == 1
        self.points = np.pad(self.plane.points, [(0, 0), (0, int(self.flat))])
        self.size = float(np.clip(330 / np.sqrt(X.shape[0]), 7, 45))
        self.ink = to_rgba(INK, min(1, self.size / 15))  # lighter where marks pile up
        self.entries: dict[str, Any] = {}
        self.ax = style.axes(ax)
        self.ax.set(**dict(zip(("xlabel", "ylabel"), self.plane.labels, strict=False)))

    def evaluate(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        """The function on a grid that covers the points, indexed by y and then x."""
        low, high = np.nanmin(self.points, axis=0), np.nanmax(self.points, axis=0)
        spans = np.where(high > low, high - low, 5)
        steps = int(np.clip(np.sqrt(MOST_NUMBERS / self.X.shape[1]), 40, 250))
        xs, ys = np.linspace(low - 0.1 * spans, high + 0.1 * spans, steps).T
        self.grid = np.meshgrid(xs, ys[[0, -1]] if self.flat else ys)
        if not self.flat and max(spans) < 1.5 * min(spans):  # so that margins look as they are
            self.ax.set_aspect("equal")
        rows = self.plane.lift(np.reshape(self.grid, (2, -1)).T)
        if any(isinstance(part, Chi2) for part in self.fitted.final.get_params().values()):
            rows = rows if self.fitted.steps else _without_negatives(rows)
        values = function(rows)
        return values.reshape(*self.grid[0].shape, *values.shape[1:])

    def line(self, name: str, values: np.ndarray, level: float, look: dict[str, Any]) -> None:
        if values.min() < level < values.max():
            plurals = {f"{key}s": value for key, value in look.items()}
            self.ax.contour(*self.grid, values, [level], zorder=4, **plurals)
            self.entries[name] = Line2D([], [], **look)

    def fill(self, values: np.ndarray, level: float, colour: Any, **look: Any) -> None:
        """Colour the region above a level."""
        if values.max() > level:
            self.ax.contourf(*self.grid, values, [level, np.inf], colors=[colour], **look)

    def mark(self, name: str, rows: np.ndarray, scale: float = 1, **look: Any) -> None:
        if rows.any():
            look = {"linewidths": min(0.9, self.size / 30), "zorder": 3} | look
            xs, ys = self.points[rows].T
            self.entries[name] = self.ax.scatter(xs, ys, scale * self.size, **look)

    def ring(self) -> None:
        if self.support is not None:
            self.mark("Support vector", self.support, 3.4, facecolors="none", edgecolors=self.ink)


def _without_negatives(rows: Any) -> Any:
    """The grid's padding would leave the domain of a kernel on histograms."""
    return rows.clip(lower=0) if hasattr(rows, "iloc") else rows.clip(0)


def _classes(canvas: _Canvas, codes: np.ndarray) -> None:
    fitted = canvas.fitted
    names = [style.class_name(label) for label in fitted.final.classes_]
    if canvas.flat:
        canvas.points[:, 1] = codes
        canvas.ax.set_yticks(range(len(names)), names)
    margins = canvas.evaluate(fitted.margins).transpose(2, 0, 1)
    for code, name in enumerate(names):
        canvas.mark(name, codes == code, color=style.colour(code), marker=style.marker(code), **DOT)
    for code, margin in enumerate(margins):
        canvas.fill(margin, 0, to_rgba(style.colour(code), 0.1))
        canvas.line("Boundary", margin, 0, BOUNDARY)
        if fitted.has_margin:
            canvas.fill(margin, 1, to_rgba(style.colour(code), 0.12))
            canvas.line("Margin", margin, 1, MARGIN)
    own = fitted.margins(canvas.X)[np.arange(len(codes)), codes]
    if canvas.support is None and fitted.has_margin:
        canvas.support = own < 1 + ON_THE_MARGIN
    canvas.ring()
    name, bar = ("Violator", 1 - ON_THE_MARGIN) if fitted.has_margin else ("Misclassified", 0)
    canvas.mark(name, own < bar, 0.45, marker="x", color=canvas.ink)
    dispute = -margins.max(axis=0)
    if dispute.max() > 0:
        canvas.fill(dispute, 0, "none", hatches=["///"])
        canvas.ax.collections[-1].set(edgecolor=HATCH, linewidth=0, zorder=0)
        canvas.entries["Unclassifiable"] = Patch(fill=False, hatch="///", ec=HATCH, linewidth=0)


def _curve(canvas: _Canvas, y: np.ndarray) -> None:
    model, ax = canvas.fitted.model, canvas.ax
    canvas.points[:, 1] = y
    predicted, xs = canvas.evaluate(model.predict)[0], canvas.grid[0][0]
    canvas.mark("Data", np.isfinite(y), color=BLUE, **DOT)
    (canvas.entries["Prediction"],) = ax.plot(xs, predicted, **BOUNDARY)
    if epsilon := getattr(canvas.fitted.final, "epsilon", 0) * getattr(model, "target_scale_", 1):
        tube = predicted - epsilon, predicted + epsilon
        look: dict[str, Any] = {"fc": to_rgba(BLUE, 0.15), "ec": GREY, "lw": 0.8, "ls": "--"}
        canvas.entries["ε tube"] = ax.fill_between(xs, *tube, **look)
    canvas.ring()
    ax.set(xlim=xs[[0, -1]], ylabel="Target")


def _surface(canvas: _Canvas, y: np.ndarray) -> None:
    predicted = canvas.evaluate(canvas.fitted.model.predict)
    low, high = min(y.min(), predicted.min()), max(y.max(), predicted.max())
    scale = {"cmap": style.COLOUR_MAP, "vmin": low, "vmax": high}
    canvas.ax.contourf(*canvas.grid, predicted, 20, **scale)
    canvas.mark("Data", np.isfinite(y), c=y, edgecolors="white", **scale)
    label = "Prediction (field) and target (points)"
    canvas.ax.figure.colorbar(canvas.entries["Data"], ax=canvas.ax, label=label, location="top")
    canvas.ring()


def _frontier(canvas: _Canvas) -> None:
    model = canvas.fitted.model
    scores, inside = canvas.evaluate(model.decision_function), model.predict(canvas.X) > 0
    canvas.mark("Inlier", inside, color=BLUE, **DOT)
    canvas.mark("Outlier", ~inside, color=VERMILION, marker="s", **DOT)
    canvas.fill(scores, 0, to_rgba(BLUE, 0.15))
    canvas.line("Frontier", scores, 0, BOUNDARY)
    canvas.ring()
    if canvas.flat:
        canvas.ax.set_yticks([])
