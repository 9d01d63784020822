"""A file, with what the user has said about where its rows are."""

import os
from dataclasses import dataclass

from ragjury._errors import InputError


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
