"""What would people say of the whole run?"""

from dataclasses import replace

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count
from ragjury._features.meta_eval import ppi as estimating
from ragjury._features.results import summary as results
from ragjury._features.review import adjudication
from ragjury._features.review import final_labels as rated
from ragjury._records.run import RunInfo
from ragjury._ui.widgets import forms as actions
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, notice, show

# Shares of the rating's scale.
_PRECISIONS = (0.15, 0.1, 0.05, 0.03, 0.02, 0.01)


def section(workspace: Workspace, run: RunInfo) -> None:
    queues = estimating.queues_with_labels(workspace, run)
    if not (queues and (metrics := estimating.usable_metrics(workspace, run))):
        return
    rated_on = (
        r.aggregate for r in results.results(workspace, run).values() if r.source.from_labels
    )
    if all(found.scored == run.cases for found in rated_on):
        return  # every case is labelled, so there is nothing to estimate
    words, pickers = st.container(), st.columns(4)
    with pickers[0]:
        ledger = adjudication.ledger(workspace, links.choice("Labels from", "queue", queues))
    with words:
        heading(f"What {rated.whose(ledger)} would say of the whole run", level=2)
    try:
        criteria = rated.rated(ledger)
        with pickers[1]:
            labels = criteria[links.choice("Criterion", "criterion", list(criteria))]
        with pickers[2]:
            metric = links.choice("Helped by", "helper", metrics)
        found = estimating.estimate(ledger, run, labels.name, metric)
        with pickers[3]:
            width = labels.bounds[1] - labels.bounds[0]
            offered = [f"{share * width:g}" for share in _PRECISIONS]
            usual = f"{found.precision:g}"
            chosen = links.choice("Precision", "precision", offered, usual, describe="±{}".format)
        found = replace(found, precision=float(chosen))
    except InputError as error:
        notice(str(error), "warn")
        return
    show("estimate", estimate=found)
    may_queue = found.to_queue and workspace.actor.may("manage")
    if may_queue and st.button(f"Queue {count(found.to_queue, 'more random case')}"):
        with actions.attempt():
            added = estimating.queue_more(workspace, found)
            actions.succeed(f"Added {count(added, 'random case')} to {found.queue.name}.")
