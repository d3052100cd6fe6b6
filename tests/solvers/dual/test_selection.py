"""The passes over all variables, beside their plain definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from widemargin.solvers.dual.selection import LIMITS, choose, extremes


@st.composite
def states(draw):
    """b, g, the bounds and the split. Some variables are fixed, and many gradients may be equal."""
    rng, size = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(2, 3000))
    upper = 1.0 * (rng.random(size) < 0.5)
    lower = upper - (rng.random(size) < 0.9)
    share = np.where(rng.random(size) < draw(st.floats(0, 1)), 0.5, rng.random(size) < 0.3)
    g = rng.normal(size=size).round(draw(st.sampled_from([0, 1, 12])))
    scale, split = draw(st.sampled_from([1e-9, 1, 1e12])), draw(st.sampled_from([size, size // 2]))
    return lower + share * (upper - lower), scale * g, lower, upper, split


def violation_among(some, b, g, lower, upper, split):
    groups = some[some < split], some[some >= split]
    tops = [g[v][b[v] < upper[v]].max(initial=-np.inf) for v in groups]
    bottoms = [g[v][b[v] > lower[v]].min(initial=np.inf) for v in groups]
    return max(0, *np.subtract(tops, bottoms))


@given(states())
def test_extremes_give_the_violation_the_intercept_and_the_counts(state):
    (b, g, lower, upper, split), limits = state, np.empty(LIMITS)
    assert extremes(*state, limits) == violation_among(np.arange(len(b)), *state)
    free = ((lower < b) & (b < upper))[:split]
    assert limits[0, 3:].tolist() == [free.sum(), np.count_nonzero(b[:split])]
    if free.any():
        assert limits[0, 2] == pytest.approx(g[:split][free].mean(), abs=1e-12 * np.abs(g).max())


@given(states(), st.integers(1, 600), st.integers(8, 300), st.integers(0, 2**40))
def test_a_working_set_fits_its_room_and_holds_the_worst_pair(state, most_free, newcomers, seed):
    (b, _, lower, upper, _), limits = state, np.empty(LIMITS)
    violation, chosen = extremes(*state, limits), np.empty(len(b), np.int64)
    count = choose(*state, limits, most_free, newcomers, seed, np.empty(len(b)), chosen)
    chosen, free = chosen[:count], np.flatnonzero((lower < b) & (b < upper))
    assert count <= most_free + newcomers
    assert (np.diff(chosen) > 0).all()
    assert (lower < upper)[chosen].all()
    assert violation_among(chosen, *state) == violation
    assert np.isin(free, chosen).sum() >= min(len(free), 0.9 * most_free)
