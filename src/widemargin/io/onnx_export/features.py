"""The graph's inputs, and the preparation that turns them into the estimator's features."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.estimators import cells
from widemargin.estimators.preparation import Column
from widemargin.io.onnx_export.graph import DOUBLE, ROWS, STRING, Graph, Value, side_by_side
from widemargin.io.predictor import InexpressibleError, Predictor


def features(graph: Graph, predictor: Predictor) -> tuple[Value, Any]:
    """The new rows and the support vectors, both as numbers. Text becomes codes."""
    preparation, vectors = predictor.preparation, predictor.expansion.vectors
    markers = preparation.spelling.missing
    if predictor.expansion.kernel is not None and not sparse.issparse(vectors):
        vectors = np.asarray(vectors)
        vectors = vectors[:, None] if vectors.ndim == 1 else vectors
        if vectors.dtype.kind not in "biuf":
            return _text(graph, predictor, vectors)
        vectors = vectors.astype(np.float64)
    if preparation.columns is None:
        X = graph.input("X", DOUBLE, [ROWS, len(preparation.scale)])
    else:
        X = side_by_side([f for c in preparation.used for f in _column(graph, c, markers)])
    return (X - preparation.offset) / preparation.scale if predictor.is_scaled else X, vectors


def _text(graph: Graph, predictor: Predictor, vectors: np.ndarray) -> tuple[Value, np.ndarray]:
    if not all(isinstance(cell, str) for cell in vectors.flat):
        raise InexpressibleError(
            "rows that mix text with numbers or missing values: its one input has one type"
        )
    words, codes = np.unique(vectors, return_inverse=True)
    preparation, known = predictor.preparation, {word: code for code, word in enumerate(words)}
    if preparation.columns is None:
        X = graph.input("X", STRING, [ROWS, vectors.shape[1]])
    else:
        X = side_by_side([graph.input(c.name, STRING, [ROWS, 1]) for c in preparation.used])
        known = _with_markers(known, preparation.spelling.missing)
    return X.codes(known), codes.reshape(vectors.shape).astype(np.float64)


def _column(graph: Graph, column: Column, markers: tuple[str, ...]) -> list[Value]:
    if column.kind == "category":
        known = _with_markers({word: code for code, word in enumerate(column.categories)}, markers)
        codes = graph.input(column.name, STRING, [ROWS, 1]).codes(known)
        return [codes.apply("Equal", np.arange(column.width, dtype=float)).as_double()]
    x = graph.input(column.name, DOUBLE, [ROWS, 1])
    missing = x.apply("IsNaN")
    for marker in _numbers_among(markers) if column.kind == "number" else ():
        missing = missing.apply("Or", x.apply("Equal", marker))
    x = missing.apply("Where", float(column.fill), x)
    phases = [x * (2 * np.pi) / period for period in column.cycles]
    waves = [phase.apply(wave) for phase in phases for wave in ("Sin", "Cos")]
    return [x, *([missing.as_double()] if column.flag_missing else []), *waves]


def _with_markers(known: dict[str, int], markers: tuple[str, ...]) -> dict[str, int]:
    return known | dict.fromkeys(sorted(cells.MISSING.union(markers)), known.get("", -1))


def _numbers_among(markers: tuple[str, ...]) -> np.ndarray:
    values, _ = cells._read_numbers(list(markers), ".")
    return values[~np.isnan(values)]
