"""Telling apart the metrics of a reworded criterion, on any page that may show them."""

from ragjury._core.workspace import Workspace
from ragjury._features.review import RewordedCriterion, reworded_in_queue, reworded_in_runs
from ragjury._records.run import RunInfo
from ragjury._render import wordings
from ragjury._ui.widgets.markup import show


def explain_wordings_of_runs(workspace: Workspace, *runs: RunInfo) -> None:
    """Say which wording each metric stands for, if these runs have a reworded criterion."""
    _show(reworded_in_runs(workspace, runs), "has labels here")


def explain_wordings_of_queue(workspace: Workspace, queue: str, *, by_models: bool) -> None:
    """Say which wording is a queue's, if one of its criteria has several."""
    _show(reworded_in_queue(workspace, queue, by_models=by_models), "this queue")


def _show(reworded: list[RewordedCriterion], in_view_badge: str) -> None:
    if reworded:
        show("review/wordings", reworded=reworded, in_view_badge=in_view_badge, text=wordings)
