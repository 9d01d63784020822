"""Reading rows under a header, as CSV, TSV and spreadsheets hold them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ragjury._formatting import format_list, pluralize
from ragjury._readers.containers.column_names import column_names
from ragjury._readers.containers.extra_rows import leave_out_descriptions, leave_out_totals
from ragjury._readers.containers.header import (
    HEADER_SEARCH_ROWS,
    GridRow,
    Recognises,
    count_known_columns,
    find_header,
)
from ragjury._readers.containers.merges import Merge, is_upper_header, section_titles
from ragjury._readers.table import Table, is_blank

# Spreadsheets, and our exports, put a quote before a cell to keep it from being a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")

csv.field_size_limit(2**31 - 1)


def read_delimited(
    head: list[str],
    lines: Iterator[str],
    table: Table,
    recognises: Recognises,
    header_row: int | None = None,
) -> None:
    """Read CSV or TSV lines into a table. `head` is a copy of the first of the `lines`."""
    delimiter = _detect_delimiter(head, recognises)
    is_plain_tsv = delimiter == "\t" and _has_bare_quotes(head)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_plain_tsv else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=True,
    )

    def rows() -> Iterator[list[str]]:
        rows_read = 0
        try:
            for row in reader:
                rows_read += 1
                yield [_FORMULA_GUARD.sub("", cell) if cell[:1] == "'" else cell for cell in row]
        except csv.Error as error:
            cause = f"a quotation mark is misplaced or never closed ({error})."
            raise table.fault(rows_read + 1, None, cause) from None

    read_grid(rows(), table, recognises, header_row)


def _detect_delimiter(head: list[str], recognises: Recognises) -> str:
    """The delimiter that gives a row two known names, or else the most rows of equal width."""

    def fitness(delimiter: str) -> tuple[int, int, int]:
        rows = list(islice(csv.reader(head, delimiter=delimiter), HEADER_SEARCH_ROWS))
        known = max((count_known_columns(row, recognises) for row in rows), default=0)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        row_count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        # A delimiter must divide most rows. In a file of one column, a few texts may hold it.
        if known < 2 and delimiter != "," and 2 * row_count <= sum(map(bool, rows)):
            return 0, -1, 0
        return (known if known > 1 else 0), row_count, width

    return max(",;\t|", key=fitness)


def _has_bare_quotes(head: list[str]) -> bool:
    """Whether a TSV file has quotation marks that are text, as in `"Hamlet" is a play`."""
    try:
        list(csv.reader(head, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def read_grid(
    grid: Iterable[GridRow],
    table: Table,
    recognises: Recognises,
    header_row: int | None = None,
    merges: Sequence[Merge] = (),
) -> None:
    """Add the rows below the header of a grid of cells. It is found, unless its row is given."""
    numbered_rows = enumerate(grid, 1)
    skipped_rows = dict(deque(islice(numbered_rows, (header_row or 1) - 1), maxlen=1))
    filled_rows = ((number, row) for number, row in numbered_rows if not all(map(is_blank, row)))
    first_rows = list(islice(filled_rows, HEADER_SEARCH_ROWS))
    if header_row and (not first_rows or first_rows[0][0] != header_row):
        raise table.fault(header_row, None, "it is empty, so it cannot be the header.")
    if not first_rows:
        return
    position = 0 if header_row else find_header([row for _, row in first_rows], recognises)
    if is_upper_header(first_rows[position][0], merges) and first_rows[position + 1 :]:
        position += 1
    table.header_row, header = first_rows[position]
    if position and not header_row:
        table.notes.append(f"The header is row {table.header_row}; the rows above it were skipped.")
    row_above = table.header_row - 1
    above = (skipped_rows | dict(first_rows)).get(row_above, ())
    merges_above = [merge for merge in merges if merge.first_row <= row_above <= merge.last_row]
    names = column_names(header, above, merges_above, table, recognises)

    named = [index for index, name in enumerate(names) if name]
    width = named[-1] + 1
    title_columns = section_titles(range(named[0], width), merges)
    titles = []
    header_cells = list(header)
    for number, row in chain(first_rows[position + 1 :], filled_rows):
        if number in title_columns:
            titles.append(str(row[title_columns[number]]))
            continue
        if list(row) == header_cells:
            raise table.fault(number, None, "the header is repeated here. Remove this row.")
        if len(row) < width or not all(map(is_blank, row[len(names) :])):
            cause = f"{pluralize(len(row), 'cell')} under a header of {len(names)}"
            raise table.fault(
                number,
                None,
                f"{cause}, which is row {table.header_row}. Quote text that holds a separator.",
            )
        cells = {name: cell for name, cell in zip(names, row, strict=False) if name}
        if not all(map(is_blank, cells.values())):
            table.add(number, cells | _unnamed_cells(names, row))
    if titles:
        table.warn(
            f"Left out {pluralize(len(titles), 'row')} with one cell merged across the table: "
            f"{format_list(titles)}."
        )
    leave_out_descriptions(table)
    leave_out_totals(table)


def _unnamed_cells(names: Sequence[str], row: GridRow) -> dict[str, Any]:
    """The filled cells that have no header, under the names that pandas would give them."""
    if all(names):
        return {}
    return {
        f"Unnamed: {index}": cell
        for index, (name, cell) in enumerate(zip(names, row, strict=False))
        if not name and not is_blank(cell)
    }


def first_duplicate(names: Sequence[str]) -> str | None:
    """The first name that occurs for a second time, if any does."""
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
