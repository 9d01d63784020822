"""Users' problem reports, open and resolved."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import (
    ProblemReport,
    TimeSeries,
    list_problem_reports,
    reopen_problem_report,
    resolve_problem_report,
)
from ragjury._features.results import load_cases
from ragjury._formatting import pluralize
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_A_PAGE = 8


def section(workspace: Workspace, found: TimeSeries) -> None:
    # An open report must not drop out of sight as the period moves on.
    every = list_problem_reports(workspace, workspace.run(found.stream.name))
    by_state = {
        "open": [report for report in every if not report.resolution],
        "resolved": [report for report in every if report.resolution],
    }
    words, picker = st.columns([4.4, 1], vertical_alignment="bottom")
    with picker:
        state = routes.choice("State", "state", list(by_state), describe=str.title)
    with words:
        title = (
            f"{pluralize(len(by_state['open']), 'open report')}, "
            f"{len(by_state['resolved']):,} resolved"
        )
        lead = f"Of all time. Reviewers also find them in the queue “{found.stream.reports_queue}”."
        heading(title, lead if every else "Nobody has reported a problem.", 2)
    reports, number, pages = routes.paged(by_state[state], _A_PAGE)
    cases = load_cases(workspace, {report.output_id for report in reports})
    may_judge = workspace.actor.may("annotate") and reports
    is_named = may_judge and auth.has_name(workspace, "your decisions")
    for report in reports:
        with st.container(border=True):
            show(
                "monitoring/problem_report",
                report=report,
                case=cases[report.output_id],
                run=found.stream.name,
            )
            if is_named:
                _decision(workspace, found.stream.name, report)
    show("widgets/pager", path="monitoring", page=number, pages=pages)


def _decision(workspace: Workspace, stream: str, report: ProblemReport) -> None:
    key = f"{workspace.db.display_name} report {report.number}"
    if report.resolution:
        is_own = report.resolution.reviewer.casefold() == workspace.author.casefold()
        if is_own and st.button("Reopen", key):
            with forms.attempt():
                reopen_problem_report(workspace, stream, report.number)
                forms.succeed(f"Report {report.number} is open again.")
        return
    with st.form(key, border=False, enter_to_submit=False), st.container(horizontal=True):
        comment = st.text_input("Comment", placeholder="Comment", label_visibility="collapsed")
        is_upheld = st.form_submit_button("Resolve: a real problem")
        is_dismissed = st.form_submit_button("Resolve: no problem")
    if is_upheld or is_dismissed:
        with forms.attempt():
            resolve_problem_report(workspace, stream, report.number, is_upheld, comment)
            forms.succeed(f"Resolved report {report.number}.")
