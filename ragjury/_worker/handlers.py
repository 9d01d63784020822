"""What the worker does for each kind of job.

A handler that returns leaves its job "done", unless it sets another ending on the lease.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ragjury._core.job_lease import Cancelled, JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.comments import group_by_judge
from ragjury._features.db_health import (
    DatabaseToDiagnose,
    diagnose_database,
    expectations,
    find_database,
    latest_finding,
    read_checks,
    run_trial,
)
from ragjury._features.generation import GenerationConfig, generate_cases
from ragjury._features.judges import Spending
from ragjury._features.runs import find_target, run_live
from ragjury._features.scoring import PlanRequest, ScoringOptions, ScoringRunner, plan_scoring
from ragjury._formatting import format_list, short_repr
from ragjury._records.job import (
    DrillRequest,
    GenerateRequest,
    GenerateResult,
    Job,
    JobEnding,
    JudgeRequest,
    LiveRunRequest,
    LiveRunResult,
    ScoreRequest,
    ThemesRequest,
    TrialRequest,
)
from ragjury._records.llm import Usage
from ragjury._records.review import CommentScope
from ragjury._render.golden.generation import generation_json
from ragjury._render.labels.comments import describe_grouping
from ragjury._store import jobs, pending
from ragjury._worker.judges import work_with_judge


def carry_out(workspace: Workspace, job: Job, lease: JobLease) -> None:
    """Do the work that a job's request asks for."""
    match job.request:
        case ScoreRequest() as request:
            _score(workspace, job, request, lease)
        case LiveRunRequest() as request:
            _run_live(workspace, job, request, lease)
        case GenerateRequest() as request:
            _generate(workspace, job, request, lease)
        case JudgeRequest() as request:
            _judge(workspace, job, request, lease)
        case ThemesRequest() as request:
            _group_comments(workspace, job, request, lease)
        case DrillRequest() as request:
            _drill(workspace, request)
        case TrialRequest() as request:
            _try_fix(workspace, request, lease)
        case _:
            raise TypeError(f"A worker cannot carry out a {job.kind} job.")


def _score(workspace: Workspace, job: Job, request: ScoreRequest, lease: JobLease) -> None:
    # The run may have been renamed, and its name given to another. A stream keeps its name.
    run = workspace.run(job.run or "", may_be_empty=True)
    if run.is_stream:
        run = workspace.run(request.run or run.name)
    options = ScoringOptions(
        request.metrics,
        request.rubric,
        request.budget,
        resume=request.resumes,
        queue=request.queue,
        sample=request.sample,
    )
    plan_request = replace(PlanRequest.for_run(run, options), as_stored=request.as_stored)
    scoring_plan = plan_scoring(workspace, plan_request)
    # With other fingerprints, it would replace scores and spend money as nobody agreed to.
    changed = [
        bound_metric.name
        for bound_metric in scoring_plan.metrics
        if request.fingerprints.get(bound_metric.name) != bound_metric.fingerprint
    ]
    if changed:
        raise InputError(
            f"The worker's version, model, rubric or settings for {format_list(changed)} differ "
            "from those that the job was queued with. Nothing was changed."
        )
    runner = ScoringRunner(workspace, options, scoring_plan, lease, job.usage)
    if not request.accepted:
        runner.estimate_run(run)
        if runner.estimate.calls:
            lease.ending = JobEnding("ready", estimate=runner.estimate)
            return
    with workspace.write() as tx:
        runner.record_plan(tx, run.id)
        # A worker that takes over from here resumes this plan, instead of making it again.
        if not lease.renew(tx, request=replace(request, accepted=True, resumes=True)):
            raise Cancelled
    runner.finish(run)


def _run_live(workspace: Workspace, job: Job, request: LiveRunRequest, lease: JobLease) -> None:
    if request.target not in workspace.settings.targets:
        raise InputError(f"The worker's settings name no target {short_repr(request.target)}.")
    live_run = run_live(
        workspace.acting_as("admin", job.author),
        request.golden,
        find_target(workspace, request.target, {"repeats": request.repeats}),
        name=request.name,
        robustness=request.robustness,
        progress=lease.report,
    )
    lease.ending = JobEnding("done", result=LiveRunResult(live_run.run.name))


class _EstimateNotAccepted(Exception):
    """Stops a job after its estimate, which a person has yet to accept."""


def _stop_unless_accepted(
    request: GenerateRequest | JudgeRequest | ThemesRequest, lease: JobLease, estimate: Usage
) -> None:
    if estimate.calls and not request.accepted:
        lease.ending = JobEnding("ready", estimate=estimate)
        raise _EstimateNotAccepted


def _judge(workspace: Workspace, job: Job, request: JudgeRequest, lease: JobLease) -> None:
    confirm = partial(_stop_unless_accepted, request, lease)
    spending = Spending(request.budget, confirm, lease.report, job.id, job.usage)
    with suppress(_EstimateNotAccepted):
        message = work_with_judge(workspace.acting_as("admin", job.author), request, spending)
        lease.ending = JobEnding("done", message)


def _group_comments(
    workspace: Workspace, job: Job, request: ThemesRequest, lease: JobLease
) -> None:
    confirm = partial(_stop_unless_accepted, request, lease)
    spending = Spending(request.budget, confirm, lease.report, job.id, job.usage)
    scope = CommentScope(request.queue, request.run)
    with suppress(_EstimateNotAccepted):
        acting = workspace.acting_as("admin", job.author)
        grouped = group_by_judge(acting, scope, spending, anew=request.anew)
        lease.ending = JobEnding("done", describe_grouping(grouped))


def _generate(workspace: Workspace, job: Job, request: GenerateRequest, lease: JobLease) -> None:
    with workspace.read() as tx:
        corpus = request.stored_corpus or pending.load_corpus(tx, request.corpus)

    try:
        result = generate_cases(
            workspace.acting_as("admin", job.author or "unknown"),
            corpus,
            request.dataset,
            GenerationConfig(**request.recipe),
            budget=request.budget,
            confirm=partial(_stop_unless_accepted, request, lease),
            progress=lease.report,
            job_id=job.id,
            spent=job.usage,
        )
    except _EstimateNotAccepted:
        return
    lease.ending = JobEnding("done", result=GenerateResult(generation_json(result)))
    with workspace.write() as tx:
        jobs.discard_input(tx, request)


def _requested_database(
    workspace: Workspace, request: DrillRequest | TrialRequest
) -> DatabaseToDiagnose:
    database = find_database(workspace, request.database)
    if database.location != request.location:
        raise InputError(
            f"For the worker, {database.name} is another database: {database.location}."
        )
    return database


def _drill(workspace: Workspace, request: DrillRequest) -> None:
    database = _requested_database(workspace, request)
    diagnose_database(workspace, database, drills=request.drills, ddl=request.ddl)


def _try_fix(workspace: Workspace, request: TrialRequest, lease: JobLease) -> None:
    database = _requested_database(workspace, request)
    check = latest_finding(workspace, database, request.fix_key)
    expected = expectations(workspace, read_checks(workspace, database))
    run_trial(workspace, database, expected, check, lease.report)
