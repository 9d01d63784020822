"""The Rubrics page's two ways to save a rubric: the editor, and loading a file."""

from collections import Counter
from itertools import repeat
from pathlib import Path

import streamlit as st

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.review import (
    check_new_rubric_name,
    foresee_renamings,
    parse_rubric,
    rubric_fits,
    rubric_versions,
    save_rubric,
)
from ragjury._formatting import pluralize
from ragjury._readers.documents import validated
from ragjury._readers.file_io import decode
from ragjury._readers.table import Table
from ragjury._records.rubric import Criterion, Rubric
from ragjury._render.wordings import renaming_warning
from ragjury._ui.review.criterion_fields import CriterionFields, criterion_fields
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice

_UNCONFIRMED = "Not saved: tick the box above, or keep the criterion's earlier wording."


def upload_form(workspace: Workspace) -> None:
    """Offer to load a rubric from a TOML or JSON file, after saying what that would replace."""
    upload = st.file_uploader("Or load a rubric from a file", ["toml", "json"], width=520)
    if not upload:
        return
    with forms.attempt():
        rubric = parse_rubric(decode(upload.getvalue(), Table(upload.name)), Path(upload.name))
        is_new = rubric.name not in rubric_versions(workspace)
        if is_new:
            check_new_rubric_name(workspace, rubric.name)
        else:
            notice(
                f"There is a rubric named {rubric.name} already, and this file would become its "
                "newest version. For a separate rubric, change the name in the file.",
                "warn",
            )
        is_confirmed = _confirm_renamings(workspace, rubric)
        if st.button("Load it" if is_new else "Load it as a new version"):
            if not is_confirmed:
                raise InputError(_UNCONFIRMED)
            _save(workspace, rubric, is_new=is_new)


def editor(workspace: Workspace, rubric: Rubric, version: int) -> None:
    """Draw the editor, filled in with one version of a rubric. A fault shows beside its field."""
    key = f"{rubric.name} {version}"
    typed_name = st.text_input(
        "Name (change it to make a separate rubric)", rubric.name, key=f"name {key}"
    )
    is_new = typed_name.strip() != rubric.name
    name = tidy_name(typed_name) if is_new else rubric.name
    name_fault = _name_fault(workspace, name) if is_new else None
    name_slot = st.empty()
    if name_fault:
        with name_slot:
            notice(name_fault, "bad")
    guidelines = st.text_area("Guidelines", rubric.guidelines, key=f"guidelines {key}")

    added_count = st.session_state.get(f"added {key}", 0)
    originals: list[Criterion | None] = [*rubric.criteria, *repeat(None, added_count)]
    drawn = [criterion_fields(each, f"{index} {key}") for index, each in enumerate(originals)]
    kept = [fields for fields in drawn if not fields.is_removed]
    _mark_shared_names(kept)
    fault_count = sum(len(fields.faults) for fields in kept) + bool(name_fault)

    edited = None
    is_confirmed = is_meant_over_newer = True
    # Always one element, so that the buttons keep their place.
    with st.container(), forms.attempt():
        if not kept:
            raise InputError("A rubric needs at least one criterion.")
        if not fault_count:
            criteria = [fields.criterion for fields in kept]
            definition = {"name": name, "guidelines": guidelines, "criteria": criteria}
            edited = validated(definition, Rubric, "The rubric")
            is_confirmed = _confirm_renamings(workspace, edited)
            is_meant_over_newer = is_new or _confirm_old_base(workspace, rubric, version)
    with st.container(horizontal=True):
        label = "Save as a separate rubric" if is_new else "Save as a new version"
        is_saved = st.button(label, type="primary", key=f"save {key}")
        if st.button("Add a criterion"):
            st.session_state[f"added {key}"] = added_count + 1
            st.rerun()

    for fields in kept:
        # A criterion that has just been added is not at fault for being empty.
        if is_saved or not fields.is_untouched:
            fields.show_faults()
    if is_saved:
        with forms.attempt():
            if edited is None:
                raise InputError(f"Not saved: see {pluralize(fault_count or 1, 'message')} above.")
            if not is_confirmed:
                raise InputError(_UNCONFIRMED)
            if not is_meant_over_newer:
                raise InputError("Not saved: tick the box above, or edit the newest version.")
            _save(workspace, edited, is_new=is_new)


def _name_fault(workspace: Workspace, name: str) -> str | None:
    try:
        check_new_rubric_name(workspace, name)
    except InputError as error:
        return str(error)
    return None


def _mark_shared_names(kept: list[CriterionFields]) -> None:
    counts = Counter(fields.name.casefold() for fields in kept)
    for fields in kept:
        if fields.name and counts[fields.name.casefold()] > 1:
            fields.faults["name"] = "Another criterion has this name."


def _confirm_old_base(workspace: Workspace, rubric: Rubric, version: int) -> bool:
    """Warn if the rubric has a version after the one being edited. Returns whether to go on."""
    newest = len(rubric_versions(workspace)[rubric.name])
    if newest == version:
        return True
    notice(f"You are editing version {version}, and there is a version {newest}.", "warn")
    return st.checkbox("Save without the newer changes", key=f"over {rubric.name} {newest}")


def _confirm_renamings(workspace: Workspace, rubric: Rubric) -> bool:
    """Warn of each criterion that would start a new metric. Returns whether saving may go on.

    A warning alone would come too late: the click on Save is often what ends the edit.
    """
    # Preferences between two answers give no metric.
    renamings = foresee_renamings(workspace, rubric) if rubric_fits(rubric, "answers") else []
    for renaming in renamings:
        notice(renaming_warning(renaming), "warn")
    if not renamings:
        return True
    return st.checkbox("Keep the labels of the new wording apart", key=f"confirm {renamings}")


def _save(workspace: Workspace, rubric: Rubric, *, is_new: bool) -> None:
    version = save_rubric(workspace, rubric, is_new=is_new)
    forms.succeed(
        f"{rubric.name} is at version {version}.", routes.link("rubrics", rubric=rubric.name)
    )
