"""One row of plain values as features, without the millisecond that a DataFrame costs."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from widemargin.tables import cells
from widemargin.tables.cells import Spelling

if TYPE_CHECKING:
    from widemargin.tables.preparation import Column

REMEMBERED = 1024  # values of a category
PLAIN = (str, int, float, np.integer, np.floating, np.bool_, type(None))


class NotPlain(Exception):
    """The row needs the rules of a whole table, which also word its errors."""


class RowReader:
    """Reads a row as a table of that one row would be read, or raises NotPlain."""

    def __init__(self, columns: list["Column"], spelling: Spelling) -> None:
        self.spelling, self.missing = spelling, cells.MISSING.union(spelling.missing)
        self.markers = set(cells.read_numbers(list(spelling.missing), ".").tolist())
        self.readers = [(column.name, self._reader(column)) for column in columns]

    def blocks(self, row: Mapping[str, Any]) -> list[Any]:
        """Each column's features, unscaled."""
        try:
            return [read(row[name]) for name, read in self.readers]
        except (KeyError, TypeError, ValueError, OverflowError):
            raise NotPlain from None

    def _reader(self, column: "Column") -> Callable[[Any], Any]:
        if column.kind == "number":
            return partial(self._quantity, column, self._number)
        if column.kind == "date":
            return partial(self._quantity, column, self._day)
        if column.kind == "category":
            features = lru_cache(REMEMBERED)(partial(self._category, column))
            return lambda value: features(self._word(value))
        if (vocabulary := column.vocabulary) is not None:
            return lambda value: vocabulary.dense_row(self._word(value))
        return lambda value: np.array([[self._word(value)]], object)

    def _quantity(self, column: "Column", read: Callable[[Any], float], value: Any) -> np.ndarray:
        is_missing = (
            value is None or value is pd.NaT or (type(value) is str and value in self.missing)
        )
        x = math.nan if is_missing else read(value)
        if math.isinf(x):
            raise NotPlain
        if column.cycles:
            return column.of_quantities(np.array([x]))
        is_missing = math.isnan(x)
        return np.array([[column.fill if is_missing else x, is_missing][: column.width]], float)

    def _number(self, value: Any) -> float:
        marked = isinstance(value, str) and ("_" in value or "," in (self.spelling.decimal or ""))
        if marked or not isinstance(value, PLAIN):
            raise NotPlain
        return math.nan if (x := float(value)) in self.markers else x  # type: ignore[arg-type]

    def _day(self, value: Any) -> float:
        if isinstance(value, date):
            value = value.isoformat()
        if value[4:5] != "-":
            raise NotPlain
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400

    def _category(self, column: "Column", word: str) -> np.ndarray:
        return column.of_positions(column.positions_of([word]))

    def _word(self, value: Any) -> str:
        if value is None or value is pd.NA:
            return ""
        if not isinstance(value, PLAIN):
            raise NotPlain
        return "" if (word := cells.text(value)) in self.missing else word
