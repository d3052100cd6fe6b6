"""Kernels side by side."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin.estimators.svc import SVC
from widemargin.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Sigmoid
from widemargin.kernels.rows import as_numbers, dense
from widemargin.plot import style
from widemargin.plot.decision import boundary

COLUMNS = 3


def gallery(
    X: Any, y: Any, kernels: Sequence[Kernel] | None = None, *, C: float = 10.0, ax: Any = None
) -> np.ndarray:
    """Fit an `SVC` with each kernel, and draw the boundaries side by side.

    Parameters
    ----------
    X, y : the rows and their labels
    kernels : sequence of Kernel, optional
        Left out, six classical kernels are fitted on the standardised features.
    C : float
    ax : array of Axes, one for each kernel, optional

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> len(gallery(X, y, [Polynomial(2, coef0=1), RBF()]))
    2
    """
    scaler: Any = "passthrough"
    if kernels is None:
        scaler, rows = StandardScaler(), as_numbers(X)
        X, kernels = X if hasattr(X, "iloc") else dense(rows), _classical(rows.shape[1])
    panels = _panels(len(kernels)) if ax is None else np.ravel(ax)
    if len(panels) != len(kernels):
        raise ValueError(f"{len(kernels)} kernels need as many Axes; got {len(panels)}.")
    for kernel, panel in zip(kernels, panels, strict=True):
        model = make_pipeline(scaler, SVC(kernel=kernel, C=C)).fit(X, y)
        boundary(model, X, y, ax=panel, legend=panel is panels[:COLUMNS][-1])
        facts = (
            f"{len(model[-1].support_):,} support vectors, {model.score(X, y):.0%} of rows right"
        )
        panel.set_title(f"{style.literal(textwrap.fill(repr(kernel), 44))}\n{facts}", size=8.5)
    if ax is None:
        _share_labels(panels)
    return panels


def _share_labels(panels: np.ndarray) -> None:
    for position, panel in enumerate(panels):
        if position % COLUMNS:
            panel.set(ylabel="")
        if position + COLUMNS < len(panels):
            panel.set(xlabel="")
        for caption in list(panel.texts):  # the same under every panel, and wider than one
            panel.figure.supxlabel(caption.get_text().replace("\n", " "), size=8, c=style.GREY)
            caption.remove()


def _classical(features: int) -> list[Kernel]:
    gamma = float(f"{1 / features:.2g}")
    polynomials = [Polynomial(degree, gamma, coef0=1) for degree in (2, 5)]
    return [Linear(), *polynomials, RBF(gamma), Laplacian(gamma), Sigmoid(gamma, coef0=-1)]


def _panels(count: int) -> np.ndarray:
    from matplotlib import pyplot

    if not count:
        raise ValueError("A gallery needs at least one kernel.")
    rows, columns = -(-count // COLUMNS), min(count, COLUMNS)
    figure = pyplot.figure(figsize=(3.3 * columns + 1.5, 3 * rows + 0.3), layout="constrained")
    return np.array([figure.add_subplot(rows, columns, i + 1) for i in range(count)])
