"""Files written by earlier releases open whole, and predict what they did."""

import json
import re
import zipfile

import pytest

import widemargin
from tests.io.catalogue import answers, assert_same_answers
from tests.io.stored.add_missing import FOLDER, rows_of
from widemargin import kernels, load
from widemargin.io.kinds import HOMES

STORED = sorted(FOLDER.glob("*.wm"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_stored_answers(path):
    record, model = json.loads(path.with_suffix(".json").read_text()), load(path)
    assert_same_answers(answers(model, rows_of(record)), record["answers"], 1e-9)
    assert repr(model).startswith(type(model).__name__)


def test_every_estimator_and_kernel_has_a_stored_model():
    public = {
        name
        for module in (widemargin, kernels)
        for name in module.__all__
        if hasattr(getattr(module, name), "fit") and name != "Kernel"
    }
    assert public <= HOMES.keys()
    stored = set()
    for path in STORED:
        with zipfile.ZipFile(path) as archive:
            stored.update(re.findall(r'"kind": "(\w+)"', archive.read("model.json").decode()))
    missing = HOMES.keys() - stored
    assert not missing, "Add each to tests/io/catalogue.py; run tests.io.stored.add_missing"
