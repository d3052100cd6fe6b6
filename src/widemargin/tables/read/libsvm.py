"""Reading data in LIBSVM's format, `label index:value ...`, as a stream of sparse matrices."""

import io
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

if TYPE_CHECKING:
    from widemargin.tables.read.formats import Source

CHUNK_CHARACTERS = 1 << 21
MAX_INDEX = 1 << 25  # a model keeps a few numbers for every index up to the largest


def read_matrices(source: "Source") -> Iterator[tuple[sparse.csr_matrix, pd.Series]]:
    """Features, whose column j is the file's index j, and labels as text, indexed by line."""
    numbers, found = count(1), False
    with source.open_text() as file:
        while lines := file.readlines(CHUNK_CHARACTERS):
            rows = {
                number: _split(content)
                for line, number in zip(lines, numbers, strict=False)
                if (content := line.partition("#")[0].strip())
            }
            if rows:
                found = True
                labels, pairs = zip(*rows.values(), strict=True)
                index = pd.Index(list(rows), name="line")
                if several := [row for row, (label, _) in rows.items() if "," in label]:
                    raise ValueError(f"line {several[0]} has several labels; a row takes one.")
                yield _parsed(pairs, index), pd.Series(labels, index, dtype=str, name="label")
    if not found:
        raise ValueError("The file has no rows of data.")


def accepts(line: str) -> bool:
    """Whether the reader finds features in this line, under a label that is not a row of cells."""
    label, pairs = _split(line.partition("#")[0].strip() or "0")
    try:
        _parsed((pairs,), pd.Index([1]))
    except ValueError:
        return False
    return bool(pairs) and set(label).isdisjoint(",;|")


def aligned(X: sparse.csr_matrix, first_index: int, width: int) -> sparse.csr_matrix:
    """The `width` columns from `first_index` on, whether or not the file reaches them."""
    shape = (X.shape[0], max(X.shape[1], first_index + width))
    wide = sparse.csr_matrix((X.data, X.indices, X.indptr), shape)
    return wide[:, first_index : first_index + width]


def _split(line: str) -> tuple[str, str]:
    first, *rest = line.split(maxsplit=1)
    return ("", line) if ":" in first else (first, "".join(rest))


def _parsed(pairs: tuple[str, ...], lines: pd.Index) -> sparse.csr_matrix:
    try:
        content = "".join(f"0 {row}\n" for row in pairs).encode()
        X, _ = load_svmlight_file(io.BytesIO(content), zero_based=True)
        if X.shape[1] > MAX_INDEX + 1:
            raise OverflowError
        if not np.isfinite(X.data).all():
            raise ValueError("a value is not a finite number")
        return sparse.csr_matrix(X)
    except (ValueError, OverflowError) as error:
        if len(pairs) > 1:  # the parser names no line, so halve the rows until one is left
            half = len(pairs) // 2
            _parsed(pairs[:half], lines[:half])
            _parsed(pairs[half:], lines[half:])
        cause = f"an index is above {MAX_INDEX:,}" if isinstance(error, OverflowError) else error
        raise ValueError(
            f"line {lines[0]} is not 'label index:value ...' with rising indices: "
            f"{pairs[0][:60]!r} ({cause})."
        ) from None
