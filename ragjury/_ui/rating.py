"""The form that rates one answer from 1 to 5."""

import streamlit as st

from ragjury._core import rating
from ragjury._core.browsing import CaseDetail
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._records.run import RunInfo
from ragjury._ui import shell
from ragjury._ui.markup import notice

_NAME_COOKIE = "ragjury_reviewer"


def form(workspace: Workspace, run: RunInfo, detail: CaseDetail) -> None:
    criterion = rating.quick_rubric().criteria[0]
    reviewer = shell.remembered(_NAME_COOKIE)
    own = next(
        (
            judgment.verdict
            for judgment in detail.judgments
            if judgment.queue == rating.QUEUE
            and judgment.reviewer.casefold() == reviewer.casefold()
        ),
        None,
    )
    # The keys name the answer, so that a late click cannot land on the next one.
    key = f"{workspace.db.label} {detail.output_id}"
    with st.form(f"rating {key}"):
        points = st.segmented_control(
            f"{criterion.question} 1: {criterion.anchors[1]}; 5: {criterion.anchors[5]}.",
            criterion.points,
            default=own.answers[criterion.name] if own else None,
            key=f"points {key}",
            width="stretch",
        )
        comment = st.text_area(
            "Comment",
            own.comment if own else "",
            height=68,
            key=f"comment {key}",
            placeholder="Comment",
            label_visibility="collapsed",
        )
        with st.container(horizontal=True, wrap=False):
            name = st.text_input(
                "Your name", reviewer, placeholder="Your name", label_visibility="collapsed"
            )
            sent = st.form_submit_button("Save", type="primary")
    if sent and points is None:
        notice("Not saved: choose a number first.", "bad")
    elif sent and not name.strip():
        notice("Not saved: give your name first.", "bad")
    elif sent and points:
        try:
            rating.rate(workspace, run, detail.case.id, name, points, comment)
        except RagJuryError as error:
            notice(f"Not saved. {error}", "bad")
        else:
            shell.remember(_NAME_COOKIE, name.strip())
            st.rerun()
    elif own:
        # Read back from the database, so the page cannot claim more than is stored.
        notice(f"✓ Saved: you gave {own.answers[criterion.name]} of 5.", "good")
