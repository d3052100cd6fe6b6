import lzma
import os
from pathlib import Path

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
