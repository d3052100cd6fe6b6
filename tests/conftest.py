import gc
import lzma
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_svmlight_files

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "agg")  # no window, on a machine that has a screen
gc.set_threshold(50_000)  # importing and compiling make millions of objects, and few cycles
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to Ctrl-C


def pytest_collection_finish():
    """Spare every later collection of garbage the walk through the imported libraries."""
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("WIDEMARGIN_DATA", ""))
    if not (folder / "tables").is_dir():
        pytest.skip("WIDEMARGIN_DATA does not name the folder of data sets")
    return folder


@pytest.fixture(scope="session")
def libsvm_data(data):
    """Read a set by name, as dense X, y, X_test, y_test."""

    def read(name):
        with (
            lzma.open(data / f"{name}.train.svm.xz") as train,
            lzma.open(data / f"{name}.test.svm.xz") as test,
        ):
            X, y, X_test, y_test = load_svmlight_files([train, test])
        return X.toarray(), y, X_test.toarray(), y_test

    return read


@pytest.fixture
def visits():
    """Four nearly equal rows for each patient, whose outcome no column can tell."""
    random = np.random.default_rng(0)
    patient = np.arange(60).repeat(4)
    traits = random.normal(size=(60, 3))[patient] + random.normal(0, 0.01, (240, 3))
    outcome = random.choice(["died", "lived"], 60)[patient]
    table = pd.DataFrame(traits, columns=["a", "b", "c"])
    return table.assign(patient=random.permutation(60)[patient], outcome=outcome)
