import numpy as np
import pytest
from scipy import sparse

from widemargin import SVC
from widemargin.gram.bind import bind
from widemargin.gram.dense import DenseGram, GroupBlocks
from widemargin.gram.distances import Distances
from widemargin.gram.fused.gram import FusedGram
from widemargin.kernels import RBF, Chi2, Laplacian, Linear

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(401, 6))
ROWS, COLS = RANDOM.permutation(401)[:333], RANDOM.integers(401, size=150)
WIDE = sparse.random_array((401, 1500), density=0.01, format="csr", rng=0)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("kernel", "rows"),
    [(RBF(), X), (Linear(), X), (Chi2(), abs(X)), (RBF(), WIDE), (RBF(), WIDE[:, :200])],
    ids=["rbf", "linear", "tiled", "inverted", "panels"],
)
def test_a_gram_in_memory_has_the_entries_of_its_source(kernel, rows, exact):
    gram, groups = bind(kernel, rows, 2, exact=exact), [ROWS[:37], ROWS[37:]]
    some, coef = ROWS[::-7].copy(), RANDOM.normal(size=48)
    for dense in DenseGram.of(gram, ROWS), GroupBlocks(gram, groups).joined(0, 1):
        np.testing.assert_array_equal(dense.block(ROWS, ROWS), gram.block(ROWS, ROWS))
        for asked in ROWS, ROWS[:5]:
            expected = coef @ gram.block(some, asked)
            np.testing.assert_allclose(dense.matvec(some, coef, asked), expected, atol=1e-12)
        np.testing.assert_allclose(dense.diagonal(some), gram.diagonal(some), atol=1e-5)


@pytest.mark.parametrize("kind", [RBF, Laplacian])
@pytest.mark.parametrize("gamma", [1e-4, 0.2, 16])
def test_distances_kept_at_one_gamma_serve_another_within_the_stated_rounding(kind, gamma):
    distances = Distances(bind(kind(1e-6), X), 1e-6, 2)
    assert distances.serves(gamma)
    gram, expected = distances.gram(gamma, bind(kind(gamma), X)), kind(gamma)(X[ROWS], X[COLS])
    assert np.abs(gram.block(ROWS, COLS) - expected).max() <= gram.rounding[0]
    np.testing.assert_allclose(gram.exact.block(ROWS, COLS), expected, atol=1e-7)
    np.testing.assert_allclose(gram.matvec(COLS, np.ones(150), ROWS), expected.sum(1), atol=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_each_class_has_its_own_block_computed_once(monkeypatch, kernel):
    y, fill, filled = np.arange(2100) % 3, FusedGram.fill, []

    def count(gram, K, rows, cols):
        filled.extend(rows if rows is cols and len(rows) >= 700 else [])
        fill(gram, K, rows, cols)

    monkeypatch.setattr(FusedGram, "fill", count)
    SVC(kernel=kernel).fit(np.random.default_rng(0).normal(size=(2100, 4)) + 3 * y[:, None], y)
    assert set(np.bincount(filled)) == {1}
