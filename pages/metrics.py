"""Metrics: what each means and needs, and the labels, the speed and the cost in depth."""

from ragjury._features.results import load_results
from ragjury._ui.frame import shell
from ragjury._ui.results import metrics

with shell.open_page("metrics") as workspace:
    run = shell.linked_run(workspace)
    metrics.page(workspace, run, load_results(workspace, run))
