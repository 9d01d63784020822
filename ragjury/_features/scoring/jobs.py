"""Queueing the scoring of a run for the worker."""

from collections.abc import Sequence

from ragjury._core import job_lease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring import plan
from ragjury._features.scoring.judge_runner import JudgeRunner
from ragjury._features.scoring.plan import ScoringOptions, ScoringPlan
from ragjury._records.llm import Usage
from ragjury._records.run import RunInfo
from ragjury._store import jobs, scores


def submit_scoring(
    workspace: Workspace,
    run: RunInfo,
    metrics: Sequence[str],
    *,
    rubric: str | None = None,
    budget: float | None = None,
) -> int:
    """Queue it for a worker. If it needs calls, it will wait for `accept` after its estimate.

    With no metrics named it finishes what is unfinished, or else tries the errors again.
    """
    choice = plan.for_run(workspace, run, ScoringOptions(metrics, rubric, budget))
    if not choice.offers:
        raise InputError(" ".join(choice.notes) or "There is nothing to score.")
    if choice.judged:  # a budget without a price is refused now, not by the worker
        budget = JudgeRunner(workspace, choice.judged, budget, Usage()).usage_tracker.budget
    request = {
        "metrics": [offer.metric.name for offer in choice.offers],
        "fingerprints": {offer.metric.name: offer.fingerprint for offer in choice.offers},
        "run": run.lasting_name,
        "rubric": rubric,
        "budget": budget,
        "resumes": not choice.retries,
    }
    with workspace.write() as tx:
        job_lease.require_free(tx, run, queued_too=True)
        author = workspace.actor.name
        return jobs.add(
            tx,
            run.id,
            state="queued",
            by_worker=True,
            author=author,
            request=request,
            message=" ".join(choice.notes),
        )


def submit_plan(workspace: Workspace, run: RunInfo, choice: ScoringPlan) -> None:
    """Give a new run these very metrics, as pending, and queue their scoring."""
    with workspace.write() as tx:
        for offer in choice.offers:
            scores.add_metric(tx, run.id, offer.metric, offer.fingerprint, offer.settings)
    submit_scoring(workspace, run, [])
