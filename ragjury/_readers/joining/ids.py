"""A case's id: the file's own, or one that is derived from its question."""

import hashlib
import json
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ragjury._formatting import pluralize, short_repr
from ragjury._readers.columns.destination import IGNORE, SKIP_EMPTY
from ragjury._readers.columns.suggestions import likely_columns
from ragjury._readers.joining.keys import groups, numbered
from ragjury._readers.joining.repeats import require_numbered, share_expectations
from ragjury._readers.joining.result import Attempts
from ragjury._readers.remedies import Remedy
from ragjury._readers.sheet import Sheet
from ragjury._readers.table import RowError
from ragjury._records.case import GoldenRow, plain_question
from ragjury._spool import Spool


def golden_rows(sheet: Sheet, ids: Sequence[str] = ()) -> Sequence[GoldenRow]:
    """The golden row of each row of a sheet, with its tags and its id, if need be a derived one."""
    parts = zip(sheet.rows.golden, ids or case_ids(sheet), sheet.rows.tags, strict=True)
    return Spool(
        {**golden, "id": case_id, "tags": tags} if tags else {**golden, "id": case_id}
        for golden, case_id, tags in parts
    )


def with_each_case_once(sheet: Sheet) -> Sheet:
    """A golden sheet with only the first repeat of each case, as when it is a run's file."""
    if not {"id", "repeat"} <= sheet.columns:
        return sheet
    repeats = [output.get("repeat", 0) for output in sheet.rows.outputs]
    rows_by_case = groups(numbered(case_ids(sheet)))
    firsts = array("q", (min(rows, key=repeats.__getitem__) for _, rows in rows_by_case))
    share_expectations(sheet)
    if later := len(sheet.rows) - len(firsts):
        sheet.table.notes.append(f"Left out {pluralize(later, 'later repeat')} of its cases.")
    return replace(sheet, rows=sheet.rows.at(firsts))


def case_ids(sheet: Sheet) -> Sequence[str]:
    """Each row's id, which its repeats share. A derived id is numbered from its second time on."""
    if "id" in sheet.columns:
        own_ids = required_values(sheet, "id")
        require_numbered(sheet, "id", own_ids, _without_ids(sheet))
        return own_ids
    required_values(sheet, "question")
    seen: Counter[str] = Counter()
    ids: Spool[str] = Spool()
    for derived in map(derived_id, sheet.rows.golden):
        seen[derived] += 1
        ids.append(derived if seen[derived] == 1 else f"{derived}-{seen[derived]}")
    return ids


def count_repeats(sheet: Sheet) -> int:
    """In a sheet without ids, how many rows ask an earlier one's question, and are another case."""
    if "id" in sheet.columns:
        return 0
    asked_again = len(sheet.rows) - len(set(map(derived_id, sheet.rows.golden)))
    if not asked_again or sheet.mapping.role == "golden":
        return asked_again
    rows = Attempts(golden_rows(sheet), sheet.rows.outputs)
    return max(asked_again - len(rows.first_repeats), 0)


def derived_id(golden: GoldenRow) -> str:
    """An id made from the question and its history, so that runs without ids still pair."""
    text = json.dumps([plain_question_of(golden), golden.get("history")])
    return "q-" + hashlib.sha256(text.encode()).hexdigest()[:12]


def has_derived_id(golden: GoldenRow) -> bool:
    return bool(golden["id"].startswith(derived_id(golden)))


def plain_question_of(golden: GoldenRow) -> str:
    return plain_question(golden.get("question", ""))


def required_values(sheet: Sheet, field: str) -> Sequence[str]:
    """The values of the id or the question, which every row must have."""
    if field not in sheet.columns:
        raise sheet.missing_column_error("an id or a question column", "id", "question")
    values: Spool[str] = Spool()
    for number, golden in zip(sheet.rows.numbers, sheet.rows.golden, strict=True):
        if field not in golden:
            raise _empty_key_error(sheet, field, number)
        values.append(golden[field])
    return values


def _empty_key_error(sheet: Sheet, field: str, row_number: int) -> RowError:
    column = sheet.mapping[sheet.header_of(field)]
    remedies = list(_without_ids(sheet)) if field == "id" else []
    if any(field in golden for golden in sheet.rows.golden):
        destination = str(column.destination.with_option(SKIP_EMPTY))
        remedies.append(sheet.table.remedy("To leave such rows out", {column.name: destination}))
    cause = "it is empty, and every row needs one."
    if column.field != field:
        cause = "no user asks anything in it, and a row without an id needs a question."
    return sheet.table.fault(row_number, column.name, cause, *remedies)


def _without_ids(sheet: Sheet) -> Iterable[Remedy]:
    """The ways to do without a column of ids that cannot serve."""
    header = sheet.header_of("id")
    for name in likely_columns(sheet.mapping, ["id"]):
        yield sheet.table.remedy(f"If {short_repr(name)} is the id", {name: "id"})
    if all("question" in golden for golden in sheet.rows.golden):
        yield sheet.table.remedy("To know the cases by their questions", {header: IGNORE})
