"""The larger parts of the Scoring page: the form that queues a job, and the job's progress."""

from dataclasses import replace

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.blends import list_versions
from ragjury._features.judges import list_judges
from ragjury._features.results import load_results
from ragjury._features.review import list_queues, rubric_fits, rubric_versions
from ragjury._features.scoring import (
    BoundMetric,
    PlanRequest,
    ScoringOptions,
    ScoringPlan,
    plan_scoring,
    submit_scoring,
)
from ragjury._formatting import pluralize
from ragjury._records.job import Job, ScoreRequest
from ragjury._records.run import Result, RunInfo
from ragjury._render.scoring import JOB_STATE_BADGES, time_left
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.judge_controls import budget_input
from ragjury._ui.widgets.markup import show

_SAMPLE_SIZES = (10, 50, 200, 1_000)


def latest_job(workspace: Workspace, run: RunInfo) -> Job | None:
    """Find the run's newest scoring job."""
    return next(iter(jobs.list_jobs(workspace, run, 1)), None)


def computed_results(workspace: Workspace, run: RunInfo) -> list[Result]:
    """Load the run's results, without those that come from people's labels."""
    results = load_results(workspace, run).values()
    return [result for result in results if not result.source.from_labels]


def watch_job(workspace: Workspace, run: RunInfo, job: Job) -> None:
    """Show an open job until its state changes, with buttons to start and to cancel it."""
    may_manage = workspace.actor.may("manage")

    def draw() -> bool:
        if may_manage:
            jobs.ensure_worker(workspace, demo=routes.in_demo())
        current = latest_job(workspace, run)
        if current is None:
            return False
        remaining = time_left(current.seconds_left)
        show(
            "scoring/job",
            job=current,
            title=", ".join(current.request_as(ScoreRequest).metrics),
            badges=JOB_STATE_BADGES,
            time_left=remaining,
        )
        return current.id == job.id and current.state == job.state

    job_progress.follow(draw)
    if may_manage:
        job_progress.start_or_cancel(workspace, job)


def scoring_form(
    workspace: Workspace,
    run: RunInfo,
    results: list[Result],
    last_job: Job | None,
    *,
    has_judge: bool,
) -> None:
    """Draw the form that adds metrics to a run, resumes its scoring or retries its errors."""
    request = PlanRequest(run.columns, ScoringOptions("all"), run, skip_unavailable=True)
    plan = plan_scoring(workspace, request)
    addable = _addable_metrics(plan, results)
    if named := [f"judge.{judge.name}" for judge in list_judges(workspace)]:
        of_judges = plan_scoring(workspace, replace(request, options=ScoringOptions(named)))
        addable = _addable_metrics(of_judges, results) | addable
    notes = plan.explain() if has_judge else []
    if blends := sorted({blend.metric_name for blend in list_versions(workspace)}):
        of_blends = plan_scoring(workspace, replace(request, options=ScoringOptions(blends)))
        addable |= _addable_metrics(of_blends, results)
        notes += of_blends.explain()
    with st.container(border=True):
        metrics_column, rubric_column, cases_column, budget_column = st.columns([2.2, 1.3, 1.2, 1])
        names = metrics_column.multiselect(
            "Metrics to add",
            list(addable),
            placeholder="Choose metrics" if addable else "The run has all that its data allows",
        )
        rubric = rubric_column.selectbox(
            "Have the judge answer a rubric",
            _rubrics_for_answers(workspace),
            index=None,
            placeholder="None",
            disabled=not has_judge,
        )
        subsets = _subsets(workspace, run)
        queue, sample = subsets[cases_column.selectbox("Cases", list(subsets))]
        if not any(queue for queue, _ in subsets.values()):
            with cases_column:
                show("scoring/no_queue")
        with budget_column:
            last_budget = last_job.request_as(ScoreRequest).budget if last_job else None
            budget = budget_input(workspace, last_budget, disabled=not has_judge)
        selected = [addable[name] for name in names]
        show(
            "scoring/chosen_metrics",
            selected=selected,
            stored_names={result.metric.name for result in results},
            notes=[] if names else notes,
        )
        judged_inputs = {name for name, metric in addable.items() if metric.is_judged}
        needs_judge = rubric or any(
            metric.is_judged or judged_inputs.intersection(metric.parts) for metric in selected
        )
        with st.container(horizontal=True):
            is_added = st.button(
                "Estimate the cost" if needs_judge else "Score",
                type="primary",
                disabled=not (names or rubric),
            )
            is_resumed = _resume_button(results)
        if is_added or is_resumed:
            with forms.attempt():
                if is_added:
                    submit_scoring(
                        workspace,
                        run,
                        names,
                        rubric=rubric,
                        budget=budget,
                        queue=queue,
                        sample=sample,
                    )
                else:
                    submit_scoring(workspace, run, [], budget=budget, queue=queue, sample=sample)
                st.rerun()


def _subsets(workspace: Workspace, run: RunInfo) -> dict[str, tuple[str | None, int | None]]:
    """The cases that a scoring can be limited to: by their title, a queue or a sample's size."""
    subsets: dict[str, tuple[str | None, int | None]] = {"All": (None, None)}
    for size in _SAMPLE_SIZES:
        if size < run.distinct_cases:
            subsets[f"A random {size:,}"] = None, size
    for queue, progress in list_queues(workspace):
        if progress.done:
            subsets[f"Labelled in {queue.name}"] = queue.name, None
    return subsets


def _addable_metrics(plan: ScoringPlan, results: list[Result]) -> dict[str, BoundMetric]:
    """Find the metrics that the run lacks, or has with other settings. Judged ones come first."""
    stored = {(result.metric.name, result.source.fingerprint) for result in results}
    return {
        metric.name: metric
        for metric in sorted(plan.metrics, key=lambda metric: not metric.is_judged)
        if (metric.name, metric.fingerprint) not in stored
    }


def _rubrics_for_answers(workspace: Workspace) -> list[str]:
    return [
        name
        for name, versions in rubric_versions(workspace).items()
        if rubric_fits(versions[-1], "answers")
    ]


def _resume_button(results: list[Result]) -> bool:
    """Offer to resume the pending scores, or else to retry the errors, if there are any."""
    if any(result.aggregate.pending for result in results):
        return st.button("Resume")
    if errors := sum(result.aggregate.errors for result in results):
        return st.button(f"Retry {pluralize(errors, 'error')}")
    return False
