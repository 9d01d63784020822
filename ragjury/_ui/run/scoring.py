"""What is being scored, how long will it take, and what does it cost?"""

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import error_notes, judge_usage, load_results
from ragjury._features.review import rubric_versions, why_rubric_misfits
from ragjury._features.scoring import (
    PlanRequest,
    ScoringOptions,
    connected_judge,
    plan_scoring,
    submit_scoring,
)
from ragjury._formatting import pluralize
from ragjury._records.job import Job, ScoreRequest
from ragjury._records.run import Result, RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_MOST_JOBS = 20
# The tone and the words of each state.
_STATES = {
    "queued": ("plain", "Waiting for a worker"),
    "ready": ("warn", "Waiting to be started"),
    "running": ("plain", "Running"),
    "done": ("good", "✓ Done"),
    "over_budget": ("warn", "Stopped at the budget"),
    "cancelled": ("warn", "Cancelled"),
    "interrupted": ("warn", "Interrupted"),
    "failed": ("bad", "✕ Failed"),
}


def page(workspace: Workspace, run: RunInfo) -> None:
    may_manage = workspace.actor.may("manage")
    if may_manage:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
    latest = next(iter(jobs.list_jobs(workspace, run, 1)), None)
    found = [r for r in load_results(workspace, run).values() if not r.source.from_labels]
    pending, errors = _unsettled(found)
    try:
        judge, problem = connected_judge(), ""
    except InputError as error:
        judge, problem = None, str(error)

    words, picker = st.columns([4, 1])
    with words:
        lead = "No judge is connected, so only the metrics that need none can be added."
        if judge:
            lead = f"The judge is {judge}. Replies are kept, so nothing is paid for twice."
        heading(_headline(run, latest, len(found), pending, errors), lead if may_manage else "")
    with picker:
        shell.pick_run(workspace, run)

    if latest and latest.is_open:
        _watch(workspace, run, latest)
    else:
        if latest and latest.state == "failed":
            notice(latest.message, "bad")
        for note in error_notes(workspace, run):
            notice(note, "warn")
        if may_manage:
            budget = latest.request_as(ScoreRequest).budget if latest else None
            budget = workspace.settings.judge.budget if budget is None else budget
            _controls(workspace, run, found, budget, has_judge=bool(judge))
            if not judge:
                show("scoring/connect_judge", problem=problem)
        if shown := [
            r for r in found if r.source.judge or r.aggregate.errors or r.aggregate.pending
        ]:
            heading("Judged and unfinished metrics", "Choose one to see the verdicts behind it.", 2)
            show("results/metric_table", run=run, results=shown)
    if listed := jobs.list_jobs(workspace, limit=_MOST_JOBS):
        usage = judge_usage(workspace, run)
        is_settled = usage.calls and not (latest and latest.is_open)
        heading("Latest jobs", f"Judging {run.name} has taken {usage}." if is_settled else "", 2)
        show("scoring/jobs", jobs=listed, states=_STATES)


def _unsettled(found: list[Result]) -> tuple[int, int]:
    """How many scores are pending, and how many are errors."""
    return sum(r.aggregate.pending for r in found), sum(r.aggregate.errors for r in found)


def _headline(run: RunInfo, job: Job | None, metrics: int, pending: int, errors: int) -> str:
    if job and job.state == "ready":
        return f"Scoring {run.name} is ready to start"
    if job and job.is_open:
        return f"{run.name} is being scored"
    if pending:
        return f"{run.name} has {pluralize(pending, 'score')} still to work out"
    with_errors = f", with {pluralize(errors, 'error')}" if errors else ""
    return f"{run.name} is scored on {pluralize(metrics, 'computed metric')}{with_errors}"


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, size in (("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return f"about {pluralize(round(seconds / size), unit)} left"
    return f"about {pluralize(max(round(seconds), 1), 'second')} left"


def _watch(workspace: Workspace, run: RunInfo, job: Job) -> None:
    may_manage = workspace.actor.may("manage")

    def draw() -> bool:
        if may_manage:
            jobs.ensure_worker(workspace, demo=routes.in_demo())
        for now in jobs.list_jobs(workspace, run, 1):
            show("scoring/job", job=now, states=_STATES, time_left=_time_left(now.seconds_left))
            return (now.id, now.state) == (job.id, job.state)
        return False

    job_progress.follow(draw)
    if may_manage:
        with st.container(horizontal=True):
            starts = job.state == "ready" and st.button("Start", type="primary")
            cancels = st.button("Cancel", disabled=job.cancelling)
        if starts or cancels:
            with forms.attempt():
                (jobs.accept if starts else jobs.cancel)(workspace, job)
                st.rerun()


def _controls(
    workspace: Workspace,
    run: RunInfo,
    found: list[Result],
    last_budget: float | None,
    *,
    has_judge: bool,
) -> None:
    pending, errors = _unsettled(found)
    choice = plan_scoring(workspace, PlanRequest(run.columns, ScoringOptions("all"), run))
    done = {(result.metric.name, result.source.fingerprint) for result in found}
    offers = {
        offer.metric.name: offer
        for offer in sorted(choice.metrics, key=lambda offer: not offer.is_judged)
        if (offer.metric.name, offer.fingerprint) not in done
    }
    known = {name: history[-1] for name, history in rubric_versions(workspace).items()}
    with st.container(border=True):
        what, which, money = st.columns([2.6, 1.2, 1])
        names = what.multiselect(
            "Metrics to add",
            list(offers),
            placeholder="Choose metrics" if offers else "It has all that its data allows",
        )
        rubric = which.selectbox(
            "Have the judge answer a rubric",
            [name for name, rubric in known.items() if not why_rubric_misfits(rubric, "answers")],
            index=None,
            placeholder="None",
            disabled=not has_judge,
        )
        budget = money.number_input(
            "Budget, in US dollars",
            0.0,
            value=None if last_budget is None else float(last_budget),
            step=1.0,
            format="%g",
            placeholder="No limit",
            disabled=not has_judge,
        )
        has = {result.metric.name for result in found}
        show(
            "scoring/chosen_metrics",
            offers=[offers[n] for n in names],
            has=has,
            notes=choice.explain() if has_judge and not names else [],
        )
        is_judged = rubric or any(offers[name].is_judged for name in names)
        with st.container(horizontal=True):
            label = "Estimate the cost" if is_judged else "Score"
            adds = st.button(label, type="primary", disabled=not (names or rubric))
            label = "Resume" if pending else f"Retry {pluralize(errors, 'error')}"
            goes_on = bool(pending or errors) and st.button(label)
        if adds or goes_on:
            with forms.attempt():
                wanted, rubric = (names, rubric) if adds else ([], None)
                submit_scoring(workspace, run, wanted, rubric=rubric, budget=budget)
                st.rerun()
