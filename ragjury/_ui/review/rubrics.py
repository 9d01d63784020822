"""The Rubrics page's two ways to save a rubric: the editor, and loading a file."""

import re
from itertools import repeat
from pathlib import Path
from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.review import save_rubric
from ragjury._formatting import short_repr
from ragjury._readers.documents import parse_document, validated
from ragjury._readers.file_io import decode
from ragjury._readers.table import Table
from ragjury._records.rubric import Criterion, Rubric
from ragjury._ui.widgets import forms, routes

TYPE_NAMES = {
    "scale": "Scale",
    "yes_no": "Yes or no",
    "category": "One category",
    "categories": "Several categories",
    "comment": "Comment",
}
_ANCHOR_LINE = re.compile(r"\s*(?P<point>-?[0-9]{1,4})\s*:(?P<meaning>.*)")


def upload_form(workspace: Workspace) -> None:
    """Offer to load a rubric from a TOML or JSON file."""
    upload = st.file_uploader("Or load a rubric from a file", ["toml", "json"], width=520)
    if upload and st.button("Load it"):
        with forms.attempt():
            text = decode(upload.getvalue(), Table(upload.name))
            _save(workspace, parse_document(text, Path(upload.name), Rubric))


def editor(workspace: Workspace, rubric: Rubric, version: int) -> None:
    """Draw the editor, filled in with one version of a rubric."""
    key = f"{rubric.name} {version}"
    name = st.text_input(
        "Name (change it to make a separate rubric)", rubric.name, key=f"name {key}"
    )
    guidelines = st.text_area("Guidelines", rubric.guidelines, key=f"guidelines {key}")
    added_count = st.session_state.get(f"added {key}", 0)
    originals: list[Criterion | None] = [*rubric.criteria, *repeat(None, added_count)]
    entered_criteria = [
        _criterion_fields(original, f"{index} {key}") for index, original in enumerate(originals)
    ]
    with st.container(horizontal=True):
        is_saved = st.button("Save as a new version", type="primary")
        if st.button("Add a criterion"):
            st.session_state[f"added {key}"] = added_count + 1
            st.rerun()
    if is_saved:
        with forms.attempt():
            criteria = [
                _parse_choices(entered) for entered in entered_criteria if entered["name"].strip()
            ]
            definition = {"name": name, "guidelines": guidelines, "criteria": criteria}
            _save(workspace, validated(definition, Rubric, "The rubric"))


def _save(workspace: Workspace, rubric: Rubric) -> None:
    version = save_rubric(workspace, rubric)
    forms.succeed(
        f"{rubric.name} is at version {version}.", routes.link("rubrics", rubric=rubric.name)
    )


def _criterion_fields(original: Criterion | None, key: str) -> dict[str, Any]:
    """Draw the fields of one criterion, and return what they hold. Its choices are still text."""
    initial = original or Criterion(name="new", type="yes_no")
    entered: dict[str, Any] = {}
    with st.container(border=True):
        left, middle, right = st.columns([1, 1.5, 1.5])
        entered["name"] = left.text_input(
            "Criterion (empty removes it)",
            original.name if original else "",
            key=f"criterion {key}",
        )
        entered["type"] = left.selectbox(
            "Type",
            list(TYPE_NAMES),
            index=list(TYPE_NAMES).index(initial.type),
            format_func=lambda criterion_type: TYPE_NAMES[criterion_type],
            key=f"type {key}",
        )
        entered["question"] = middle.text_input("Question", initial.question, key=f"question {key}")
        entered["optional"] = middle.checkbox(
            "May be left unanswered", initial.optional, key=f"optional {key}"
        )
        entered["higher_is_better"] = middle.checkbox(
            "Higher, or yes, is better", initial.higher_is_better, key=f"higher {key}"
        )
        if entered["type"] == "scale":
            entered["anchors"] = right.text_area(
                "Anchors, one per line, such as “1: Wrong”",
                "\n".join(f"{point}: {initial.anchors[point]}" for point in initial.points),
                height=130,
                key=f"anchors {key}",
            )
        elif entered["type"] in ("category", "categories"):
            entered["options"] = right.text_area(
                "Options, one per line",
                "\n".join(initial.options),
                height=130,
                key=f"options {key}",
            )
    return entered


def _parse_choices(entered: dict[str, Any]) -> dict[str, Any]:
    """The fields of a criterion, with its anchors or options read from their text."""
    if "anchors" in entered:
        return entered | {"anchors": _parse_anchors(entered["name"], entered["anchors"])}
    if "options" in entered:
        return entered | {"options": _filled_lines(entered["options"])}
    return entered


def _parse_anchors(criterion_name: str, text: str) -> dict[int, str]:
    anchors: dict[int, str] = {}
    for line in _filled_lines(text):
        match = _ANCHOR_LINE.fullmatch(line)
        if not match or int(match["point"]) in anchors:
            raise InputError(
                f"{criterion_name}: {short_repr(line)} should be a number that has no anchor yet, "
                "a colon and its meaning."
            )
        anchors[int(match["point"])] = match["meaning"]
    return anchors


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
