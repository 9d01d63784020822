"""A case's id: the file's own, or one that is derived from its question."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ragjury._formatting import pluralize, short_repr
from ragjury._readers.columns.destination import IGNORE, SKIP_EMPTY
from ragjury._readers.columns.suggestions import likely_columns
from ragjury._readers.joining.repeats import require_numbered, share_expectations
from ragjury._readers.remedies import Remedy
from ragjury._readers.rows import Row
from ragjury._readers.sheet import Sheet
from ragjury._records.case import GoldenRow, plain_question
from ragjury._records.repeats import first_repeats


def golden_rows(sheet: Sheet, ids: Sequence[str] = ()) -> list[GoldenRow]:
    """The golden row of each row of a sheet, with its tags and its id, if need be a derived one."""
    rows = []
    for row, case_id in zip(sheet.rows, ids or case_ids(sheet), strict=True):
        golden_row = row.golden | {"id": case_id}
        if row.tags:
            golden_row["tags"] = row.tags
        rows.append(golden_row)
    return rows


def with_each_case_once(sheet: Sheet) -> Sheet:
    """A golden sheet with only the first repeat of each case, as when it is a run's file."""
    if not {"id", "repeat"} <= sheet.columns:
        return sheet
    first_rows: dict[str, Row] = {}
    for row, case_id in zip(sheet.rows, case_ids(sheet), strict=True):
        first = first_rows.setdefault(case_id, row)
        if row.output.get("repeat", 0) < first.output.get("repeat", 0):
            first_rows[case_id] = row
    share_expectations(sheet)
    if later := len(sheet.rows) - len(first_rows):
        sheet.table.notes.append(f"Left out {pluralize(later, 'later repeat')} of its cases.")
    return replace(sheet, rows=list(first_rows.values()))


def case_ids(sheet: Sheet) -> list[str]:
    """Each row's id, which its repeats share. A derived id is numbered from its second time on."""
    if "id" in sheet.columns:
        ids = required_values(sheet, "id")
        require_numbered(sheet, "id", ids, _without_ids(sheet))
        return ids
    required_values(sheet, "question")
    seen: Counter[str] = Counter()
    ids = []
    for row in sheet.rows:
        derived = derived_id(row.golden)
        seen[derived] += 1
        ids.append(derived if seen[derived] == 1 else f"{derived}-{seen[derived]}")
    return ids


def count_repeats(sheet: Sheet) -> int:
    """In a sheet without ids, how many rows ask an earlier one's question, and are another case."""
    if "id" in sheet.columns:
        return 0
    asked_again = len(sheet.rows) - len({derived_id(row.golden) for row in sheet.rows})
    if not asked_again or sheet.mapping.role == "golden":
        return asked_again
    rows = zip(golden_rows(sheet), (row.output for row in sheet.rows), strict=True)
    return max(asked_again - len(first_repeats(list(rows))), 0)


def derived_id(golden: GoldenRow) -> str:
    """An id made from the question and its history, so that runs without ids still pair."""
    text = json.dumps([plain_question_of(golden), golden.get("history")])
    return "q-" + hashlib.sha256(text.encode()).hexdigest()[:12]


def has_derived_id(golden: GoldenRow) -> bool:
    return bool(golden["id"].startswith(derived_id(golden)))


def plain_question_of(golden: GoldenRow) -> str:
    return plain_question(golden.get("question", ""))


def required_values(sheet: Sheet, field: str) -> list[str]:
    """The values of the id or the question, which every row must have."""
    if field not in sheet.columns:
        raise sheet.missing_column_error("an id or a question column", "id", "question")
    if row := next((row for row in sheet.rows if field not in row.golden), None):
        column = sheet.mapping[sheet.header_of(field)]
        remedies = list(_without_ids(sheet)) if field == "id" else []
        if any(field in other.golden for other in sheet.rows):
            destination = str(column.destination.with_option(SKIP_EMPTY))
            remedies.append(
                sheet.table.remedy("To leave such rows out", {column.name: destination})
            )
        cause = "it is empty, and every row needs one."
        if column.field != field:
            cause = "no user asks anything in it, and a row without an id needs a question."
        raise sheet.table.fault(row.number, column.name, cause, *remedies)
    return [row.golden[field] for row in sheet.rows]


def _without_ids(sheet: Sheet) -> Iterable[Remedy]:
    """The ways to do without a column of ids that cannot serve."""
    header = sheet.header_of("id")
    for name in likely_columns(sheet.mapping, ["id"]):
        yield sheet.table.remedy(f"If {short_repr(name)} is the id", {name: "id"})
    if all("question" in row.golden for row in sheet.rows):
        yield sheet.table.remedy("To know the cases by their questions", {header: IGNORE})
