"""A look at files before they are imported: their columns, and what each would be taken for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragjury._readers.column_mapping import IGNORE, TAG, ColumnMap, Role, is_known, name_columns
from ragjury._readers.files import read_table
from ragjury._readers.format_adapters import reshape
from ragjury._readers.table import plain_name
from ragjury._readers.tool_exports import RUN
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS


@dataclass(frozen=True)
class ColumnPreview:
    header: str
    taken_for: str
    example: Any

    @property
    def choices(self) -> list[str]:
        own = [
            f"{kind}{plain_name(self.header)}" for kind in ("scores.", "expected_", "predicted_")
        ]
        return list(
            dict.fromkeys([self.taken_for, TAG, IGNORE, *GOLDEN_FIELDS, *OUTPUT_FIELDS, *own])
        )


def preview_columns(
    path: Path, role: Role, pairs: Sequence[tuple[str, str]] = ()
) -> tuple[str, list[ColumnPreview]]:
    """The source that the file was recognised as, and its columns. No cell is checked yet."""
    table = reshape(read_table(path, is_known))
    naming = name_columns(table, role, ColumnMap(list(pairs)))
    first = [record for _, record in table.rows[:50]]
    return naming.kind, [
        ColumnPreview(
            header, name, next((r[header] for r in first if r.get(header) not in (None, "")), "")
        )
        for header, name in naming.names.items()
        if header != RUN
    ]
