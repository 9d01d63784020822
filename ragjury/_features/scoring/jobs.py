"""Queueing the scoring of a run for the worker."""

from collections.abc import Sequence

from ragjury._core import job_lease, jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring.options import ScoringOptions
from ragjury._features.scoring.plan import PlanRequest, ScoringPlan, plan_scoring
from ragjury._features.scoring.runner import checked_budget
from ragjury._features.scoring.subset import chosen_outputs
from ragjury._records.job import ScoreRequest
from ragjury._records.run import RunInfo
from ragjury._store import scores


def submit_scoring(
    workspace: Workspace,
    run: RunInfo,
    metrics: Sequence[str],
    *,
    rubric: str | None = None,
    budget: float | None = None,
    queue: str | None = None,
    sample: int | None = None,
) -> int:
    """Queue the scoring of a run, and return the job's id.

    A job that needs the judge stops after its estimate, until a person accepts that. With no
    metrics named, the job scores what is pending, or else tries the errors again.
    """
    options = ScoringOptions(metrics, rubric, budget, queue=queue, sample=sample)
    scoring_plan = plan_scoring(workspace, PlanRequest.for_run(run, options))
    # This refuses a queue that has no label on the run.
    if queue is not None:
        chosen_outputs(workspace, run, options)
    notes = " ".join(scoring_plan.explain())
    if not scoring_plan.metrics:
        raise InputError(notes or "There is nothing to score.")
    budget = checked_budget(workspace, scoring_plan, budget)
    fingerprints = {bound.name: bound.fingerprint for bound in scoring_plan.metrics}
    request = ScoreRequest(
        metrics=list(fingerprints),
        budget=budget,
        fingerprints=fingerprints,
        run=run.lasting_name,
        rubric=rubric,
        resumes=not scoring_plan.retry_errors,
        queue=queue,
        sample=sample,
        as_stored=not (metrics or rubric),
    )
    with workspace.write() as tx:
        job_lease.require_free(tx, run, queued_too=True)
        return jobs.enqueue(workspace, tx, request, run_id=run.id, message=notes)


def submit_plan(workspace: Workspace, run: RunInfo, scoring_plan: ScoringPlan) -> None:
    """Add exactly the plan's metrics to a new run, as pending, and queue their scoring."""
    with workspace.write() as tx:
        for bound in scoring_plan.metrics:
            scores.add_metric(tx, run.id, bound.metric, bound.fingerprint, bound.settings)
    submit_scoring(workspace, run, [])
