"""The compiled pass over kernel entries: products, scalar map and use, while a tile is in cache."""

import math

import numpy as np

from widemargin._runtime.jit import compiled, inner
from widemargin._runtime.simd import (
    exp2,
    filled,
    fma,
    lanes,
    load,
    sqrt,
    store,
    total,
)
from widemargin.gram.fused.products import Index, dense_products, inverted_products, sparse_products
from widemargin.kernels.base import EXPONENTIAL, GAUSSIAN, POWER, TANH

Array = np.ndarray
LOG2_E = math.log2(math.e)


@inner
def apply_terms(
    terms: Array, differences: bool, quantity: Array, norms: Array, rows: Array,
    col_norms: Array, first: int, last: int, tile: Array,
) -> None:  # fmt: skip
    """tile = the sum of the terms (rows of `kernels.base.Term`) on the pairwise quantity."""
    step, stride = lanes(tile), tile.shape[1]
    for t in range(len(terms)):
        shape, degree = int(terms[t, 0]), int(terms[t, 4])
        weight, gamma, coef0 = filled(tile, terms[t, 1]), terms[t, 2], terms[t, 3]
        decay = filled(tile, -gamma * LOG2_E)
        plain_rbf = shape == GAUSSIAN and len(terms) == 1 and terms[t, 1] == 1 and not differences
        for r in range(len(rows)):
            norm, corner = filled(tile, norms[rows[r]]), r * stride - first
            if plain_rbf:  # most of all time is spent here, so it is spared the branches below
                for c in range(first, last, step):
                    squared = fma(load(quantity, corner + c), -2, norm + load(col_norms, c))
                    store(tile, corner + c, exp2(decay * squared))
                continue
            for c in range(first, last, step):
                q, value = load(quantity, corner + c), filled(tile, 1)
                if shape == POWER:
                    base, power = fma(q, gamma, coef0), degree
                    while power:
                        if power & 1:
                            value *= base
                        base, power = base * base, power >> 1
                elif shape == TANH:
                    doubled = fma(q, gamma, coef0) * (2 * LOG2_E)
                    rising, falling = exp2(doubled), exp2(0 - doubled)
                    value = (rising - falling) / (rising + falling)
                elif shape == EXPONENTIAL:
                    value = exp2(decay * sqrt(q))
                elif shape == GAUSSIAN:
                    if not differences:
                        q = fma(q, -2, norm + load(col_norms, c))
                    value = exp2(decay * q)
                so_far = load(tile, corner + c) if t else filled(tile, 0)
                store(tile, corner + c, fma(weight, value, so_far))


@inner
def add_sums(
    tile: Array, height: int, first: int, last: int, coef: Array, edges: Array, sums: Array
) -> None:
    """sums[row, segment, output] += the tile's rows times coef[output], segment by segment."""
    for segment in range(len(edges) - 1):
        start, stop = max(edges[segment], first), min(edges[segment + 1], last)
        if start >= stop:
            continue
        for output in range(len(coef)):
            for r in range(height):
                partial = filled(tile, 0)
                for c in range(start, stop, lanes(tile)):
                    entries = load(tile, r * tile.shape[1] + c - first)
                    partial = fma(entries, load(coef, output * coef.shape[1] + c), partial)
                sums[r, segment, output] += total(partial)


@inner
def write_entries(
    tile: Array, top: int, height: int, first: int, last: int, transposed: bool, out: Array
) -> None:
    if transposed:
        for c in range(first, min(last, out.shape[0])):
            for r in range(height):
                out[np.uint64(c), np.uint64(top + r)] = tile[r, np.uint64(c - first)]
    else:
        for r in range(height):
            source, target = tile[r], out[top + r, first:last]
            for c in range(len(target)):
                target[c] = source[c]


@compiled()
def sweep(
    terms: Array, differences: bool,
    values: Array, indices: Array | None, starts: Array, norms: Array, width: int,
    packed: Array, index: Index | None, col_norms: Array, height: int, band: int,
    rows: Array, begin: int, end: int,
    coef: Array, edges: Array, sums: Array, transposed: bool, entries: Array,
) -> None:  # fmt: skip
    """Evaluate rows[begin:end] against the packed columns, in tiles of `height` by `band`.

    The result is added to `sums` if `coef` has rows, and written to `entries` otherwise.
    Numba drops the branches for arguments that are None, so a fit compiles one layout only.
    """
    quantity = np.empty((height, band), values.dtype)
    tile = np.empty((height, band), values.dtype)
    for first in range(0, len(col_norms), band):
        last = min(first + band, len(col_norms))
        for top in range(begin, end, height):
            some = rows[top : min(top + height, end)]
            if index is not None:
                inverted_products(values, indices, starts, some, packed, index, quantity)
            elif indices is not None:
                sparse_products(values, indices, starts, width, some, packed, first, last, quantity)
            else:
                dense_products(values, width, some, packed, first, last, differences, quantity)
            apply_terms(terms, differences, quantity, norms, some, col_norms, first, last, tile)
            if len(coef):
                add_sums(tile, len(some), first, last, coef, edges, sums[top:])
            else:
                write_entries(tile, top, len(some), first, last, transposed, entries)
