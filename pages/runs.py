"""Runs: a leaderboard, then one run in depth."""

from ragjury._core import leaderboard
from ragjury._ui import estimating, runs, shell

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    board = leaderboard.board(workspace, run)
    found = board.results[run.name]

    runs.leaderboard(workspace, board, run)
    estimating.section(workspace, run)
    runs.distributions(workspace, run, found)
    runs.heat_map(workspace, run, found)
    runs.onward(run, found)
