"""Overview: the latest run against the acceptance criteria, and the trend across runs."""

import streamlit as st

from ragjury._features.compare import build_leaderboard
from ragjury._features.gate import check_gate
from ragjury._ui.frame import shell
from ragjury._ui.results import overview
from ragjury._ui.widgets.markup import show

with shell.open_page("") as workspace:
    run = shell.linked_run(workspace)
    board = build_leaderboard(workspace, run)
    assessment = check_gate(workspace, run)

    words, picker = st.columns([4, 1])
    with words:
        overview.verdict(run, assessment)
    with picker:
        shell.pick_run(workspace, run)
        overview.report_button(workspace, run)
    show("gate/criteria", run=run, assessment=assessment)
    overview.ratings(workspace, run)
    overview.trend(board, assessment.criteria)
