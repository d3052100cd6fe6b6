import numpy as np
import pytest

from widemargin.gram.bind import bind
from widemargin.gram.kept import DecayedGram, KeptGram, exponents, products
from widemargin.kernels import RBF, Laplacian, Linear

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(401, 6))
ROWS, COLS = RANDOM.permutation(401)[:333], RANDOM.integers(401, size=150)


@pytest.mark.parametrize("kind", [RBF, Laplacian])
@pytest.mark.parametrize("gamma", [1e-4, 0.2, 50])
def test_distances_kept_at_one_gamma_serve_another_within_the_stated_rounding(kind, gamma):
    kept = exponents(bind(kind(1e-6), X), 2)
    gram = DecayedGram(kept, gamma / 1e-6, lambda: bind(kind(gamma), X), 1)
    expected = kind(gamma)(X[ROWS], X[COLS])
    assert np.abs(gram.block(ROWS, COLS) - expected).max() <= gram.rounding[0]
    np.testing.assert_allclose(gram.exact.block(ROWS, COLS), expected, atol=1e-7)
    np.testing.assert_allclose(gram.matvec(COLS, np.ones(150), ROWS), expected.sum(1), atol=1e-3)


@pytest.mark.parametrize("kernel", [RBF(0.2), Linear()], ids=str)
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("count", [0, 150])
def test_products(kernel, keep, count):
    gram = KeptGram(bind(kernel, X), 2) if keep else bind(kernel, X)
    coef = RANDOM.normal(size=(3, count))
    expected = coef @ kernel(X)[COLS[:count]][:, ROWS]
    np.testing.assert_allclose(products(gram, COLS[:count], coef, ROWS), expected, atol=1e-4)
