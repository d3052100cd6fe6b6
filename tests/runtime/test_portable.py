import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

FIT = """
import numpy as np, widemargin
X = np.random.default_rng(0).integers({levels}, size=(1000, 64)) / ({levels} - 1)
model = widemargin.SVC(tol=1e-6).fit(X, X[:, :8].sum(axis=1) > 4)
"""


@pytest.mark.parametrize("levels", [2, 16])
def test_a_processor_without_wide_vectors_gives_the_same_model(levels):
    """On grids, so that products of bits, of bytes or int16, and of float64 all run."""
    fit = FIT.format(levels=levels)
    program = fit + "import pickle, sys; pickle.dump(model, sys.stdout.buffer)"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    written = subprocess.check_output([sys.executable, "-c", program], env=environment)
    exec(fit, here := {})
    portable, X = pickle.loads(written), here["X"]
    assert portable.certificate_.converged
    scores = (model.decision_function(X) for model in (portable, here["model"]))
    np.testing.assert_allclose(*scores, atol=1e-5)
