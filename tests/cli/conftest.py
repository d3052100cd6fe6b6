import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from widemargin.cli import app


class Command:
    """The command, run in this process."""

    def __call__(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 0, result.stderr
        return result

    def run(self, *arguments):
        words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout, parse_constant=pytest.fail)

    def error(self, *arguments):
        result = self.run(*arguments)
        *notices, cause = result.stderr.splitlines()
        assert (result.exit_code, cause[:7]) == (1, "error: "), result.output
        assert not any(notice.startswith(("error", "warning")) for notice in notices)
        return cause


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def shop(tmp_path):
    """shop.csv, in which `spend` alone decides `tier`, and `spend` and `city` decide `value`."""
    random, n = np.random.default_rng(0), 90
    tier = np.arange(n) % 3
    table = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "spend": (1000 * tier + random.uniform(0, 400, n)).round(2),
            "age": np.where(np.arange(n) == 5, np.nan, random.integers(18, 80, n)),
            "city": random.choice(["Zürich", "Oslo"], n),
            "tier": np.array(["Bronze", "Silver", "Gold"])[tier],
        }
    )
    table["value"] = (500 * table["spend"] + 1e5 * (table["city"] == "Oslo")).round(1)
    table.drop(columns="value").to_csv(tmp_path / "shop.csv", index=False)
    table.drop(columns="tier").to_csv(tmp_path / "value.csv", index=False)
    return table
