"""Metrics: what each means and requires, and the labels, the speed and the cost in depth."""

import streamlit as st

from ragjury._features.results import load_results
from ragjury._ui.frame import shell
from ragjury._ui.results import metrics
from ragjury._ui.results.unfinished import warn_if_unfinished
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show
from ragjury._ui.widgets.wordings import explain_wordings_of_runs

TABS = {"": "All metrics", "labels": "Predicted labels", "operations": "Speed and cost"}

with shell.open_page("metrics") as workspace:
    run = shell.linked_run(workspace)
    results = load_results(workspace, run)
    title_column, run_column = st.columns([4, 1])
    with run_column:
        shell.pick_run(workspace, run)
    warn_if_unfinished(workspace, run)

    tab = routes.one_of("Tab", "view", list(TABS), describe=TABS.__getitem__)
    show("widgets/tabs", page="metrics", params={"run": run.name}, tabs=TABS, current=tab)
    if tab == "labels":
        summary = metrics.labels_tab(workspace, run, results)
    elif tab == "operations":
        summary = metrics.speed_and_cost_tab(workspace, run, results)
    else:
        explain_wordings_of_runs(workspace, run)
        summary = metrics.all_metrics_tab(workspace, run, results)

    # The title states what the tab found, so it is filled in last.
    with title_column:
        heading(summary.title, summary.lead)
