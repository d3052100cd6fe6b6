"""The graph's inputs, and the preparation that turns them into the estimator's features."""

from typing import Any

import numpy as np
import pandas as pd

from widemargin.io.onnx.graph import DOUBLE, ROWS, STRING, Graph, Value, side_by_side
from widemargin.io.predictor import InexpressibleError, Predictor
from widemargin.tables import cells
from widemargin.tables.power import Power
from widemargin.tables.preparation import Column


def features(graph: Graph, predictor: Predictor) -> tuple[Value, Any]:
    """The new rows and the support vectors, both as numbers. Text becomes codes."""
    preparation, vectors = predictor.preparation, predictor.expansion.vectors
    markers = preparation.spelling.missing
    if not len(preparation.scale):
        raise InexpressibleError("a model of no features, which gives every row the same answer")
    for column in preparation.used:
        if column.kind == "text":
            raise InexpressibleError(
                f"the text column {column.name!r}: it cannot find the words as the model does"
            )
    if isinstance(vectors, pd.DataFrame):
        if any(dtype.kind not in "biuf" for dtype in vectors.dtypes):
            return _mixed_table(graph, vectors)
        vectors = vectors.to_numpy(np.float64, na_value=np.nan)
    if vectors.dtype.kind not in "biuf":
        known, vectors = _coded(vectors.reshape(len(vectors), -1), "X")
        if preparation.columns is None:
            return graph.input("X", STRING, [ROWS, vectors.shape[1]]).codes(known), vectors
        X = side_by_side([graph.input(c.name, STRING, [ROWS, 1]) for c in preparation.used])
        return X.codes(_with_markers(known, markers)), vectors
    if preparation.columns is None:
        X = graph.input("X", DOUBLE, [ROWS, len(preparation.scale)])
    else:
        X = side_by_side([f for c in preparation.used for f in _column(graph, c, markers)])
    if preparation.power:
        X = _bent(X, preparation.power, len(preparation.scale))
    if predictor.is_scaled:
        X = (X - preparation.offset) / preparation.scale
    return X, vectors.astype(np.float64)


def _bent(X: Value, power: Power, width: int) -> Value:
    def side(u: Value, end: np.ndarray, p: np.ndarray) -> Value:
        """The curve for u above zero, and its tangent past the end."""
        base = u.apply("Max", 0.0).apply("Min", end) + 1
        curve = (base.apply("Pow", p) - 1) / np.where(p == 0, 1, p) + base.apply("Log") * (p == 0)
        return curve + (u - end).apply("Max", 0.0) * (1 + end) ** (p - 1)

    u, p = (X.take(power.at) - power.centre) / power.spread, power.exponent
    bent = side(u, power.high, p) - side(u.apply("Neg"), -power.low, 2 - p)
    order = np.arange(width)
    order[power.at] = width + np.arange(len(power.at))
    return side_by_side([X, bent]).take(order)


def _mixed_table(graph: Graph, vectors: pd.DataFrame) -> tuple[Value, np.ndarray]:
    inputs, columns = [], []
    for name, column in vectors.items():
        if column.dtype.kind in "biuf":
            inputs.append(graph.input(str(name), DOUBLE, [ROWS, 1]))
            columns.append(column.to_numpy(np.float64, na_value=np.nan))
        else:
            known, codes = _coded(column.to_numpy(object), f"the column {name!r}")
            inputs.append(graph.input(str(name), STRING, [ROWS, 1]).codes(known))
            columns.append(codes)
    return side_by_side(inputs), np.column_stack(columns)


def _coded(words: np.ndarray, where: str) -> tuple[dict[str, int], np.ndarray]:
    """A code for each word, and the words as codes. The empty string stands for missing."""
    missing = pd.isna(words)
    if not all(isinstance(word, str) for word in words[~missing]):
        raise InexpressibleError(f"the cells of {where}: an input is all numbers or all text")
    if missing.any() and (words[~missing] == "").any():
        raise InexpressibleError(f"both empty text and missing values in {where}")
    distinct, codes = np.unique(np.where(missing, "", words), return_inverse=True)
    known = {word: code for code, word in enumerate(distinct.tolist())}
    return known, codes.reshape(words.shape).astype(np.float64)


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
    waves = [wave for phase in phases for wave in (phase.apply("Sin"), _cosine(phase))]
    return [x, *([missing.as_double()] if column.flag_missing else []), *waves]


def _cosine(phase: Value) -> Value:
    """ONNX Runtime up to 1.28 has no Cos of doubles. Halving, unlike a shift, rounds nothing."""
    sine = (phase / 2).apply("Sin")
    return 1 - sine * sine * 2


def _with_markers(known: dict[str, int], markers: tuple[str, ...]) -> dict[str, int]:
    return known | dict.fromkeys(sorted(cells.MISSING.union(markers)), known.get("", -1))


def _numbers_among(markers: tuple[str, ...]) -> np.ndarray:
    values = cells.read_numbers(list(markers), ".")
    return values[~np.isnan(values)]
