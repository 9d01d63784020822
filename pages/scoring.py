"""Scoring: add metrics to a run, watch the job, and see what the judge has cost."""

import streamlit as st

from ragjury._core import jobs
from ragjury._features.results import judge_errors, judge_usage
from ragjury._features.scoring import unfinished_scoring
from ragjury._render.scoring import (
    JOB_STATE_BADGES,
    explain_errors,
    explain_unfinished,
    judge_lead,
    scoring_headline,
)
from ragjury._ui.frame import shell
from ragjury._ui.run import scoring as parts
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.judge_controls import judge_or_problem
from ragjury._ui.widgets.markup import heading, notice, show

MAX_LISTED_JOBS = 20

with shell.open_page("scoring") as workspace:
    run = shell.linked_run(workspace)
    may_manage = workspace.actor.may("manage")
    if may_manage:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
    latest_job = parts.latest_job(workspace, run)
    open_job = latest_job if latest_job and latest_job.is_open else None
    results = parts.computed_results(workspace, run)
    judge, judge_problem = judge_or_problem()

    headline, picker = st.columns([4, 1])
    with headline:
        heading(scoring_headline(run, open_job, results), judge_lead(judge) if may_manage else "")
    with picker:
        shell.pick_run(workspace, run)

    if open_job:
        parts.watch_job(workspace, run, open_job)
    else:
        if any(result.aggregate.scored for result in results):
            show("scoring/see_scores", run=run)
        if unfinished := unfinished_scoring(workspace, run):
            notice(explain_unfinished(unfinished), "warn")
        if latest_job and latest_job.state == "failed":
            notice(latest_job.message, "bad")
        for errors in judge_errors(workspace, run):
            notice(explain_errors(errors), "warn")
        if may_manage:
            parts.scoring_form(workspace, run, results, latest_job, has_judge=bool(judge))
        if may_manage and not judge:
            show("scoring/connect_judge", problem=judge_problem)
        judged_or_unfinished = [
            result
            for result in results
            if result.source.judge or result.aggregate.errors or result.aggregate.pending
        ]
        if judged_or_unfinished:
            heading("Judged and unfinished metrics", "Choose one to see the verdicts behind it.", 2)
            show("results/metric_table", run=run, results=judged_or_unfinished)

    if recent_jobs := jobs.list_jobs(workspace, limit=MAX_LISTED_JOBS):
        usage = judge_usage(workspace, run)
        # While a job is open, its own card shows the usage so far.
        lead = f"Judging {run.name} has taken {usage}." if usage.calls and not open_job else ""
        heading("Latest jobs", lead, 2)
        show("scoring/jobs", jobs=recent_jobs, badges=JOB_STATE_BADGES)
