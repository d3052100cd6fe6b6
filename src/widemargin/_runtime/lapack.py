"""The inverse of a positive definite matrix, by LAPACK. SciPy's own wrappers would hold the GIL."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

_Routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)
_STEPS = [
    _Routine(get_cython_function_address("scipy.linalg.cython_lapack", name))
    for name in ("dpotrf", "dpotri")
]


def invert_upper(A: np.ndarray) -> bool:
    """Replace the upper half of a contiguous float64 matrix. False if it is not definite."""
    size, failed, data = ctypes.byref(ctypes.c_int(len(A))), ctypes.c_int(), A.ctypes.data
    for step in _STEPS:
        step(b"L", size, data, size, ctypes.byref(failed))  # Fortran sees the transpose
        if failed:
            return False
    return True
