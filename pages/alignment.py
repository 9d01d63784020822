"""Alignment: which metrics follow people's ratings."""

import streamlit as st

from ragjury._render.meta_eval import (
    alignment_notes,
    alignment_title,
    raters,
    why_no_recommendation,
)
from ragjury._ui.frame import shell
from ragjury._ui.review.alignment import (
    cached_alignment,
    calibration_section,
    disagreements_section,
    rated_queues,
)
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

with shell.open_page("alignment") as workspace:
    queues = rated_queues(workspace)
    if not queues:
        heading(
            "No ratings to hold the metrics against yet",
            "On the Queues page, send a random sample of 50 or more answers to reviewers.",
        )
        st.stop()

    heading_column, queue_column, criterion_column = st.columns([3.2, 1.2, 1])
    with queue_column:
        queue = routes.choice("Queue", "queue", queues, resets=("page", "criterion", "metric"))
    alignment = cached_alignment(workspace, queue)
    recommended = alignment.recommended
    with criterion_column:
        criterion = routes.choice(
            "Criterion",
            "criterion",
            list(alignment.criteria),
            default=recommended[0].criterion if recommended else None,
            resets=("page", "metric"),
        )
    with heading_column:
        heading(alignment_title(alignment), "" if recommended else why_no_recommendation(alignment))

    show("meta_eval/recommended", recommendations=recommended)
    for note in alignment_notes(alignment):
        notice(note, "warn")
    show(
        "meta_eval/alignment",
        criterion=alignment.criteria[criterion],
        raters=raters(alignment.is_model_labelled),
    )
    if workspace.actor.may("manage"):
        calibration_section(workspace)
    disagreements_section(workspace, alignment, criterion)
