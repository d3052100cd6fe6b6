"""The warning for a fit that stopped early."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin.kernels.rows import Rows, dense
from widemargin.solvers.certificate import Certificate

ADVICE = {
    "max_iter": "Raise max_iter, or scale the features.",
    "max_time": "Raise max_time, or scale the features.",
    "stalled": "Rounding errors outweigh the progress: scale the features, lower C or raise tol.",
}
NUMBERS_AT_ONCE = 2**20
SYMMETRIC_WITHIN = 1e-6  # of the largest entry, which allows for a matrix made in float32


def asymmetry(K: Rows) -> str | None:
    """The worst pair of mirror entries in the first band of rows that has unequal ones."""
    step, allowed = 1 + NUMBERS_AT_ONCE // K.shape[0], SYMMETRIC_WITHIN * max(K.max(), -K.min())
    for start in range(0, K.shape[0], step):
        band = slice(start, start + step)
        gaps = np.abs(dense(K[band] - K[:, band].T))
        if gaps.max() > allowed:
            i, j = np.add(np.unravel_index(gaps.argmax(), gaps.shape), (start, 0))
            return (
                f"The precomputed matrix is not symmetric: K[{i}, {j}] is {K[i, j]:.7g}, and "
                f"K[{j}, {i}] is {K[j, i]:.7g}. Its rows and columns must be the same training "
                "rows in the same order; if they are, pass (K + K.T) / 2."
            )
    return None


def warn_unless_converged(
    certificate: Certificate,
    tol: float,
    if_stalled: str | None = None,
    stacklevel: int = 3,
    cause: str | None = None,
) -> None:
    """A known `cause` takes the place of any advice."""
    if not certificate.converged:
        advice = ADVICE | {"stalled": if_stalled} if if_stalled else ADVICE
        warnings.warn(
            f"The solver stopped early ({certificate.stop_reason}) with a KKT violation of "
            f"{certificate.kkt_violation:.3g}, above tol={tol:g}. The model is the best that it "
            f"reached. {cause or advice[certificate.stop_reason]}",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )
