"""The Monitoring page's tab of users' problem reports, open and resolved."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import (
    ProblemReport,
    list_problem_reports,
    reopen_problem_report,
    resolve_problem_report,
)
from ragjury._features.results import load_cases
from ragjury._formatting import pluralize
from ragjury._records.case import is_erased_id
from ragjury._records.run import RunInfo
from ragjury._records.stream import StreamInfo
from ragjury._render.monitoring import no_problem_reports
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_REPORTS_PER_PAGE = 8
_SPANS = {"": "All time", "period": "The chosen period"}


def report_list(workspace: Workspace, stream: StreamInfo, period: RunInfo) -> None:
    """Draw a page of the stream's reports, each with the controls to resolve or reopen it."""
    title_column, span_column, picker_column = st.columns([3.4, 1, 1], vertical_alignment="bottom")
    with span_column:
        # The default ignores the chosen period, so that an open report never drops out of sight.
        span = routes.choice("Answers of", "span", list(_SPANS), describe=_SPANS.__getitem__)
    run = period if span else workspace.run(stream.name)
    all_reports = list_problem_reports(workspace, run)
    open_reports = [report for report in all_reports if report.is_open]
    resolved_reports = [report for report in all_reports if report.resolution]
    reports_by_state = {"open": open_reports, "resolved": resolved_reports, "all": all_reports}

    with picker_column:
        state = routes.choice("State", "state", list(reports_by_state), describe=str.title)
    with title_column:
        title = f"{pluralize(len(open_reports), 'open report')}, {len(resolved_reports):,} resolved"
        lead = no_problem_reports(run)
        if all_reports:
            lead = (
                f"These are the reports on the answers of {_SPANS[span].lower()}. "
                f"The queue “{stream.reports_queue}” also hands them to reviewers while it is open."
            )
        heading(title, lead, 2)

    reports, page, pages = routes.paged(reports_by_state[state], _REPORTS_PER_PAGE)
    cases = load_cases(workspace, {report.output_id for report in reports})
    may_resolve = (
        bool(reports)
        and workspace.actor.may("annotate")
        and auth.has_name(workspace, "your decisions")
    )
    for report in reports:
        with st.container(border=True):
            case = cases[report.output_id]
            show("monitoring/problem_report", report=report, case=case, run=stream.name)
            if may_resolve and not is_erased_id(case.id):
                _controls(workspace, stream, report)
    show("widgets/pager", path="monitoring", page=page, pages=pages)


def _controls(workspace: Workspace, stream: StreamInfo, report: ProblemReport) -> None:
    key = f"{workspace.db.display_name} report {report.number}"
    if report.resolution is None:
        _resolve_form(workspace, stream, report, key)
        return
    is_resolver = report.resolution.reviewer.casefold() == workspace.author.casefold()
    if is_resolver and st.button("Reopen", key):
        with forms.attempt():
            reopen_problem_report(workspace, stream.name, report.number)
            forms.succeed(f"Report {report.number} is open again.")


def _resolve_form(
    workspace: Workspace, stream: StreamInfo, report: ProblemReport, key: str
) -> None:
    with st.form(key, border=False, enter_to_submit=False), st.container(horizontal=True):
        comment = st.text_input("Comment", placeholder="Comment", label_visibility="collapsed")
        is_upheld = st.form_submit_button("Resolve: a real problem")
        is_dismissed = st.form_submit_button("Resolve: no problem")
    if is_upheld or is_dismissed:
        with forms.attempt():
            resolve_problem_report(workspace, stream.name, report.number, is_upheld, comment)
            forms.succeed(f"Resolved report {report.number}.")
