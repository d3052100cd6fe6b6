import pickle
import subprocess
import sys
from importlib.util import find_spec

import pytest
from sklearn import svm

import widemargin as wm
from tests.io.catalogue import TWO, X

PROGRAM = """
import pickle, sys
import numpy as np
from imblearn.over_sampling import SVMSMOTE
from pyod.models.ocsvm import OCSVM
from neighbour import X

assert sys.argv[1:] == ["-h", "--help", "-m", "x y"] and __name__ == "__main__"
detector, sampler = OCSVM().fit(X), SVMSMOTE(random_state=0)
y = sampler.fit_resample(X, 1 * (X[:, 0] > 0.7))[1]
assert 2 * y.sum() > 0.9 * len(y) and detector.predict([[9, 9], [0, 0]]).tolist() == [1, 0]
with open("models.pickle", "wb") as file:
    pickle.dump([detector.detector_, sampler.svm_estimator_], file)
sys.exit(7)
"""


def test_the_patch_is_undone_and_each_sides_pickles_stay_its_own():
    before, theirs = dict(vars(svm)), svm.SVC().fit(X, TWO)
    try:
        wm.patch_sklearn()
        wm.patch_sklearn()
        assert all(getattr(svm, name) is getattr(wm, name) for name in svm.__all__)
        ours = svm.SVC().fit(X, TWO)
        assert type(wm.to_sklearn(ours)) is type(pickle.loads(pickle.dumps(theirs))) is type(theirs)
        assert type(wm.from_sklearn(theirs)) is wm.SVC
        pickled = pickle.dumps(ours)
    finally:
        wm.unpatch_sklearn()
    wm.unpatch_sklearn()
    assert vars(svm) == before
    assert (pickle.loads(pickled).predict(X) == ours.predict(X)).all()


@pytest.mark.skipif(not (find_spec("pyod") and find_spec("imblearn")), reason="needs the clients")
def test_other_libraries_run_on_our_solver(tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "program.py").write_text(PROGRAM)
    (folder / "neighbour.py").write_text(
        "import numpy\nX = numpy.random.RandomState(0).randn(99, 2)"
    )
    command = [sys.executable, "-m", "widemargin", "run", "code/program.py"]
    done = subprocess.run(
        [*command, "-h", "--help", "-m", "x y"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 7, done.stderr.decode()
    models = pickle.loads((tmp_path / "models.pickle").read_bytes())
    assert [type(model) for model in models] == [wm.OneClassSVM, wm.SVC]
    assert all(model.certificate_.converged for model in models)
