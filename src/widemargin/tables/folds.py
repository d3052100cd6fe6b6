"""Holding rows out, with the rows of a group kept together."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from widemargin.tables.dataset import Dataset

Array = np.ndarray
Split = tuple[Array, Array]
DEFAULT_FOLDS = 5


def splits(data: Dataset, wanted: int | None, seed: int) -> list[Split]:
    """The training and test rows of shuffled, stratified folds. None, if the rows are too few."""
    y, classifies = data.target.y, data.target.task == "classification"
    most = np.unique(y, return_counts=True)[1].max() if classifies else len(y) // 2
    if data.groups is not None:
        most = min(most, len(pd.unique(data.groups)))
    if (count := int(min(wanted or DEFAULT_FOLDS, most))) < 2:
        return []
    if data.groups is None:
        splitter = (StratifiedKFold if classifies else KFold)(
            count, shuffle=True, random_state=seed
        )
        with warnings.catch_warnings():  # a rare class cannot be in every fold
            warnings.filterwarnings("ignore", "The least populated class")
            return list(splitter.split(y, y))
    units, strata = units_of(data)
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    fold = np.empty(len(strata), int)
    fold[shuffled[strata[shuffled].argsort(kind="stable")]] = np.arange(len(strata)) % count
    return [
        (np.flatnonzero(fold[units] != k), np.flatnonzero(fold[units] == k)) for k in range(count)
    ]


def spared(data: Dataset, one_in: int, most: int, random: np.random.Generator) -> Array:
    """A share of each class's rows or groups, so that no class leaves the training."""
    units, strata = units_of(data)
    if data.groups is not None and len(strata) == one_in - 1:  # one of three sites still tells
        one_in -= 1
    order = random.permutation(len(strata))
    rank = pd.Series(order).groupby(strata[order]).cumcount().to_numpy()
    chosen = order[rank % one_in == one_in - 1]
    sizes = np.bincount(units)[chosen]
    return np.flatnonzero(np.isin(units, chosen[sizes.cumsum() - sizes < most]))


def units_of(data: Dataset) -> tuple[Array, Array]:
    """Each row's group, or else its own number; and each one's stratum: its rarest class."""
    units = np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]
    if data.target.task != "classification":
        return units, np.zeros(units.max() + 1, int)
    codes = data.target.codes
    rarity = np.bincount(codes).argsort(kind="stable").argsort()[codes]
    return units, pd.Series(rarity).groupby(units).min().to_numpy()
