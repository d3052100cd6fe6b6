"""Reading CSV, Excel, Parquet and ARFF files as a stream of DataFrames."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from inspect import GEN_CLOSED, getgeneratorstate
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook
from sklearn.externals import _arff

from widemargin.tables.cells import Spelling, text
from widemargin.tables.preparation import find, listed
from widemargin.tables.read.grid import CHUNK_CELLS, Notify, Row, frames
from widemargin.tables.read.header import Known
from widemargin.tables.read.libsvm import accepts
from widemargin.tables.read.sniffer import sniff_delimiter
from widemargin.tables.read.streams import detected_encoding, inner_suffix, open_bytes

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "libsvm"),
    ".arff": "arff",
}
SAMPLE_CHARACTERS = 1 << 18
SAMPLE_LINES = 100
MAX_CELL_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Source:
    """A data file, and what the user said about how to read it."""

    path: Path
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    spelling: Spelling = field(default_factory=Spelling)

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"--delimiter takes one character or 'tab'; got {self.delimiter!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding {self.encoding!r} is not a known encoding.") from None

    def resolved_format(self) -> str:
        """LIBSVM files seldom have an extension, so without a known one their reader is asked."""
        suffix = inner_suffix(self.path)
        format = self.format or FORMATS.get(suffix)
        if format is None and suffix in (".json", ".jsonl", ".ndjson"):
            raise ValueError("JSON is not read. Save the table as CSV, Excel or Parquet.")
        format = format or ("libsvm" if any(map(accepts, self.sample())) else "csv")
        for option, formats in (
            ("encoding", ("csv", "arff", "libsvm")),
            ("delimiter", ("csv",)),
            ("header", ("csv", "excel")),
            ("skip", ("csv", "excel")),
            ("sheet", ("excel",)),
        ):
            if format not in formats and getattr(self, option) != getattr(Source, option):
                raise ValueError(f"--{option} does not apply to a file in {format} format.")
        return format

    def open_text(self) -> IO[str]:
        return io.TextIOWrapper(open_bytes(self.path), self._encoding)

    def sample(self) -> list[str]:
        with self.open_text() as file:
            lines = file.readlines(SAMPLE_CHARACTERS)
        if re.match("\0?([^\0]\0){3}", "".join(lines)):
            order = "be" if lines[0][0] == "\0" else "le"
            raise ValueError(f"This is UTF-16 without its mark. Pass --encoding utf-16-{order}.")
        return [line for line in lines[self.skip :] if line.strip()][:SAMPLE_LINES]

    @cached_property
    def _encoding(self) -> str:
        return self.encoding or detected_encoding(self.path)


def read_chunks(
    source: Source, names: Collection[str], notify: Notify, values: Collection[str] = ()
) -> Iterator[pd.DataFrame]:
    """The columns and the categories that the caller expects help to tell a header from data."""
    format = source.resolved_format()
    if format in ("parquet", "arff"):
        chunks = _parquet(source) if format == "parquet" else _arff_table(source)
    else:
        rows, unit = (_csv(source), "line") if format == "csv" else (_excel(source, notify), "row")
        rows = dropwhile(lambda row: row[0] <= (source.skip or 0), rows)
        known = Known(names, values, source.header, starts_at_top=source.skip is not None)
        chunks = frames(rows, unit, known, notify)
    count = 0
    for chunk in chunks:
        count += len(chunk)
        yield chunk
    if not count:
        raise ValueError("The file has no rows of data.")


def _csv(source: Source) -> Iterator[Row]:
    by_name = {".csv": ",", ".tsv": "\t", ".tab": "\t"}.get(inner_suffix(source.path), " ")
    delimiter = source.delimiter or sniff_delimiter(source.sample()) or by_name
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with source.open_text() as file:
        lines = (line.strip(" ") if delimiter == " " else line for line in file)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        last = 0
        for cells in reader:
            if getgeneratorstate(lines) == GEN_CLOSED:  # only an open quote reads past the end
                raise ValueError(f"line {last + 1} opens a quotation mark that is never closed.")
            yield last + 1, tuple(cells)
            last = reader.line_num


def _excel(source: Source, notify: Notify) -> Iterator[Row]:
    try:
        with open_bytes(source.path) as file:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = book.sheet_names
        if source.sheet is None:  # the first with two rows and two columns, or else with any cell
            extents = [min(s.height, s.width, 2) for s in map(book.get_sheet_by_name, sheets)]
            position: int | None = extents.index(max(extents))
        else:
            position = find(source.sheet, sheets)
        if position is None:
            raise ValueError(f"No sheet is named {source.sheet!r}. There are {listed(sheets)}.")
        if source.sheet is None and len(sheets) > 1:
            notify(
                f"Read the sheet {sheets[position]!r} of {listed(sheets)}; --sheet picks another."
            )
        rows = book.get_sheet_by_index(position).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(
            f"This is not a workbook that can be read ({error}). If it is text under a "
            "workbook's name, pass --input-format csv."
        ) from error
    for number, cells in enumerate(rows, start=1):
        yield number, tuple(map(text, cells))


def _parquet(source: Source) -> Iterator[pd.DataFrame]:
    try:
        from pyarrow import parquet, types
    except ImportError as error:
        raise ImportError("Parquet needs PyArrow: pip install 'widemargin[parquet]'.") from error
    with open_bytes(source.path) as file:
        table, first = parquet.ParquetFile(file), 1
        fields = [f for f in table.schema_arrow if not f.name.startswith("__index_level_")]
        size = max(CHUNK_CELLS // max(len(fields), 1), 1)
        for batch in table.iter_batches(size, columns=[f.name for f in fields]):
            frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            for name in (f.name for f in fields if types.is_nested(f.type)):
                frame[name] = frame[name].map(str)
            frame.index = pd.RangeIndex(first, first + len(frame), name="row")
            first += len(frame)
            yield frame.rename(columns=text)


def _arff_table(source: Source) -> Iterator[pd.DataFrame]:
    date = re.compile(r"""^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""", re.IGNORECASE)
    with source.open_text() as file:
        line_number = 0

        def lines() -> Iterator[str]:
            nonlocal line_number
            for line in file:
                line_number += 1
                # The parser knows no dates, and only a space after a keyword.
                is_keyword = line.lstrip().startswith("@")
                yield date.sub(r"\1string", line.strip().replace("\t", " ")) if is_keyword else line

        try:
            parsed = _arff.load(lines(), return_type=_arff.DENSE_GEN)
            kinds = {text(name): kind for name, kind in parsed["attributes"]}
            nominal = {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
            rows = ((line_number, cells) for cells in parsed["data"])
            while chunk := dict(islice(rows, max(CHUNK_CELLS // len(kinds), 1))):
                index = pd.Index(list(chunk), name="line")
                yield pd.DataFrame(list(chunk.values()), index, list(kinds)).astype(nominal)
        except UnicodeError:
            raise
        except (_arff.ArffException, ValueError, TypeError) as error:
            error.line = line_number  # type: ignore[union-attr]
            cause = str(error)[:200]
            raise ValueError(f"line {line_number} is not valid ARFF ({cause})") from error
