"""Which metric should we believe?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.meta_eval import Alignment, align_metrics, calibrate_grounding
from ragjury._features.results import load_cases, results_revision
from ragjury._features.review import list_queues, load_queue_labels
from ragjury._formatting import pluralize
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_A_PAGE = 8


def page(workspace: Workspace) -> None:
    # Those that were drawn or imported first: in the others, people chose what to rate.
    listed = sorted(list_queues(workspace), key=lambda pair: (not pair[0].draws, -pair[1].done))
    names = [queue.name for queue, progress in listed if queue.mode == "answers" and progress.done]
    if not names:
        heading(
            "No ratings to hold the metrics against yet",
            "On the Queues page, send a random sample of 50 or more answers to reviewers.",
        )
        return
    words, first, second = st.columns([3.2, 1.2, 1])
    with first:
        queue = routes.choice("Queue", "queue", names, resets=("page", "criterion", "metric"))
    revisions = [results_revision(workspace, run) for run in workspace.runs()]
    found = _cached(revisions, queue, workspace)
    best = next(iter(found.recommended), None)
    with second:
        usual = best.criterion if best else None
        name = routes.choice(
            "Criterion", "criterion", list(found.criteria), usual, resets=("page", "metric")
        )
    with words:
        heading(found.title, "" if best else found.why_none)
    show("meta_eval/recommended", recommended=found.recommended, criteria=found.criteria)
    for note in found.notes:
        notice(note, "warn")
    aligned = found.criteria[name]
    show("meta_eval/alignment", aligned=aligned, whose=found.whose)

    _calibration(workspace)
    if not (fits := [n for n, fit in aligned.fits.items() if fit.spearman[0] is not None]):
        return
    words, picker = st.columns([4, 1.4], vertical_alignment="bottom")
    with picker:
        metric = routes.choice("Metric", "metric", fits)
    disputes = found.disputes(name, metric)
    with words:
        title = f"{pluralize(len(disputes), 'answer')} on which {metric} and {found.whose} disagree"
        heading(title, "The widest first. Either side may be the one that is wrong.", 2)
    shown, number, pages = routes.paged(disputes, _CASES_A_PAGE)
    cases = load_cases(workspace, (dispute.place.output_id for dispute in shown))
    show(
        "meta_eval/metric_disputes",
        disputes=shown,
        cases=cases,
        page=number,
        pages=pages,
        metric=aligned.fits[metric].metric,
        rating=aligned.rated.metric,
    )


def _calibration(workspace: Workspace) -> None:
    if not workspace.actor.may("manage"):
        return
    words, button = st.columns([4, 1.4], vertical_alignment="bottom")
    with words:
        lead = (
            "Refit it on every queue's faithfulness ratings and marks. It is kept only if better."
        )
        heading("Teach the grounding detector", lead, 2)
    if button.button("Calibrate", width="stretch"):
        with forms.attempt(), st.spinner("Fitting and cross-validating…"):
            show("meta_eval/calibration", outcome=calibrate_grounding(workspace))


@st.cache_data(max_entries=10, show_spinner="Comparing every metric with the ratings…")
def _cached(revisions: list[str], queue: str, _workspace: Workspace) -> Alignment:
    return align_metrics(load_queue_labels(_workspace, queue))
