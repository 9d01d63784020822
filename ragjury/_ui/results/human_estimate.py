"""The part of the Runs page that estimates people's rating of the whole run from a sample."""

from dataclasses import replace

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.meta_eval import (
    Estimator,
    PpiEstimate,
    default_estimator,
    queue_more_cases,
    queues_with_ratings,
)
from ragjury._features.review import FinalLabels, load_queue_labels
from ragjury._formatting import pluralize
from ragjury._records.run import RunInfo
from ragjury._render.meta_eval import estimate_title, why_unrated_has_no_estimate
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

# The precisions on offer, as shares of the rating's scale.
_PRECISIONS = (0.15, 0.1, 0.05, 0.03, 0.02, 0.01)


def section(workspace: Workspace, run: RunInfo) -> None:
    """Show the estimate and its controls. Where none can be made, stay and say why."""
    heading_area = st.container()
    estimator = default_estimator(workspace, run)
    if estimator is None:
        heading(estimate_title(), level=2)
        _no_estimate(workspace, run, why_unrated_has_no_estimate(run))
        return

    queue_column, criterion_column, metric_column, precision_column = st.columns(4)
    with queue_column:
        in_use = (estimator.queue.name, routes.value_of("queue"))
        queues = [
            rated.name
            for rated in queues_with_ratings(workspace, run)
            if rated.state != "archived" or rated.name in in_use
        ]
        resets = ("criterion", "helper", "precision")
        queue = routes.choice("Labels from", "queue", queues, estimator.queue.name, resets=resets)
    estimate = None
    try:
        if queue != estimator.queue.name:
            estimator = Estimator(load_queue_labels(workspace, queue), run)
        with criterion_column:
            criterion = _choose_criterion(estimator)
        with metric_column:
            metric = _choose_metric(estimator, criterion)
        estimate = estimator.estimate(criterion, metric)
    except InputError as error:
        _no_estimate(workspace, run, str(error))
    with heading_area:
        is_exact = estimate is not None and estimate.is_exact
        title = estimate_title(is_model_labelled=estimator.is_model_labelled, is_exact=is_exact)
        heading(title, level=2)
    if estimate is None:
        return

    with precision_column:
        precision = _choose_precision(estimator.criteria[criterion], estimate.precision)
    estimate = replace(estimate, precision=precision)
    aligned_runs = routes.joined(estimate.choice.runs)
    show("meta_eval/ppi_estimate", estimate=estimate, aligned_runs=aligned_runs)
    if estimate.cases_to_queue and workspace.actor.may("manage"):
        _queue_button(workspace, estimate)


def _no_estimate(workspace: Workspace, run: RunInfo, reason: str) -> None:
    show("meta_eval/no_estimate", run=run, reason=reason, may_queue=workspace.actor.may("manage"))


def _choose_criterion(estimator: Estimator) -> str:
    criteria = list(estimator.criteria)
    default = estimator.default_criterion
    return routes.choice(
        "Criterion", "criterion", criteria, default, resets=("helper", "precision")
    )


def _choose_metric(estimator: Estimator, criterion: str) -> str | None:
    """Draw the drop-down of metrics. Its first option, which gives None, is the best aligned."""
    defaults = {estimate.criterion: estimate.metric for estimate in estimator.default_estimates}
    best = f"{defaults[criterion]} (best aligned)" if defaults.get(criterion) else "Best aligned"
    options = ["", *estimator.metrics]
    return routes.choice("Helped by", "helper", options, describe=lambda name: name or best) or None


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
