"""The form that adds, edits, approves or removes one golden case."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from ragjury._errors import InputError
from ragjury._features.datasets import (
    DatasetDraft,
    expected_call_lines,
    golden_as_row,
    read_calls,
    write_gold_ids,
)
from ragjury._formatting import short_repr
from ragjury._records.case import GOLDEN_FIELDS, GoldenRow
from ragjury._records.dataset import STATUS_TAG, is_silver
from ragjury._ui.datasets.publishing import bring_back
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_OPEN_CASE = "open case"
_ANSWERABLE_NAMES = {None: "Not stated", True: "Yes", False: "No: the right reply is a refusal"}
# A value that starts with one of these is read as JSON.
_JSON_OPENINGS = ("[", '"')


@dataclass(frozen=True)
class _Entered:
    """What the form's fields hold. The last three are still text, with a line per entry."""

    new_id: str | None
    question: str
    references: list[str]
    answerable: bool | None
    gold_passages: str
    calls: str | None
    tags: str


def editor(draft: DatasetDraft, case_id: str | None, may_change: bool) -> None:
    """Draw the form for the case with this id, or with no id for a new case."""
    current = draft.case(case_id) if case_id else {}
    seen = _case_as_first_seen(draft, case_id, current)
    needs_approval = is_silver(current)
    heading(f"Case {case_id}" if case_id else "A new case", level=2)
    if needs_approval:
        notice("This case is silver: nobody has verified it yet.", "warn")
    if case_id and may_change:
        on_screen = routes.link("datasets", dataset=draft.dataset, view="write", case=case_id)
        show("widgets/onward", links={"Read and tick its passages": on_screen})
    if history := current.get("history"):
        show("results/history", history=history)

    is_approved = is_removed = False
    with st.form(f"case {draft.dataset} {case_id}"):
        entered = _fields(seen, is_new=not case_id)
        with st.container(horizontal=True):
            is_saved = st.form_submit_button(
                "Save to the draft", type="primary", disabled=not may_change
            )
            if needs_approval:
                is_approved = st.form_submit_button("Save and approve", disabled=not may_change)
            if case_id:
                label = "Reject" if needs_approval else "Remove"
                is_removed = st.form_submit_button(label, disabled=not may_change)

    with forms.attempt():
        if case_id and is_removed:
            draft.remove(case_id)
            outcome = f"{case_id} is out of the draft. Published versions keep it."
            undo = partial(bring_back, draft.dataset, case_id)
            _close(draft, outcome, undo, open_next_silver=needs_approval)
        elif is_saved or is_approved:
            columns = _entered_columns(draft, seen, entered)
            if case_id:
                draft.edit(seen, columns, approve=is_approved)
            else:
                case_id = draft.add({"id": entered.new_id, **columns})
            outcome = f"{case_id} is {'approved' if is_approved else 'saved'} in the draft."
            _close(draft, outcome, open_next_silver=is_approved)


def forget_open_case() -> None:
    """Forget how a case was when its form opened, so that the next form starts afresh."""
    st.session_state.pop(_OPEN_CASE, None)


def _case_as_first_seen(draft: DatasetDraft, case_id: str | None, current: GoldenRow) -> GoldenRow:
    """The case as it was when the form opened, so that someone else's edit is not overwritten."""
    identity = (draft.dataset, case_id)
    if st.session_state.get(_OPEN_CASE, {}).get("identity") != identity:
        st.session_state[_OPEN_CASE] = {"identity": identity, "case": current}
    seen: GoldenRow = st.session_state[_OPEN_CASE]["case"]
    return seen


def _close(
    draft: DatasetDraft, outcome: str, undo: forms.Undo | None = None, *, open_next_silver: bool
) -> None:
    """Report the outcome above the list of cases, or above the next silver case."""
    forget_open_case()
    next_cases = draft.page(0, 1, only_silver=True) if open_next_silver else []
    next_id = next_cases[0]["id"] if next_cases else None
    forms.succeed(outcome, routes.link("datasets", dataset=draft.dataset, case=next_id), undo)


def _fields(case: GoldenRow, *, is_new: bool) -> _Entered:
    left, right = st.columns([1.7, 1])
    new_id = right.text_input("Id (optional)") if is_new else None
    question = left.text_area("Question", case.get("question", ""), height=68)
    references = []
    # The last box is empty, for one more reference.
    for number, reference in enumerate([*case.get("reference", []), ""], 1):
        label = "Reference" if number == 1 else f"Another acceptable answer ({number})"
        references.append(left.text_area(label, reference, height=120 if reference else 68))
    calls = None
    if (lines := expected_call_lines(case) if case else None) is not None:
        label = 'Expected tool calls, one per line: name, or name {"argument": value}'
        calls = left.text_area(label, "\n".join(lines), height=150, placeholder="No call")
    answerable = right.selectbox(
        "Answerable",
        list(_ANSWERABLE_NAMES),
        index=list(_ANSWERABLE_NAMES).index(case.get("answerable")),
        format_func=lambda value: _ANSWERABLE_NAMES[value],
    )
    gold_passages = right.text_area(
        "Gold passages, by commas or one per line: id, or id = grade", _gold_id_lines(case)
    )
    tags = right.text_area(
        "Tags and expected labels, one per line: name = value",
        _as_lines(_tag_columns_of(case)),
        height=150,
    )
    return _Entered(new_id, question, references, answerable, gold_passages, calls, tags)


def _entered_columns(draft: DatasetDraft, seen: GoldenRow, entered: _Entered) -> dict[str, Any]:
    """The columns to set. A box of lines that was not touched is not read back."""
    columns: dict[str, Any] = {
        "question": entered.question,
        "reference": entered.references,
        "answerable": entered.answerable,
    }
    if entered.gold_passages != _gold_id_lines(seen):
        columns |= draft.gold_id_columns(seen, entered.gold_passages)
    if entered.calls is not None and entered.calls.split("\n") != expected_call_lines(seen):
        columns["expected_tools"] = read_calls(entered.calls.split("\n"))
    old_tags = _tag_columns_of(seen)
    if entered.tags != _as_lines(old_tags):
        # A tag whose line was deleted is set to None, which removes it.
        columns |= dict.fromkeys(old_tags) | _parse_tags(entered.tags)
    return columns


def _gold_id_lines(case: GoldenRow) -> str:
    return write_gold_ids(case.get("relevant_ids", {}))


def _tag_columns_of(case: GoldenRow) -> dict[str, Any]:
    if not case:
        return {}
    return {
        name: value
        for name, value in golden_as_row(case).items()
        if name not in (*GOLDEN_FIELDS, STATUS_TAG, "expected_tools")
    }


def _as_lines(values: dict[str, Any]) -> str:
    return "\n".join(f"{name} = {_format_value(value)}" for name, value in values.items())


def _format_value(value: Any) -> str:
    """Text as it is; and as JSON anything that would not be read back as itself."""
    if isinstance(value, str) and "\n" not in value and not value.startswith(_JSON_OPENINGS):
        return value
    return json.dumps(value, ensure_ascii=False)


def _parse_value(text: str) -> Any:
    """The value that `_format_value` wrote, or None if there is no text."""
    text = text.strip()
    if not text.startswith(_JSON_OPENINGS):
        return text or None
    try:
        return json.loads(text)
    except ValueError:
        raise InputError(f"{short_repr(text)} starts as JSON but is not.") from None


def _parse_tags(text: str) -> dict[str, Any]:
    tags = {}
    for line in _filled_lines(text):
        name, separator, value = line.partition("=")
        if not separator:
            raise InputError(f"{short_repr(line)} should be written as: name = value")
        tags[name.strip()] = _parse_value(value)
    return tags


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]
