"""Making a table of ratings flat, where it has a list of ratings in each row."""

from dataclasses import replace
from typing import Any

from ragjury._formatting import pluralize, short_repr
from ragjury._readers.columns.survey import Survey
from ragjury._readers.literals import structure_in
from ragjury._readers.ratings import names
from ragjury._readers.ratings.sheet import first_values, has_own_columns
from ragjury._readers.table import Table
from ragjury._spool import Spool


def one_row_each(table: Table) -> Table:
    """A table with a row for each object in a list of ratings, such as `annotations`."""
    survey = Survey(table)
    lists = (name for name in survey.headers if _holds_ratings(first_values(survey, name)))
    key = None if has_own_columns(survey) else next(lists, None)
    if key is None:
        return table
    is_signed = any(
        (names.field_claim(name) or ("",))[0] in ("reviewer", "criterion")
        for name in [*survey.headers, *structure_in(first_values(survey, key)[0])[0]]
    )
    flat = replace(table, rows=Spool())
    unrated = 0
    for number, row in table.rows:
        items = structure_in(row.get(key)) or []
        if not isinstance(items, list):
            raise table.fault(number, key, "expected a list of objects, as in the other rows.")
        unrated += not items
        for position, item in enumerate(items, 1):
            signature = {} if is_signed else {"reviewer": f"rater {position}"}
            flat.rows.append((number, {**row, key: item, **signature}))
    note = f"Read each item of {short_repr(key)} as a row."
    if not is_signed:
        note += " They name no reviewer, so each is named after its place in the list."
    if unrated:
        note += f" It is empty in {pluralize(unrated, 'row')}."
    flat.notes.append(note)
    return flat if any(flat.rows) else table


def _holds_ratings(cells: list[Any]) -> bool:
    items = structure_in(cells[0]) if cells else None
    if not (isinstance(items, list) and items and isinstance(items[0], dict)):
        return False
    # A retrieved passage has a `score` too, beside its text.
    fields = {(names.field_claim(key) or ("",))[0] for key in items[0]}
    is_passage = not {"text", "content", "page_content", "id", "doc_id"}.isdisjoint(items[0])
    has_ratings = any(map(names.says_rating, items[0]))
    return "reviewer" in fields or (has_ratings and not is_passage)
