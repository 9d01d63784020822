"""Runs: a leaderboard, then one run in depth."""

from ragjury._core import leaderboard
from ragjury._ui import runs, shell
from ragjury._ui.markup import heading, show

with shell.open_page("runs") as workspace:
    run = shell.linked_run(workspace)
    board = leaderboard.board(workspace, run.dataset)
    found = board.results[run.name]

    runs.leaderboard(workspace, board, run)
    runs.distributions(workspace, run, found)
    runs.heat_map(workspace, run, found)
    heading("Every metric", "Choose one to see its worst cases.", 2)
    show("metric_table", run=run, results=list(found.values()))
