"""The larger parts of the Alignment page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.meta_eval import (
    Alignment,
    CriterionAlignment,
    align_metrics,
    calibrate_grounding,
)
from ragjury._features.results import load_cases, results_revisions
from ragjury._features.review import list_queues, load_queue_labels
from ragjury._render.meta_eval import disagreement_heading, raters
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_PER_PAGE = 8


def rated_queues(workspace: Workspace) -> list[str]:
    """List the queues that have rated answers, those with the most labels first.

    Queues that were drawn or imported come before the others, in which people chose what to rate.
    An archived queue is listed only if the link names it.
    """
    rated = [
        (queue, progress)
        for queue, progress in list_queues(workspace, with_archived=True)
        if queue.mode == "answers"
        and progress.done
        and (queue.state != "archived" or queue.name == routes.value_of("queue"))
    ]
    rated.sort(key=lambda entry: (not entry[0].draws, -entry[1].done))
    return [queue.name for queue, _ in rated]


def linked_alignment(workspace: Workspace, queue: str) -> Alignment:
    """Align the metrics with a queue's ratings on the runs that the URL names, or the default."""
    revisions = list(results_revisions(workspace, workspace.runs(with_archived=True)).values())
    if names := routes.values_of("runs"):
        try:
            return _align(revisions, queue, names, workspace)
        except InputError as error:
            notice(f"{error} This page shows the default runs instead.", "warn")
    return _align(revisions, queue, [], workspace)


# The result is shared rather than copied, so that it keeps the intervals that it has worked out.
# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_resource(max_entries=10, show_spinner="Comparing every metric with the ratings…")
def _align(revisions: list[str], queue: str, runs: list[str], _workspace: Workspace) -> Alignment:
    chosen_runs = [_workspace.run(name) for name in runs]
    return align_metrics(load_queue_labels(_workspace, queue), chosen_runs)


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


def answers_section(
    workspace: Workspace, alignment: Alignment, criterion: CriterionAlignment
) -> None:
    """List the answers behind the figures of a metric of the user's choice, or where it errs."""
    in_order = [criterion.best, *criterion.defined_fits, criterion.answer_length]
    fits = {fit.metric.name: fit for fit in in_order if fit and fit.is_defined}
    if not fits:
        return
    heading_column, metric_column = st.columns([4, 1.4], vertical_alignment="bottom")
    with metric_column:
        fit = fits[routes.choice("Metric", "metric", list(fits))]
    scored_answers = fit.scored_answers()
    disagreements = [scored for scored in scored_answers if scored.disagrees]
    with heading_column:
        who = raters(alignment.is_model_labelled)
        heading(*disagreement_heading(fit, len(disagreements), who), level=2)
    listed = scored_answers if lists_all_answers() else disagreements
    on_page, page, pages = routes.paged(listed, _CASES_PER_PAGE)
    output_ids = (alignment.answers[scored.item_id].output_id for scored in on_page)
    rating = criterion.labels.metric
    show(
        "meta_eval/disagreements",
        scored_answers=on_page,
        answers=alignment.answers,
        cases=load_cases(workspace, output_ids),
        page=page,
        pages=pages,
        metric=fit.metric,
        rating=rating,
        linked_metric=rating.name if fit is criterion.answer_length else fit.metric.name,
    )


def lists_all_answers() -> bool:
    """Whether the URL asks for every answer behind one metric's figures."""
    return st.query_params.get("answers") == "all"
