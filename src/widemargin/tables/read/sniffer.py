"""Asking DuckDB's CSV sniffer about the start of a table."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

MAX_CHARACTERS = 1 << 16


def sniff_delimiter(lines: Sequence[str]) -> str | None:
    """None for a single column."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(lines))[:MAX_CHARACTERS].rstrip("\n") + "\n"
    # The sniffer prefers what gives most columns, and would split 1,5;2,5 at its commas, so the
    # others count threefold. It sees the text twice, or one odd row would sway it in a short file.
    weighted = 2 * re.sub(r"[\t;|]", r"\g<0>" * 3, unquoted)
    delimiter, *_, types = _sniff(weighted, "quote='', null_padding=true")
    return delimiter if len(types) > 1 else None


def sniff_layout(rows: Iterable[Sequence[str]]) -> tuple[int, bool, bool]:
    """How many rows to skip, whether the next is a header, and whether every column is text."""
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(rows)
    _, skip, header, types = _sniff(file.getvalue(), "delim=',', quote='\"', escape='\"'")
    return skip, header, "DOUBLE" not in types


def _sniff(content: str, options: str) -> Any:
    import duckdb

    query = (
        "SELECT Delimiter, SkipRows, HasHeader, [c.type FOR c IN Columns] "
        f"FROM sniff_csv(?, {options}, comment='', auto_type_candidates=['DOUBLE'])"
    )
    with tempfile.TemporaryDirectory() as folder, _database().cursor() as cursor:
        (path := Path(folder, "start.csv")).write_bytes(content.encode(errors="replace"))
        try:
            return cursor.execute(query, [str(path)]).fetchone()
        except duckdb.InvalidInputException:
            raise ValueError("No table was found here. Pass --delimiter or --skip.") from None


@cache
def _database() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={"threads": 1, **offline})
