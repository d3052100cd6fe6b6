import numpy as np
import pytest

from widemargin.solvers.linear.newton import line_minimum


@pytest.mark.parametrize("ridge", [0, 1e-20, 1e-8])
@pytest.mark.parametrize("valley", [1e-9, 1e-3, 50])
def test_a_line_search_crosses_a_plain_whose_curvature_rounds_away(ridge, valley):
    """With no row on its margin, a step in the intercept is far too long or too short."""

    def derivatives(step):
        rise = 10 * (step / valley - 1)
        return np.clip(rise, -1, 1) + ridge * step, ridge + (abs(rise) < 1) * 10 / valley

    assert line_minimum(derivatives, 0.1) == pytest.approx(valley, rel=0.02)
