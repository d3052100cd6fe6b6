"""The tutorial's figures. Its code runs in test_examples.py."""

import re
from pathlib import Path

from benchmarks.tutorial import draw_all

ROOT = Path(__file__).parents[1]


def test_the_script_draws_every_figure_of_the_tutorial(tmp_path):
    draw_all(tmp_path, dpi=20)
    shown = re.findall(
        r"\(\.\./figures/(.+?)\)", (ROOT / "docs/theory/tutorial.md").read_text("utf-8")
    )
    assert sorted(shown) == sorted(path.name for path in tmp_path.iterdir())
    assert all((ROOT / "docs/figures" / name).exists() for name in shown)
