"""Overview: the latest run against the acceptance criteria, and the trend across runs."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._features.gate import check_gate
from ragjury._render.gate import overview_heading
from ragjury._ui.frame import shell
from ragjury._ui.results import overview
from ragjury._ui.widgets.markup import heading, notice, show

with shell.open_page("") as workspace:
    run = shell.linked_run(workspace)
    leaderboard = build_leaderboard(workspace, run)
    outcome = check_gate(workspace, run)

    heading_column, picker_column = st.columns([4, 1])
    with heading_column:
        heading(*overview_heading(outcome))
        for note in run.notes:
            notice(note, "warn")
    with picker_column:
        shell.pick_run(workspace, run)
        overview.report_button(workspace, run)

    show("gate/criteria", run=run, outcome=outcome)
    overview.human_ratings(run, leaderboard.results[run.name])
    overview.trend(leaderboard, outcome.criteria)
