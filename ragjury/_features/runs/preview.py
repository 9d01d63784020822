"""A preview of a file before it is imported: its columns, and the field that each would become."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragjury._readers.column_mapping import IGNORE, TAG, ColumnMap, Role, is_known, resolve_columns
from ragjury._readers.files import read_table
from ragjury._readers.formats import reshape
from ragjury._readers.formats.tool_exports import RUN
from ragjury._readers.table import Table, plain_name
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS

_ROWS_SEARCHED_FOR_EXAMPLE = 50


@dataclass(frozen=True)
class ColumnPreview:
    """One column of a file."""

    header: str
    # The field that it would be read as, or "tag" or "ignore".
    field: str
    example: Any

    @property
    def choices(self) -> list[str]:
        """Everything that the column could be read as, with the present reading first."""
        name = plain_name(self.header)
        choices = [self.field, TAG, IGNORE, *GOLDEN_FIELDS, *OUTPUT_FIELDS]
        choices += [f"scores.{name}", f"expected_{name}", f"predicted_{name}"]
        return list(dict.fromkeys(choices))


def preview_columns(
    path: Path, role: Role, columns: Sequence[tuple[str, str]] = ()
) -> tuple[str, list[ColumnPreview]]:
    """Return the format that a file is recognised as, and its columns. No cell is checked yet."""
    table = reshape(read_table(path, is_known))
    mapping = resolve_columns(table, role, ColumnMap(list(columns)))
    previews = [
        ColumnPreview(header, field, _example(table, header))
        for header, field in mapping.fields.items()
        if header != RUN
    ]
    format_name = mapping.source_format.display_name if mapping.source_format else ""
    return format_name, previews


def _example(table: Table, header: str) -> Any:
    for _, row in table.rows[:_ROWS_SEARCHED_FOR_EXAMPLE]:
        if row.get(header) not in (None, ""):
            return row[header]
    return ""
