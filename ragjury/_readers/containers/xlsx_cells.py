"""What calamine leaves out of an XLSX sheet: number formats, errors and formulas.

openpyxl has them, but is many times slower, so a workbook of plain cells is not given to it.
"""

import io
import re
import warnings
import zipfile
from html import unescape
from typing import Any

from ragjury._formatting import format_list, pluralize
from ragjury._readers.containers.number_formats import is_lossless, shown_text
from ragjury._readers.shown import shown_as
from ragjury._readers.table import Table, is_blank

_FORMULA_OR_ERROR = re.compile(rb'<(?:\w+:)?f[ >]| t="e"')
# The ids of the built-in number formats that `is_lossless` accepts.
_LOSSLESS_IDS = {"0", "1", "14", "21", "22", "46", "49"}


def restore_cells(content: bytes, grid: list[list[Any]], table: Table) -> None:
    """Give the cells of the table's sheet the text that they show, and warn of those with none."""
    if not _has_more_than_values(content):
        return
    try:
        with warnings.catch_warnings():
            # It warns of the features that it would not write back.
            warnings.filterwarnings("ignore", module="openpyxl")
            _restore(content, grid, table)
    except Exception as error:  # openpyxl refuses some files that calamine reads, in many ways.
        table.warn(
            f"Its number formats and formulas could not be read ({error}), so each cell is read as "
            "it is stored. To mend this, open the file in a spreadsheet program and save it."
        )


def _has_more_than_values(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if "xl/styles.xml" not in names:
            return False
        sheets = (archive.read(name) for name in names if "worksheets/" in name)
        return _has_number_formats(archive.read("xl/styles.xml")) or any(
            map(_FORMULA_OR_ERROR.search, sheets)
        )


def _has_number_formats(styles: bytes) -> bool:
    xml = styles.decode(errors="replace")
    codes = dict(re.findall(r'numFmtId="(\d+)" formatCode="([^"]*)"', xml))
    cell_styles = xml.partition("cellXfs")[2].partition("cellXfs")[0]
    used = set(re.findall(r'numFmtId="(\d+)"', cell_styles))
    return not all(is_lossless(unescape(codes.get(key, ""))) for key in used - _LOSSLESS_IDS)


def _restore(content: bytes, grid: list[list[Any]], table: Table) -> None:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
    sheet = book[table.sheet]
    # Some programs state a wrong size.
    sheet.reset_dimensions()
    formulas = []
    valueless = []
    for row in sheet.iter_rows():
        for cell in row:
            if cell.value is None:
                continue
            stored = _stored(grid, cell)
            if cell.data_type == "f":
                formulas.append(cell)
            if is_blank(stored) and cell.data_type in ("e", "f"):
                valueless.append(cell)
            elif isinstance(stored, str | None) or is_lossless(cell.number_format):
                continue
            elif text := shown_text(stored, cell.number_format):
                grid[cell.row - 1][cell.column - 1] = shown_as(stored, text)

    # XlsxWriter, which pandas uses, saves 0 for every formula and asks for them to be calculated.
    is_uncalculated = book.calculation is not None and book.calculation.fullCalcOnLoad
    if is_uncalculated and all(_stored(grid, cell) == 0 for cell in formulas):
        for cell in formulas:
            grid[cell.row - 1][cell.column - 1] = ""
        valueless += formulas
    if valueless:
        table.warn(
            f"An error, or a formula with no value, is read as empty in "
            f"{pluralize(len(valueless), 'cell')}: "
            f"{format_list(cell.coordinate for cell in valueless)}. A formula gets its value when "
            "the file is saved in a spreadsheet program."
        )


def _stored(grid: list[list[Any]], cell: Any) -> Any:
    """The grid's value for one of openpyxl's cells. `None` if the grid ends before it."""
    is_inside = cell.row <= len(grid) and cell.column <= len(grid[cell.row - 1])
    return grid[cell.row - 1][cell.column - 1] if is_inside else None
