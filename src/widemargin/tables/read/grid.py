"""The table within the rows of a CSV file or a sheet: below the title, above the totals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice, tee

import pandas as pd

from widemargin.tables.cells import is_number, is_quantity, text
from widemargin.tables.read.header import Known, reach, table_start

HEAD_ROWS = 200
NOTE_ROWS = 5
CHUNK_CELLS = 500_000
TOTALS = ("total", "totals", "grand total", "sum")

# A line number and cells. The garbage collector stops scanning tuples, which halves the time.
Row = tuple[int, tuple[str, ...]]
Notify = Callable[[str], None]


def frames(rows: Iterable[Row], unit: str, known: Known, notify: Notify) -> Iterator[pd.DataFrame]:
    """Chunks of text cells, indexed by line."""
    rows, ahead = tee(rows)
    head = list(islice((row for row in ahead if reach(row[1])), HEAD_ROWS))
    del ahead  # or it would hold on to every later row
    if not head:
        return
    tidy, header = [[text(cell) for cell in cells] for _, cells in head], known.header
    if header is not False and _counts_rows(tidy[1:], len(tidy[0])):
        tidy[0].insert(0, "")  # R's write.table gives its row numbers no name
    start, has_header = table_start(tidy, known)
    if start:
        notify(
            f"Skipped what stands above the table, which starts at {unit} {head[start][0]}. "
            "--skip sets where it starts."
        )
    if header is None and not has_header:
        notify(
            f"The first {unit} looks like data, so the columns are numbered from 1. "
            "If it holds their names, pass --header."
        )
    elif header is None and not known.names_in(tidy[start]) and any(map(is_number, tidy[start])):
        notify(f"Took the first {unit} for names. If its numbers are data, pass --no-header.")
    header = has_header if header is None else header
    titles = tidy[start] if header else [""] * len(tidy[start])
    columns = [title or numbered(position) for position, title in enumerate(titles)]
    needed, first, below = reach(tidy[start]), head[start][0] + header, tidy[start + 1 :]
    if header and below[1:] and not "".join(below[0]).strip("-") and any(map(is_number, below[1])):
        notify(f"Skipped {unit} {head[start + 1][0]}, which holds dashes in place of units.")
        first = head[start + 2][0]
    rows = dropwhile(lambda row: row[0] < first, rows)
    can_repeat = header and not any(map(is_number, titles))  # 0,1,2 may also be a row of data
    rows = _data(rows, head[start][1] if can_repeat else None, unit, notify)
    size = max(CHUNK_CELLS // len(columns), HEAD_ROWS)
    chunk = list(islice(rows, size))
    while following := list(islice(rows, size)):
        # The last rows wait for the next chunk, in case they turn out to be notes.
        yield _frame(chunk[:-NOTE_ROWS], columns, needed, unit)
        chunk = chunk[-NOTE_ROWS:] + following
    for _ in range(NOTE_ROWS):
        if len(chunk) > 1 and _is_note(chunk[-1][1], chunk[:-1], needed, known):
            notify(f"Skipped {unit} {chunk.pop()[0]}, which looks like totals or a footnote.")
    if chunk:
        yield _frame(chunk, columns, needed, unit)


def numbered(position: int) -> str:
    """The name of a column that has none."""
    return f"column {position + 1}"


def _data(
    rows: Iterable[Row], header: tuple[str, ...] | None, unit: str, notify: Notify
) -> Iterator[Row]:
    """Without empty rows, and the headers of files that were joined end to end."""
    skipped = gap = first = 0
    for row in rows:
        line, cells = row
        if cells != header and "".join(cells).strip():
            skipped, gap = skipped + gap, 0
            yield row
        elif cells:  # a blank line was never a row
            first, gap = first or line, gap + 1
    if skipped:
        notify(f"Skipped empty rows or repeated headers: {skipped:,}, the first at {unit} {first}.")


def _frame(chunk: list[Row], columns: list[str], needed: int, unit: str) -> pd.DataFrame:
    width = len(columns)
    for position, (line, cells) in enumerate(chunk):
        if len(cells) != width:
            if len(cells) < needed or reach(cells) > width:
                raise ValueError(
                    f"{unit} {line} has {len(cells)} cells, but the table has {width} columns. "
                    "Correct it, or pass --delimiter, or --skip for lines above the table."
                )
            chunk[position] = line, (cells + ("",) * width)[:width]
    lines = pd.Index([line for line, _ in chunk], name=unit)
    return pd.DataFrame([cells for _, cells in chunk], lines, columns, dtype=str)


def _counts_rows(rows: list[list[str]], width: int) -> bool:
    """Whether the rows are 1, 2, 3... and `width` more cells."""
    counted = all(row[0] == str(n) and len(row) == width + 1 for n, row in enumerate(rows, 1))
    return width > 1 and counted and any(row[-1] for row in rows)


def _is_note(cells: Sequence[str], above: list[Row], width: int, known: Known) -> bool:
    """A last row that starts with "Total" or is a lone phrase, unless that is a known value."""
    position, first = next((i, cell) for i, cell in enumerate(cells) if cell.strip())
    is_total = first.strip(" :").lower() in TOTALS
    is_lone = width > 2 and reach(cells) == 1 and (len(cells) == 1 or " " in first.strip())
    if not (is_total or is_lone) or is_quantity(first.strip()):
        return False
    return first.strip() not in known.values and all(
        row[position : position + 1] != (first,) for _, row in above
    )
