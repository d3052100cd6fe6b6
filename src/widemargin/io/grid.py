"""The table within the rows of a CSV file or a sheet: below the title, above the totals."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice, tee

import pandas as pd

from widemargin.estimators.cells import MISSING, is_date, is_number, name_key, text

HEAD_ROWS = 200
TITLE_ROWS = 30
NOTE_ROWS = 5
CHUNK_CELLS = 500_000
TOTALS = ("total", "totals", "grand total", "sum")

# A line number and cells. The garbage collector stops scanning tuples, which halves the time.
Row = tuple[int, tuple[str, ...]]
Notify = Callable[[str], None]


def frames(
    rows: Iterable[Row], unit: str, header: bool | None, names: Collection[str], notify: Notify
) -> Iterator[pd.DataFrame]:
    """Chunks of text cells, indexed by line. `names` are expected in the header, if it has one."""
    rows, ahead = tee(rows)
    head = list(islice((row for row in ahead if _reach(row[1])), HEAD_ROWS))
    del ahead  # or it would hold on to every later row
    if not head:
        return
    tidy = [[text(cell) for cell in cells] for _, cells in head]
    known = {name_key(name) for name in names}
    start = _first_row(tidy, known)
    if start:
        notify(f"Skipped what stands above the table, which starts at {unit} {head[start][0]}.")
    if header is None:
        header = _is_header(tidy[start], tidy[start + 1 :], known)
        if not header:
            notify(
                f"The first {unit} looks like data, so the columns are numbered from 1. "
                "If it holds their names, pass --header."
            )
    titles = tidy[start] if header else [""] * len(tidy[start])
    columns = [title or numbered(position) for position, title in enumerate(titles)]
    needed = _reach(tidy[start])
    rows = dropwhile(lambda row: row[0] < head[start][0] + header, rows)
    can_repeat = header and not any(map(is_number, titles))  # 0,1,2 may also be a row of data
    rows = _data(rows, head[start][1] if can_repeat else None, unit, notify)
    size = max(CHUNK_CELLS // len(columns), HEAD_ROWS)
    chunk = list(islice(rows, size))
    while following := list(islice(rows, size)):
        # The last rows wait for the next chunk, in case they turn out to be notes.
        yield _frame(chunk[:-NOTE_ROWS], columns, needed, unit)
        chunk = chunk[-NOTE_ROWS:] + following
    for _ in range(NOTE_ROWS):
        if len(chunk) > 1 and _is_note(chunk[-1][1], chunk[:-1], needed):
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
        elif len(cells) > 1:  # a blank line was never a row
            first, gap = first or line, gap + 1
    if skipped:
        notify(f"Skipped empty rows or repeated headers: {skipped:,}, the first at {unit} {first}.")


def _frame(chunk: list[Row], columns: list[str], needed: int, unit: str) -> pd.DataFrame:
    width = len(columns)
    for position, (line, cells) in enumerate(chunk):
        if len(cells) != width:
            if len(cells) < needed or _reach(cells) > width:
                raise ValueError(
                    f"{unit} {line} has {len(cells)} cells, but the table has {width} columns. "
                    "Correct it, or pass --delimiter, or --skip for lines above the table."
                )
            chunk[position] = line, (cells + ("",) * width)[:width]
    lines = pd.Index([line for line, _ in chunk], name=unit)
    return pd.DataFrame([cells for _, cells in chunk], lines, columns, dtype=str)


def _first_row(rows: list[list[str]], known: set[str]) -> int:
    """A header names every column in use, but for an index; a title fills few of them."""
    used = {i for cells in rows[len(rows) // 2 :] for i, cell in enumerate(cells) if cell}
    for start, cells in enumerate(rows[:TITLE_ROWS]):
        filled = {i for i, cell in enumerate(cells) if cell}
        if filled >= (used - {0} or used):
            if _is_header(cells, rows[start + 1 :], known):
                return start
            break
    for start, cells in enumerate(rows[:TITLE_ROWS]):
        if known & {name_key(cell) for cell in cells}:
            return start
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for start, cells in enumerate(rows[:TITLE_ROWS]):
        filled_count = sum(map(bool, cells))
        is_data = len(cells) == width and not _is_header(cells, rows[start + 1 :], known)
        if is_data or filled_count > len(used) / 2:
            return start
    return 0


def _is_header(cells: list[str], below: list[list[str]], known: set[str]) -> bool:
    """A header has words above numbers, or at least words that do not come again."""
    if known & {name_key(cell) for cell in cells}:
        return True
    if (count := sum(map(is_number, cells))) > 2 and [c for c in cells if is_number(c)] == [
        str(position) for position in range(count)
    ]:
        return True  # as pandas names the columns of an array
    quantities = recurring = above_quantities = 0
    for position, cell in enumerate(cells):
        column = [row[position] for row in below if position < len(row)]
        values = [value for value in column[:10] if value not in MISSING]
        if _is_quantity(cell):
            quantities += 1
        elif cell in column:
            recurring += bool(cell)
        elif cell not in MISSING and sum(map(_is_quantity, values)) > 0.9 * len(values) > 0:
            above_quantities += 1
    return (above_quantities > 0 or not quantities) and 3 * recurring < sum(map(bool, cells))


def _is_note(cells: Sequence[str], above: list[Row], width: int) -> bool:
    position, first = next((i, cell) for i, cell in enumerate(cells) if cell.strip())
    is_total = first.strip(" :").lower() in TOTALS
    is_lone = width > 2 and _reach(cells) == 1 and (len(cells) == 1 or " " in first.strip())
    if not (is_total or is_lone) or _is_quantity(first.strip()):
        return False
    return all(row[position : position + 1] != (first,) for _, row in above)


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _reach(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((position + 1 for position, cell in enumerate(cells) if cell.strip()), default=0)
