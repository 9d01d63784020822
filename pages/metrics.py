"""Metrics: what each means and needs, and the labels, the speed and the cost in depth."""

from ragjury._core import results
from ragjury._ui import metrics, shell

with shell.open_page("metrics") as workspace:
    run = shell.linked_run(workspace)
    metrics.page(workspace, run, results.results(workspace, run))
