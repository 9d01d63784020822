"""The part of the Runs page that estimates people's rating of the whole run from a sample."""

from dataclasses import replace

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.meta_eval import (
    PpiEstimate,
    metrics_for_ppi,
    ppi_estimate,
    queue_more_cases,
    queues_with_labels,
)
from ragjury._features.results import load_results
from ragjury._features.review import (
    FinalLabels,
    final_labels_of,
    is_model_labelled,
    load_queue_labels,
)
from ragjury._formatting import pluralize
from ragjury._records.run import RunInfo
from ragjury._render.meta_eval import raters
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

# The precisions on offer, as shares of the rating's scale.
_PRECISIONS = (0.15, 0.1, 0.05, 0.03, 0.02, 0.01)


def section(workspace: Workspace, run: RunInfo) -> None:
    """Show the estimate and its controls, if some but not all of the run's cases have labels."""
    queues = queues_with_labels(workspace, run)
    if not queues:
        return
    metrics = metrics_for_ppi(workspace, run)
    if not metrics or _is_fully_labelled(workspace, run):
        return

    heading_area = st.container()
    queue_column, criterion_column, metric_column, precision_column = st.columns(4)
    with queue_column:
        queue_labels = load_queue_labels(workspace, routes.choice("Labels from", "queue", queues))
    with heading_area:
        who = raters(is_model_labelled(queue_labels))
        heading(f"What {who} would say of the whole run", level=2)
    try:
        criteria = final_labels_of(queue_labels)
        with criterion_column:
            labels = criteria[routes.choice("Criterion", "criterion", list(criteria))]
        with metric_column:
            metric = routes.choice("Helped by", "helper", metrics)
        estimate = ppi_estimate(queue_labels, run, labels.name, metric)
    except InputError as error:
        notice(str(error), "warn")
        return
    with precision_column:
        estimate = replace(estimate, precision=_choose_precision(labels, estimate.precision))

    show("meta_eval/ppi_estimate", estimate=estimate)
    if estimate.cases_to_queue and workspace.actor.may("manage"):
        _queue_button(workspace, estimate)


def _is_fully_labelled(workspace: Workspace, run: RunInfo) -> bool:
    ratings = [r for r in load_results(workspace, run).values() if r.source.from_labels]
    return all(rating.aggregate.scored == run.cases for rating in ratings)


def _choose_precision(labels: FinalLabels, default: float) -> float:
    lowest, highest = labels.bounds
    options = [f"{share * (highest - lowest):g}" for share in _PRECISIONS]
    chosen = routes.choice("Precision", "precision", options, f"{default:g}", describe="±{}".format)
    return float(chosen)


def _queue_button(workspace: Workspace, estimate: PpiEstimate) -> None:
    if st.button(f"Queue {pluralize(estimate.cases_to_queue, 'more random case')}"):
        with forms.attempt():
            added = queue_more_cases(workspace, estimate)
            forms.succeed(f"Added {pluralize(added, 'random case')} to {estimate.queue.name}.")
