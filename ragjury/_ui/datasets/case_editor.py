"""The form for one golden case."""

import json
import re
from typing import Any

import streamlit as st

from ragjury._errors import InputError
from ragjury._features.datasets import DatasetDraft, golden_as_row
from ragjury._formatting import short_repr
from ragjury._records.case import GOLDEN_FIELDS, CaseRow
from ragjury._records.dataset import is_silver
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_ANSWERABLE = {None: "Not stated", True: "Yes", False: "No: the right reply is a refusal"}


def _lines(pairs: dict[str, Any]) -> str:
    """Text stays as it is, unless it would not come back as itself."""

    def written(value: Any) -> str:
        is_plain = isinstance(value, str) and "\n" not in value and not value.startswith(("[", '"'))
        return value if is_plain else json.dumps(value, ensure_ascii=False)

    return "\n".join(f"{name} = {written(value)}" for name, value in pairs.items())


def _pairs(text: str, default: str | None = None) -> dict[str, Any]:
    pairs = {}
    for line in filter(str.strip, text.split("\n")):
        # An id may hold a =, so a grade is what follows the last one, if that is a number.
        graded = re.fullmatch(r"(.*)(=)(\s*-?[0-9.]+\s*)", line) if default else None
        parts = graded.groups() if graded else line.partition(" = " if default else "=")
        name, found, value = (part.strip() for part in parts)
        if not found and default is None:
            raise InputError(f"{short_repr(line)} should be written as: name = value")
        try:
            pairs[name] = json.loads(value) if value.startswith(("[", '"')) else value or default
        except ValueError:
            raise InputError(f"{short_repr(value)} starts as JSON but is not.") from None
    return pairs


def editor(draft: DatasetDraft, key: str | None, may_change: bool) -> None:
    """With no `key`, for a new case."""
    current = draft.case(key) if key else {}
    # The case as it was when the form opened, so that someone else's edit is not overwritten.
    if st.session_state.get("editing", {}).get("of") != (draft.dataset, key):
        st.session_state["editing"] = {"of": (draft.dataset, key), "seen": current}
    seen: CaseRow = st.session_state["editing"]["seen"]
    heading(f"Case {key}" if key else "A new case", level=2)
    if is_silver(current):
        notice("This case is silver: nobody has verified it yet.", "warn")
    if history := current.get("history"):
        show("results/history", history=history)

    others = (
        {n: v for n, v in golden_as_row(seen).items() if n not in GOLDEN_FIELDS} if seen else {}
    )
    grades = {doc: int(g) if g == int(g) else g for doc, g in seen.get("relevant_ids", {}).items()}
    with st.form(f"case {draft.dataset} {key}"):
        left, right = st.columns([1.7, 1])
        new_id = None if key else right.text_input("Id (optional)")
        question = left.text_area("Question", seen.get("question", ""), 68)
        references = [
            left.text_area(
                f"Another acceptable answer ({n + 1})" if n else "Reference",
                text,
                120 if text else 68,
            )
            for n, text in enumerate([*seen.get("reference", []), ""])
        ]
        index = list(_ANSWERABLE).index(seen.get("answerable"))
        answerable = right.selectbox("Answerable", _ANSWERABLE, index, _ANSWERABLE.__getitem__)
        gold = right.text_area("Gold passages, a line each: id, or id = grade", _lines(grades))
        tags = right.text_area(
            "Tags and expected labels, a line each: name = value", _lines(others), 150
        )
        with st.container(horizontal=True):
            saved = st.form_submit_button(
                "Save to the draft", type="primary", disabled=not may_change
            )
            approved = is_silver(current) and st.form_submit_button(
                "Save and approve", disabled=not may_change
            )
            removed = key and st.form_submit_button(
                "Reject" if is_silver(current) else "Remove", disabled=not may_change
            )

    with forms.attempt():
        if key and removed:
            draft.remove(key)
            _done(
                draft, f"{key} is out of the draft. Published versions keep it.", is_silver(current)
            )
        if saved or approved:
            columns: dict[str, Any] = {
                "question": question,
                "reference": references,
                "answerable": answerable,
            }
            if gold != _lines(grades):
                columns["relevant_ids"] = _pairs(gold, "1")
            if tags != _lines(others):
                columns |= dict.fromkeys(others) | _pairs(tags)
            if key:
                draft.edit(seen, columns, approve=approved)
            else:
                key = draft.add({"id": new_id, **columns})
            _done(draft, f"{key} is {'approved' if approved else 'saved'} in the draft.", approved)


def _done(draft: DatasetDraft, outcome: str, go_on: bool) -> None:
    """After a decision on a silver case, the next one opens."""
    del st.session_state["editing"]
    following = draft.page(0, 1, only_silver=True) if go_on else []
    then = routes.link(
        "datasets", dataset=draft.dataset, case=following[0]["id"] if following else None
    )
    forms.succeed(outcome, then)
