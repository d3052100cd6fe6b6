"""The whole block of a small problem, held in memory, and shared out by class between pairs."""

import numpy as np

from widemargin._runtime.jit import frozen
from widemargin._runtime.threads import parallel_map
from widemargin.gram.base import Gram
from widemargin.gram.stored import add_rows, gather

Array = np.ndarray
LARGEST_PAIR = 2560  # rows; in a larger pair, too few of the entries are ever needed


def padded(rows: Array) -> Array:
    """The rows, with the last one repeated to fill whole vectors."""
    return rows.take(np.arange(-(-len(rows) // 16) * 16), mode="clip")


class HeldGram(Gram):
    """Answers for `rows` alone, from K, their padded square block."""

    entry_cost = 0.5

    def __init__(self, gram: Gram, rows: Array, K: Array) -> None:
        self.gram, self.rows, self.K = gram, padded(rows), frozen(K)
        self.size, self.rounding, self.workers = gram.size, gram.rounding, gram.workers
        self.place_of = np.empty(gram.size, np.int64)
        self.place_of[rows] = np.arange(len(rows))

    @property
    def exact(self) -> Gram:
        return self if self.rounding is None else self.gram.exact

    def block(self, rows: Array, cols: Array) -> Array:
        if rows is cols and np.array_equal(rows, self.rows):
            return self.K
        return gather(self.K, self.place_of[rows], self.place_of[cols], self.workers)

    def matvec(self, cols: Array, coef: Array, rows: Array) -> Array:
        out = np.zeros(len(self.K))
        add_rows(self.K, self.place_of[cols], coef, None, out, self.workers)
        return out[self.place_of[rows]]


class ClassBlocks:
    """Each class's own block, computed once, so that a pair computes only the block between."""

    def __init__(self, gram: Gram, codes: Array, megabytes: float) -> None:
        self.gram, self.codes, self.megabytes = gram, codes, 0.0
        self.largest = LARGEST_PAIR if gram.dear else LARGEST_PAIR // 2
        self.blocks: dict[int, Array] = {}
        sizes = np.bincount(codes)
        small = (sizes + sizes.min() <= self.largest).nonzero()[0]
        numbers = (
            sizes[small] @ sizes[small] + gram.workers * min(2 * sizes.max(), self.largest) ** 2
        )
        if (
            gram.entry_cost > HeldGram.entry_cost
            and numbers * gram.dtype.itemsize <= megabytes * 2**20
        ):
            members = [(codes == code).nonzero()[0] for code in small]
            blocks = parallel_map(lambda rows: gram.block(rows, rows), members, gram.workers)
            self.blocks = dict(zip(small.tolist(), blocks, strict=True))
            self.megabytes = numbers * gram.dtype.itemsize / 2**20

    def pair(self, rows: Array) -> HeldGram | None:
        """The Gram of all of one class followed by all of another, if it is worth holding."""
        if not self.blocks or len(rows) > self.largest:
            return None
        first, second = (self.blocks[self.codes[row]] for row in (rows[0], rows[-1]))
        split, count, size = len(first), len(rows), len(padded(rows))
        K = np.empty((size, size), first.dtype)
        K[:split, :split], K[split:count, split:count] = first, second
        K[:split, split:count] = between = self.gram.block(rows[:split], rows[split:])
        K[split:count, :split] = between.T
        K[count:], K[:, count:] = 0, 0
        return HeldGram(self.gram, rows, K)
