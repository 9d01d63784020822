"""Leaving out the rows of a spreadsheet that are plainly no data: descriptions and totals."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from ragjury._formatting import format_list
from ragjury._readers.cells import TIME_UNITS, Cells
from ragjury._readers.table import Table, is_blank
from ragjury._spool import Spool

TOTALS_LABEL = re.compile(r"((grand )?totals?|sum|average|mean|합계|평균):?", re.IGNORECASE)

_DESCRIPTION = re.compile(r"\([^()]*\)")
_ROWS_COMPARED = 30
# A mean is often rounded to one decimal.
_ROUNDING = 0.051


def leave_out_descriptions(table: Table) -> None:
    """Leave out a first row such as "(text), (seconds)", if no row below it is like that."""
    if len(table.rows) < 2 or not _is_descriptions(table.rows[0][1]):
        return
    if not any(_is_descriptions(row) for _, row in table.rows[1:_ROWS_COMPARED]):
        number, row = table.rows[0]
        table.rows = Spool(islice(table.rows, 1, None))
        table.warn(
            f"Left out row {number}, which describes the columns: {format_list(_filled(row), 3)}."
        )


def _is_descriptions(row: Mapping[str, Any]) -> bool:
    texts = [str(cell).strip() for cell in _filled(row)]
    return all(
        _DESCRIPTION.fullmatch(text) or text.strip("[]").casefold() in TIME_UNITS for text in texts
    )


def leave_out_totals(table: Table) -> None:
    """Leave out the closing rows such as "Total" whose numbers follow from the rows above."""
    end = len(table.rows)
    while end and _is_labelled_total(table.rows[end - 1][1]):
        end -= 1
    # The total of one row proves nothing.
    if not 2 <= end < len(table.rows):
        return
    data = Spool(row for _, row in islice(table.rows, end))
    if any(_sums_up(row, data, table) for _, row in table.rows[end:]):
        for number, row in table.rows[end:]:
            table.warn(f"Left out row {number}, {_filled(row)[0]!r}, which sums up the rows above.")
        table.rows = Spool(islice(table.rows, end))


def _is_labelled_total(row: Mapping[str, Any]) -> bool:
    label, *others = _filled(row) or [""]
    has_words = any(re.search(r"[^\W\d]", str(cell)) for cell in others)
    return bool(TOTALS_LABEL.fullmatch(str(label).strip())) and not has_words


def _sums_up(row: Mapping[str, Any], data: Sequence[Mapping[str, Any]], table: Table) -> bool:
    """Whether a row has two sums or means, or has one and lacks a cell that the first row has."""
    matches = 0
    for name, cell in row.items():
        total = _number(cell, table)
        if total is None:
            continue
        numbers = [_number(other.get(name), table) for other in data]
        if known := [number for number in numbers if number is not None]:
            results = (sum(known), sum(known) / len(known))
            matches += any(math.isclose(total, result, abs_tol=_ROUNDING) for result in results)
    has_gap = any(is_blank(row.get(name)) and not is_blank(cell) for name, cell in data[0].items())
    return matches >= (1 if has_gap else 2)


def _number(cell: Any, table: Table) -> float | None:
    try:
        return Cells(table).number(cell)
    except ValueError:
        return None


def _filled(row: Mapping[str, Any]) -> list[Any]:
    return [cell for cell in row.values() if not is_blank(cell)]
