"""What a Python program brings, as pandas holds it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "get_columns"):  # polars, whose own conversion needs PyArrow
        return pd.DataFrame({column.name: _of_polars(column) for column in X.get_columns()})
    if hasattr(X, "collect_schema"):
        raise ValueError("X is a lazy frame. Pass X.collect().")
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X)


def as_column(values: Any, argument: str, index: pd.Index) -> pd.Series:
    """A value for each row, matched by position. It keeps its name, if it has one."""
    if not hasattr(values, "shape") and hasattr(values, "__array__"):
        values = np.asarray(values)
    if hasattr(values, "columns") or np.ndim(values) == 2:
        frame = as_frame(values)
        if frame.shape[1] != 1:
            raise several(argument, frame.shape[1])
        values = frame.iloc[:, 0]
    name = getattr(values, "name", None)
    if hasattr(values, "to_frame") and not isinstance(values, pd.Series | pd.Index):
        values = _of_polars(values)
    if np.ndim(values) != 1 or len(values) != len(index):
        raise ValueError(
            f"{argument} must be a column's name, or hold a value for each of the {len(index):,} "
            f"rows; got the shape {np.shape(values)}."
        )
    column = pd.Series(values).set_axis(index)
    return column.rename(name if isinstance(name, str) and name else None)


def several(argument: str, count: int) -> ValueError:
    if argument in ("y", "--target"):
        return ValueError(
            f"{argument} has {count} targets, but a model predicts one. Train a model for each."
        )
    return ValueError(f"{argument} takes one column; got {count}.")


def _of_polars(column: Any) -> Any:
    values = column.to_numpy()
    is_categorical = type(column.dtype).__name__ in ("Categorical", "Enum")
    return pd.Categorical(values) if is_categorical else values
