"""Finding the header among the first rows of a sheet, where titles and notes may stand above it."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ragjury._readers.table import is_blank, plain_name

# Tells whether a column name is one that the caller knows.
Recognises = Callable[[str], bool]
GridRow = Sequence[Any]

# The header is looked for in this many rows that are not empty.
HEADER_SEARCH_ROWS = 30
_MAX_NAME_LENGTH = 200
# A number, a date or a question.
_DATA_CELL = re.compile(r"[-+\d.,:/ %T]+|.*[?？]", re.DOTALL)


def count_known_columns(row: GridRow, recognises: Recognises) -> int:
    """How many of a row's cells are column names that the caller knows."""
    return len(_known_positions(row, recognises))


def find_header(rows: Sequence[GridRow], recognises: Recognises) -> int:
    """The position of the header among rows, none of which is empty.

    It is the first row that spans the table. Known names overrule that only where there are two,
    since a data cell may well read "error" or "model".
    """
    by_shape = _first_spanning_row(rows)
    for position, row in enumerate(rows):
        known = count_known_columns(row, recognises)
        if known < 2:
            continue
        if position < by_shape and _is_group_heading(row, rows[position + 1]):
            continue
        if _is_above_header(position, rows, recognises):
            continue
        if position <= by_shape or _outranks(position, rows[by_shape], rows, recognises):
            return position
    return by_shape


def _first_spanning_row(rows: Sequence[GridRow]) -> int:
    extents = sorted(map(_extent, rows))
    # The second longest row, because one row may have a stray cell far to the right.
    width = extents[-2] if len(rows) > 2 else extents[-1]
    position = next((index for index, row in enumerate(rows) if _spans(row, width)), 0)
    # Rows that are too long for their header are an error to report, not a table of their own.
    if position and not _is_all_names(rows[position]):
        above = rows[position - 1]
        if _is_all_names(above) and len(_filled(above)) > 1:
            return position - 1
    return position


def _spans(row: GridRow, width: int) -> bool:
    """Whether a row names nearly all the columns. The index that pandas writes has no name."""
    filled = len(_filled(row))
    return 4 * filled >= 3 * width or (_extent(row) >= width and filled == width - 1)


def _is_group_heading(row: GridRow, below: GridRow) -> bool:
    """Whether a row has merged cells such as "Input" and "Output" above the real names."""
    has_gaps = len(_filled(row)) < _extent(row)
    return has_gaps and _is_all_names(below)


def _is_above_header(position: int, rows: Sequence[GridRow], recognises: Recognises) -> bool:
    """Whether a row such as "Model, small, Prompt, v2" has more known names in a row below it."""
    known = count_known_columns(rows[position], recognises)
    return 2 * known <= len(_filled(rows[position])) and any(
        count_known_columns(rows[below], recognises) > known
        and _outranks(below, rows[position], rows, recognises)
        for below in range(position + 1, len(rows) - 1)
    )


def _outranks(
    position: int, spanning_row: GridRow, rows: Sequence[GridRow], recognises: Recognises
) -> bool:
    """Whether a row of known names is the header, although a row above it spans the table too."""
    row = rows[position]
    known_positions = _known_positions(row, recognises)
    # A value such as "error" tends to come again in its column, which a name does not.
    others = [other for other in rows if list(other) != list(row)]
    recurs = any(
        index < len(other) and other[index] == row[index]
        for index in known_positions
        for other in others
    )
    if recurs or not _is_all_names(row):
        return False
    is_mostly_known = 2 * len(known_positions) > len(_filled(row))
    is_wider = len(_filled(row)) > len(_filled(spanning_row))
    return is_mostly_known or is_wider or not _is_all_names(spanning_row)


def _known_positions(row: GridRow, recognises: Recognises) -> list[int]:
    return [
        index
        for index, cell in enumerate(row)
        if isinstance(cell, str) and recognises(plain_name(cell[:_MAX_NAME_LENGTH]))
    ]


def _is_all_names(row: GridRow) -> bool:
    return all(
        isinstance(cell, str)
        and len(cell) <= _MAX_NAME_LENGTH
        and not _DATA_CELL.fullmatch(cell.strip())
        for cell in _filled(row)
    )


def _filled(row: GridRow) -> list[Any]:
    return [cell for cell in row if not is_blank(cell)]


def _extent(row: GridRow) -> int:
    """The number of cells up to the last one that is filled."""
    return max((index for index, cell in enumerate(row, 1) if not is_blank(cell)), default=0)
