"""What are reviewers asked? A rubric's versions, and its editor."""

import re
from pathlib import Path
from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import rubric_versions, save_rubric
from ragjury._formatting import short_repr
from ragjury._readers.documents import parse_document, validated
from ragjury._records.rubric import Criterion, Rubric
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_TYPES = {
    "scale": "Scale",
    "yes_no": "Yes or no",
    "category": "One category",
    "categories": "Several categories",
    "comment": "Comment",
}


def chosen(workspace: Workspace) -> tuple[Rubric, int]:
    known = rubric_versions(workspace)
    if (asked := st.query_params.get("rubric")) and asked not in known:
        raise not_found_error("rubric", asked, known)
    words, picker, versions = st.columns([3.4, 1.4, 0.7])
    with picker:
        history = known[routes.choice("Rubric", "rubric", list(known), resets=("version",))]
    with versions:
        number = int(
            routes.choice("Version", "version", [str(n) for n in range(len(history), 0, -1)])
        )
    with words:
        lead = "An edit makes a new version. Queues and their labels keep the one they began with."
        heading(history[number - 1].name, lead)
    return history[number - 1], number


def reader(workspace: Workspace, rubric: Rubric) -> None:
    show("review/rubric", rubric=rubric, types=_TYPES)
    if not workspace.actor.may("manage"):
        return
    if st.button("Edit, or start a new rubric from this one", type="primary"):
        routes.go(routes.link("rubrics", **routes.here(edit=1)))
    upload = st.file_uploader("Or load a rubric from a file", ["toml", "json"], width=520)
    if upload and st.button("Load it"):
        with forms.attempt():
            try:
                text = upload.getvalue().decode("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(f"{upload.name} is not UTF-8 text.") from None
            _save(workspace, parse_document(text, Path(upload.name), Rubric))


def _save(workspace: Workspace, rubric: Rubric) -> None:
    number = save_rubric(workspace, rubric)
    forms.succeed(
        f"{rubric.name} is at version {number}.", routes.link("rubrics", rubric=rubric.name)
    )


def editor(workspace: Workspace, rubric: Rubric, number: int) -> None:
    key = f"{rubric.name} {number}"
    name = st.text_input(
        "Name (change it to make a separate rubric)", rubric.name, key=f"name {key}"
    )
    guidelines = st.text_area("Guidelines", rubric.guidelines, key=f"guidelines {key}")
    added = st.session_state.get(f"added {key}", 0)
    starts = [*rubric.criteria, *[None] * added]
    criteria = [_criterion_fields(start, f"{index} {key}") for index, start in enumerate(starts)]
    with st.container(horizontal=True):
        saved = st.button("Save as a new version", type="primary")
        if st.button("Add a criterion"):
            st.session_state[f"added {key}"] = added + 1
            st.rerun()
    if saved:
        with forms.attempt():
            kept = [_with_choices(fields) for fields in criteria if fields["name"].strip()]
            fields = {"name": name, "guidelines": guidelines, "criteria": kept}
            _save(workspace, validated(fields, Rubric, "The rubric"))


def _criterion_fields(start: Criterion | None, key: str) -> dict[str, Any]:
    old = start or Criterion(name="new", type="yes_no")
    with st.container(border=True):
        left, middle, right = st.columns([1, 1.5, 1.5])
        name = left.text_input(
            "Criterion (empty removes it)", old.name if start else "", key=f"criterion {key}"
        )
        kind = left.selectbox(
            "Type", _TYPES, list(_TYPES).index(old.type), _TYPES.__getitem__, f"type {key}"
        )
        fields: dict[str, Any] = {
            "name": name,
            "type": kind,
            "question": middle.text_input("Question", old.question, key=f"question {key}"),
            "optional": middle.checkbox("May be left unanswered", old.optional, f"optional {key}"),
            "higher_is_better": middle.checkbox(
                "Higher, or yes, is better", old.higher_is_better, f"higher {key}"
            ),
        }
        if kind == "scale":
            lines = "\n".join(f"{point}: {words}" for point, words in sorted(old.anchors.items()))
            label = "Anchors, a line each, such as “1: Wrong”"
            fields["anchors"] = right.text_area(label, lines, 130, key=f"anchors {key}")
        elif kind in ("category", "categories"):
            fields["options"] = right.text_area(
                "Options, a line each", "\n".join(old.options), 130, key=f"options {key}"
            )
    return fields


def _with_choices(fields: dict[str, Any]) -> dict[str, Any]:
    lines = [
        line
        for line in fields.get("anchors", fields.get("options", "")).splitlines()
        if line.strip()
    ]
    if "anchors" not in fields:
        return fields | {"options": lines}
    anchors = {}
    for line in lines:
        match = re.fullmatch(r"\s*(-?[0-9]{1,4})\s*:(.*)", line)
        if not match or int(match[1]) in anchors:
            raise InputError(
                f"{fields['name']}: {short_repr(line)} should be a new number, "
                "a colon and its meaning."
            )
        anchors[int(match[1])] = match[2]
    return fields | {"anchors": anchors}
