"""The parts of the Failures page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.failures import FailureAnalysis, FailureCause, analyse_failures
from ragjury._features.results import load_cases, results_revision
from ragjury._records.run import RunInfo
from ragjury._render.failures import CAUSE_TEXTS
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

_CASES_PER_PAGE = 10


def cached_analysis(workspace: Workspace, run: RunInfo, top: int) -> FailureAnalysis:
    """Analyse the run's failures, or reuse the analysis while its scores are unchanged."""
    return _analyse(results_revision(workspace, run), top, workspace, run)


@st.cache_data(max_entries=20, show_spinner=False)
def _analyse(revision: str, top: int, _workspace: Workspace, _run: RunInfo) -> FailureAnalysis:
    return analyse_failures(_workspace, _run, top)


def cases_of_cause(workspace: Workspace, analysis: FailureAnalysis) -> None:
    """Let the user choose one of the causes, and list its cases."""
    title_column, picker_column = st.columns([4, 1.4], vertical_alignment="bottom")
    titles = {cause.value: CAUSE_TEXTS[cause].title for cause in analysis.outputs}
    with picker_column:
        chosen = routes.choice("Cause", "cause", list(titles), describe=titles.__getitem__)
    cause = FailureCause(chosen)
    with title_column:
        heading(f"The cases of “{titles[chosen].lower()}”", CAUSE_TEXTS[cause].remedy, level=2)
    output_ids, page, pages = routes.paged(analysis.outputs[cause], _CASES_PER_PAGE)
    cases = load_cases(workspace, output_ids).values()
    show(
        "failures/failing_cases", run=analysis.run, cases=cases, cause=cause, page=page, pages=pages
    )
