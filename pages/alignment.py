"""Alignment: which metrics follow people's ratings."""

import streamlit as st

from ragjury._demo import BLEND_QUEUE, add_blend_labels
from ragjury._render.judges import in_sample_notes
from ragjury._render.meta_eval import (
    alignment_notes,
    alignment_title,
    raters,
    recommendation,
)
from ragjury._ui.frame import shell
from ragjury._ui.review.alignment import (
    answers_section,
    calibration_section,
    linked_alignment,
    lists_all_answers,
    rated_queues,
)
from ragjury._ui.review.blends import blend_section
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.queue_links import link_to_queues
from ragjury._ui.widgets.wordings import explain_wordings_of_queue

with shell.open_page("alignment") as workspace:
    if routes.in_demo() and st.query_params.get("queue") == BLEND_QUEUE:
        add_blend_labels()
    queues = rated_queues(workspace)
    if not queues:
        heading(
            "No ratings to hold the metrics against yet",
            "On the Queues page, send a random sample of 50 or more answers to reviewers.",
        )
        link_to_queues(workspace)
        st.stop()

    heading_area = st.container()
    queue_column, criterion_column, runs_column = st.columns([1, 1, 2])
    with queue_column:
        resets = ("page", "criterion", "metric", "runs", "inputs")
        queue = routes.choice("Queue", "queue", queues, resets=resets)
    alignment = linked_alignment(workspace, queue)
    criteria = alignment.best_followed_first
    with criterion_column:
        names = [criterion.name for criterion in criteria]
        name = routes.choice("Criterion", "criterion", names, resets=("page", "metric"))
    criterion = alignment.criteria[name]
    with runs_column:
        runs = [run.name for run in alignment.runs]
        routes.choices("Runs that count", "runs", runs, alignment.counted_runs, ("page", "metric"))
    with heading_area:
        heading(alignment_title(alignment, criterion), recommendation(criterion))

    show("meta_eval/runs_that_count", alignment=alignment, lists_all_answers=lists_all_answers())
    for note in [
        *alignment_notes(alignment),
        *in_sample_notes(shell.judge_checks(workspace.run(name)) for name in runs),
    ]:
        notice(note, "warn")
    explain_wordings_of_queue(workspace, queue, by_models=alignment.is_model_labelled)
    if lists_all_answers():
        answers_section(workspace, alignment, criterion)
    else:
        if len(criteria) > 1:
            show("meta_eval/recommended", criteria=criteria)
        who = raters(alignment.is_model_labelled)
        show("meta_eval/alignment", queue=queue, criterion=criterion, raters=who)
        blend_section(workspace, alignment, criterion)
        if routes.in_demo() and queue != BLEND_QUEUE:
            onward = {
                "See a blend that the demo offers": routes.link("alignment", queue=BLEND_QUEUE)
            }
            show("widgets/onward", links=onward)
        if workspace.actor.may("manage"):
            calibration_section(workspace)
        answers_section(workspace, alignment, criterion)
