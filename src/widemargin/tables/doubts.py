"""Two ways in which a training table makes a held-out score too good to be true."""

import re

import numpy as np
import pandas as pd

from widemargin.tables.names import listed
from widemargin.tables.target import Target

Array = np.ndarray
FEWEST_NAMED, FEWEST_GROUPS = 5, 20  # values of an identifier, with and without a telling name
SHARED = 0.2  # of the rows repeat an earlier row's value
SAMPLE_PAIRS, SAMPLE_COLUMNS = 300, 100
FEWEST_ROWS, SAMPLE_ROWS = 30, 5000
GIVEAWAY = 0.05  # of the error that a blind guess makes

_ENTITY = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^id[\W_]|^(patient|subject|subj|participant|person|customer|client"
    r"|user|account|household|speaker|device)[\W_]?(id|no|nr|num|number|code|key|name)?$)"
    r"|[a-z]I[dD]$"
)


def repeating_identifier(table: pd.DataFrame, candidates: list[str]) -> str | None:
    """The column that most looks like the patient, say, to whom several rows belong.

    Its name says so; or some other columns never change within its values; or its rows stand
    together and it is no measurement by which the table might be sorted.
    """
    others = {name: pd.factorize(table[name])[0] for name in table.columns[:SAMPLE_COLUMNS]}
    evidence = {name: _evidence(table[name], others) for name in candidates}
    best = max(evidence, key=evidence.__getitem__, default=None)
    return best if best is not None and evidence[best] >= 2 else None


def identifier_notice(values: pd.Series) -> str:
    return (
        f"The column {values.name!r} looks like a repeating identifier: {values.count():,} rows "
        f"share {values.nunique():,} values. The model is thus tested on ones that it has met, "
        f"and may do far worse on a new {values.name!r}. To score it on new ones, pass "
        f"--group {values.name!r}."
    )


def giveaways(table: pd.DataFrame, target: Target, groups: Array | None) -> list[str]:
    """The columns by which, once sorted, each row's neighbour all but has its target.

    This is the idea of Chatterjee's correlation. One row stands for each group, whose rows
    would otherwise agree with each other.
    """
    rows = np.random.default_rng(0).permutation(len(table))
    if groups is not None:
        rows = rows[np.sort(np.unique(groups[rows], return_index=True)[1])]
    rows = rows[:SAMPLE_ROWS]
    if len(rows) < FEWEST_ROWS:
        return []
    y = target.y[rows] if target.task == "regression" else pd.factorize(target.y[rows])[0]
    if target.task == "regression":
        blind = 2 * y.var()
    else:
        blind = 1 - ((np.bincount(y) / len(y)) ** 2).sum()

    def error(values: pd.Series) -> float:
        keys = values.to_numpy() if values.dtype.kind == "f" else pd.factorize(values)[0]
        steps = np.diff(y[np.argsort(keys, kind="stable")])
        return float(np.mean(steps**2 if target.task == "regression" else steps != 0))

    return [name for name, values in table.iloc[rows].items() if error(values) < GIVEAWAY * blind]


def giveaway_notice(names: list[str]) -> str:
    which = "The column" if len(names) == 1 else "Each of the columns"
    return (
        f"{which} {listed(names)} alone all but gives the target. If it is not known at the time "
        f"of a prediction, the scores are too good: pass --ignore {names[0]!r}."
    )


def _evidence(values: pd.Series, others: dict[str, Array]) -> int:
    own = others[values.name] if values.name in others else pd.factorize(values)[0]
    count, known = own.max() + 1, np.flatnonzero(own >= 0)
    is_named = bool(_ENTITY.search(values.name))
    if not (FEWEST_NAMED if is_named else FEWEST_GROUPS) <= count <= (1 - SHARED) * len(known):
        return 0
    is_number = values.dtype.kind in "iuf"
    if is_number and np.nansum(values.to_numpy(float, na_value=np.nan) % 1):
        return 0
    if np.bincount(own[known]).max() > len(known) / 3 and not is_named:
        return 0
    first = known[np.unique(own[known], return_index=True)[1]]
    later = np.setdiff1d(known, first, assume_unique=True)
    later = later[:: 1 + len(later) // SAMPLE_PAIRS]
    fixed = sum(
        _is_fixed(other[later], other[first[own[later]]])
        for name, other in others.items()
        if name != values.name
    )
    together = np.count_nonzero(np.diff(own[known])) < count
    is_label = not is_number or (values.min() in (0, 1) and values.max() < 2 * count)
    return 3 * is_named + min(fixed, 2) + int(together) * (1 + is_label)


def _is_fixed(later: Array, first: Array) -> bool:
    """Whether a column has the same value in each pair of rows, and not by chance."""
    return bool((later == first).all() and np.mean(later == later[::-1]) < 0.8)
