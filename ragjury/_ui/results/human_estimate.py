"""What would people say of the whole run?"""

from dataclasses import replace

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.meta_eval import (
    metrics_for_ppi,
    ppi_estimate,
    queue_more_cases,
    queues_with_labels,
)
from ragjury._features.results import load_results
from ragjury._features.review import final_labels_of, label_source, load_queue_labels
from ragjury._formatting import pluralize
from ragjury._records.run import RunInfo
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

# Shares of the rating's scale.
_PRECISIONS = (0.15, 0.1, 0.05, 0.03, 0.02, 0.01)


def section(workspace: Workspace, run: RunInfo) -> None:
    queues = queues_with_labels(workspace, run)
    if not (queues and (metrics := metrics_for_ppi(workspace, run))):
        return
    rated_on = (r.aggregate for r in load_results(workspace, run).values() if r.source.from_labels)
    if all(found.scored == run.cases for found in rated_on):
        return  # every case is labelled, so there is nothing to estimate
    words, pickers = st.container(), st.columns(4)
    with pickers[0]:
        ledger = load_queue_labels(workspace, routes.choice("Labels from", "queue", queues))
    with words:
        heading(f"What {label_source(ledger)} would say of the whole run", level=2)
    try:
        criteria = final_labels_of(ledger)
        with pickers[1]:
            labels = criteria[routes.choice("Criterion", "criterion", list(criteria))]
        with pickers[2]:
            metric = routes.choice("Helped by", "helper", metrics)
        found = ppi_estimate(ledger, run, labels.name, metric)
        with pickers[3]:
            width = labels.bounds[1] - labels.bounds[0]
            offered = [f"{share * width:g}" for share in _PRECISIONS]
            usual = f"{found.precision:g}"
            chosen = routes.choice("Precision", "precision", offered, usual, describe="±{}".format)
        found = replace(found, precision=float(chosen))
    except InputError as error:
        notice(str(error), "warn")
        return
    show("meta_eval/ppi_estimate", estimate=found)
    may_queue = found.to_queue and workspace.actor.may("manage")
    if may_queue and st.button(f"Queue {pluralize(found.to_queue, 'more random case')}"):
        with forms.attempt():
            added = queue_more_cases(workspace, found)
            forms.succeed(f"Added {pluralize(added, 'random case')} to {found.queue.name}.")
