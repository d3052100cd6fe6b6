import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVCCV, SVRCV
from widemargin.plot import search_map

X, y = load_iris(return_X_y=True)


def drawn(search):
    ax = Figure().subplots()
    assert search_map(search, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def test_cells_hold_the_best_score_over_epsilon_and_the_ring_marks_the_choice():
    Cs, gammas = [0.1, 1, 10], [0.01, 0.3]
    search = SVRCV(Cs=Cs, gammas=gammas, epsilons=[0.01, 0.3]).fit(X[:, :3], X[:, 3])
    ax = drawn(search)
    expected = search.cv_results_["mean_test_score"].reshape(3, 2, 2).max(axis=1).T
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)
    assert ax.lines[0].get_xydata().tolist() == [[Cs.index(search.C_), gammas.index(search.gamma_)]]


def test_points_that_were_not_tried_are_blank():
    search = SVCCV().fit(X, y)
    cells = drawn(search).images[0].get_array()
    assert cells.count() == len(search.cv_results_["params"]) < cells.size


def test_scores_that_nearly_tie_get_nearly_one_colour():
    search = SVCCV(Cs=[1, 2], gammas=[0.1, 0.2]).fit(X, y)
    search.cv_results_["mean_test_score"] = np.array([0.9942, 0.9941, 0.9941, 0.95])
    search.cv_results_["std_test_score"] = np.full(4, 0.007)
    shade = drawn(search).images[0].norm
    assert shade(0.9941) > 0.99
    assert shade(0.95) <= 0


def test_a_kernel_without_gamma_gets_a_curve():
    search = SVCCV(kernel="linear", Cs=[0.01, 1]).fit(X, y)
    curve = drawn(search).lines[0].get_ydata()
    np.testing.assert_array_equal(curve, search.cv_results_["mean_test_score"])


def test_a_pipeline_is_drawn_as_the_search_at_its_end():
    pipeline = make_pipeline(StandardScaler(), SVCCV(Cs=[0.1, 1], gammas=[0.1])).fit(X, y)
    cells = drawn(pipeline).images[0].get_array()
    np.testing.assert_array_equal(cells[0], pipeline[-1].cv_results_["mean_test_score"])


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="SVCCV or SVRCV"):
        search_map(SVC().fit(X, y))
