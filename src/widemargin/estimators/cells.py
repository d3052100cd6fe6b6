"""What the cells of a table mean: numbers, dates and categories, however they are spelled.

A column arrives typed (from a DataFrame or Parquet) or as text. Text is read once for each
distinct value. Errors locate a cell by the index, whose name says what it counts.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"]
) | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
# Among categories these are values like any other.
MISSING_QUANTITY = frozenset(["", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "none"])
SAMPLE_CELLS = 5000

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d*)"
        rf"(?:\{mark}\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_CURRENCY = re.compile(r" ?[$€£¥₹] ?")
_NEGATIVE = re.compile(r"^\((.*)\)$|^(.*\d)-$")
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(rf"(\d\d?)([/.-])(\d\d?)\2(?:\d\d|\d{{4}}){_TIME}")
_PLAIN_DATE = re.compile(
    rf"(?:\d{{4}}([/.-])\d\d?\1\d\d?|(?:\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d{{2,4}}){_TIME}",
    re.IGNORECASE,
)
_MONTH_ALONE = re.compile(rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH} \d{{4}}", re.IGNORECASE)


@dataclass(frozen=True)
class Spelling:
    """How one file writes its values. None means that nothing has settled it."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()  # besides the usual markers

    def settled_by(self, table: pd.DataFrame) -> Self:
        """Fill in what the cells that can be read only one way show."""
        words = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
        sample = words.iloc[:: 1 + words.size // SAMPLE_CELLS].to_numpy(object)
        cells = {text(cell) for cell in sample.ravel() if isinstance(cell, str)}
        marks = Counter(_only_mark(cell) for cell in cells if "." in cell or "," in cell)
        shown = None if marks["."] == marks[","] else max(".,", key=marks.__getitem__)
        day_first = _shown_order(cells) if self.day_first is None else self.day_first
        return replace(self, decimal=self.decimal or shown, day_first=day_first)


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
    bad = np.zeros(len(cells), bool)
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
    elif (values := plain_numbers(cells.to_numpy(object).tolist(), spelling.decimal)) is None:
        values, bad = _text_as_numbers(cells, spelling)
    if not spelling.missing:
        return values, bad
    markers = [_read_numbers([word], spelling.decimal or ".")[0][0] for word in spelling.missing]
    return np.where(np.isin(values, markers), np.nan, values), bad


def _text_as_numbers(cells: pd.Series, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    codes, words = distinct(cells, spelling)
    mark = spelling.decimal or "."
    values, bad = _read_numbers(words, mark)
    if bad.any():
        other_values, other_bad = _read_numbers(words, "," if mark == "." else ".")
        if other_bad.sum() < bad.sum():
            values, bad = other_values, other_bad
    elif spelling.decimal is None and "," in "".join(words) and not any(map(_only_mark, words)):
        first = next(code for code, word in enumerate(words) if "," in word)
        raise ValueError(
            f"{where(cells, np.argmax(codes == first))}: the comma in {words[first]!r} may mark "
            "decimals or thousands. Name the decimal mark: --decimal , or --decimal ."
        )
    return values[codes], bad[codes]


def days(cells: pd.Series, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970 in UTC, NaN where missing or unreadable, and which are unreadable."""
    if cells.dtype.kind == "M":
        return _as_days(pd.to_datetime(cells, utc=True)), np.zeros(len(cells), bool)
    codes, words = distinct(cells, spelling)
    either = [w for w in words if (m := _YEAR_LAST.fullmatch(w)) and int(m[1]) != int(m[3])]
    day_first = spelling.day_first if (shown := _shown_order(either)) is None else shown
    if either and day_first is None:
        raise ValueError(
            f"{where(cells, np.argmax(codes == words.index(either[0])))}: {either[0]!r} may start "
            "with the day or the month. Say which: --day-first or --month-first."
        )
    values = np.full(len(words), np.nan)
    for pattern in (_PLAIN_DATE, _MONTH_ALONE, _YEAR_LAST):
        swapped = pattern is _YEAR_LAST and bool(day_first)
        rows = [row for row, word in enumerate(words) if pattern.fullmatch(word)]
        chosen = pd.Series([words[row] for row in rows], dtype=object)
        values[rows] = _as_days(
            pd.to_datetime(chosen, format="mixed", dayfirst=swapped, utc=True, errors="coerce")
        )
    bad = np.isnan(values) & [word.lower() not in MISSING_QUANTITY for word in words]
    return values[codes], bad[codes]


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


def is_number(word: str) -> bool:
    return any(pattern.fullmatch(_bare(word)) for pattern in _NUMBER.values())


def is_date(word: str) -> bool:
    return bool(_PLAIN_DATE.fullmatch(word) or _YEAR_LAST.fullmatch(word))


def are_dates(words: list[str]) -> bool:
    """One full date tells. A month may be a code, such as the season 2011-12, so all must be."""
    return any(map(is_date, words)) or (bool(words) and all(map(_MONTH_ALONE.fullmatch, words)))


def plain_numbers(words: list[Any], mark: str | None) -> np.ndarray | None:
    """The fast way, for text that holds nothing but digits, signs and the decimal mark."""
    try:
        together = "".join(words)
        if "_" in together or (mark == "," and "." in together):  # float() would take both
            return None
        if mark == ",":
            words = [word.replace(",", ".") for word in words]
        return np.array([np.nan if word in MISSING else float(word) for word in words])
    except (TypeError, ValueError):
        return None


def _read_numbers(words: list[str], mark: str) -> tuple[np.ndarray, np.ndarray]:
    if (values := plain_numbers(words, mark)) is not None:
        return values, np.zeros(len(words), bool)
    values = np.array([_read_number(word, mark) for word in words])
    return values, np.isnan(values) & [word.lower() not in MISSING_QUANTITY for word in words]


def _read_number(word: str, mark: str) -> float:
    bare = _bare(word)
    if not _NUMBER[mark].fullmatch(bare):
        return np.nan
    value = float(re.sub(rf"[^\deE+\-{mark}]", "", bare).replace(mark, "."))
    return value / 100 if word.endswith("%") else value


def _bare(word: str) -> str:
    """A number without the dress that a spreadsheet gives it."""
    word = unicodedata.normalize("NFKC", word).replace("−", "-").removesuffix("%")
    return _NEGATIVE.sub(r"-\1\2", _CURRENCY.sub("", word).strip())


def _only_mark(word: str) -> str | None:
    bare = _bare(word)
    fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(bare)]
    return fitting[0] if len(fitting) == 1 else None


def _shown_order(words: Iterable[str]) -> bool | None:
    """Whether the day comes first, if a day past the 12th shows it."""
    matches = [match for match in map(_YEAR_LAST.fullmatch, words) if match]
    first, second = (any(int(match[group]) > 12 for match in matches) for group in (1, 3))
    return None if first == second else first


def _as_days(moments: pd.Series) -> np.ndarray:
    since = moments.dt.tz_localize(None).to_numpy("datetime64[ms]") - np.datetime64(0, "ms")
    return since / np.timedelta64(1, "D")
