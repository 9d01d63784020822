"""The Cases page's controls that rate one answer from 1 to 5, and mark its wrong steps."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import CaseDetail
from ragjury._features.review import (
    QUICK_RATINGS_QUEUE,
    mark_step,
    quick_rating_criterion,
    rate_answer,
)
from ragjury._records.case import is_erased_id
from ragjury._records.review import Label
from ragjury._records.run import RunInfo
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import notice, static


def form(workspace: Workspace, run: RunInfo, detail: CaseDetail) -> None:
    """Draw the form for an admin, filled in with their stored rating of this answer."""
    if is_erased_id(detail.case.id):
        return
    if not (workspace.actor.may("manage") and auth.has_name(workspace, "a rating of this answer")):
        return
    criterion = quick_rating_criterion()
    stored = _stored_quick_rating(detail, workspace.author)
    stored_rating = stored.answers.get(criterion.name) if stored else None

    # The keys name the answer, so that a late click cannot land on the next one. The fields persist
    # so that they survive a page that only says that the database is down.
    key = f"{workspace.db.display_name} {detail.output_id} {workspace.author}"
    with st.form(f"rating {key}"):
        rating = st.segmented_control(
            f"{criterion.question} 1: {criterion.anchors[1]}; 5: {criterion.anchors[5]}.",
            criterion.points,
            default=stored_rating,
            key=f"points {key}",
            width="stretch",
            wrap=False,
            persist_state="page",
        )
        comment = st.text_area(
            "Comment",
            stored.comment if stored else "",
            height=68,
            key=f"comment {key}",
            placeholder="Comment",
            label_visibility="collapsed",
            persist_state="page",
        )
        is_sent = st.form_submit_button("Save", type="primary")

    if is_sent and rating is not None:
        with forms.attempt():
            rate_answer(workspace, run, detail.case.id, rating, comment, detail.case.repeat)
            st.rerun()
    elif is_sent:
        notice("Not saved: choose a number first.", "bad")
    elif stored and stored_rating and rating == stored_rating and comment.strip() == stored.comment:
        # This is read back from the database, so the page cannot claim more than is stored.
        notice(f"✓ Saved: you gave {stored_rating} of 5.", "good")
    elif rating is not None:
        notice("Not saved yet.", "warn")


def step_marks(workspace: Workspace, run: RunInfo, detail: CaseDetail) -> Sequence[int] | None:
    """Store a click on a step's button. Return an admin's marks, and `None` to anyone else."""
    case = detail.case
    if not (workspace.actor.may("manage") and detail.timeline):
        return None
    component = st.components.v2.component("ragjury_step_marks", js=static("step_marks.js"))
    # The key names the answer, so that a late click cannot land on the next one.
    with st.container(key="step-marks"):
        clicked = component(
            key=f"step marks {workspace.db.display_name} {detail.output_id}",
            on_mark_change=lambda: None,
        ).mark
    if clicked and workspace.actor.name is None:
        notice("Not marked: pick a name to sign with first.", "bad")
    elif clicked:
        with forms.attempt():
            mark_step(
                workspace, run, case.id, int(clicked["step"]), case.repeat, undo=clicked["undo"]
            )
            st.rerun()
    stored = _stored_quick_rating(detail, workspace.author) if workspace.actor.name else None
    return stored.wrong_steps if stored else ()


def _stored_quick_rating(detail: CaseDetail, reviewer: str) -> Label | None:
    for stored in detail.labels:
        is_quick_rating = stored.queue == QUICK_RATINGS_QUEUE and not stored.label.is_adjudication
        is_own = stored.reviewer.casefold() == reviewer.casefold() and not stored.reused_from
        if is_quick_rating and is_own:
            return stored.label
    return None
