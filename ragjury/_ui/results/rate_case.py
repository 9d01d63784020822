"""The form that rates one answer from 1 to 5."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import CaseDetail
from ragjury._features.review import QUICK_RATINGS_QUEUE, quick_rating_criterion, rate_answer
from ragjury._records.run import RunInfo
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import notice


def form(workspace: Workspace, run: RunInfo, detail: CaseDetail) -> None:
    if not (workspace.actor.may("manage") and auth.has_name(workspace, "a rating of this answer")):
        return
    criterion = quick_rating_criterion()
    own = next(
        (
            judgment.label
            for judgment in detail.labels
            if judgment.queue == QUICK_RATINGS_QUEUE and judgment.label.kind == "label"
            if judgment.reviewer.casefold() == workspace.author.casefold()
        ),
        None,
    )
    given = own.answers.get(criterion.name) if own else None
    # The keys name the answer, so that a late click cannot land on the next one.
    key = f"{workspace.db.display_name} {detail.output_id} {workspace.author}"
    with st.form(f"rating {key}"):
        points = st.segmented_control(
            f"{criterion.question} 1: {criterion.anchors[1]}; 5: {criterion.anchors[5]}.",
            criterion.points,
            default=given,
            key=f"points {key}",
            width="stretch",
            wrap=False,
            persist_state="page",  # through a page that only says that the database is down
        )
        comment = st.text_area(
            "Comment",
            own.comment if own else "",
            height=68,
            key=f"comment {key}",
            placeholder="Comment",
            label_visibility="collapsed",
            persist_state="page",
        )
        sent = st.form_submit_button("Save", type="primary")
    if sent and points is not None:
        with forms.attempt():
            rate_answer(workspace, run, detail.case.id, points, comment)
            st.rerun()
    elif sent:
        notice("Not saved: choose a number first.", "bad")
    elif own and (points, comment.strip()) == (given, own.comment):
        # Read back from the database, so the page cannot claim more than is stored.
        notice(f"✓ Saved: you gave {given} of 5.", "good")
    elif points is not None:
        notice("Not saved yet.", "warn")
