"""Storing a draft as a run, scoring it, and deleting a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.results import tag_named
from ragjury._features.runs import staging
from ragjury._features.runs.drafts import RunDraft
from ragjury._features.runs.golden_version import store_golden
from ragjury._features.scoring import (
    PlanRequest,
    ScoringOptions,
    ScoringOutcome,
    ScoringPlan,
    ScoringRunner,
    plan_scoring,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import join_rows, slices_of
from ragjury._records.job import ProgressCallback
from ragjury._records.names import numbered
from ragjury._records.run import RunInfo
from ragjury._store import new_runs, pending, runs, streams
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queues


@dataclass(frozen=True)
class ScoredRun:
    """A new run, and how its scoring went."""

    run: RunInfo
    scoring: ScoringOutcome


def store_run(
    workspace: Workspace,
    draft: RunDraft,
    *,
    name: str | None = None,
    on_publish: Callable[[Transaction, int], None] | None = None,
) -> RunInfo:
    """Store a draft as a run with no scores.

    `on_publish` gets the run's id in the transaction that makes the run visible.
    """
    require_free_name(workspace, name)
    golden = draft.pairing.golden
    # The columns take a pass over all cases, which must not happen while the lock is held.
    columns = draft.columns
    with staging.staged(workspace, golden, draft.pairing.outputs) as staged:
        tx = staged.tx
        name = free_run_name(tx, name, draft.default_name)
        version_id, notes = store_golden(tx, draft, staged.case_ids, name, workspace.actor.name)
        new_runs.publish(
            tx,
            staged.run_id,
            name=name,
            version_id=version_id,
            source=draft.source,
            columns=columns,
            notes=[*draft.pairing.all_notes, *notes],
            provenance=draft.provenance or None,
        )
        if draft.pending_key:
            pending.forget(tx, draft.pending_key)
        if on_publish:
            on_publish(tx, staged.run_id)
    return workspace.run(name)


def store_and_score(
    workspace: Workspace,
    draft: RunDraft,
    *,
    name: str | None = None,
    options: ScoringOptions | None = None,
    plan: ScoringPlan | None = None,
    slice_tags: Sequence[str] = (),
    progress: ProgressCallback | None = None,
) -> ScoredRun:
    """Store a draft as a run, and score it on the options' metrics, or on those of `plan`.

    Everything is checked before anything is stored, including the judge and the `slice_tags` by
    which the caller will show the result. The run is published together with its planned metrics,
    so an interrupted scoring can always be resumed.
    """
    options = options or ScoringOptions()
    _require_tags(draft, slice_tags)
    require_free_name(workspace, name)
    lower_is_better = draft.provenance.get("lower_is_better", ())
    request = PlanRequest(draft.columns, options, lower_is_better=lower_is_better)
    plan = plan or plan_scoring(workspace, request)
    runner = ScoringRunner(workspace, options, plan)
    runner.estimate_cases(draft.case_at, len(draft.answered), draft.columns)

    run = store_run(workspace, draft, name=name, on_publish=runner.record_plan)
    outcome = runner.finish(run, progress)
    return ScoredRun(workspace.run(run.name), outcome)


def require_free_name(workspace: Workspace, name: str | None) -> None:
    """Check early that the actor may add a run, and that its name, if it has one, is free."""
    with workspace.read("manage") as tx:
        if name is not None:
            free_run_name(tx, name, name)


def free_run_name(tx: Transaction, name: str | None, default: str) -> str:
    """Return `name`, which must be free; or else `default`, numbered if that is taken."""
    taken = {run.name for run in runs.list_runs(tx)}
    if name is None:
        return next(candidate for candidate in numbered(default) if candidate not in taken)
    name = checked_name("run", name)
    if name in taken:
        raise InputError(f"A run named {short_repr(name)} exists already. Choose another name.")
    return name


def delete_run(workspace: Workspace, name: str) -> None:
    """Delete a run or a whole stream, unless people have labelled any of it."""
    run = workspace.run(name, may_be_empty=True)
    if run.window:
        raise InputError(f"{short_repr(name)} is a window. A stream can only be deleted whole.")
    with workspace.write() as tx:
        if label_count := judgments.count_for_run(tx, run.id):
            raise InputError(
                f"{short_repr(name)} has {pluralize(label_count, 'label')} from reviewers, "
                "so it cannot be deleted."
            )
        queues.withdraw_run(tx, run.id)
        if stream := streams.named(tx, run.name):
            for queue_name in (stream.feedback_queue, stream.reports_queue):
                queue = queues.find_queue(tx, queue_name)
                if queue and not queues.queued_answers(tx, queue):
                    queues.delete_queue(tx, queue)
        runs.delete_run(tx, run.id)


def _require_tags(draft: RunDraft, tags: Sequence[str]) -> None:
    if not tags:
        return
    known: dict[str, str] = {}
    for rows in draft.answered:
        known.update(slices_of(join_rows(*rows)))
    for tag in tags:
        tag_named(tag, list(known))
