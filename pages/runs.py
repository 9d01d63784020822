"""Runs: a leaderboard, then one run in depth."""

from ragjury._features.compare import leaderboard
from ragjury._ui.frame import shell
from ragjury._ui.results import human_estimate as estimating
from ragjury._ui.results import runs

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    board = leaderboard.board(workspace, run)
    found = board.results[run.name]

    runs.leaderboard(workspace, board, run)
    estimating.section(workspace, run)
    runs.distributions(workspace, run, found)
    runs.heat_map(workspace, run, found)
    runs.onward(run, found)
