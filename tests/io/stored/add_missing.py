"""Store each model of the catalogue that has no file yet: python -m tests.io.stored.add_missing

A stored file stands for the files that users have. It is never rewritten.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from tests.io.catalogue import RECIPES, answers, case
from widemargin import save

FOLDER = Path(__file__).parent
ROWS = 6


def rows_of(record):
    if record["columns"]:
        return pd.DataFrame(record["rows"], columns=record["columns"])
    return record["rows"]


def store(name):
    model, rows = case(name)
    rows = rows[:ROWS]
    record = {
        "columns": list(getattr(rows, "columns", ())),
        "rows": np.asarray(rows.toarray() if sparse.issparse(rows) else rows).tolist(),
        "answers": {method: found.tolist() for method, found in answers(model, rows).items()},
    }
    save(model, FOLDER / f"{name}.wm")
    (FOLDER / f"{name}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    for name in RECIPES:
        if not (FOLDER / f"{name}.wm").exists():
            store(name)
            print(f"Stored {name}")
