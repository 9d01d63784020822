"""A case's history across the runs on its dataset, at the foot of its page."""

from collections.abc import Iterable
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.experiments import case_history, varying_parameters
from ragjury._features.results import PrimaryMetrics
from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._render.experiments import history_rows
from ragjury._ui.widgets.downloads import TableRows
from ragjury._ui.widgets.markup import show

_MAX_RUNS = 30


def section(workspace: Workspace, run: RunInfo, case: Case, primary: PrimaryMetrics) -> None:
    """Show the case's answer and primary scores in each run, if another run has it."""
    history = case_history(workspace, run, case.id, primary.names, _MAX_RUNS)

    def all_rows() -> Iterable[dict[str, Any]]:
        whole = case_history(workspace, run, case.id, primary.names)
        return list(history_rows(whole, primary.names))[::-1]

    if history.runs[1:]:
        show(
            "experiments/case_history",
            TableRows("case-history", all_rows),
            history=history,
            run=run,
            case=case,
            metrics=[result.metric for result in primary.results],
            varying=varying_parameters([of_run.run for of_run in history.runs]),
        )
