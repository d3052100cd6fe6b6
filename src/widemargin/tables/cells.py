"""What the cells of a table mean: numbers, dates and categories, however they are spelled.

A column arrives typed (from a DataFrame or Parquet) or as text. Babel reads numbers and dateutil
dates, once for each distinct value, under either convention. Errors locate a cell by the index,
whose name says what it counts.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from babel import Locale
from babel.numbers import parse_decimal
from dateutil import parser

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"]
) | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
# Among categories these are values like any other.
MISSING_QUANTITY = frozenset(["", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "none"])
SAMPLE_CELLS = 5000
MAX_CHARACTERS = 64  # of a number or a date that is not plain

_LOCALES = {".": Locale("en"), ",": Locale("de")}
# Spaces and apostrophes between thousands become the locale's own mark, which Babel then checks.
_GROUPING = {mark: str.maketrans(" '’", 3 * group) for mark, group in (".,", ",.")}
_CURRENCY = re.compile(r" ?[$€£¥₹] ?")
_NEGATIVE = re.compile(r"^\((.*)\)$|^(.*\d)-$")
_ORDERED = re.compile(r"\b(\d\d?)([ /.-])\d\d?\2\d\d")  # where the order of day and month matters
_MONTH = re.compile(r"\w+\W+(19|20)\d\d|(19|20)\d\d\W+\w+")


class _FixedCentury(parser.parserinfo):
    """dateutil's own century moves with the clock, which would change a saved model's answers."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else 1950 + (year - 50) % 100


_DATES = parser.parser(_FixedCentury())


@dataclass(frozen=True)
class Spelling:
    """How one file writes its values. None means that nothing has settled it."""

    decimal: str | None = None  # ".," if some columns show one mark and some the other
    day_first: bool | None = None
    missing: tuple[str, ...] = ()  # besides the usual markers

    def settled_by(self, table: pd.DataFrame) -> Self:
        """Fill in what the columns that can be read only one way show."""
        words = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
        sample = words.iloc[:: 1 + words.size // SAMPLE_CELLS].to_numpy(object).T.tolist()
        columns = [{text(cell) for cell in cells if isinstance(cell, str)} for cells in sample]
        marked = [[w for w in ws if "." in w or "," in w] for ws in columns if not self.decimal]
        decimal = self.decimal or "".join(_sole_readings(marked, _number, ".,")) or None
        ordered = [list(filter(_ORDERED.search, ws)) for ws in columns if self.day_first is None]
        orders = _sole_readings(ordered, _day, (False, True))
        day_first = orders[0] if len(orders) == 1 else self.day_first
        return replace(self, decimal=decimal, day_first=day_first)


def text(value: Any) -> str:
    """One spelling for what looks the same on a screen."""
    if type(value) is str and value.isascii():
        return value.strip("\0").strip()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip("\0").strip()


def loosely(word: str) -> str:
    """What is left of a word without letter case and typography."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def name_key(name: Any) -> str:
    return re.sub(r"[\s_]+", "", loosely(text(name)))


def where(cells: pd.Series, position: Any) -> str:
    return f"{cells.index.name or 'row'} {cells.index[position]}, column {cells.name!r}"


def distinct(cells: pd.Series, spelling: Spelling) -> tuple[np.ndarray, list[str]]:
    """Codes into a list of texts, in which every kind of missing value is the empty string."""
    codes, values = pd.factorize(cells)
    missing = MISSING.union(spelling.missing)
    return codes, [*("" if t in missing else t for t in map(text, values.tolist())), ""]


def texts(cells: pd.Series, spelling: Spelling) -> np.ndarray:
    codes, values = distinct(cells, spelling)
    return np.array(values, dtype=object)[codes]


def numbers(cells: pd.Series, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """The values, NaN where missing or unreadable, and which cells are unreadable."""
    bad, mark = np.zeros(len(cells), bool), "," if spelling.decimal == "," else "."
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
    elif (values := plain_numbers(cells.to_numpy(object).tolist(), spelling.decimal)) is None:
        doubt = "may have decimals or thousands. Name the decimal mark: --decimal , or --decimal ."
        # With no comma in sight, 1.234 is a fraction.
        has_comma = "," in "".join(map(str, cells.tolist()))
        is_settled = spelling.decimal == mark or not (spelling.decimal or has_comma)
        marks = (mark, "," if mark == "." else ".")
        values, bad = _either(cells, spelling, read_numbers, marks, None if is_settled else doubt)
    markers = [_number(word, mark) for word in spelling.missing]
    return np.where(np.isin(values, markers), np.nan, values) if markers else values, bad


def days(cells: pd.Series, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970 in UTC, NaN where missing or unreadable, and which are unreadable."""
    if cells.dtype.kind == "M":
        moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy("datetime64[ms]")
        elapsed = moments - np.datetime64(0, "ms")
        return elapsed / np.timedelta64(1, "D"), np.zeros(len(cells), bool)

    def read(words: list[str], day_first: bool) -> np.ndarray:
        return np.array([_day(word, day_first) for word in words])

    doubt = "may start with the day or the month. Say which: --day-first or --month-first."
    orders = (bool(spelling.day_first), not spelling.day_first)
    return _either(cells, spelling, read, orders, doubt if spelling.day_first is None else None)


def quantities(cells: pd.Series, kind: str, spelling: Spelling) -> np.ndarray:
    """A column known to hold the `kind` "number" or "date". Anything else in it is an error."""
    values, bad = (numbers if kind == "number" else days)(cells, spelling)
    if (bad := bad | np.isinf(values)).any():
        value = text(cells.iloc[bad.argmax()])
        raise ValueError(
            f"{where(cells, bad.argmax())}: {value!r} is not a {kind} that can be used. "
            f"Correct it or, if it stands for a missing value, pass --missing {value!r}."
        )
    return values


def is_missing(word: str) -> bool:
    """Whether the word stands for no value among numbers or dates."""
    return word in MISSING or word.lower() in MISSING_QUANTITY


@lru_cache(SAMPLE_CELLS)
def is_number(word: str) -> bool:
    return any(np.isfinite(_number(word, mark)) for mark in _LOCALES)


@lru_cache(SAMPLE_CELLS)
def is_date(word: str) -> bool:
    """Whether the word names a day: whatever dateutil takes from its default would differ."""
    orders = (order for order in (False, True) if np.isfinite(_day(word, order)))
    return any(_day(word, order) == _day(word, order, datetime(1, 3, 2)) for order in orders)


def is_quantity(word: str) -> bool:
    return is_number(word) or is_date(word)


def are_dates(words: list[str]) -> bool:
    """One full date tells. A month may be a code, so all must be, and not all seasons."""
    months = (_MONTH.fullmatch(word) and np.isfinite(_day(word, False)) for word in words)
    seasons = (w[:4].isdecimal() and w[5:] == str(int(w[:4]) + 1)[2:] for w in words)  # 2010-11
    return any(map(is_date, words)) or (all(months) and not all(seasons))


def plain_numbers(words: list[Any], mark: str | None) -> np.ndarray | None:
    """The fast way, for text that holds nothing but digits, signs and the decimal mark."""
    try:
        together = "".join(words)
        if "_" in together or (mark and "," in mark and "." in together):  # float() takes both
            return None
        words = [word.replace(",", ".") for word in words] if mark == "," else words
        with suppress(ValueError):  # faster where nothing is missing
            return np.fromiter(map(float, words), float, len(words))
        return np.array([np.nan if word in MISSING else float(word) for word in words])
    except (TypeError, ValueError):
        return None


def read_numbers(words: list[str], mark: str) -> np.ndarray:
    values = plain_numbers(words, mark)
    return np.array([_number(word, mark) for word in words]) if values is None else values


def _either(
    cells: pd.Series, spelling: Spelling, read: Callable, conventions: tuple, doubt: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The column under the convention that reads it, or that leaves fewer cells to complain of.

    If both read it and they differ, `doubt` is the error; without one, the first is right.
    """
    codes, words = distinct(cells, spelling)
    present = ~np.array([is_missing(word) for word in words])

    def reading(convention: Any, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        values = read(words[:count], convention)
        return values, np.isnan(values) & present[:count]

    values, bad = reading(conventions[0])
    if bad.any() or (doubt and not reading(conventions[1], 20)[1].any()):  # most fail at once
        other, other_bad = reading(conventions[1])
        if other_bad.sum() < bad.sum():
            values, bad = other, other_bad
        elif not other_bad.any() and (differing := ((values != other) & present)[codes]).any():
            first = differing.argmax()
            raise ValueError(f"{where(cells, first)}: {words[codes[first]]!r} {doubt}")
    return values[codes], bad[codes]


def _sole_readings(columns: list[list[str]], read: Callable, conventions: Any) -> list[Any]:
    """Each convention that reads some column which the other cannot."""
    fits = [[c for c in conventions if all(np.isfinite(read(w, c)) for w in ws)] for ws in columns]
    return [convention for convention in conventions if [convention] in fits]


def _number(word: str, mark: str) -> float:
    if len(word) > MAX_CHARACTERS or "_" in word:
        return np.nan
    bare = unicodedata.normalize("NFKC", word).replace("−", "-").removesuffix("%")
    if _CURRENCY.search(bare) and _CURRENCY.sub("", bare).strip() == "-":
        return 0.0  # in a spreadsheet's accounting format
    bare = _NEGATIVE.sub(r"-\1\2", _CURRENCY.sub("", bare).strip()).removeprefix("+")
    try:
        value = float(parse_decimal(bare.translate(_GROUPING[mark]), _LOCALES[mark], strict=True))
    except (ValueError, ArithmeticError):
        return np.nan
    return value / 100 if word.endswith("%") else value


def _day(word: str, day_first: bool, default: datetime = datetime(1, 1, 1)) -> float:
    """dateutil fills in a missing year and swaps day and month unasked. Neither is accepted."""
    if word[4:5] == "-":  # ISO 8601 is the fast way. A bare 20240131 is that too, but a number
        with suppress(ValueError):
            moment = datetime.fromisoformat(word)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
    if len(word) > MAX_CHARACTERS or not any(map(str.isdigit, word)) or is_number(word):
        return np.nan
    swapped = bool(ordered := _ORDERED.search(word)) and day_first
    try:
        moment = _DATES.parse(word, default=default, dayfirst=swapped, tzinfos=lambda _, s: s or 0)
        seconds = moment.timestamp()
    except (ValueError, ArithmeticError):
        return np.nan
    in_order = not ordered or int(ordered[1]) == (moment.day if day_first else moment.month)
    has_year = moment.year > 1000 and str(moment.year)[2:] in word
    return seconds / 86400 if in_order and has_year else np.nan
