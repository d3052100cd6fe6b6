"""Every way of evaluating a kernel, against its plain definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from widemargin.gram.bind import bind, bind_basis
from widemargin.gram.fused import columns as fused
from widemargin.kernels import RBF, Laplacian, Linear, Polynomial, Sigmoid

KERNELS = [
    RBF(0.1),
    Laplacian(0.3),
    Linear(),
    Polynomial(3, 0.2, 1.0),
    Sigmoid(0.1, -0.5),
    0.5 * RBF(0.1) + 2 * Laplacian(0.2) + 1,
    RBF(0.1) + Polynomial(2, 0.1),
    RBF(0.1) * Linear(),
]
SHAPES = {"narrow": (5, 1), "wide": (200, 1), "panels": (90, 0.08), "inverted": (1500, 0.004)}


def rows_of(shape, count, seed):
    width, density = SHAPES[shape]
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width)) * (rng.random((count, width)) < density)
    X *= np.sqrt(5 / (width * density))
    X[:, 0], X[::4, 1] = 2 + rng.random(count), 1  # a column off zero, and a fairly common one
    X[-1] = X[0]
    return X


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_gram_is_the_kernel_within_its_stated_rounding(kernel, shape):
    X, rng = rows_of(shape, 301, 0), np.random.default_rng(1)
    K, gram = kernel(X), bind(kernel, X, 2)
    rows, cols, coef = rng.permutation(301)[:290], rng.integers(301, size=77), rng.normal(size=77)
    for each in (gram, gram.exact):
        allowed = np.full(301, 1e-11) if each.rounding is None else each.rounding
        for a, b in ((rows, cols), (cols, rows)):
            assert (np.abs(each.block(a, b) - K[np.ix_(a, b)]) <= allowed[a, None]).all()
        error = each.matvec(cols, coef, rows) - K[np.ix_(rows, cols)] @ coef
        assert (np.abs(error) <= allowed[rows] * np.abs(coef).sum()).all()
    assert gram.exact.rounding is None


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_basis_is_the_kernel(kernel, shape):
    fixed, X = rows_of(shape, 270, 0), rows_of(shape, 31, 1)
    coef, edges = np.random.default_rng(2).normal(size=(2, 270)), np.array([0, 5, 5, 270])
    K, basis = kernel(X, fixed), bind_basis(kernel, fixed, coef, edges)
    sums = np.stack([K[:, s] @ coef[:, s].T for s in map(slice, edges[:-1], edges[1:])], axis=1)
    for rows in (X, sparse.csr_array(X)):
        np.testing.assert_allclose(basis.block(kernel._encode(rows)), K, atol=1e-11)
        np.testing.assert_allclose(basis.sums(kernel._encode(rows)), sums, atol=1e-9)
    if rough := basis.low_precision_sums(kernel._encode(X)):
        assert (np.abs(rough[0] - sums).max(axis=(1, 2)) <= rough[1] * np.linalg.norm(coef)).all()


@given(st.sampled_from(list(SHAPES)), st.integers(1, 400), st.integers(0, 99))
def test_bits_do_not_depend_on_container_threads_or_tile(shape, count, seed):
    X, everything = rows_of(shape, count, seed), np.arange(count)
    K = bind(RBF(0.1), X, 1).block(everything, everything)
    other = bind(RBF(0.1), sparse.csr_matrix(X), 3)
    rows, cols = np.random.default_rng(seed).integers(count, size=(2, 19))
    np.testing.assert_array_equal(other.block(rows, cols), K[np.ix_(rows, cols)])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_huge_offset_costs_no_digits(shape):
    X, everything = rows_of(shape, 300, 0), np.arange(300)
    X[:, 0] = np.round(X[:, 0], 1) // 0.25 / 4
    shifted = X.copy()
    shifted[:, 0] += 2.0**32
    gram = bind(RBF(0.1), shifted).exact
    np.testing.assert_allclose(gram.block(everything, everything), RBF(0.1)(X), atol=1e-12)


def test_a_feature_index_of_two_to_the_32_needs_no_such_array():
    def spread(X):
        X = sparse.csr_array(X)
        indices = X.indices.astype(np.int64) * 2**32 // (X.shape[1] - 1)
        return sparse.csr_array((X.data, indices, X.indptr), shape=(X.shape[0], 2**32 + 1))

    fixed, X = rows_of("inverted", 40, 0), rows_of("inverted", 9, 1)
    K = bind(RBF(0.1), spread(fixed)).block(np.arange(40), np.arange(40))
    np.testing.assert_allclose(K, RBF(0.1)(fixed), atol=1e-12)
    basis = bind_basis(RBF(0.1), spread(fixed), np.ones((1, 40)), np.array([0, 40]))
    np.testing.assert_allclose(basis.block(spread(X)), RBF(0.1)(X, fixed), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_scales_beyond_float32_use_float64(scale):
    X, everything = rows_of("narrow", 300, 0), np.arange(300)
    K = bind(RBF(0.1 / scale**2), X * scale).block(everything, everything)
    np.testing.assert_allclose(K, RBF(0.1)(X), atol=1e-12)


@pytest.mark.parametrize("kernel", [Polynomial(100), Polynomial(100) * RBF(1e-9)], ids=repr)
def test_overflow_is_named(kernel):
    with pytest.raises(ValueError, match=r"overflow.*Scale"):
        bind(kernel, 100 * rows_of("narrow", 40, 0))


def test_only_outliers_take_the_slow_way_and_no_row_depends_on_its_batch(monkeypatch):
    rows, sweep, slow = np.random.default_rng(0).normal(size=(200, 3)), fused.sweep, []
    rows[::50] += 1e6
    coef = np.cos(np.arange(200))

    def count(*given):
        slow.extend(given[16][given[17] : given[18]] if given[15] else [])
        sweep(*given)

    monkeypatch.setattr(fused, "sweep", count)
    basis = bind_basis(RBF(0.5), rows, coef[None], np.array([0, 200]))
    sums = basis.sums(rows).ravel()
    assert slow == [0, 50, 100, 150]
    expected = np.exp(-0.5 * cdist(rows, rows, "sqeuclidean")) @ coef
    np.testing.assert_allclose(sums, expected, atol=1e-12)
    assert [basis.sums(row[None]).item() for row in rows] == sums.tolist()
