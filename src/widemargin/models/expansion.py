"""The fitted function: coefficients on support vectors, evaluated in tiles."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin._runtime.threads import own_threads, parallel_map, slices
from widemargin.gram.base import Basis, check_magnitude
from widemargin.gram.placement import basis_on
from widemargin.kernels.base import Kernel
from widemargin.kernels.rows import Rows, take
from widemargin.models.multiclass import Strategy, pairs

Array = np.ndarray
TASK_NANOSECONDS = 1e7
NUMBERS_AT_ONCE = 2**21


class Expansion:
    """scores = sum of coef * K(vectors, x) + intercept, with a column for each binary problem.

    `coef` has a row for each problem. With `class_sizes`, the vectors are sorted by class and
    `coef` has the one-versus-one layout, so each is evaluated once for all of its pairs.
    A kernel of None means precomputed: `vectors` are then the numbers of training rows.
    """

    device = "cpu"

    def __init__(
        self, kernel: Kernel | None, vectors: Rows, coef: Array, intercept: Array,
        class_sizes: Array | None = None,
    ) -> None:  # fmt: skip
        self.kernel, self.vectors, self.coef, self.intercept = kernel, vectors, coef, intercept
        self.class_sizes = class_sizes

    def __reduce__(self) -> tuple:
        return Expansion, (self.kernel, self.vectors, self.coef, self.intercept, self.class_sizes)

    def move_to(self, device: str) -> None:
        if device != self.device:
            self.device = device
            vars(self).pop("_basis", None)

    def scores(
        self, X: Rows, n_jobs: int | None = None, then: Callable[[Array], Array] = np.asarray
    ) -> Array:
        """The float64 scores, passed through `then` a batch at a time to bound their memory."""
        return self._in_batches(lambda rows: then(self._exact(rows)), X, n_jobs)

    def winners(self, X: Rows, strategy: Strategy, n_jobs: int | None = None) -> Array:
        """The winners of the float64 scores, found in float32 wherever that cannot differ."""

        def decide(rows: Rows) -> Array:
            rough = self._basis.rough_sums(rows) if self.coef.size else None
            if rough is None:
                return strategy.winner(self._exact(rows))
            scores, doubt = self._combine(rough[0]), rough[1] * self._sensitivity
            unsure = (~(strategy.clearance(scores) > doubt)).nonzero()[0]
            if len(unsure):
                scores[unsure] = self._exact(take(rows, unsure))
            return strategy.winner(scores)

        return self._in_batches(decide, X, n_jobs)

    def similarities(self, X: Rows, n_jobs: int | None = None) -> Array:
        """The kernel between X and the vectors."""
        if not self.coef.size:
            return np.zeros((X.shape[0], 0))
        return self._in_batches(self._basis.block, X, n_jobs)

    @cached_property
    def by_problem(self) -> sparse.csr_array:
        """The coefficients with a row for each problem, whatever their layout."""
        entries = sparse.coo_array(self.coef)
        problem, column = entries.coords
        if self.class_sizes is not None:
            count = len(self.class_sizes)
            own = np.repeat(np.arange(count), self.class_sizes)[column]
            other = problem + (problem >= own)
            a, b = np.minimum(own, other), np.maximum(own, other)
            problem = a * count - a * (a + 1) // 2 + b - a - 1
        shape = len(self.intercept), self.coef.shape[1]
        return sparse.csr_array((entries.data, (problem, column)), shape=shape)

    @cached_property
    def _basis(self) -> Basis:
        sizes = [self.coef.shape[1]] if self.class_sizes is None else self.class_sizes
        edges = np.concatenate([[0], np.cumsum(sizes)])
        return basis_on(self.device, self.kernel, self.vectors, self.coef, edges)

    @cached_property
    def _sensitivity(self) -> float:
        """Rounding errors have random signs, so they add up like the coefficients' squares."""
        return 2 * float(np.sqrt(self.by_problem.power(2).sum(axis=1).max()))

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return pairs(len(self.coef) + 1)

    def _exact(self, rows: Rows) -> Array:
        if not self.coef.size:
            return np.tile(self.intercept, (rows.shape[0], 1))
        scores = self._combine(self._basis.sums(rows))
        if not np.isfinite(scores).all():
            check_magnitude(np.inf)
        return scores

    @np.errstate(invalid="ignore")
    def _combine(self, sums: Array) -> Array:
        if self.class_sizes is None:
            return sums[:, 0] + self.intercept
        a, b = self._pairs
        return sums[:, a, b - 1] + sums[:, b, a] + self.intercept

    def _in_batches(self, work: Callable[[Rows], Array], X: Rows, n_jobs: int | None) -> Array:
        def batch(some: Rows) -> Array:
            return work(some if self.kernel is None else self.kernel._encode(some))

        count, vectors = X.shape[0], self.coef.shape[1]
        if count <= 24 or not vectors:
            return batch(X)
        by_time = TASK_NANOSECONDS / (vectors * self._basis.entry_cost)
        step = max(
            24, min(max(int(by_time), 240), NUMBERS_AT_ONCE // (2 * len(self.intercept)), 4096)
        )
        with own_threads(n_jobs) as workers:
            batches = slices(count, step)
            return np.concatenate(parallel_map(lambda rows: batch(take(X, rows)), batches, workers))
