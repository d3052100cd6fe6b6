"""The look that all figures share. Classes differ in shape as well as in colour."""

from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
MARKERS = "os^DvP<"
BLUE, VERMILION, INK, GREY = COLOURS[0], COLOURS[5], "#222222", "#666666"
COLOUR_MAP = "cividis"
OWN_WORDS = {"Boundary", "Margin", "Support vector", "Violator", "Misclassified", "Unclassifiable"}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only a new figure needs a back end

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: Any) -> str:
    """A user's label, which Matplotlib must not read as a formula."""
    return str(text).replace("$", r"\$")


def class_name(label: Any) -> str:
    """A label as a legend shows it, apart from the legend's own words."""
    label = int(label) if isinstance(label, float) and label.is_integer() else label
    return literal(label if isinstance(label, str) and label not in OWN_WORDS else f"Class {label}")


def caption(ax: Axes, text: str) -> None:
    """Small print under the axis label."""
    place: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "va": "top"}
    ax.annotate(text, (0, 0), xytext=(0, -5), textcoords="offset points", size=8, c=GREY, **place)


def side_legend(ax: Axes, entries: dict[str, Any]) -> None:
    ax.legend(
        entries.values(),
        entries,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        frameon=False,
        fontsize=9,
        ncols=1 + len(entries) // 18,
    )
