"""A Gram whose rows live elsewhere, on a device or on workers, and can hold a gradient there."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin.gram.base import Gram

Array = np.ndarray
Handle = Any  # a value that stays where it was computed: a tensor, or a future


class Sites(ABC):
    """The places that hold some rows. `site_of` gives each row's, counted from 0."""

    site_of: Array

    @abstractmethod
    def times(self, cols: Array, coef: Array) -> list[Handle]:
        """For each site, K[its rows, cols] @ coef. `cols` has no repeats."""

    @abstractmethod
    def call(self, function: Callable[..., Any], *args: Any) -> Handle:
        """Run a pure function where the handles among `args` are. Arrays are sent there."""

    @abstractmethod
    def collect(self, handles: list[Handle]) -> list[Any]:
        """Bring arrays, or tuples of them, to the host."""


class RemoteGram(Gram):
    entry_cost = 0.1  # so that the host never caches these entries
    remote = True

    @abstractmethod
    def sites(self, rows: Array) -> Sites:
        """For a descent on these rows, which ascend."""

    @abstractmethod
    def working_set_size(self, variables: int) -> int:
        """How many of a problem's variables the host should work on between two exchanges."""

    @abstractmethod
    def near(self, rows: Array) -> Gram:
        """A Gram on the host that answers for these rows, which ascend."""
