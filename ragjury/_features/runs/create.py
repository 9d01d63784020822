"""Storing a draft as a run, and scoring it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from ragjury._core.workspace import Workspace, checked_name
from ragjury._features.results import data_shape_of, tag_named
from ragjury._features.runs import staging
from ragjury._features.runs.details import git_commit
from ragjury._features.runs.drafts import RunDraft
from ragjury._features.runs.lifecycle import Removal, require_unused
from ragjury._features.runs.redo import Naming, naming_of
from ragjury._features.scoring import (
    PlanRequest,
    ScoringOptions,
    ScoringOutcome,
    ScoringPlan,
    ScoringRunner,
    plan_scoring,
)
from ragjury._records.case import slices_in
from ragjury._records.job import ProgressCallback
from ragjury._records.names import numbered
from ragjury._records.run import RunInfo
from ragjury._store import new_runs, pending, runs
from ragjury._store.database import Transaction
from ragjury._store.schema import now


@dataclass(frozen=True)
class ScoredRun:
    """A new run, and how its scoring went."""

    run: RunInfo
    scoring: ScoringOutcome
    # The run whose place it took, if any.
    replaced: Removal | None = None


def store_run(
    workspace: Workspace,
    draft: RunDraft,
    naming: Naming | None = None,
    *,
    on_publish: Callable[[Transaction, int], None] | None = None,
) -> RunInfo:
    """Store a draft as a run with no scores. Without a `naming`, it gets its default name.

    `on_publish` gets the run's id in the transaction that makes the run visible.
    """
    naming = naming or Naming(None)
    # These go over the cases, which must not happen while the lock is held.
    columns = draft.columns
    shape = data_shape_of(draft.case_at, len(draft.answered))
    draft = naming.prepared(draft)
    provenance = draft.provenance
    if "commit" not in provenance:
        provenance = provenance | git_commit()
    with staging.staged(workspace, draft) as staged:
        tx = staged.tx
        name = free_run_name(tx, naming.name, draft.default_name)
        version_id = staged.version_id(draft.final_name or name, workspace.actor.name)
        new_runs.publish(
            tx,
            staged.run_id,
            name=name,
            version_id=version_id,
            source=draft.source,
            input_paths=list(draft.input_paths) or None,
            columns=columns,
            notes=[*draft.pairing.all_notes, *staged.notes],
            shape=asdict(shape),
            provenance=provenance or None,
            note=draft.note or None,
            archived_at=now() if draft.final_name else None,
        )
        run = runs.with_id(tx, staged.run_id)
        assert run
        if draft.pending_key:
            pending.forget(tx, draft.pending_key)
        if on_publish:
            on_publish(tx, run.id)
        naming.record(run)
    return workspace.current(run)


def store_and_score(
    workspace: Workspace,
    draft: RunDraft,
    *,
    name: str | None = None,
    replaces: bool = False,
    options: ScoringOptions | None = None,
    plan: ScoringPlan | None = None,
    slice_tags: Sequence[str] = (),
    progress: ProgressCallback | None = None,
) -> ScoredRun:
    """Store a draft as a run, and score it on the options' metrics, or on those of `plan`.

    Everything is checked before anything is stored, including the judge and the `slice_tags` by
    which the caller will show the result. With `replaces`, it takes the place of any run that has
    its name.
    """
    _require_tags(draft, slice_tags)
    with naming_of(workspace, name, draft.default_name, replaces=replaces) as naming:
        scored = store_and_score_as(workspace, draft, naming, options, plan, progress)
    return ScoredRun(workspace.current(scored.run), scored.scoring, naming.removal)


def store_and_score_as(
    workspace: Workspace,
    draft: RunDraft,
    naming: Naming,
    options: ScoringOptions | None = None,
    plan: ScoringPlan | None = None,
    progress: ProgressCallback | None = None,
) -> ScoredRun:
    """Store and score a draft whose name has been checked.

    The run is published together with its planned metrics, so an interrupted scoring can always be
    resumed.
    """
    options = options or ScoringOptions()
    lower_is_better = draft.provenance.get("lower_is_better", ())
    request = PlanRequest(draft.columns, options, lower_is_better=lower_is_better)
    plan = plan or plan_scoring(workspace, request)
    runner = ScoringRunner(workspace, options, plan)
    runner.estimate_cases(draft.case_at, len(draft.answered), draft.columns)

    run = store_run(workspace, draft, naming, on_publish=runner.record_plan)
    try:
        return ScoredRun(run, runner.finish(run, progress))
    except KeyboardInterrupt as interrupt:
        # A notebook shows the note, and has no other sign that the run exists.
        if not naming.redone:
            interrupt.add_note(
                f"The run is stored. load_run({run.name!r}).score() finishes it. "
                "Pass it again any metric that you passed as a function or an object."
            )
        raise


def free_run_name(tx: Transaction, name: str | None, default: str) -> str:
    """Return `name`, which must be free; or else `default`, numbered if that is taken.

    A default does not take a run's former name, so that links to that run keep working.
    """
    if name is None:
        return next(candidate for candidate in numbered(default) if not runs.named(tx, candidate))
    name = checked_name("run", name)
    require_unused(tx, name)
    return name


def _require_tags(draft: RunDraft, tags: Sequence[str]) -> None:
    if not tags:
        return
    known: dict[str, str] = {}
    for rows in draft.answered:
        known.update(slices_in(*rows))
    for tag in tags:
        tag_named(tag, list(known))
