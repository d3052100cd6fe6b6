"""Where a table starts among the first rows of a file, and whether it starts with a header."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

from widemargin.tables.cells import is_missing, is_number, is_quantity, name_key
from widemargin.tables.read.sniffer import sniff_layout

HEAD_COLUMNS = 100
TITLE_ROWS = 30


class Known(NamedTuple):
    """What the user or a model says of a table. It outranks the sniffer."""

    names: Collection[str] = ()  # expected in the header, if there is one
    values: Collection[str] = ()  # categories, which mark a row as data
    header: bool | None = None
    starts_at_top: bool = False

    def names_in(self, cells: Sequence[str]) -> bool:
        return not set(map(name_key, self.names)).isdisjoint(map(name_key, cells))

    def values_in(self, cells: Sequence[str]) -> bool:
        return any(cell in self.values and not is_number(cell) for cell in cells if cell)


def table_start(rows: list[list[str]], known: Known) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    width = min(median_high(map(reach, rows[len(rows) // 2 :])), HEAD_COLUMNS)

    def is_of_table(row: list[str]) -> bool:
        return any(map(is_number, row)) or known.values_in(row) or reach(row) == width - 1 > 2

    skip, header, all_text = sniff_layout(_shown(rows, width, lambda _: known.starts_at_top))
    if skip and (not header or known.values_in(rows[0])):  # it may have skipped empty last cells
        skip, header, all_text = sniff_layout(_shown(rows, width, is_of_table))
    if known.starts_at_top:
        return 0, _is_header(rows, header, all_text, known)
    # The sniffer knows a header by the numbers below it. Expected names settle what it leaves open.
    for position in range(skip if header else 0, TITLE_ROWS if all_text else skip + 1):
        if position < len(rows) and known.names_in(rows[position]):
            return position, True
    return skip, _is_header(rows[skip:], header, all_text, known)


def reach(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((position + 1 for position, cell in enumerate(cells) if cell.strip()), default=0)


def _is_header(rows: list[list[str]], sniffed: bool, all_text: bool, known: Known) -> bool:
    first, *below = rows
    if known.names_in(first):
        return True
    if known.values_in(first):
        return False
    numbers = list(filter(is_number, first))
    if len(numbers) > 2 and numbers == [str(position) for position in range(len(numbers))]:
        return True  # as pandas names the columns of an array
    if sniffed and (all_text or numbers):  # names do not come again as values
        pairs = (pair for row in below if row != first for pair in zip(first, row, strict=False))
        return not any(name and name == value for name, value in pairs)
    return sniffed


def _shown(
    rows: list[list[str]], width: int, padded: Callable[[list[str]], bool]
) -> Iterator[list[str]]:
    """Rows for the sniffer, which knows no decimal commas and wants a title to be a short row.

    Numbers and dates show as 0, and a gap as the cell above.
    """
    shown: list[str] = []
    for row in rows:
        cells = (row + [""] * width if padded(row) else row[: reach(row)])[:width]
        cells = ["" if is_missing(c) else "0" if is_quantity(c) else c for c in cells]
        shown = [cell[:80] or above for cell, above in zip_longest(cells, shown, fillvalue="")]
        yield shown
