"""Scoring: add metrics to a run, watch the job, and see what the judge has cost."""

from ragjury._ui.frame import shell
from ragjury._ui.run import scoring

with shell.open_page("scoring") as workspace:
    scoring.page(workspace, shell.linked_run(workspace))
