"""The outer loop's view of a gradient that lives beside the rows, on a device or on workers.

Each site keeps a shard of the gradient and reports only its leading violators. The loop solves
those as a part, on the host, and the sites then catch up from the variables that moved. The
functions on shards are pure, so a site that is lost can be computed again, and they use only
what NumPy's arrays and PyTorch's tensors have in common.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from widemargin.gram.remote import RemoteGram
from widemargin.solvers import working_set
from widemargin.solvers.iterate import Iterate, Totals
from widemargin.solvers.selection import extremes

Array = np.ndarray
Shard = tuple[Any, Any, Any]  # for each variable: g, its two bars, and the place of its row
UNEVENNESS = 4  # a site may supply this many times its share of a working set


@contextmanager
def beside_the_rows(iterate: Iterate) -> Iterator[Iterate]:
    """The iterate to descend on. A gradient that went away comes back once, at the end."""
    if not isinstance(iterate.gram, RemoteGram) or working_set.is_whole(iterate):
        yield iterate
        return
    remote = RemoteIterate(iterate)
    yield remote
    iterate.b[:], iterate.g[:] = remote.b, remote.gradient()


class RemoteIterate(Iterate):
    """`g` is up to date only on the `shortlist`, which holds every extreme."""

    gram: RemoteGram
    shortlist: Array

    def __init__(self, home: Iterate) -> None:
        super().__init__(home.gram, home.problem, home.g.copy())
        self.b[:], self._totals = home.b, home.totals()
        rows, places = np.unique(self.problem.samples, return_inverse=True)
        self.sites = sites = self.gram.sites(rows)
        self.site_of, self.wanted = sites.site_of[places], self.gram.working_set_size(self.size)
        self.members = [(self.site_of == s).nonzero()[0] for s in range(self.site_of.max() + 1)]
        self.shards = []
        for own in self.members:
            own_places = np.unique(places[own], return_inverse=True)[1]
            self.shards.append(sites.call(_shard, self.g[own], self._bars(own), own_places))
        self._survey(self.free())

    def violation(self) -> float:
        some, (b, g, lower, upper, split) = self.shortlist, self.state
        arrays = (array[some] for array in (b, g, lower, upper))
        return extremes(*arrays, int(np.searchsorted(some, split)), self.limits)

    def totals(self) -> Totals:
        return self._totals

    def part(self, variables: Array) -> Iterate:
        part = super().part(variables)
        part.gram = self.gram.near(np.unique(part.problem.samples))
        return part

    def absorb(self, variables: Array, part: Iterate) -> None:
        self._totals, problem = part.totals(), self.problem
        changed = (part.b != self.b[variables]).nonzero()[0]
        if not len(changed):
            return
        moved, old, new = variables[changed], self.b[variables[changed]], part.b[changed]
        self.b[moved] = new
        slack = np.zeros(len(moved)) + problem.slack(new, moved) - problem.slack(old, moved)
        cols, places = np.unique(problem.samples[moved], return_inverse=True)
        fitted, bars = self.sites.times(cols, np.bincount(places, new - old)), self._bars(moved)
        for s, (own, at) in enumerate(self._by_site(moved)):
            change = fitted[s], at, slack[own], bars[:, own]
            self.shards[s] = self.sites.call(_moved, self.shards[s], *change)
        self._survey(variables[part.free()])

    def gradient(self) -> Array:
        """The whole of g."""
        found = self.sites.collect([self.sites.call(_gradient, shard) for shard in self.shards])
        for own, g in zip(self.members, found, strict=True):
            self.g[own] = g
        return self.g

    def _survey(self, free: Array) -> None:
        """Shortlist free variables, since they all move together, and the worst violators."""
        kept = np.random.default_rng(len(free)).permutation(free)[: self.wanted // 2]
        split, sites = self.problem.split, self.sites
        count = (self.wanted - len(kept)) // (2 * len(self.problem.groups))
        share = min(count, -(-UNEVENNESS * count // len(self.shards)))
        asked = [
            sites.call(_report, shard, int(np.searchsorted(own, split)), share, at)
            for shard, own, (_, at) in zip(
                self.shards, self.members, self._by_site(kept), strict=True
            )
        ]
        reported = []
        for own, arrays in zip(self.members, sites.collect(asked), strict=True):
            for at, g in zip(arrays[::2], arrays[1::2], strict=True):
                self.g[own[at]] = g
                reported.append(own[at])
        some = np.unique(np.concatenate(reported))
        best = _leaders(self.g[some], self._bars(some), int(np.searchsorted(some, split)), count)
        self.shortlist = np.unique(np.concatenate([kept, *(some[at] for at in best)]))

    def _bars(self, variables: Array) -> Array:
        """Two rows: infinity where a variable cannot rise, and where it cannot fall; else 0."""
        b, problem = self.b[variables], self.problem
        return np.where([b < problem.upper[variables], b > problem.lower[variables]], 0, np.inf)

    def _by_site(self, variables: Array) -> Iterator[tuple[Array, Array]]:
        """For each site: which of the variables are its own, and their places in its shard."""
        for site, members in enumerate(self.members):
            own = (self.site_of[variables] == site).nonzero()[0]
            yield own, np.searchsorted(members, variables[own])


def _shard(g: Any, bars: Any, places: Any) -> Shard:
    return g, bars, places


def _gradient(shard: Shard) -> Any:
    return shard[0]


def _moved(shard: Shard, fitted: Any, at: Any, slack: Any, new_bars: Any) -> Shard:
    g, bars, places = shard
    g, bars = g - fitted[places], bars + 0  # copies
    g[at] -= slack
    bars[:, at] = new_bars
    return g, bars, places


def _report(shard: Shard, split: int, count: int, kept: Any) -> tuple:
    """Places and their g, in turn: of the leaders, and of the variables that are kept."""
    g, bars, _ = shard
    return tuple(array for at in (*_leaders(g, bars, split, count), kept) for array in (at, g[at]))


def _leaders(g: Any, bars: Any, split: int, count: int) -> Iterator[Any]:
    """In each group, the `count` largest g that can rise, and the least that can fall."""
    for first, last in ((0, split), (split, len(g))):
        for sign, bar in zip((1, -1), bars, strict=True):
            if first < last:
                urge = sign * g[first:last] - bar[first:last]
                at = _largest(urge, min(count, last - first))
                yield first + at[urge[at] > -np.inf]


def _largest(values: Any, count: int) -> Any:
    if isinstance(values, np.ndarray):
        return values.argpartition(-count)[-count:]
    return values.topk(count, sorted=False).indices
