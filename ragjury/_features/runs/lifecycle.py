"""What a user does to a stored run: describe, rename, archive and delete it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError, not_found_error, run_is_gone_error
from ragjury._features.runs.details import checked_note, checked_parameters
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.names import numbered
from ragjury._records.run import RunInfo, flattened
from ragjury._store import run_edits, runs, streams, studies
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import log as erasure_log
from ragjury._store.erasure.golden import sampled_from
from ragjury._store.review import controls, judgments, queues, slots
from ragjury._store.schema import now


class Fate(StrEnum):
    """Why a run is removed."""

    DELETED = "deleted"
    REPLACED = "replaced"


@dataclass(frozen=True)
class Removal:
    """A run that was deleted or replaced, and how many of its items each queue has lost."""

    run: RunInfo
    unlabelled_items: Mapping[str, int]
    # The names of its perturbed variants, which are runs of their own and stay.
    kept_variants: Sequence[str] = ()
    # The number of golden cases that were sampled from it, which stay too.
    kept_samples: int = 0


def describe_run(
    workspace: Workspace,
    run: RunInfo,
    *,
    parameters: Mapping[str, Any] | None = None,
    unset: Collection[str] = (),
    note: str | None = None,
) -> RunInfo:
    """Add, change or remove some of a run's parameters, or replace its note. The rest stays."""
    changes = checked_parameters({} if parameters is None else parameters)
    with workspace.write() as tx:
        run = _locked(tx, run)
        for name in unset:
            if name not in run.parameters:
                raise not_found_error("parameter of this run", name, run.parameters)
        if changes or unset:
            stored = run.provenance.get("parameters") or {}
            kept = _without(stored, {*unset, *dict(flattened(changes))})
            merged = checked_parameters(_merged(kept, changes))
            run_edits.set_provenance(tx, run.id, run.provenance | {"parameters": merged})
        if note is not None:
            run_edits.set_note(tx, run.id, checked_note(note))
    return workspace.current(run)


def _without(parameters: Mapping[str, Any], names: set[str], prefix: str = "") -> dict[str, Any]:
    """Nested parameters, less those of these dotted names."""
    return {
        name: _without(value, names, f"{prefix}{name}.") if isinstance(value, dict) else value
        for name, value in parameters.items()
        if prefix + name not in names
    }


def _merged(parameters: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(parameters)
    for name, value in changes.items():
        are_nested = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], value) if are_nested else value
    return merged


def rename_run(workspace: Workspace, run: RunInfo, name: str) -> RunInfo:
    """Give a run a new name. Its former name still leads to it, until another run takes that."""
    name = checked_name("run", name)
    if run.is_stream:
        raise InputError("A stream cannot be renamed, since an application logs to it by its name.")
    with workspace.write() as tx:
        run = _locked(tx, run)
        if name != run.name:
            require_unused(tx, name)
            _rename(tx, run, name)
            for variant in runs.variants_of(tx, run):
                if variant.name.startswith(f"{run.name[:80]}~"):
                    _rename(tx, variant, free_variant_name(tx, variant, name))
    return workspace.current(run)


def _rename(tx: Transaction, run: RunInfo, name: str) -> None:
    run_edits.set_name(tx, run.id, name)
    run_edits.add_former_name(tx, run.id, run.name)
    queues.rename_run(tx, run.name, name)
    studies.rename_run(tx, run.name, name)


def free_variant_name(tx: Transaction, variant: RunInfo, clean_name: str) -> str:
    """The name that a perturbed variant takes after its clean run."""
    names = numbered(f"{clean_name[:80]}~{variant.provenance['variation']}")
    return next(name for name in names if not holder_of(tx, name))


def former_names(workspace: Workspace) -> dict[str, str]:
    """By each name that a run has given up, the one that it has now."""
    with workspace.read() as tx:
        return run_edits.former_names(tx)


def input_paths(workspace: Workspace, run: RunInfo) -> list[str]:
    """The paths of the files that a run was read from, as far as they are known."""
    with workspace.read() as tx:
        return runs.input_paths(tx, run.id)


def holder_of(tx: Transaction, name: str) -> RunInfo | None:
    """The run that has this name now. One that had it formerly does not count."""
    run = runs.named(tx, name)
    return run if run and run.name == name else None


def require_unused(tx: Transaction, name: str, advice: str = "Choose another name.") -> None:
    """Raise an `InputError` if a run has this name."""
    if holder := holder_of(tx, name):
        run = "An archived run" if holder.is_archived else "A run"
        raise InputError(f"{run} named {short_repr(name, 100)} exists already. {advice}")


def archive_runs(workspace: Workspace, chosen: Sequence[RunInfo], *, undo: bool = False) -> None:
    """Put runs away, with their perturbed variants, or bring them back. Nothing is deleted."""
    if any(run.is_stream for run in chosen):
        raise InputError("A stream cannot be archived, since an application may still log to it.")
    with workspace.write() as tx:
        variants = [variant for run in chosen for variant in runs.variants_of(tx, run)]
        ids = [_locked(tx, run).id for run in [*chosen, *variants]]
        run_edits.set_archived(tx, ids, is_archived=not undo)


def delete_run(workspace: Workspace, run: RunInfo) -> Removal:
    """Delete a run or a whole stream, unless people have labelled any of it."""
    with workspace.write() as tx:
        run = _locked(tx, run)
        stream = streams.named(tx, run.name)
        variants = [variant.name for variant in runs.variants_of(tx, run)]
        removal = remove_run(tx, run, Fate.DELETED)
        # These queues are for this run alone, so they are empty now, and would stay so.
        own_queues = [queue.name for queue in queues.list_queues(tx) if run.name in queue.pair]
        own_queues += [stream.feedback_queue, stream.reports_queue] if stream else []
        for queue_name in own_queues:
            queue = queues.find_queue(tx, queue_name)
            if queue and not queues.count_items(tx, queue):
                queues.delete_queue(tx, queue)
        if stream:
            erasure_log.add_deleted_stream(tx, stream.name, workspace.actor.name, run.cases)
    with workspace.read() as tx:
        samples = {case["id"] for case in sampled_from(tx, run.name).values()} if stream else ()
    return replace(removal, kept_variants=variants, kept_samples=len(samples))


def remove_run(tx: Transaction, run: RunInfo, fate: Fate) -> Removal:
    """Delete a run that has no label, and is about to get none."""
    # A label that is being stored at this moment is then either counted, or refused.
    queues.lock_all(tx, run.id)
    require_unlabelled(tx, run, fate)
    removal = Removal(run, queues.waiting_items(tx, run.id))
    queues.withdraw_run(tx, run.id)
    runs.delete_run(tx, run.id)
    return removal


def require_unlabelled(tx: Transaction, run: RunInfo, fate: Fate) -> None:
    """Raise an `InputError` if a label would be lost with this run."""
    if label_count := judgments.count_for_run(tx, run.id) + controls.count_for_run(tx, run.id):
        advice = {
            Fate.DELETED: "" if run.is_stream else " Archive it to put it away.",
            Fate.REPLACED: " Rename it, or give the new run another name.",
        }[fate]
        raise InputError(
            f"{short_repr(run.name, 100)} has {pluralize(label_count, 'label')} from reviewers, "
            f"so it cannot be {fate}.{advice}"
        )
    if reviewers := slots.reviewers_at_work(tx, run.id, now()):
        raise InputError(
            f"{short_repr(run.name, 100)} is open for labelling by {format_list(reviewers)}, so it "
            f"cannot be {fate}. Their items are free five minutes after they close the page."
        )


def _locked(tx: Transaction, run: RunInfo) -> RunInfo:
    """Lock the runs' names, and describe the run as it then is."""
    if run.window:
        raise InputError(f"{short_repr(run.name)} is a window. Name the whole stream instead.")
    advisory_lock(tx, LockName.IMPORTS)
    if current := runs.with_id(tx, run.id):
        return current
    raise run_is_gone_error(run.name)
