"""How compiled code runs: the Numba decorator, vector registers and the thread pool."""
