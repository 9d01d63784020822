"""Rows of named cells, whatever they were read from."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers import limits
from ragjury._readers.spool import Spool
from ragjury._records.storable import storable


class RowError(InputError):
    """A row of a table, or one cell of it, cannot be read."""

    def __init__(self, table_name: str, row: int | None, column: str | None, cause: str) -> None:
        super().__init__(table_name, row, column, cause)
        self.table_name = table_name
        self.row = row
        self.column = column
        self.cause = cause

    def __str__(self) -> str:
        place = self.table_name
        if self.row is not None:
            place += f", row {self.row}"
        if self.column:
            place += f", column {short_repr(self.column)}"
        return f"{place}: {self.cause}"


@dataclass
class Table:
    """`rows` are numbered as the user sees them: by line in JSON Lines, as in a spreadsheet in CSV.

    In a `typed` table (JSON), text that looks like a list or a boolean is still text.
    """

    name: str
    rows: list[tuple[int, Mapping[str, Any]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    typed: bool = False
    # The source that it was recognised as, and any documents that came with it.
    kind: str = ""
    corpus: dict[str, str] = field(default_factory=dict)
    spool: Spool | None = None
    _mended: int = 0

    def hold(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        return self.spool.hold(row) if self.spool else row

    def fault(self, row: int, column: str | None, cause: str) -> RowError:
        """Make the error for a row, or for one cell of it."""
        return RowError(self.name, row, column, cause)

    def add(self, number: int, cells: dict[str, Any]) -> None:
        """Keep a row, unless it is empty."""
        if not all(is_blank(cell) for cell in cells.values()):
            row = {}
            for name, cell in cells.items():
                try:
                    row[self.clean(str(name))] = self.clean(cell, 1)
                except ValueError as error:
                    raise self.fault(number, str(name), str(error)) from None
            self.rows.append((number, self.hold(row)))

    def clean(self, value: Any, depth: int = 0) -> Any:
        """Compose Unicode, and drop what no database can store."""
        if depth > limits.NESTING:
            raise ValueError(f"values are nested more than {limits.NESTING} deep.")
        if isinstance(value, str):
            if len(value) > limits.CELL_CHARACTERS:
                raise ValueError(
                    f"a text is over the limit of {limits.CELL_CHARACTERS:,} characters."
                )
            if value.isascii() and "\0" not in value:
                return value
            cleaned = storable(value)
            self._mended += cleaned != value
            return unicodedata.normalize("NFC", cleaned)
        if isinstance(value, dict):
            return {self.clean(str(k)): self.clean(v, depth + 1) for k, v in value.items()}
        if isinstance(value, list):
            return [self.clean(item, depth + 1) for item in value]
        return value

    def all_notes(self) -> list[str]:
        mended = f"Removed NUL or broken characters from {self._mended:,} of the values."
        return [f"{self.name}: {note}" for note in self.notes + [mended] * bool(self._mended)]


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def plain_name(header: str) -> str:
    """`Latency MS` and `latency-ms` both mean `latency_ms`."""
    return re.sub(r"[\s-]+", "_", header.strip().casefold())
