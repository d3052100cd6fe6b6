import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from widemargin.gram.cache import CachedGram
from widemargin.gram.dense import DenseGram

ROWS = 330
X = np.random.default_rng(0).normal(size=(ROWS, 3))
K = X @ X.T


class Counting(DenseGram):
    entries = 0

    def block(self, rows, cols):
        self.entries += len(rows) * len(cols)
        return super().block(rows, cols)


@given(st.integers(0, 999), st.sampled_from([1e-9, 0.02, 0.3, 10]))
def test_any_sequence_of_requests_is_answered_exactly_within_the_size(seed, megabytes):
    rng, plain = np.random.default_rng(seed), DenseGram(K)
    rows = home = rng.permutation(ROWS)[:300]
    cache = CachedGram(plain, home, megabytes)
    for _ in range(12):  # shrink, as the solver does, and sometimes return
        rows = home if rng.random() < 0.3 else rows[rng.random(len(rows)) < 0.7]
        cols = rng.choice(rows if rng.random() < 0.8 else home, rng.integers(1, 320))
        coef = rng.normal(size=len(cols))
        np.testing.assert_array_equal(cache.block(cols, cols), K[np.ix_(cols, cols)])
        np.testing.assert_array_equal(
            cache.matvec(cols, coef, rows), plain.matvec(cols, coef, rows)
        )
    assert cache.memory.nbytes <= max(megabytes * 2**20, 8 * len(home))


def test_held_rows_are_not_computed_again():
    source, everything, cols = Counting(K), np.arange(ROWS), np.arange(0, 100, 2)
    cache = CachedGram(source, everything, 10)
    cache.matvec(cols, np.ones(50), everything)
    cache.matvec(cols[::-1].copy(), np.ones(50), everything[:70])
    cache.block(cols, cols)
    assert source.entries == 50 * ROWS
