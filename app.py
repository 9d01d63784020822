"""Overview: the latest run against the acceptance criteria, and the trend across runs."""

import streamlit as st

from ragjury._core import acceptance, leaderboard
from ragjury._ui import overview, shell

with shell.open_page("") as workspace:
    run = shell.linked_run(workspace)
    board = leaderboard.board(workspace, run.dataset)
    criteria = acceptance.load_criteria(workspace.settings)
    assessment = acceptance.assess(criteria, board.results[run.name])

    words, picker = st.columns([4, 1])
    with words:
        overview.verdict(run, assessment)
    with picker:
        shell.pick_run(workspace, run)
    overview.criteria(workspace, run, assessment)
    overview.trend(board, criteria)
