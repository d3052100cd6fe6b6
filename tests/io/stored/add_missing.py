"""Store each model of the catalogue that has no file yet: python -m tests.io.stored.add_missing

A stored file stands for the files that users have. It is never rewritten.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from tests.io.catalogue import PICKLED_ONLY, RECIPES, answers, case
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


def store_pickle(name):
    """The model as it is after predicting, with some rows, its answers and its attributes."""
    model, rows = case(name)
    record = model, rows[:ROWS], answers(model, rows[:ROWS]), attributes(model)
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(record, protocol=5))


def attributes(model):
    return [name for name in dir(model) if not name.startswith("_") and hasattr(model, name)]


if __name__ == "__main__":
    for name in RECIPES:
        if not (FOLDER / f"{name}.wm").exists():
            store(name)
            print(f"Stored {name}")
    for name in RECIPES | PICKLED_ONLY:
        if not (FOLDER / f"{name}.pickle").exists():
            store_pickle(name)
            print(f"Pickled {name}")
