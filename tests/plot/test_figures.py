import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin
from widemargin import SVC, KernelPerceptron, LinearSVC, LPClassifier, plot
from widemargin.kernels import RBF, Chi2, Linear, OnColumns, Overlap, Sigmoid, Spectrum
from widemargin.plot.scores import Unwrapped

X, y = make_moons(60, noise=0.25, random_state=0)
IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def marks(ax):
    """The points of each scatter, in the order drawn."""
    return [np.asarray(c.get_offsets()) for c in ax.collections if type(c) is PathCollection]


def lines(ax, level):
    contours = [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]
    return np.vstack([c.get_paths()[0].vertices for c in contours if c.levels[0] == level])


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        make_pipeline(StandardScaler(), SVC()),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 2]}, cv=2),
        LinearSVC(),
        LPClassifier(C=1),
    ],
    ids=["bare", "pipeline", "search", "linear", "lp"],
)
def test_lines_rings_and_crosses_lie_where_the_model_says(model, ax):
    assert plot.boundary(model.fit(X, y), X, y, ax=ax) is ax
    assert legend(ax) == ["Class 0", "Class 1", "Boundary", "Margin", "Support vector", "Violator"]
    for level in (0, 1):
        assert_allclose(np.abs(model.decision_function(lines(ax, level))), level, atol=1e-3)
    margin = (2 * y - 1) * model.decision_function(X)
    rings, crosses = marks(ax)[2:]
    assert_array_equal(crosses, X[margin < 0.995])
    support = getattr(Unwrapped(model).final, "support_", np.flatnonzero(margin < 1.005))
    assert_array_equal(rings, X[np.sort(support)])


def test_new_rows_are_not_ringed(ax):
    plot.boundary(SVC().fit(X, y), X[::-1], y[::-1], ax=ax)
    assert "Support vector" not in legend(ax)


def test_a_perceptron_has_no_margin(ax):
    plot.boundary(KernelPerceptron(gamma=10).fit(X, y), X, y, ax=ax)
    assert not {"Margin", "Violator"} & set(legend(ax))


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_the_hatched_region_is_where_the_model_is_ambiguous(multi_class, ax):
    rows, labels = make_blobs(100, centers=5, cluster_std=3, random_state=0)
    model = SVC(kernel="linear", multi_class=multi_class).fit(rows, labels)
    grid = np.random.default_rng(0).uniform(-12, 12, (3000, 2))
    margins = Unwrapped(model).margins(grid)
    assert_array_equal(margins.max(axis=1) < 0, model.ambiguous(grid))
    assert_allclose((1 - margins[:, 2]).clip(0), model.slack(grid, np.full(3000, 2)).max(axis=1))
    assert "Unclassifiable" in legend(plot.boundary(model, rows, labels, ax=ax))
    assert model.decision_function_shape == "ovr"


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_more_features_are_shown_on_a_plane_that_the_caption_names(container, ax):
    rows = container(IRIS)
    plot.boundary(SVC().fit(rows, SPECIES), rows, SPECIES, ax=ax)
    assert "principal components of 4" in ax.texts[0].get_text()
    assert "73%" in ax.get_xlabel()


def test_a_slice_holds_the_other_columns_at_typical_values(ax):
    table = pd.DataFrame({"kind": ["a", "b", "b"] * 20, "u": X[:, 0], "v": X[:, 1]})
    model = SVC(kernel=OnColumns(RBF(), ["u", "v"]) + OnColumns(Overlap(), "kind")).fit(table, y)
    plot.boundary(model, table, y, features=["v", "u"], ax=ax)
    v, u = lines(ax, 0).T
    on_the_line = pd.DataFrame({"kind": "b", "u": u, "v": v})
    assert_allclose(model.decision_function(on_the_line), 0, atol=1e-3)
    assert (ax.get_xlabel(), ax.texts[0].get_text()[:7]) == ("v", "A slice")


def test_one_feature_histograms_and_labels_that_look_like_formulas(ax):
    rows, labels = np.abs(X[:, :1]), np.array([r"$\oops$", "Margin"])[y]
    plot.boundary(SVC(kernel=Chi2()).fit(rows, labels), rows, labels, ax=ax)
    ax.figure.draw_without_rendering()
    assert legend(ax)[:3] == [r"\$\oops\$", "Class Margin", "Boundary"]


def test_a_regressor_shows_its_tube_or_its_surface(ax):
    rows, target = X[:, :1], np.sin(X[:, 0])
    model = widemargin.SVR().fit(rows, target)
    plot.boundary(model, rows, target, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), model.predict(ax.lines[0].get_xdata()[:, None]))
    assert legend(ax) == ["Data", "Prediction", "ε tube", "Support vector"]
    surface = plot.boundary(model.fit(X, target), X, target, ax=Figure().add_subplot())
    assert_array_equal(marks(surface)[-1], X[np.sort(model.support_)])


def test_an_outlier_detector_shows_its_frontier(ax):
    model = widemargin.OneClassSVM(nu=0.2).fit(X)
    plot.boundary(model, X, ax=ax)
    assert_allclose(model.decision_function(lines(ax, 0)), 0, atol=1e-2)
    assert_array_equal(marks(ax)[1], X[model.predict(X) < 0])


def test_the_margin_distribution_counts_every_row_for_any_kind_of_data(ax):
    words, labels = ["aaa", "aab", "abb", "bbb", "aaa"], [0, 0, 1, 1, 1]
    plot.margins(SVC(kernel=Spectrum(2)).fit(words, labels), words, labels, ax=ax)
    assert [patch.get_data().values.sum() for patch in ax.patches] == [2, 3]
    assert "20.0% are on the wrong side" in ax.texts[0].get_text()


def test_the_gallery_has_a_titled_panel_for_each_kernel():
    panels = plot.gallery(IRIS, SPECIES, [Linear(), RBF(gamma=2)])
    pyplot.close(panels[0].figure)
    assert [panel.get_title().split("\n")[0] for panel in panels] == ["Linear()", "RBF(gamma=2)"]
    assert "principal components" in panels[0].figure.get_supxlabel()


def test_the_gram_matrix_is_grouped_by_class(ax):
    plot.gram_matrix(RBF(), X, y, ax=ax)
    assert_allclose(ax.images[0].get_array(), RBF()(np.r_[X[y == 0], X[y == 1]]))


def test_the_spectrum_marks_negative_eigenvalues(ax):
    plot.gram_spectrum(Sigmoid(), X, ax=ax)
    assert legend(ax) == ["Positive", "Negative"]
    assert ax.lines[1].get_ydata()[0] == pytest.approx(-np.linalg.eigvalsh(Sigmoid()(X))[0])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.boundary(SVC(), X, y, ax=ax), "not fitted"),
        (lambda ax: plot.boundary(SVC().fit(X, y), X, ax=ax), "needs y"),
        (lambda ax: plot.boundary(SVC().fit(X, y), X, y[1:], ax=ax), "60 rows but y has 59"),
        (lambda ax: plot.boundary(SVC().fit(X, y), X, y + 1, ax=ax), "y holds 2"),
        (lambda ax: plot.boundary(SVC().fit(X, y), X, y, features=[5], ax=ax), "position 5"),
        (lambda ax: plot.boundary(SVC(kernel="precomputed").fit(X @ X.T, y), X, y), "precomputed"),
        (lambda ax: plot.boundary(SVC(kernel=Overlap()).fit(["a", "b"], [0, 1]), ["a"]), "margins"),
        (lambda ax: plot.gallery(X, y, ax=ax), "6 kernels"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_cause(draw, message, ax):
    with pytest.raises(ValueError, match=message):
        draw(ax)


def segments(ax):
    (slacks,) = (c for c in ax.collections if type(c) is LineCollection)
    return np.transpose(slacks.get_segments(), (1, 0, 2))


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler()])
def test_w_is_normal_to_the_boundary_and_a_slack_is_as_long_as_the_theory_says(scaler, ax):
    rows = X * [1, 3]
    model = make_pipeline(scaler, SVC(kernel="linear", C=0.1)).fit(rows, y)
    plot.boundary(model, rows, y, w=True, slacks=True, ax=ax)
    w = model[-1].coef_[0] / getattr(scaler, "scale_", 1)
    slack = 1 - (2 * y - 1) * model.decision_function(rows)
    starts, ends = segments(ax)
    assert_array_equal(starts, rows[slack > 0.005])
    expected = np.outer((2 * y - 1) * slack, w / (w @ w))
    assert_allclose(ends - starts, expected[slack > 0.005], atol=1e-9)
    tail, *_, head = ax.patches[0].get_path().vertices[:3]
    assert model.decision_function([tail]) == pytest.approx(0, abs=1e-6)
    assert_allclose((head - tail) / np.linalg.norm(head - tail), w / np.linalg.norm(w), atol=1e-6)
    assert (ax.get_aspect(), legend(ax)[-1]) == (1, "Slack")


@pytest.mark.parametrize("units", [(1, 500), (500, 1)])
def test_w_stays_visible_on_features_of_unlike_units(units, ax):
    rows = X * units
    model = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(rows, y)
    plot.boundary(model, rows, y, w=True, slacks=True, ax=ax)
    ax.apply_aspect()
    assert ax.bbox.size.min() > 0.5 * ax.figure.bbox.size.min()
    tail, *_, head = ax.patches[0].get_path().vertices[:3]
    w = model[-1].coef_[0] / model[0].scale_
    assert model.decision_function([tail]) == pytest.approx(0, abs=1e-6)
    assert_allclose((head - tail) / np.linalg.norm(head - tail), w / np.linalg.norm(w), atol=1e-6)
    assert np.linalg.norm((head - tail) / ax.viewLim.size) > 0.1


def test_a_slack_ends_on_a_curved_margin_or_on_the_tube(ax):
    model = SVC(gamma=2).fit(X, y)
    starts, ends = segments(plot.boundary(model, X, y, slacks=True, ax=ax))
    violators = model.slack(X, y)[:, 0] > 0.005
    assert_array_equal(starts, X[violators])
    assert_allclose(model.decision_function(ends), 2 * y[violators] - 1, atol=1e-2)
    model = widemargin.SVR(epsilon=0.3).fit(X[:, :1], X[:, 1])
    plot.boundary(model, X[:, :1], X[:, 1], slacks=True, ax=(ax := Figure().add_subplot()))
    starts, ends = segments(ax)
    assert_array_equal(starts, X[abs(X[:, 1] - model.predict(X[:, :1])) > 0.303])
    assert_allclose(abs(ends[:, 1] - model.predict(ends[:, :1])), 0.3)


@pytest.mark.parametrize(
    ("model", "rows", "labels", "option", "message"),
    [
        (SVC(), X, y, "w", "straight boundary"),
        (SVC(kernel="linear"), IRIS.iloc[:, :2], SPECIES, "w", "two classes"),
        (SVC(), IRIS, SPECIES, "slacks", "this has 4"),
        (KernelPerceptron(gamma=10), X, y, "slacks", "with a margin"),
        (widemargin.SVR(), X, y, "slacks", "one feature"),
    ],
)
def test_w_and_slacks_are_refused_where_they_would_mislead(
    model, rows, labels, option, message, ax
):
    with pytest.raises(ValueError, match=message):
        plot.boundary(model.fit(rows, labels), rows, labels, ax=ax, **{option: True})


@pytest.mark.parametrize(("layout", "size"), [(None, (6.4, 4.8)), ("constrained", (9, 6))])
def test_legends_stay_inside_their_panels_and_off_the_rows(layout, size):
    figure = Figure(size, layout=layout)
    panels = figure.subplots(2, 2).ravel()
    rows, codes = make_blobs(60, centers=5, random_state=0)
    names = np.array([f"A long name, number {code}" for code in codes])
    linear, many = SVC(kernel="linear").fit(X, y), SVC(kernel="linear").fit(rows, names)
    plot.boundary(linear, X, y, w=True, slacks=True, ax=panels[0])
    plot.boundary(many, rows, names, ax=panels[1])
    plot.margins(linear, X, y, ax=panels[2])
    plot.contributions(widemargin.shapley(many, rows[:5], background=rows[:9]), ax=panels[3])
    figure.draw_without_rendering()
    for panel in panels:
        box, key = panel.get_window_extent(), panel.get_legend().get_window_extent()
        assert (box.min <= key.min).all()
        assert (key.max <= box.max).all()
        assert key.height < 0.4 * box.height
    for panel, points in zip(panels, (X, rows), strict=False):
        key = panel.get_legend().get_window_extent()
        assert not key.count_contains(panel.transData.transform(points))
    assert panels[2].texts[0].get_window_extent().x1 < panels[3].get_window_extent().x0
