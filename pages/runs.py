"""Runs: a leaderboard, then one run in depth."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._render.compare import leaderboard_heading, leaderboard_warnings
from ragjury._ui.frame import shell
from ragjury._ui.results import human_estimate, runs
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    leaderboard = build_leaderboard(workspace, run)
    results = leaderboard.results[run.name]

    heading_column, run_column, metric_column = st.columns([3.4, 1, 1])
    with run_column:
        shell.pick_run(workspace, run)
    if leaderboard.metrics:
        with metric_column:
            default_metric = leaderboard.default_metric(run)
            metric = routes.choice("Rank by", "metric", list(leaderboard.metrics), default_metric)
        with heading_column:
            heading(*leaderboard_heading(leaderboard, metric))
        for warning in leaderboard_warnings(leaderboard):
            notice(warning, "warn")
        runs.leaderboard_table(leaderboard, run, metric)
    else:
        with heading_column:
            heading("These runs have no scores yet", "The Scoring page adds them.")

    human_estimate.section(workspace, run)

    heading(
        f"Inside {run.name}",
        f"How the cases spread on each leading metric. From {run.source}, on {run.basis}.",
        level=2,
    )
    for note in run.notes:
        notice(note, "warn")
    if run.provenance:
        runs.provenance(workspace, run, results)
    runs.distributions(workspace, run, results)
    runs.heat_map(workspace, run, results)
    runs.links_to_metrics(run, results)
