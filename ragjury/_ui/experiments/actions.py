"""What an admin does to runs in the browser: describe, rename, pin, archive and delete them."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.erasure import delete_without_remains
from ragjury._features.experiments import pin_baseline
from ragjury._features.runs import (
    MAX_NOTE_LENGTH,
    archive_runs,
    describe_run,
    rename_run,
)
from ragjury._records.named_values import parameters_from
from ragjury._records.run import RunInfo
from ragjury._render.experiments import describe_archiving, describe_baseline, removal_notes
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice


def archive(workspace: Workspace, runs: Sequence[RunInfo], *, undo: bool = False) -> NoReturn:
    """Archive runs or bring them back, and show the table with a button that reverses it."""
    outcome = _archived(runs, undo, workspace)
    # The table always has the selected run on it, so the link must not select an archived one.
    table = routes.here(run=None, picked=None, view=None, page=None, dataset=runs[0].dataset)
    if undo and table.get("archived") == "only":
        table["archived"] = None
    forms.succeed(outcome, routes.link("runs", **table), undo=partial(_archived, runs, not undo))


def _archived(runs: Sequence[RunInfo], undo: bool, workspace: Workspace) -> str:
    archive_runs(workspace, runs, undo=undo)
    return describe_archiving(runs, undo=undo)


def buttons(workspace: Workspace, run: RunInfo) -> None:
    """Draw the buttons that change one run, if the actor may."""
    if run.window or not workspace.actor.may("manage"):
        return
    with st.container(horizontal=True):
        with st.popover("Parameters and note"):
            _details_form(workspace, run)
        pins = archives = False
        if not run.is_stream:
            with st.popover("Rename"):
                _rename_form(workspace, run)
            pins = st.button("Unpin the baseline" if run.is_baseline else "Pin as the baseline")
            archives = st.button("Bring back" if run.is_archived else "Archive")
        # The key closes it when another run is shown, so that a second click deletes nothing.
        with st.popover("Delete", key=f"delete {run.id}"):
            _delete_form(workspace, run)
    with forms.attempt():
        if pins:
            baseline = None if run.is_baseline else run
            dataset = pin_baseline(workspace, run.dataset, baseline)
            # A base that came along from another page would otherwise outrank the new pin.
            if "base" in st.query_params:
                del st.query_params["base"]
            forms.succeed(describe_baseline(dataset, baseline))
        if archives:
            archive(workspace, [run], undo=run.is_archived)


def parameters_box(label: str, key: str) -> str:
    """Draw the box in which parameters are typed. `typed_parameters` reads its text."""
    placeholder = "top_k=5\nmodel=small"
    return st.text_area(f"{label}, one NAME=VALUE on each line", placeholder=placeholder, key=key)


def typed_parameters(text: str) -> dict[str, object]:
    """Parse the text of a `parameters_box`."""
    return parameters_from(filter(str.strip, text.splitlines()), "Each line of the parameters")


def _details_form(workspace: Workspace, run: RunInfo) -> None:
    key = f"details {run.id}"
    if not st.session_state.get(f"{key} save"):
        st.session_state[f"{key} note"] = st.session_state[f"{key} note as shown"] = run.note
    with st.form(key, border=False, width=420):
        typed = parameters_box("Parameters to add or change", f"{key} parameters")
        unset = st.multiselect("Parameters to remove", list(run.parameters), key=f"{key} unset")
        note = st.text_area("Note", max_chars=MAX_NOTE_LENGTH, key=f"{key} note")
        saves = st.form_submit_button("Save", key=f"{key} save", type="primary")
    if saves:
        # A note that was not touched must not undo what was written meanwhile in another tab.
        is_edited = note != st.session_state[f"{key} note as shown"]
        with forms.attempt():
            parameters = typed_parameters(typed)
            describe_run(
                workspace, run, parameters=parameters, unset=unset, note=note if is_edited else None
            )
            for field in ("parameters", "unset"):
                del st.session_state[f"{key} {field}"]
            forms.succeed(f"Saved {run.name}.")


def _rename_form(workspace: Workspace, run: RunInfo) -> None:
    with st.form(f"rename {run.id}", border=False, width=320):
        name = st.text_input("New name", run.name, max_chars=100)
        renames = st.form_submit_button("Rename the run", type="primary")
    if renames:
        with forms.attempt():
            renamed = rename_run(workspace, run, name)
            forms.succeed(f"Renamed {run.name} to {renamed.name}. Old links still lead to it.")


def _delete_form(workspace: Workspace, run: RunInfo) -> None:
    advice = "Archiving it can be undone."
    if run.is_stream:
        advice = "Golden cases made from its records stay, and can then no longer be erased."
    notice(f"This deletes {run.name} and its scores for good. {advice}", "warn")
    if st.button("Delete it for good", key=f"delete {run.id} for good", type="primary"):
        with forms.attempt():
            removal = delete_without_remains(workspace, run)
            outcome = " ".join([f"Deleted {run.name}.", *removal_notes(removal)])
            forms.succeed(outcome, routes.link("runs", dataset=run.dataset))
