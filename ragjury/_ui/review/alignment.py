"""The larger parts of the Alignment page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.meta_eval import Alignment, align_metrics, calibrate_grounding
from ragjury._features.results import load_cases, results_revision
from ragjury._features.review import list_queues, load_queue_labels
from ragjury._formatting import pluralize
from ragjury._render.meta_eval import raters
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_CASES_PER_PAGE = 8


def rated_queues(workspace: Workspace) -> list[str]:
    """List the queues that have rated answers, those with the most labels first.

    Queues that were drawn or imported come before the others, in which people chose what to rate.
    """
    rated = [
        (queue, progress)
        for queue, progress in list_queues(workspace)
        if queue.mode == "answers" and progress.done
    ]
    rated.sort(key=lambda entry: (not entry[0].draws, -entry[1].done))
    return [queue.name for queue, _ in rated]


def cached_alignment(workspace: Workspace, queue: str) -> Alignment:
    """Align the metrics with a queue's ratings, or reuse the result if nothing has changed."""
    revisions = [results_revision(workspace, run) for run in workspace.runs()]
    return _align(revisions, queue, workspace)


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_data(max_entries=10, show_spinner="Comparing every metric with the ratings…")
def _align(revisions: list[str], queue: str, _workspace: Workspace) -> Alignment:
    return align_metrics(load_queue_labels(_workspace, queue))


def calibration_section(workspace: Workspace) -> None:
    """Show a button that refits the grounding detector, and the outcome once it is pressed."""
    heading_column, button_column = st.columns([4, 1.4], vertical_alignment="bottom")
    with heading_column:
        heading(
            "Teach the grounding detector",
            "Refit it on every queue's faithfulness ratings and marked text. The new detector is "
            "kept only if it is better.",
            level=2,
        )
    if button_column.button("Calibrate", width="stretch"):
        with forms.attempt(), st.spinner("Fitting and cross-validating…"):
            show("meta_eval/calibration", outcome=calibrate_grounding(workspace))


def disagreements_section(workspace: Workspace, alignment: Alignment, criterion: str) -> None:
    """List the answers on which a metric of the user's choice disagrees with the ratings."""
    criterion_alignment = alignment.criteria[criterion]
    metrics = [fit.metric.name for fit in criterion_alignment.defined_fits]
    if not metrics:
        return
    heading_column, metric_column = st.columns([4, 1.4], vertical_alignment="bottom")
    with metric_column:
        metric = routes.choice("Metric", "metric", metrics)
    disagreements = alignment.disagreements(criterion, metric)
    with heading_column:
        answers = pluralize(len(disagreements), "answer")
        heading(
            f"{answers} on which {metric} and {raters(alignment.is_model_labelled)} disagree",
            "The widest disagreements come first. Either side may be the one that is wrong.",
            level=2,
        )
    on_page, page, pages = routes.paged(disagreements, _CASES_PER_PAGE)
    show(
        "meta_eval/disagreements",
        disagreements=on_page,
        cases=load_cases(workspace, (disagreement.answer.output_id for disagreement in on_page)),
        page=page,
        pages=pages,
        metric=criterion_alignment.fits[metric].metric,
        rating=criterion_alignment.labels.metric,
    )
