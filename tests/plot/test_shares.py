import numpy as np
import pytest
from matplotlib.figure import Figure

import widemargin as wm
from tests.io.catalogue import case
from widemargin.plot import contributions


def drawn(explanation, *arguments, **options):
    return contributions(explanation, *arguments, ax=Figure().subplots(), **options)


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_waterfall_runs_from_the_base_to_the_score():
    model, rows = case("TableClassifier")
    found = wm.shapley(model, rows[:4])
    ax = drawn(found, 2, top=2)
    first, second, rest = ax.patches
    leading = found.feature_names[np.abs(found.values[2]).argmax()]
    assert labels(ax)[0].startswith(f"{leading} = ")
    assert labels(ax)[2] == "3 others"
    assert rest.get_x() == pytest.approx(found.base_values[2])
    assert second.get_x() == pytest.approx(rest.get_x() + rest.get_width())
    assert first.get_x() + first.get_width() == pytest.approx(model.decision_function(rows)[2])


@pytest.mark.parametrize(("name", "output"), [("TableClassifier", None), ("SVC-sparse", 7)])
def test_a_summary_has_a_dot_for_each_row_in_the_leading_columns(name, output):
    found = wm.shapley(*case(name))
    values = found.values if output is None else found.values[..., found.output_names.index(output)]
    ax, leading = drawn(found, output=output, top=2), np.abs(values).mean(axis=0).argmax()
    assert labels(ax)[0] == found.feature_names[leading]
    dots = ax.collections[0].get_offsets()[:, 0]
    np.testing.assert_allclose(np.sort(dots), np.sort(values[:, leading]))


def test_many_classes_are_bars_or_the_rows_highest_score():
    found = wm.shapley(*case("SVC"))
    assert len(drawn(found).get_legend().get_texts()) == 4
    best = found.output_names[found.scores[0].argmax()]
    assert drawn(found, 0).get_xlabel() == f"The score of {best}"


def test_bad_arguments_are_named():
    found = wm.shapley(*case("SVC"))
    for options, words in [
        ({"row": 60}, "60 rows"),
        ({"output": 8}, "no output 8"),
        ({"top": 0}, "top"),
    ]:
        with pytest.raises(ValueError, match=words):
            drawn(found, **options)
    with pytest.raises(TypeError, match=r"widemargin\.shapley"):
        drawn(case("SVC")[0])
