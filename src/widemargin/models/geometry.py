"""Lengths in the kernel's feature space."""

from collections.abc import Callable

import numpy as np

from widemargin.gram.base import Gram

Array = np.ndarray
TILE = 64


def diagonal(square_block: Callable[[Array], Array], count: int) -> Array:
    """K(x, x) for each row, given the kernel's square block on any of the row numbers."""
    tiles = (np.arange(start, min(start + TILE, count)) for start in range(0, count, TILE))
    return np.concatenate([square_block(rows).diagonal().copy() for rows in tiles])


def spread(gram: Gram, samples: Array) -> float:
    """Roughly the mean squared distance of the rows from their centre; always positive."""
    some = samples[:: -(-len(samples) // TILE)]
    K = gram.exact.block(some, some)
    # Far from the origin, rounding limits the distances that can be told apart.
    return float(max(abs(K.diagonal().mean() - K.mean()), 1e-6 * np.abs(K).max())) or 1.0
