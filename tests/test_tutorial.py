"""The code of the tutorial and of the pages that it leads to."""

import doctest
import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]


def test_the_tutorial_prints_what_it_says():
    path = str(ROOT / "docs/theory/tutorial.md")
    result = doctest.testfile(path, False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    pyplot.close("all")
    assert (result.failed, result.attempted > 30) == (0, True)


def test_the_script_draws_every_figure_of_the_tutorial(tmp_path):
    runpy.run_path(ROOT / "examples/tutorial_figures.py")["main"](tmp_path)
    shown = re.findall(
        r"\(\.\./figures/(.+?)\)", (ROOT / "docs/theory/tutorial.md").read_text("utf-8")
    )
    assert sorted(shown) == sorted(path.name for path in tmp_path.iterdir())
    assert all((ROOT / "docs/figures" / name).exists() for name in shown)


@pytest.mark.parametrize("page", ["reference/kernels.md", "theory/index.md"])
def test_the_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert blocks
    exec("\n".join(blocks), {"__name__": "example"})
