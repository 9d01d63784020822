"""Recognising a run that RagJury exported, which must be read back exactly as it was written."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._readers.table import Table
from ragjury._records.steps import STEP_COLUMNS, part_name
from ragjury._spool import Spool

# What an export to JSON adds to each row, besides the scores.
EXPORTED_OBJECTS = ("evidence", "reasons", "verdicts")
# The key of a DataFrame's `attrs` under which `Run.cases` lists its columns of scores. They are
# left out when the frame is read, or they would become tags of the golden cases.
SCORE_COLUMNS = "ragjury_scores"
# An export to a spreadsheet has no mark but its metrics, of which a run has this one by default.
_EXPORTED_COLUMN = "scores.error_rate"


def is_own_export(table: Table) -> bool:
    """Whether a table is an exported run, whose tags may well be named as another tool's fields."""
    _, record = table.rows[0]
    has_objects = all(isinstance(record.get(name), dict) for name in ("scores", *EXPORTED_OBJECTS))
    return "id" in record and (has_objects or _EXPORTED_COLUMN in record)


def join_parts(table: Table) -> None:
    """Join the cells over which a workbook's export spreads steps that are too long for one."""
    _, first = table.rows[0]
    columns = [column for column in STEP_COLUMNS if part_name(column, 2) in first]
    if columns:
        table.rows = Spool((number, _joined(record, columns)) for number, record in table.rows)


def _joined(record: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    row = dict(record)
    for column in columns:
        parts = [row.get(column)]
        while (name := part_name(column, len(parts) + 1)) in row:
            parts.append(row.pop(name))
        row[column] = "".join(str(part) for part in parts if part is not None)
    return row
