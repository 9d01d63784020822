"""The rules for one changed case, whichever form it comes from."""

from collections.abc import Mapping
from typing import Any

from ragjury._errors import InputError
from ragjury._features.datasets.differences import golden_as_row
from ragjury._formatting import format_list, short_repr
from ragjury._readers import joining
from ragjury._readers.sheet import read_single_row
from ragjury._records.case import GOLDEN_FIELDS, GoldenRow, is_golden, plain_question
from ragjury._records.dataset import STATUS_TAG, Version, is_approved, without_status
from ragjury._records.names import numbered
from ragjury._store import drafts
from ragjury._store.database import Transaction

CHANGED_MEANWHILE = "Someone changed this case while you had it open."
# In a run's file, these would be an agent's outputs.
TAGS_OF_A_GOLDEN_CASE = ("messages", "steps", "tool_calls", "repeat")


def existing_case(tx: Transaction, newest: Version, case_id: str) -> GoldenRow:
    """The draft's case with this id. Raises an `InputError` if there is none."""
    cases = drafts.find_cases(tx, newest, [case_id])
    if not cases:
        raise InputError(f"{short_repr(newest.dataset)} has no case {short_repr(case_id)}.")
    return next(iter(cases.values()))


def new_case(tx: Transaction, newest: Version, row: Mapping[str, Any]) -> GoldenRow:
    """The case to add for a row of a golden file. Raises an `InputError` if the draft has it."""
    case = parse_case(row)
    if "question" not in case:
        raise InputError("A new case needs a question.")
    _require_same_status({}, case)
    _require_new_question(tx, newest, case)
    if row.get("id") and drafts.find_cases(tx, newest, [case["id"]]):
        raise InputError(
            f"{short_repr(newest.dataset)} has a case {short_repr(case['id'])} already."
        )
    # A case that was reworded keeps the id that its first question gave it.
    free_ids = (key for key in numbered(case["id"]) if not drafts.find_cases(tx, newest, [key]))
    return case | {"id": next(free_ids)}


def edited_case(
    tx: Transaction, newest: Version, case: GoldenRow, columns: Mapping[str, Any]
) -> GoldenRow:
    """A case with some columns set. An empty value removes its column."""
    edited = parse_case({**golden_as_row(case), **columns, "id": case["id"]})
    _require_same_status(case, edited)
    if "question" in case and "question" not in edited:
        raise InputError("A case needs its question. To take the case out, remove it.")
    if plain_question(edited.get("question", "")) != plain_question(case.get("question", "")):
        _require_new_question(tx, newest, edited)
    return with_lapsed_approval(case, edited)


def with_lapsed_approval(case: GoldenRow, edited: GoldenRow) -> GoldenRow:
    """An approval was given to a case as it stood, so it lapses unless only tags have changed."""
    is_reworked = any(edited.get(name) != case.get(name) for name in (*GOLDEN_FIELDS, "expected"))
    return without_status(edited) if is_reworked and is_approved(case) else edited


def _require_same_status(case: GoldenRow, edited: GoldenRow) -> None:
    if case.get("tags", {}).get(STATUS_TAG) != edited.get("tags", {}).get(STATUS_TAG):
        raise InputError(f"The tag {STATUS_TAG} cannot be typed. Checking a case sets it.")


def _require_new_question(tx: Transaction, newest: Version, case: GoldenRow) -> None:
    question = plain_question(case["question"])
    same_ids = [
        key for key, text in drafts.questions(tx, newest) if plain_question(text) == question
    ]
    for other in drafts.find_cases(tx, newest, same_ids).values():
        # "Why?" is another question after another conversation.
        if other.get("history") == case.get("history"):
            raise InputError(f"The case {short_repr(other['id'])} asks this question already.")


def parse_case(row: Mapping[str, Any]) -> GoldenRow:
    """Read a row as a file's would be read, so that a form cannot store what a file could not."""
    filled = {name: value for name, value in row.items() if value not in (None, "", [], {})}
    # That no tool is called, or no flag raised, is an expectation too.
    filled |= {name: [] for name in row if name.startswith("expected_") and row[name] == []}
    if "id" not in filled and not str(filled.get("question", "")).strip():
        raise InputError("A new case needs a question.")
    sheet = read_single_row(filled, "The case", TAGS_OF_A_GOLDEN_CASE)
    if output_columns := sorted(name for name in sheet.columns if not is_golden(name)):
        raise InputError(
            f"A golden case cannot hold {format_list(output_columns)}; that is a system's output."
        )
    return joining.golden_rows(sheet)[0]
