"""A bounded cache of kernel rows, for entries that cost more to compute than to fetch."""

import numpy as np

from widemargin._runtime.jit import frozen
from widemargin.gram.base import Gram
from widemargin.gram.stored import add_rows, gather

Array = np.ndarray
WORTH_CACHING = 2.0  # nanoseconds an entry
ENTRIES_AT_ONCE = 2**22


def cached(gram: Gram, rows: Array, megabytes: float) -> Gram:
    """The Gram for work on `rows` alone, behind a cache if that pays. For one thread's use."""
    return CachedGram(gram, rows, megabytes) if gram.entry_cost > WORTH_CACHING else gram


class CachedGram(Gram):
    """Keeps the most recently used rows of K, each over the same `span` of columns.

    The span starts as all the rows of the problem. When the cache is full and the solver has
    shrunk its problem, the span shrinks too, which makes room for more rows. Sums run in one
    order whatever is cached, so the cache's size does not change a result.
    """

    def __init__(self, gram: Gram, rows: Array, megabytes: float) -> None:
        self.gram, self.home, self.megabytes = gram, rows, megabytes
        self.size, self.entry_cost, self.rounding = gram.size, gram.entry_cost, gram.rounding
        dtype = np.dtype(np.float64 if gram.rounding is None else np.float32)
        room = max(int(megabytes * 2**20) // dtype.itemsize, len(rows))
        self.memory = np.empty(min(room, len(rows) ** 2), dtype)
        self._reset(rows)

    @property
    def exact(self) -> Gram:
        return self if self.rounding is None else self.gram.exact

    def block(self, rows: Array, cols: Array) -> Array:
        slots, places = self.slot_of[rows], self.place_of[cols]
        held = slots >= 0
        if not held.any() or places.min() < 0:
            return self.gram.block(rows, cols)
        out = np.empty((len(rows), len(cols)), self.memory.dtype)
        gather(self.view, np.maximum(slots, 0), places, out)
        absent = np.flatnonzero(~held)
        if len(absent) and rows is cols:  # by symmetry, the held rows give their columns too
            out[absent] = out[:, absent].T
            others = rows[absent]
            out[np.ix_(absent, absent)] = self.gram.block(others, others)
        elif len(absent):
            out[absent] = self.gram.block(rows[absent], cols)
        return out

    def matvec(self, cols: Array, coef: Array, rows: Array) -> Array:
        if self.place_of[rows].min(initial=0) < 0:
            self._reset(self.home if 2 * len(rows) > len(self.home) else rows)
        overflows = self.used + np.count_nonzero(self.slot_of[cols] < 0) > len(self.store)
        if overflows and 0 < len(rows) < 0.7 * len(self.span):
            self._narrow(rows)
        places = self.place_of[rows]
        every = np.array_equal(rows, self.span)
        out = np.zeros(len(rows))
        for start in range(0, len(cols), len(self.store)):
            some = slice(start, start + len(self.store))
            add_rows(self.view, self._hold(cols[some]), coef[some], places, every, out)
        return out

    def _hold(self, wanted: Array) -> Array:
        """The slots of these rows, computing those that are absent."""
        self.clock += 1
        slots = self.slot_of[wanted]
        self.last_used[slots[slots >= 0]] = self.clock
        absent = np.unique(wanted[slots < 0])
        if not len(absent):
            return slots
        if self.used + len(absent) <= len(self.store):
            free = np.arange(self.used, self.used + len(absent))
        else:
            free = np.argsort(self.last_used, kind="stable")[: len(absent)]
            evicted = self.owner[free]
            self.slot_of[evicted[evicted >= 0]] = -1
        step = max(16, ENTRIES_AT_ONCE // len(self.span) // 16 * 16)
        for start in range(0, len(absent), step):
            some = slice(start, start + step)
            self.store[free[some]] = self.gram.block(absent[some], self.span)
        self.used = min(self.used + len(absent), len(self.store))
        self.slot_of[absent], self.owner[free], self.last_used[free] = free, absent, self.clock
        return self.slot_of[wanted]

    def _reset(self, span: Array) -> None:
        capacity = min(len(self.memory) // len(span), len(self.home))
        self.span, self.used, self.clock = span, 0, 0
        self.store = self.memory[: capacity * len(span)].reshape(capacity, len(span))
        self.view = frozen(self.store)
        self.place_of, self.slot_of = np.full(self.size, -1), np.full(self.size, -1)
        self.place_of[span] = np.arange(len(span))
        self.owner, self.last_used = np.full(capacity, -1), np.zeros(capacity, np.int64)

    def _narrow(self, span: Array) -> None:
        """Keep, in place, the part of the cache that lies within a smaller span."""
        places, old_store = self.place_of[span], self.store
        owners = self.owner[: self.used]
        self._reset(span)
        kept = np.flatnonzero(self.place_of[owners] >= 0)
        for slot, old_slot in enumerate(kept):
            self.store[slot] = old_store[old_slot].take(places)
        self.used, self.clock = len(kept), 1
        self.owner[: self.used], self.last_used[: self.used] = owners[kept], 1
        self.slot_of[owners[kept]] = np.arange(self.used)
