import numpy as np
import pytest
from numba import njit

from widemargin._runtime.simd import (
    VECTOR_BYTES,
    exp2,
    greatest,
    lanes,
    load,
    store,
    tag_of,
    tagged,
)

DTYPES = [np.float32, np.float64]


@njit
def powers_of_two(x):
    out = np.empty_like(x)
    for t in range(0, len(x), lanes(x)):
        store(out, t, exp2(load(x, t)))
    return out


@njit
def arg_max(x, offset):
    return tag_of(greatest(tagged(load(x, offset), offset)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_exp2_is_within_a_few_roundings(dtype):
    x = np.linspace(-79, 0, 2**16).astype(dtype)
    np.testing.assert_allclose(powers_of_two(x), np.exp2(x.astype(float)), 4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
def test_exp2_is_one_from_zero_up_and_normal_far_below(dtype):
    result = powers_of_two(np.repeat([0, 3, -1e30, -np.inf], 32).astype(dtype))
    assert (result[:64] == 1).all()
    assert ((result[64:] > np.finfo(dtype).tiny) & (result[64:] < 1e-24)).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("scale", [1e-20, -1.0, 1e20])
def test_tagged_maximum_finds_the_position_at_any_scale(dtype, scale):
    x = (scale * (1 + np.random.default_rng(0).permutation(2048) % 16)).astype(dtype)
    for offset in (0, 2016):
        window = x[offset : offset + VECTOR_BYTES // x.itemsize]
        assert offset <= arg_max(x, offset) < offset + len(window)
        assert x[arg_max(x, offset)] == window.max()
