"""A file, with what the user has said about where its rows are."""

import os
from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class TableFile(os.PathLike[str]):
    """A path that carries its own reading options, so that it goes wherever a path does.

    Attributes:
        path: Where the file is.
        sheet: The sheet of a workbook, by its name or its number from 1, or the path of the list
            of rows in a JSON document.
        header_row: The header's row, as a spreadsheet numbers it.
        name: What messages call the file, if not its path. An upload has a temporary path.
        columns: The (column, destination) pairs that apply to this file alone.
    """

    path: str | os.PathLike[str]
    sheet: str | None = None
    header_row: int | None = None
    name: str | None = None
    columns: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        row = self.header_row
        if row is not None and (not isinstance(row, int) or isinstance(row, bool) or row < 1):
            raise InputError(f"The header row is a whole number from 1, not {row!r}.")

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return self.__fspath__()

    @property
    def display_name(self) -> str:
        return self.name or os.fspath(self.path)


def as_table_file(path: str | os.PathLike[str]) -> TableFile:
    """A path as a `TableFile`, which keeps the options that it has."""
    return path if isinstance(path, TableFile) else TableFile(path)


def with_layout(source: Any, sheet: str | int | None, header_row: int | None) -> Any:
    """A source, or each of a list of paths, with the sheet and the header row to read it by.

    Among several files, the sheet is that of the workbooks.
    """
    if sheet is None and header_row is None:
        return source
    paths = list(source) if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("A sheet or a header row can only be chosen in a file.")
    sheet = None if sheet is None else str(sheet)
    workbooks = [path for path in paths if str(path).lower().endswith(WORKBOOK_SUFFIXES)] or paths
    files = [TableFile(path, sheet if path in workbooks else None, header_row) for path in paths]
    return files if isinstance(source, list | tuple) else files[0]
