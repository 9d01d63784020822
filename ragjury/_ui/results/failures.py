"""The parts of the Failures page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.comments import Complaints, group_by_wording
from ragjury._features.failures import DEFAULT_TOP, FailureAnalysis, FailureCause, analyse_failures
from ragjury._features.results import load_cases, results_revision
from ragjury._records.review import CommentScope
from ragjury._records.run import RunInfo
from ragjury._render.failures import CAUSE_TEXTS
from ragjury._render.labels.comments import describe_grouping
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_DEPTHS = ["1", "3", "5", "10", "20"]
_DEPTH_LABEL = "Passages that count"
_CASES_PER_PAGE = 10


def pick_top(run: RunInfo) -> int:
    """Draw the drop-down of how many passages count as the top, unless an agent retrieves none."""
    if "tool_calls" in run.columns and {"contexts", "context_ids"}.isdisjoint(run.columns):
        return linked_top()
    return int(routes.choice(_DEPTH_LABEL, "top", _DEPTHS, str(DEFAULT_TOP)))


def linked_top() -> int:
    """How many passages count as the top, for a page that has no drop-down for it."""
    return int(routes.one_of(_DEPTH_LABEL, "top", _DEPTHS, str(DEFAULT_TOP)))


def link_to_list(position: int) -> str:
    """The link back to the page of the URL's cause that has the case at this position, from 1."""
    page = (position - 1) // _CASES_PER_PAGE + 1
    params = routes.kept("run", "top", "cause")
    return routes.link("failures", **params, page=page if page > 1 else None)


def cached_analysis(workspace: Workspace, run: RunInfo, top: int) -> FailureAnalysis:
    """Analyse the run's failures, or reuse the analysis while its scores are unchanged."""
    return _analyse(results_revision(workspace, run), top, workspace, run)


@st.cache_data(max_entries=20, show_spinner=False)
def _analyse(revision: str, top: int, _workspace: Workspace, _run: RunInfo) -> FailureAnalysis:
    return analyse_failures(_workspace, _run, top)


def show_complaints(workspace: Workspace, complaints: Complaints) -> None:
    """Show the themes of the comments on the run's answers, and offer to group the new ones."""
    run = complaints.run
    show("failures/complaints", complaints=complaints, run=run)
    if complaints.ungrouped and workspace.actor.may("edit") and st.button("Group the new comments"):
        with forms.attempt():
            forms.succeed(
                describe_grouping(group_by_wording(workspace, CommentScope(run=run.name)))
            )


def cases_of_cause(workspace: Workspace, analysis: FailureAnalysis) -> None:
    """Let the user choose one of the causes, and list its cases."""
    title_column, picker_column = st.columns([4, 1.4], vertical_alignment="bottom")
    titles = {cause.value: CAUSE_TEXTS[cause].title for cause in analysis.outputs}
    with picker_column:
        chosen = routes.choice("Cause", "cause", list(titles), describe=titles.__getitem__)
    cause = FailureCause(chosen)
    with title_column:
        heading(
            f"The cases of “{titles[chosen].lower()}”, worst first",
            CAUSE_TEXTS[cause].remedy,
            level=2,
        )
    output_ids, page, pages = routes.paged(analysis.outputs[cause], _CASES_PER_PAGE)
    cases = load_cases(workspace, output_ids)
    show(
        "failures/failing_cases",
        run=analysis.run,
        failures=analysis,
        cases=cases,
        cause=cause,
        page=page,
        pages=pages,
    )
