"""Rows of named cells, whatever they were read from."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers import limits
from ragjury._readers.remedies import MappingError, ReadWarning, Remedy
from ragjury._readers.source_format import SourceFormat
from ragjury._records.steps import is_message_object
from ragjury._records.storable import storable
from ragjury._spool import Spool

# The column that says which run a row belongs to, where a file holds several.
RUN = "_run"
_PLAIN_TYPES = frozenset({str, int, bool, type(None)})


class RowError(MappingError):
    """A row of a table, or one cell of it, cannot be read."""

    def __init__(
        self,
        table_name: str,
        row: int | None,
        column: str | None,
        cause: str,
        remedies: Sequence[Remedy] = (),
    ) -> None:
        place = table_name
        if row is not None:
            place += f", row {row}"
        if column:
            place += f", column {short_repr(column)}"
        super().__init__(f"{place}: {cause}", remedies)
        # An exception is copied and pickled through its arguments.
        self.args = (table_name, row, column, cause, remedies)
        self.table_name = table_name
        self.row = row
        self.column = column
        self.cause = cause


@dataclass
class Table:
    """The raw rows of one source, before their columns are mapped and their cells parsed.

    Attributes:
        name: What messages call the source.
        rows: Each row with its number as the user sees it: the line in JSON Lines, the
            spreadsheet row in CSV.
        notes: What the user should know about how the source was read.
        warnings: The signs that it was not read as the user means it.
        scope: What `--map` needs before a column's name to mean only this source.
        sheets: A workbook's sheets, or the lists of rows in a JSON document.
        sheet: The one of them that was read.
        header_row: The number of the row that names the columns, if one does.
        typed: Whether the source has types of its own, as JSON does. If so, a text that looks
            like a list or a boolean is still a text.
        is_columnar: Whether objects in one column all have the same keys, as in Parquet.
        source_format: The tool or dataset that the source was recognised as, if any.
        format_fields: What that format says its columns hold, written as for `--map`.
        unpacked: The columns from inside which that format has taken a field.
        lower_is_better: The names of the scores in which the source counts less as better.
        corpus: The documents that came with the source, by their ids.
    """

    name: str
    rows: Spool[tuple[int, Mapping[str, Any]]] = field(default_factory=Spool)
    notes: list[str] = field(default_factory=list)
    warnings: list[ReadWarning] = field(default_factory=list)
    scope: str = ""
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    header_row: int | None = None
    typed: bool = False
    is_columnar: bool = False
    source_format: SourceFormat | None = None
    format_fields: dict[str, str] = field(default_factory=dict)
    unpacked: set[str] = field(default_factory=set)
    lower_is_better: set[str] = field(default_factory=set)
    corpus: dict[str, str] = field(default_factory=dict)
    _repaired_values: int = 0

    def fault(self, row: int, column: str | None, cause: str, *remedies: Remedy) -> RowError:
        """Make the error for a row, or for one cell of it. `cause` continues the sentence."""
        return RowError(self.name, row, column, cause, remedies)

    def remedy(self, condition: str, destinations: Mapping[str, str]) -> Remedy:
        """The remedy of reading each of these columns as its destination."""
        return Remedy(condition, self.name, self.scope, tuple(destinations.items()))

    def warning(self, text: str, *remedies: Remedy) -> ReadWarning:
        """Make the warning that the source may have been misread."""
        return ReadWarning(f"{self.name}: {text}", remedies)

    def warn(self, text: str, *remedies: Remedy) -> None:
        """Add a warning to the table's own."""
        self.warnings.append(self.warning(text, *remedies))

    def add(self, number: int, cells: dict[str, Any], *, is_clean: bool = False) -> None:
        """Clean a row and keep it, unless it is empty. One that `is_clean` is kept as it is."""
        if all(map(is_blank, cells.values())):
            return
        if is_clean:
            self.rows.append((number, cells))
            return
        row = {}
        for name, cell in cells.items():
            try:
                row[self.clean(str(name))] = self.clean(cell, 1)
            except ValueError as error:
                raise self.fault(number, str(name), str(error)) from None
        self.rows.append((number, row))

    def clean(self, value: Any, depth: int = 0) -> Any:
        """Normalise a value's texts to NFC, and drop the characters that no database can store."""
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
            if cleaned != value:
                self._repaired_values += 1
            return unicodedata.normalize("NFC", cleaned)
        if isinstance(value, dict):
            return {
                self.clean(str(key)): self.clean(item, depth + 1) for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.clean(item, depth + 1) for item in value]
        return value

    def all_notes(self) -> list[str]:
        """The notes for the user, each beginning with the source's name."""
        notes = list(self.notes)
        if self._repaired_values:
            notes.append(
                f"Removed NUL or broken characters from {self._repaired_values:,} of the values."
            )
        return [f"{self.title}: {note}" for note in notes]

    @property
    def title(self) -> str:
        """The source's name in a note, with its sheet if it has several."""
        return f"{self.name} ({self.sheet})" if self.sheet and self.sheets[1:] else self.name


def needs_no_cleaning(text: str) -> bool:
    """Whether `Table.clean` would leave a decoded text, and any part of it, as it is."""
    is_storable = len(text) <= limits.CELL_CHARACTERS and "\0" not in text
    return is_storable and (text.isascii() or unicodedata.is_normalized("NFC", text))


def is_blank(cell: object) -> bool:
    """Whether a cell is `None` or only white space."""
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


# A stream reads the same few names in every record.
@lru_cache(maxsize=1024)
def plain_name(header: str) -> str:
    """A header in its normal form: `Latency MS` and `latency-ms` both give `latency_ms`."""
    return re.sub(r"[\s-]+", "_", header.strip().casefold())


def to_json_types(value: Any) -> Any:
    """Convert NumPy's, pandas' and Python's many types to the few that JSON has."""
    if type(value) in _PLAIN_TYPES:
        return value
    if type(value) is list:
        return [to_json_types(item) for item in value]
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif is_message_object(value):
        value = value.model_dump()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, Mapping):
        return {key: to_json_types(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(to_json_types, value), key=str)
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
