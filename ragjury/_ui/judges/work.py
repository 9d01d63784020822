"""Starting and watching the Judges page's work, which a worker does once its cost is accepted."""

from collections.abc import Mapping

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.judges import JudgeReport, submit_judge_work
from ragjury._records.job import JobKind, JudgeRequest, JudgeWork
from ragjury._records.judge import NamedJudge, Origin
from ragjury._render.judges import WORK
from ragjury._ui.widgets import forms, job_progress
from ragjury._ui.widgets.judge_controls import budget_input, judge_or_problem
from ragjury._ui.widgets.markup import notice, show


def buttons(
    workspace: Workspace,
    report: JudgeReport,
    offers: Mapping[JudgeWork, str],
    runs: list[str] | None = None,
    sample: int | None = None,
) -> None:
    """Offer work with the version, by its buttons' labels. A click leads to its cost first."""
    if not (offers and workspace.actor.may("manage")):
        return
    if report.version.origin is Origin.RECORDED:
        st.caption(
            "A recorded version cannot be asked. Under Versions, save one with a real model."
        )
        return
    connected, problem = judge_or_problem(report.version.definition.model)
    if not connected:
        show("scoring/connect_judge", problem=problem)
        return
    latest = jobs.latest(workspace, JobKind.JUDGE)
    if latest and latest.is_open:
        return
    last_budget = latest.request_as(JudgeRequest).budget if latest else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = [
            work
            for number, (work, label) in enumerate(offers.items())
            if st.button(label, type="secondary" if number else "primary")
        ]
        budget = budget_input(workspace, last_budget, width=170)
    if chosen:
        judge = report.judge.name
        # Only a version that beats the one in force can be recommended, so learning starts there.
        version = report.judge.number_in_force if chosen[0] == "learn" else report.version.number
        with forms.attempt():
            submit_judge_work(
                workspace, JudgeRequest(judge, version, chosen[0], budget, runs or [], sample)
            )
            st.rerun()


def latest_job(workspace: Workspace, judge: NamedJudge) -> None:
    """Show the open job, or else how this judge's latest one ended."""
    # One container, so that the rest of the page keeps its place.
    with st.container():
        job = jobs.latest(workspace, JobKind.JUDGE) if workspace.actor.may("manage") else None
        if job is None:
            return
        request = job.request_as(JudgeRequest)
        if job.is_open:
            job_progress.watch(
                workspace, job, lambda current: _title(current.request_as(JudgeRequest))
            )
        elif request.judge == judge.name and job.state == "cancelled" and job.usage.calls:
            notice(f"{_title(request)}, was cancelled after {job.usage}. The replies are kept.")
        elif request.judge == judge.name and job.message:
            notice(f"{_title(request)}. {job.message}", "bad" if job.state == "failed" else "plain")


def _title(request: JudgeRequest) -> str:
    return f"{WORK[request.work]}, with version {request.version} of {request.judge}"
