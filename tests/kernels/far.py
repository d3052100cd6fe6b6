"""Rows that no one centre suits, and their kernels from SciPy's true differences."""

import numpy as np
from scipy.spatial.distance import cdist

from widemargin import kernels as k

FORMS = ["codes", "timestamps", "one huge row", "groups", "offset", "duplicates"]
A = np.array([[0.5, 0.2, 0.0], [0.2, 0.7, 0.1], [0.0, 0.1, 0.3]])
ORACLES = {
    "RBF": (k.RBF(0.5), lambda X, Z: np.exp(-0.5 * cdist(X, Z, "sqeuclidean"))),
    "Laplacian": (k.Laplacian(0.5), lambda X, Z: np.exp(-0.5 * cdist(X, Z))),
    "Manhattan": (k.Laplacian(0.5, 1), lambda X, Z: np.exp(-0.5 * cdist(X, Z, "cityblock"))),
    "Mahalanobis": (
        k.Mahalanobis(A),
        lambda X, Z: np.exp(-(cdist(X, Z, "mahalanobis", VI=A) ** 2)),
    ),
}


def far_rows(form, count, far=99_999_999.0, seed=0):
    """Rows of three features, and labels that do not depend on how far they lie."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 3))
    y, some = (X[:, 1] * X[:, 2] > 0).astype(int), rng.random(count) < 0.3
    if form == "codes":
        X[some, 0] = far
    elif form == "timestamps":
        X[:, 0] = 1.7e12 + 86_400_000 * rng.integers(0, 5, count) + rng.integers(0, 3, count)
    elif form == "one huge row":
        X[0] *= far
    elif form == "groups":
        X += far * rng.normal(size=(3, 3))[rng.integers(0, 3, count)]
    elif form == "offset":
        X += far
    else:
        X[some] = far * X[0] * (1 + 1e-15 * rng.integers(0, 3, (some.sum(), 3)))
    return X, y
