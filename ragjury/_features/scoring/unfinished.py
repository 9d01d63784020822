"""Whether a run's scoring is unfinished, and what stopped it."""

from dataclasses import dataclass
from enum import StrEnum

from ragjury._core.workspace import Workspace
from ragjury._records.job import Job, JobKind, ScoreRequest
from ragjury._records.run import RunInfo
from ragjury._store import jobs, runs, scores, streams
from ragjury._store.database import Transaction


class UnfinishedCause(StrEnum):
    """Why scores are pending. The values are those of `--json`."""

    UNDER_WAY = "under_way"
    OVER_BUDGET = "over_budget"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    # The scoring was limited to a random sample, or to a queue's labelled cases.
    SAMPLE = "sample"
    QUEUE = "queue"
    # A stream's records that are new, or older than a judged metric.
    NOT_SCORED = "not_scored"


@dataclass(frozen=True)
class UnfinishedScoring:
    """The scores that a run still lacks, and why."""

    run: RunInfo
    # By metric, the number of cases that it has yet to score.
    pending: dict[str, int]
    cause: UnfinishedCause
    # The budget in US dollars, if that is the cause.
    budget: float | None = None
    # What the stopped scoring was limited to, if it was.
    queue: str | None = None
    sample: int | None = None


def unfinished_scoring(workspace: Workspace, run: RunInfo) -> UnfinishedScoring | None:
    """Find what a run's scoring has left pending. It is `None` if nothing is."""
    with workspace.read() as tx:
        return _unfinished(tx, run)


def unfinished_variations(workspace: Workspace, clean: RunInfo) -> list[UnfinishedScoring]:
    """Find what is pending in a run's perturbed variants, on which its robustness rests."""
    with workspace.read() as tx:
        varied = runs.variants_of(tx, clean)
        return [unfinished for run in varied if (unfinished := _unfinished(tx, run))]


def _unfinished(tx: Transaction, run: RunInfo) -> UnfinishedScoring | None:
    pending = {}
    for metric in scores.list_metrics(tx, run.id):
        # A metric that has an aggregate is finished.
        if not metric.aggregate and (left := run.cases - scores.count(tx, run, metric)) > 0:
            pending[metric.name] = left
    if not pending:
        return None

    job = _last_job_on(tx, run, set(pending))
    stream = streams.named(tx, run.whole_name) if run.is_stream else None
    if job and job.is_open:
        return UnfinishedScoring(run, pending, UnfinishedCause.UNDER_WAY)
    # The job of a stream gets only what is left of the stream's budget.
    if stream and stream.spent_budget is not None:
        return UnfinishedScoring(run, pending, UnfinishedCause.OVER_BUDGET, stream.spent_budget)
    request = job.request_as(ScoreRequest) if job else None
    if job and request and job.state != "done":
        budget = request.budget if job.state == "over_budget" else None
        cause = UnfinishedCause(job.state)
        return UnfinishedScoring(run, pending, cause, budget, request.queue, request.sample)
    if request and (request.sample or request.queue):
        cause = UnfinishedCause.SAMPLE if request.sample else UnfinishedCause.QUEUE
        return UnfinishedScoring(run, pending, cause)
    # A command that needs no judge makes no job, so its interruption leaves no other trace.
    cause = UnfinishedCause.NOT_SCORED if stream else UnfinishedCause.INTERRUPTED
    return UnfinishedScoring(run, pending, cause)


def _last_job_on(tx: Transaction, run: RunInfo, metric_names: set[str]) -> Job | None:
    """Find the newest job on any of these metrics. A later job may have scored other ones."""
    for job in jobs.list_jobs(tx, run_id=run.id, kind=JobKind.SCORE):
        if metric_names & set(job.request_as(ScoreRequest).metrics):
            return job
    return None
