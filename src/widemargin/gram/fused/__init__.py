"""The fast path: built-in kernels, evaluated by a compiled sweep."""
