"""Reading rows under a header, as CSV, TSV and spreadsheets hold them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers.table import Table, is_blank, plain_name

# Tells whether a column name is one that the caller knows, which is how a header is found.
Recognises = Callable[[str], bool]

# The header is looked for in this many rows, since titles may stand above it.
HEADER_SEARCH_ROWS = 20
# Spreadsheets, and our exports, put a quote before a cell to keep it from being a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")

csv.field_size_limit(2**31 - 1)


def read_delimited(
    head: list[str], lines: Iterator[str], table: Table, recognises: Recognises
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
                yield [_FORMULA_GUARD.sub("", cell) for cell in row]
        except csv.Error as error:
            cause = f"a quotation mark is misplaced or never closed ({error})."
            raise table.fault(rows_read + 1, None, cause) from None

    read_grid(rows(), table, recognises)


def _detect_delimiter(head: list[str], recognises: Recognises) -> str:
    """The delimiter that gives a row the most known column names, and then the most cells."""

    def best_row(delimiter: str) -> tuple[int, int]:
        rows = islice(csv.reader(head, delimiter=delimiter), HEADER_SEARCH_ROWS)
        return max(
            ((count_known_columns(row, recognises), len(row)) for row in rows), default=(0, 0)
        )

    return max(",;\t|", key=best_row)


def _has_bare_quotes(head: list[str]) -> bool:
    """Whether a TSV file has quotation marks that are text, as in `"Hamlet" is a play`."""
    try:
        list(csv.reader(head, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def count_known_columns(row: Sequence[Any], recognises: Recognises) -> int:
    """How many of a row's cells are column names that the caller knows."""
    return sum(isinstance(cell, str) and recognises(plain_name(cell[:200])) for cell in row)


def read_grid(grid: Iterable[Sequence[Any]], table: Table, recognises: Recognises) -> None:
    """Find the header of a grid of cells, and add the rows below it to the table."""
    filled_rows = (
        (number, row) for number, row in enumerate(grid, 1) if not all(map(is_blank, row))
    )
    first_rows = list(islice(filled_rows, HEADER_SEARCH_ROWS))
    if not first_rows:
        return
    # Two known names are enough, so a later row of data that spells more of them cannot win.
    header_number, header = max(
        first_rows, key=lambda numbered: min(count_known_columns(numbered[1], recognises), 2)
    )
    names = ["" if cell is None else str(cell).strip() for cell in header]
    if duplicate := first_duplicate([name for name in names if name]):
        raise table.fault(header_number, duplicate, "two columns have this name.")
    if header_number > first_rows[0][0]:
        table.notes.append(f"The header is row {header_number}; the rows above it were skipped.")

    width = max(index for index, name in enumerate(names, 1) if name)
    for number, row in chain(first_rows, filled_rows):
        if number <= header_number:
            continue
        if list(row) == list(header):
            raise table.fault(number, None, "the header is repeated here. Remove this row.")
        if len(row) < width or not all(map(is_blank, row[len(names) :])):
            cause = f"{pluralize(len(row), 'cell')} under a header of {len(names)}."
            raise table.fault(number, None, f"{cause} Quote text that holds a separator.")
        # A column without a name is the index that pandas writes, or padding.
        table.add(number, {name: cell for name, cell in zip(names, row, strict=False) if name})


def first_duplicate(names: Sequence[str]) -> str | None:
    """The first name that occurs for a second time, if any does."""
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
