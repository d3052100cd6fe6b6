import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from widemargin._runtime.lapack import invert_upper


@given(st.integers(0, 999), st.integers(1, 80))
def test_the_upper_half_becomes_that_of_the_inverse(seed, size):
    rows = np.random.default_rng(seed).normal(size=(size, 2 * size))
    A = rows @ rows.T + np.eye(size)
    upper = np.triu(A)
    assert invert_upper(upper)
    assert_allclose((np.triu(upper) + np.triu(upper, 1).T) @ A, np.eye(size), atol=1e-10)


def test_an_indefinite_matrix_is_reported():
    assert not invert_upper(np.array([[1.0, 2.0], [2.0, 1.0]]))
