"""Choosing how to evaluate a kernel on given rows. A kernel of None means precomputed values."""

import numpy as np
from scipy import sparse

from widemargin.gram.base import Basis, Gram, check_magnitude
from widemargin.gram.fused import Formula, FusedBasis, FusedGram
from widemargin.gram.linear import LinearBasis, LinearGram
from widemargin.gram.stored import PrecomputedBasis, StoredGram
from widemargin.gram.tiled import TiledBasis, TiledGram
from widemargin.kernels.base import POWER, Kernel, Term
from widemargin.kernels.rows import Rows

STORED_ROWS = 256  # half a megabyte
PLAIN_DOT = [Term(POWER)]
WIDEST_WEIGHTS = 2**18


def bind(kernel: Kernel | None, X: Rows, workers: int = 1) -> Gram:
    """The Gram of the training rows under a fitted kernel."""
    if kernel is None:
        K = X.toarray() if sparse.issparse(X) else X
        check_magnitude(max(K.max(), -K.min()))
        return StoredGram(K, workers=workers)
    encoded, small = kernel._encode(X), X.shape[0] <= STORED_ROWS
    formula = _formula(kernel, encoded)
    gram: Gram
    if formula is None:
        gram = TiledGram(kernel, encoded, workers)
    elif formula.terms == PLAIN_DOT:
        gram = LinearGram(formula, encoded, workers)
    else:
        gram = FusedGram(formula, encoded, workers, rough=not small)
    if not small:
        return gram
    everything = np.arange(gram.size)
    return StoredGram(gram.block(everything, everything), gram.features)


def bind_basis(kernel: Kernel | None, fixed: Rows, coef: np.ndarray, edges: np.ndarray) -> Basis:
    """The basis on fixed rows, or on their row numbers if precomputed. It takes encoded rows."""
    if kernel is None:
        return PrecomputedBasis(fixed, coef, edges)
    encoded = kernel._encode(fixed)
    if kernel._terms() == PLAIN_DOT and encoded.shape[1] <= WIDEST_WEIGHTS:
        return LinearBasis(encoded, coef, edges)
    if formula := _formula(kernel, encoded):
        return FusedBasis(formula, encoded, coef, edges)
    return TiledBasis(kernel, encoded, coef, edges)


def _formula(kernel: Kernel, encoded: Rows) -> Formula | None:
    terms = kernel._terms()
    if terms is None or not encoded.shape[0]:
        return None
    formula = Formula(terms, encoded)
    return formula if formula.compilable else None
