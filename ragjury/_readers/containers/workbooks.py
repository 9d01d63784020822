"""Reading a workbook: choosing the sheet that holds the rows, and reading that one."""

import io
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.containers.header import (
    HEADER_SEARCH_ROWS,
    GridRow,
    Recognises,
    count_known_columns,
    find_header,
)
from ragjury._readers.containers.merges import Merge, fill_down
from ragjury._readers.containers.table_choice import note_choice, sheet_named
from ragjury._readers.containers.tabular import read_grid
from ragjury._readers.containers.xlsx_cells import restore_cells
from ragjury._readers.table import Table, is_blank, to_json_types
from ragjury._readers.table_file import TableFile


class _SheetRank(NamedTuple):
    """How likely a sheet is to hold the rows. A cover sheet or a legend ranks low."""

    is_table: bool
    is_visible: bool
    known_columns: int
    columns: int


def read_workbook(content: bytes, file: TableFile, table: Table, recognises: Recognises) -> None:
    """Read the sheet that the user named, or else the one that looks most like the rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    limits.check_workbook(content, table.name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        grids = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise InputError(f"{table.name} is not a workbook that can be read: {error}") from None
    if not grids:
        return

    table.sheets = list(grids)
    if file.sheet is None:
        visible = {
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
        ranks = {name: _rank(grid, name in visible, recognises) for name, grid in grids.items()}
        table.sheet = max(ranks, key=ranks.__getitem__)
        best = ranks[table.sheet]
        # A cover sheet is no rival of one that has known names, or of one that is wider.
        rivals = [
            name
            for name in sorted(ranks, key=ranks.__getitem__, reverse=True)
            if ranks[name].is_table and ranks[name].is_visible
            if ranks[name].known_columns
            or (not best.known_columns and ranks[name].columns > 2)
            or ranks[name] == best
        ]
        note_choice(table, "sheet", rivals)
    else:
        table.sheet = sheet_named(file.sheet, table, "sheet")
    grid = grids[table.sheet]
    restore_cells(content, grid, table)
    merges = [
        Merge(top + 1, bottom + 1, left, right)
        for (top, left), (bottom, right) in sheets[table.sheet].merged_cell_ranges or ()
    ]
    fill_down(grid, merges)
    rows = ([to_json_types(cell) for cell in row] for row in grid)
    read_grid(rows, table, recognises, file.header_row, merges)


def _rank(grid: Sequence[GridRow], is_visible: bool, recognises: Recognises) -> _SheetRank:
    filled_rows = (row for row in grid if not all(map(is_blank, row)))
    rows: list[GridRow] = list(islice(filled_rows, HEADER_SEARCH_ROWS))
    if not rows:
        return _SheetRank(is_table=False, is_visible=False, known_columns=0, columns=0)
    position = find_header(rows, recognises)
    known = count_known_columns(rows[position], recognises)
    columns = sum(not is_blank(cell) for cell in rows[position])
    is_table = position < len(rows) - 1 and (columns > 1 or known > 0)
    # Width decides only among sheets with no known name. Otherwise the first of equals is read.
    return _SheetRank(is_table, is_visible, known, 0 if known else columns)
