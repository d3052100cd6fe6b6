"""A data file: its format, its text (by chardet) and its rows of cells (by CleverCSV)."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
from clevercsv.consistency import ConsistencyDetector, get_dialects

from widemargin.tables.cells import Spelling, is_number
from widemargin.tables.read.grid import Notify, counted
from widemargin.tables.read.header import Known, Row

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "libsvm"),
    ".arff": "arff",
}
OPTIONS = {"encoding": "csv arff libsvm", "delimiter": "csv", "quote": "csv", "sheet": "excel"}
OPTIONS |= {"header": "csv excel", "skip": "csv excel"}  # with the formats that each applies to
LIBSVM_LINE = re.compile(r"\s*([^\s,;|]+\s+)?((qid|\d+):[-+.\deE]+(\s+|$))+(#|$)")
DETECTED_BYTES, SAMPLE_CHARACTERS, MAX_CELL_CHARACTERS = 1 << 25, 1 << 15, 10_000_000
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
ONE_COLUMN = "\x1f"  # a delimiter that text does not hold


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
        if len(names) != 1:
            raise ValueError(f"The archive holds {len(names)} files. Unpack it and name one.")
        return archive.open(names[0])


DECOMPRESSORS: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


@dataclass(frozen=True)
class Source:
    """A file, compressed or not, or a pipe, and what the user said about how to read it."""

    path: Path
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    spelling: Spelling = field(default_factory=Spelling)
    quote: str | None = None  # "" for none

    def resolved_format(self) -> str:
        """Without a known extension, ARFF and LIBSVM files show by their first lines."""
        suffix = self.path.suffix.lower()
        if suffix in DECOMPRESSORS:
            with self.open_bytes() as file:
                suffix = Path(file.name if suffix == ".zip" else self.path.stem).suffix.lower()
        if not (format := self.format or FORMATS.get(suffix)):
            if suffix in (".json", ".jsonl", ".ndjson"):
                raise ValueError("JSON is not read. Save the table as CSV, Excel or Parquet.")
            lines = self.sample()
            format = "libsvm" if any(map(LIBSVM_LINE.match, lines[:100])) else "csv"
            format = "arff" if any(x.lower().startswith("@relation") for x in lines) else format
        for option, formats in OPTIONS.items():
            if format not in formats and getattr(self, option) is not None:
                raise ValueError(f"--{option} does not apply to a file in {format} format.")
        return format

    def open_bytes(self) -> IO[bytes]:
        if str(self.path) == "-" or not self.path.is_file():
            return io.BytesIO(self._piped)
        return DECOMPRESSORS.get(self.path.suffix.lower(), lambda p: p.open("rb"))(self.path)

    def open_text(self, notify: Notify = lambda _: None) -> IO[str]:
        if not (self.encoding or self._detected.lower().startswith("utf-8")):
            notify(f"Read the text as {self._detected}, not UTF-8. --encoding names another.")
        return io.TextIOWrapper(self.open_bytes(), self.encoding or self._detected)

    def sample(self) -> list[str]:
        with self.open_text() as file:
            list(islice(file, self.skip or 0))
            return list(filter(str.strip, file.readlines(SAMPLE_CHARACTERS)))

    def rows(self, known: Known, notify: Notify) -> Iterator[Row]:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
        dialect, last, joined = self._dialect(known, notify), self.skip or 0, []
        with self.open_text(notify) as file:
            blanks, below = dialect["delimiter"] == " ", islice(file, last, None)
            lines: Any = (line.strip().expandtabs(1) + "\n" if blanks else line for line in below)
            reader, above = csv.reader(lines, skipinitialspace=True, **dialect), last
            for cells in reader:
                line, last = last + 1, above + reader.line_num
                if lines.gi_frame is None:  # only an open quote reads past the end
                    raise ValueError(f"line {line} never closes its quote. Try --quote none.")
                if last > line:
                    joined.append(f"{line} to {last}")
                yield line, tuple(cells)
        if joined:
            notify(f"A quoted cell runs over lines {counted(joined)}. --quote none splits them.")

    def _dialect(self, known: Known, notify: Notify) -> dict[str, Any]:
        lines = self.sample()
        offered = self.delimiter or _offered(lines, known)
        # CleverCSV refuses NULs, and its time grows with the square of a word's length.
        sample = re.sub(r"\0|[\w.+/-]{100,}", "x", "".join(lines))[: 3 * SAMPLE_CHARACTERS]
        scorer, dialects = ConsistencyDetector(), get_dialects(sample, delimiters=list(offered))
        best: Any = scorer.get_best_dialects(scorer.compute_consistency_scores(sample, dialects))
        if len({dialect.delimiter for dialect in best} - {"", " "}) > 1:
            raise ValueError("The start of the file fits several layouts. Pass --delimiter.")
        found = min(best, key=lambda d: (d.delimiter in " ", d.quotechar != '"', not d.quotechar))
        delimiter = offered if len(offered) == 1 else _meant(found.delimiter, lines, notify)
        # Another quote must start some cell, and none at all needs a line that leaves one open.
        quote, opening = found.quotechar, f"(?m)(^|{re.escape(delimiter)}) *"
        is_open = any(line.count('"') % 2 and re.search(f'{opening}"', line) for line in lines)
        quote = quote if (re.search(opening + quote, sample) if quote else is_open) else '"'
        if self.quote is None and quote != '"':
            notify(f"Took {quote or 'nothing'} as the quote character. --quote sets another.")
        quote = quote if self.quote is None else self.quote
        dialect = {"delimiter": delimiter, "escapechar": "\\" if found.escapechar == "\\" else None}
        return dialect | ({"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE})

    @cached_property
    def _piped(self) -> bytes:  # kept, since its start is read more than once
        return sys.stdin.buffer.read() if str(self.path) == "-" else self.path.read_bytes()

    @cached_property
    def _detected(self) -> str:
        with self.open_bytes() as file:
            start = file.read(DETECTED_BYTES + 1)  # so that chardet knows when it sees only a part
        found = chardet.detect(start, include_encodings=ENCODINGS, max_bytes=DETECTED_BYTES)
        return "utf-8" if (encoding := found["encoding"]) in (None, "ascii") else encoding


def _offered(lines: list[str], known: Known) -> str:
    """The delimiters under which a line holds a model's names, or else all the usual ones."""
    usual, bare = ",;\t| ", [line.replace('"', "") for line in lines[:30] if known.of_model]
    fitting = "".join(d for d in usual if any(known.found_in(x.split(d)) for x in bare))
    return ONE_COLUMN if len(known.names) == 1 and known.found_in(bare[:1]) else fitting or usual


def _meant(found: str, lines: list[str], notify: Notify) -> str:
    """A comma may be a decimal mark, and tabs that only align columns are blanks like any other."""
    if found == "," and all(is_number(line.strip()) for line in lines[1:]):
        if is_number(lines[0].strip()):
            notify("Read two columns. For one column of decimal commas, pass --delimiter ';'.")
        return "," if "," in lines[0] else ONE_COLUMN
    tabbed = [line for line in lines if found == "\t" and "\t" in line]
    is_uneven = len({x.count("\t") for x in tabbed}) > 1 or re.search(r"\S  +\S", "".join(tabbed))
    is_aligned = is_uneven and len({len(re.findall(r'".*?"|\S+', x)) for x in tabbed}) == 1
    return " " if is_aligned else found or ONE_COLUMN
