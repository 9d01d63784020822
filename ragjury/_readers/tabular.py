"""Rows under a header, as CSV, TSV and spreadsheets hold them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers.table import Table, is_blank, plain_name

# Tells whether a column name is one that the caller knows, which is how a header is found.
Recognises = Callable[[str], bool]

ROWS_ABOVE_HEADER = 20
# The quote with which spreadsheets, and our exports, keep a cell from being a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")

csv.field_size_limit(2**31 - 1)


def read_delimited(
    head: list[str], lines: Iterator[str], table: Table, recognises: Recognises
) -> None:
    def fit(delimiter: str) -> tuple[int, int]:
        rows = islice(csv.reader(head, delimiter=delimiter), ROWS_ABOVE_HEADER)
        return max(((known_in(row, recognises), len(row)) for row in rows), default=(0, 0))

    def rows() -> Iterator[list[str]]:
        delimiter = max(",;\t|", key=fit)
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE
            if delimiter == "\t" and _has_bare_quotes(head)
            else csv.QUOTE_MINIMAL,
            strict=True,
            skipinitialspace=True,
        )
        number = 0
        try:
            for number, row in enumerate(reader, 1):  # noqa: B007 (read after the loop)
                yield [_FORMULA_GUARD.sub("", cell) for cell in row]
        except csv.Error as error:
            cause = f"a quotation mark is misplaced or never closed ({error})."
            raise table.fault(number + 1, None, cause) from None

    read_grid(rows(), table, recognises)


def _has_bare_quotes(head: list[str]) -> bool:
    """Plain TSV quotes nothing, so a cell may begin with a quotation: `"Hamlet" is a play`."""
    try:
        list(csv.reader(head, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def known_in(row: Sequence[Any], recognises: Recognises) -> int:
    return sum(isinstance(cell, str) and recognises(plain_name(cell[:200])) for cell in row)


def read_grid(grid: Iterable[Sequence[Any]], table: Table, recognises: Recognises) -> None:
    rest = ((n, row) for n, row in enumerate(grid, 1) if not all(map(is_blank, row)))
    if not (filled := list(islice(rest, ROWS_ABOVE_HEADER))):
        return
    start, header = max(filled, key=lambda pair: min(known_in(pair[1], recognises), 2))
    names = ["" if cell is None else str(cell).strip() for cell in header]
    if twice := repeated([name for name in names if name]):
        raise table.fault(start, twice, "two columns have this name.")
    if start > filled[0][0]:
        table.notes.append(f"The header is row {start}; what stands above it was passed over.")
    width = max(index for index, name in enumerate(names, 1) if name)
    for number, row in chain(filled, rest):
        if number <= start:
            continue
        if list(row) == list(header):
            raise table.fault(number, None, "the header is repeated here. Remove this row.")
        if len(row) < width or not all(map(is_blank, row[len(names) :])):
            cause = f"{pluralize(len(row), 'cell')} under a header of {len(names)}."
            raise table.fault(number, None, f"{cause} Quote text that holds a separator.")
        # A column without a name is the index that pandas writes, or padding.
        table.add(number, {name: cell for name, cell in zip(names, row, strict=False) if name})


def repeated(names: Sequence[str]) -> str | None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
