"""Flattening records that each hold a list of cases, such as a document with its questions."""

from dataclasses import replace
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.agent_cells import STEP_READERS, TOOL_LABELS
from ragjury._readers.columns.agents import begins_as
from ragjury._readers.columns.names import claim_of
from ragjury._readers.table import Table
from ragjury._spool import Spool

# A record with one of these is a case itself, whatever lists it holds.
_OWN_FIELDS = {"question", "answer", "reference", "relevant_ids", "context_ids", "scores"}


def unnested(table: Table) -> Table:
    """A table with a row for each inner case. Any other table is returned as it is."""
    key = None if table.source_format else _key_of_cases(table)
    if key is None:
        return table
    cases = replace(table, rows=Spool())
    for number, record in table.rows:
        inner_rows = record.get(key) or []
        if not isinstance(inner_rows, list) or not all(isinstance(row, dict) for row in inner_rows):
            raise table.fault(number, key, "expected a list of objects, as in the first row.")
        for row in inner_rows:
            outer = {
                f"parent.{name}" if name in row or _field_of(name) == "id" else name: cell
                for name, cell in record.items()
                if name != key
            }
            cases.add(number, row | outer)
    cases.notes.append(f"Read each item of {short_repr(key)} as a row.")
    return cases


def _key_of_cases(table: Table) -> str | None:
    _, record = table.rows[0]
    keys = [
        key
        for key, cell in record.items()
        if isinstance(cell, list) and cell and isinstance(cell[0], dict)
        if any(_field_of(name) == "question" for name in cell[0]) and _field_of(key) != "history"
        if not _lists_steps(key, cell, table)
    ]
    has_own_fields = any(_field_of(name) in _OWN_FIELDS for name in record if name not in keys)
    return keys[0] if len(keys) == 1 and not has_own_fields else None


def _lists_steps(key: str, cell: Any, table: Table) -> bool:
    """Whether a list is an agent's steps or calls, whose `input` or `query` is no question."""
    field = "tool_calls" if _field_of(key) in TOOL_LABELS else _field_of(key)
    return field in STEP_READERS and begins_as(field, cell, table)


def _field_of(name: str) -> str | None:
    claim = claim_of(name)
    return claim.destination.field if claim and not claim.is_weak else None
