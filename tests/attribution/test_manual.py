import re
from pathlib import Path

import numpy as np
from matplotlib import pyplot


def run(page):
    text, names = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8"), {}
    exec(re.search("```python\n(.*?)```", text, re.S)[1], names)
    pyplot.close("all")
    return names


def test_the_shapley_example_adds_up():
    names = run("guides/explain.md")
    np.testing.assert_allclose(names["why"].scores, names["model"].predict(names["X"][:100]))


def test_the_compression_example_agrees():
    assert run("guides/compression.md")["small"].agreement_ > 0.98
