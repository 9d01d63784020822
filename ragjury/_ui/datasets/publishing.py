"""The Datasets page's tab of unpublished changes: publishing, discarding and restoring them."""

from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.authoring import count_waiting
from ragjury._features.datasets import (
    CaseDifference,
    DatasetDraft,
    Discarded,
    RemovedCase,
)
from ragjury._formatting import pluralize
from ragjury._render.golden.datasets import summarise_differences
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show

_CASES_PER_PAGE = 20


def unpublished_tab(
    draft: DatasetDraft, differences: list[CaseDifference], may_change: bool
) -> None:
    """Show the draft's changes, with the forms that publish them or take them back."""
    removed = draft.removed_cases()
    if not differences:
        notice("Nothing has changed. Write or edit a case, or promote labels, and it shows here.")
    elif may_change:
        _publish_form(draft, differences)
    if may_change:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _discard_fields(draft, differences)
            _bring_back_fields(draft, removed)
    difference_list(draft.dataset, differences, are_pending=True)


def _publish_form(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    seen = forms.as_last_drawn(f"differences {draft.dataset}", differences)
    default_note = summarise_differences(differences)
    with (
        st.form("publish", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        # The keys keep the note and the click, which a new placeholder or label would drop.
        note = st.text_input(
            "What changed, in a line", placeholder=default_note, key=f"note {draft.dataset}"
        )
        is_sent = st.form_submit_button(
            f"Publish version {draft.next_number()}", type="primary", key="publish the draft"
        )
    if is_sent:
        with forms.attempt():
            version = draft.publish(note.strip() or default_note, seen)
            forms.succeed(
                f"Published version {version.number}, which will never change.",
                routes.link("datasets", dataset=draft.dataset, view="versions"),
            )
    if waiting := count_waiting(draft.workspace, draft.dataset):
        notice(f"The check of {pluralize(waiting, 'case')} is still to come.", "warn")


def _discard_fields(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    questions = {difference.id: difference.question for difference in differences}
    if case_id := _chosen_case("Discard the changes to a case", "Discard", questions):
        with forms.attempt():
            undo = partial(_undo_discard, draft.dataset, draft.discard(case_id))
            forms.succeed(f"Discarded the changes to {case_id}.", undo=undo)


def _undo_discard(dataset: str, discarded: Discarded, workspace: Workspace) -> str:
    DatasetDraft(workspace, dataset).undo_discard(discarded)
    return f"The changes to {discarded.case_id} are back in the draft."


def _bring_back_fields(draft: DatasetDraft, removed: list[RemovedCase]) -> None:
    questions = {entry.case["id"]: entry.case.get("question") for entry in removed}
    if case_id := _chosen_case("Bring back a removed or rejected case", "Bring back", questions):
        with forms.attempt():
            forms.succeed(bring_back(draft.dataset, case_id, draft.workspace))


def bring_back(dataset: str, case_id: str, workspace: Workspace) -> str:
    """Undo a case's removal, and say so."""
    DatasetDraft(workspace, dataset).bring_back(case_id)
    return f"{case_id} is back in the draft."


def _chosen_case(label: str, button: str, questions: dict[str, str | None]) -> str | None:
    """Offer the cases, if any, and return the chosen one's id once the button is clicked."""
    if not questions:
        return None
    case_id = st.selectbox(
        label,
        list(questions),
        index=None,
        format_func=lambda key: f"{(questions[key] or '')[:80]} ({key})".strip(),
        placeholder="Choose a case",
        width=380,
    )
    return case_id if st.button(button, disabled=case_id is None) else None


def difference_list(dataset: str, differences: list[CaseDifference], *, are_pending: bool) -> None:
    """Show a page of the cases that differ."""
    shown, page, pages = routes.paged(differences, _CASES_PER_PAGE)
    show(
        "datasets/differences",
        dataset=dataset,
        differences=shown,
        are_pending=are_pending,
        page=page,
        pages=pages,
    )
