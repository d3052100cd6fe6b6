"""Cut-offs that new rows will meet, read off the scores of held-out rows."""

import re
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve

Array = np.ndarray
GOALS = ("recall", "precision", "specificity")


class Goal(NamedTuple):
    name: str
    level: float


def read_threshold(given: Any) -> float | Goal:
    match = re.fullmatch(r"\s*(?:([a-z]+)\s*>?=)?(.*?)(%?)\s*", str(given).lower())
    try:
        name, number, percent = match.groups()  # type: ignore[union-attr]
        value = float(number) / (100 if percent else 1)
    except (AttributeError, ValueError):
        name, value = None, np.nan
    if name is None and np.isfinite(value):
        return value
    if name in GOALS and 0 < value <= 1:
        return Goal(name, value)
    raise ValueError(
        "--threshold takes a number, or recall, precision or specificity with a share of at most "
        f"1, such as recall=0.9; got {given!r}."
    )


def meeting(goal: Goal, scores: Array, actual: Array, weights: Array) -> float:
    """The threshold that meets the goal and gives up the least on the other side."""
    if goal.name == "recall":
        return lower_bound(scores[actual], weights[actual], 1 - goal.level)
    if goal.name == "specificity":
        highest = -lower_bound(-scores[~actual], weights[~actual], 1 - goal.level)
        return float(np.nextafter(highest, np.inf))
    precision, _, thresholds = precision_recall_curve(actual, scores, sample_weight=weights)
    if not (met := precision[:-1] >= goal.level).any():
        raise ValueError(
            f"No threshold gives a precision of {goal.level:g} on held-out rows; the highest is "
            f"{precision[:-1].max():.3g}. Lower the goal of --threshold."
        )
    return float(thresholds[met.argmax()])


def lower_bound(values: Array, weights: Array, share: float) -> float:
    """The value below which a new one falls with a chance of at most `share`; else the lowest.

    Of n values it is the k-th lowest, with k = floor(share (n + 1)), as in conformal prediction.
    """
    order = values.argsort()
    count = np.searchsorted(
        weights[order].cumsum(), share * (weights.sum() + weights.mean()) + 1e-9
    )
    return float(values[order[np.clip(count, 1, len(values)) - 1]])


def evenly_weighted(values: Array, weights: Array, most: int) -> Array:
    """At most so many values in ascending order, each of which stands for the same weight."""
    count = min(len(values), most)
    shares = (np.arange(count) + 0.5) / count
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")
