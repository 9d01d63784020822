"""The notice that keeps a run whose scoring stopped from looking complete."""

from ragjury._core.workspace import Workspace
from ragjury._features.scoring import unfinished_scoring
from ragjury._records.run import RunInfo
from ragjury._render.scoring import explain_unfinished
from ragjury._ui.widgets.markup import show


def warn_if_unfinished(workspace: Workspace, run: RunInfo) -> None:
    """Say what stopped the run's scoring, if something did, and link to where it resumes."""
    if unfinished := unfinished_scoring(workspace, run):
        show("results/unfinished", run=run, text=explain_unfinished(unfinished))
