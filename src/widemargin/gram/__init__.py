"""A kernel bound to data: blocks and matrix-vector products, never the whole matrix."""
