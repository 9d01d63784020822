"""Failures: why a run's cases fail, where, and what to fix first."""

from ragjury._ui.frame import shell
from ragjury._ui.results import failures

with shell.open_page("failures") as workspace:
    failures.page(workspace, shell.linked_run(workspace))
