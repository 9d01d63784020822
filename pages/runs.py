"""Runs: which run is best, and then one run by subgroup and in depth."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._render.compare import leaderboard_heading, leaderboard_warnings
from ragjury._ui.frame import shell
from ragjury._ui.results import human_estimate, runs
from ragjury._ui.results.unfinished import warn_if_unfinished
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    leaderboard = build_leaderboard(workspace, run)
    results = leaderboard.results[run.name]
    primary = leaderboard.primary

    heading_column, run_column, metric_column = st.columns([3.4, 1, 1])
    with run_column:
        shell.pick_run(workspace, run)
    if leaderboard.metrics:
        with metric_column:
            options = primary.lead(leaderboard.metrics)
            default = runs.default_ranking(workspace, leaderboard)
            metric = routes.choice("Rank by", "metric", options, default)
        verdicts = runs.verdicts(workspace, leaderboard, metric)
        with heading_column:
            heading(*leaderboard_heading(leaderboard, metric, verdicts))
        for warning in leaderboard_warnings(leaderboard):
            notice(warning, "warn")
        runs.leaderboard_table(leaderboard, run, metric, verdicts)
    else:
        with heading_column:
            heading("These runs have no scores yet", "The Scoring page adds them.")

    warn_if_unfinished(workspace, run)
    runs.subgroups(workspace, run, results, primary)
    runs.distributions(workspace, run, results, primary)
    human_estimate.section(workspace, run)

    heading(f"How {run.name} was made", f"From {run.source}, on {run.basis}.", level=2)
    show("results/import_notes", run=run)
    if "parameters" in run.provenance:
        runs.provenance(workspace, run, primary)
    runs.links_to_metrics(run, results)
