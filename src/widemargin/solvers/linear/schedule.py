"""The order in which a sweep of coordinate descent visits its rows.

Near copies with opposite labels undo each other's steps, and so hold up a whole fit. So rows that
keep gaining are visited more often (Glasmachers and Dogan, ACML 2013).
"""

import numpy as np

from widemargin._runtime.jit import inner

Array = np.ndarray
REPEATS = 0.2  # more visits in a sweep, shared among the rows by what they gained in the last


@inner
def schedule(active: Array, gains: Array, order: Array, seed: int) -> int:
    """Write the next sweep to `order`, which has room for twice `active`, and return its length.

    `gains` has an entry for every row, and is cleared. The shuffle is Fisher and Yates's, on a
    linear congruential generator.
    """
    total, length, state = 1e-200, 0, np.uint64(seed)
    for row in active:
        total += gains[row]
    share = REPEATS * len(active) / total
    for row in active:
        order[length], length, repeats, gains[row] = row, length + 1, share * gains[row], 0
        while repeats >= 1:
            order[length], length, repeats = row, length + 1, repeats - 1
    for k in range(length - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(32)) * np.uint64(k + 1) >> np.uint64(32)
        order[k], order[other] = order[other], order[k]
    return length
