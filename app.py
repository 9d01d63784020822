"""Overview: whether a run passes the gate, its primary metrics, and the trend across runs."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._render.gate import gate_summary, gate_title
from ragjury._render.golden.datasets import withdrawn_notes
from ragjury._ui.frame import shell
from ragjury._ui.results import overview, repeats
from ragjury._ui.results.unfinished import warn_if_unfinished
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.wordings import explain_wordings_of_runs

with shell.open_page("") as workspace:
    run = shell.linked_run(workspace)
    leaderboard = build_leaderboard(workspace, run)

    heading_column, baseline_column, run_column = st.columns([3.4, 1, 1])
    with run_column:
        shell.pick_run(workspace, run)
    with baseline_column:
        baseline = overview.pick_baseline(workspace, run)
    outcome, baseline = overview.checked_gate(workspace, run, baseline)
    with heading_column:
        heading(gate_title(outcome), gate_summary(outcome))
    with run_column:
        overview.report_button(workspace, run, baseline)

    warn_if_unfinished(workspace, run)
    for note in withdrawn_notes(run):
        notice(note, "warn")
    overview.verdict(workspace, outcome)
    show("results/primary", run=run, primary=leaderboard.primary, outcome=outcome)
    repeats.of_run(workspace, run, leaderboard.results[run.name], leaderboard.primary)
    show("gate/criteria", run=run, primary=leaderboard.primary, outcome=outcome)
    show("results/import_notes", run=run)
    overview.human_ratings(run, leaderboard.results[run.name])
    explain_wordings_of_runs(workspace, *leaderboard.runs)
    overview.trend(leaderboard, outcome)
