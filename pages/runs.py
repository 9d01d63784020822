"""Runs: the experiment table, its plots, runs side by side, and one run in depth."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._render.compare import leaderboard_heading, leaderboard_warnings
from ragjury._ui.experiments import actions, plots, selection, side_by_side, table
from ragjury._ui.frame import shell
from ragjury._ui.results import human_estimate, repeats, runs
from ragjury._ui.results.unfinished import warn_if_unfinished
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.wordings import explain_wordings_of_runs

with shell.open_page("runs") as workspace:
    run, stored = selection.selected_run(workspace)
    view = selection.tabs(run)
    with_archived = bool(routes.value_of("archived"))
    leaderboard = build_leaderboard(workspace, run, with_archived=with_archived)

    words, pickers = st.columns([4.2, 1.3])
    with pickers:
        if view in ("run", "repeats"):
            shell.pick_run(workspace, run, also_resets=selection.OF_DATASET)
        else:
            selection.pick_dataset(run, stored)

    if view == "parameters":
        plots.effect_tab(workspace, leaderboard, words)
        st.stop()
    if view == "pareto":
        plots.pareto_tab(workspace, leaderboard, words)
        st.stop()
    if view == "cases":
        side_by_side.tab(workspace, leaderboard, run, words)
        st.stop()

    results = leaderboard.results[run.name]
    primary = leaderboard.primary
    if view == "repeats":
        repeats.tab(workspace, run, results, primary, (words, pickers))
        st.stop()
    if view == "run":
        with words:
            heading(run.name, f"From {run.source}, on {run.basis}.")
            show("experiments/details", run=run)
        actions.buttons(workspace, run)
        show("widgets/figures", run=run, results=primary.results)
        explain_wordings_of_runs(workspace, run)
    else:
        metric = None
        if leaderboard.metrics:
            with pickers:
                options = primary.lead(leaderboard.metrics)
                default = runs.default_ranking(workspace, leaderboard)
                resets = ("page", "sort", "order")
                metric = routes.choice("Rank by", "metric", options, default, resets=resets)
            with words:
                top_two = runs.top_two(workspace, leaderboard, metric)
                heading(*leaderboard_heading(leaderboard, metric, top_two))
        else:
            with words:
                heading("These runs have no scores yet", "The Scoring page adds them.")
        for warning in leaderboard_warnings(leaderboard):
            notice(warning, "warn")
        table.section(workspace, leaderboard, run, metric)
        explain_wordings_of_runs(workspace, *leaderboard.runs)

        name_column, run_column = st.columns([4.2, 1.3], vertical_alignment="bottom")
        with name_column:
            heading(f"A closer look at {run.name}", f"From {run.source}, on {run.basis}.", level=2)
            show("experiments/details", run=run)
        with run_column:
            shell.pick_run(workspace, run, also_resets=selection.OF_DATASET)

    warn_if_unfinished(workspace, run)
    repeats.of_run(workspace, run, results, primary)
    runs.subgroups(workspace, run, results, primary)
    runs.distributions(workspace, run, results, primary)
    human_estimate.section(workspace, run)
    runs.robustness(workspace, run, primary)
    show("results/import_notes", run=run)
    runs.links_onward(run, results, is_in_depth=view == "run")
