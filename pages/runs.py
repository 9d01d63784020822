"""Runs: a leaderboard, then one run in depth."""

from ragjury._features.compare import build_leaderboard
from ragjury._ui.frame import shell
from ragjury._ui.results import human_estimate, runs

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    board = build_leaderboard(workspace, run)
    found = board.results[run.name]

    runs.leaderboard(workspace, board, run)
    human_estimate.section(workspace, run)
    runs.distributions(workspace, run, found)
    runs.heat_map(workspace, run, found)
    runs.onward(run, found)
