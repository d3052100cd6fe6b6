"""What a sample of a Gram shows of the kernel's feature space."""

import numpy as np

from widemargin.gram.base import Gram

Array = np.ndarray
SAMPLE_ROWS = 64


def sample(gram: Gram, rows: Array) -> Array:
    """The float64 block of a few of these rows, evenly spread."""
    some = rows[:: -(-len(rows) // SAMPLE_ROWS)]
    return gram.exact.block(some, some)


def spread(gram: Gram, rows: Array) -> float:
    """Roughly the mean squared distance of the rows from their centre; always positive."""
    K = sample(gram, rows)
    if not np.ptp(K):  # the rows are equal
        return abs(float(K[0, 0])) or 1.0
    # Far from the origin, rounding limits the distances that can be told apart.
    return float(max(abs(K.diagonal().mean() - K.mean()), 1e-14 * np.abs(K).max()))


def is_semidefinite(gram: Gram, rows: Array) -> bool:
    values = np.linalg.eigvalsh(sample(gram, rows))
    return bool(values[0] >= -1e-7 * values[-1])
