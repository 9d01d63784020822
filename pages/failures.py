"""Failures: why a run's cases fail, where, and what to fix first."""

from ragjury._ui import failures, shell

with shell.open_page("failures") as workspace:
    failures.page(workspace, shell.linked_run(workspace))
