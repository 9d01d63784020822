"""A dataset's pinned baseline: the run that the others are held against unless told otherwise."""

import shlex

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error, run_is_gone_error
from ragjury._features.datasets import list_datasets
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo
from ragjury._store import run_edits, runs
from ragjury._store.database import LockName, advisory_lock


def check_baseline(workspace: Workspace, dataset: str, run: RunInfo | None) -> None:
    """Raise an `InputError` unless the dataset exists, and the run can be its baseline."""
    dataset = tidy_name(dataset)
    known = list_datasets(workspace, with_withdrawn=True)
    if run and run.is_stream:
        raise InputError("A stream keeps changing, so it cannot be a baseline. Pin a run.")
    if dataset not in known:
        raise not_found_error("dataset", dataset, known)
    if run and run.dataset != dataset:
        raise InputError(
            f"{short_repr(run.name, 100)} is a run on {short_repr(run.dataset, 100)}, "
            f"so it cannot be the baseline of {short_repr(dataset, 100)}."
        )


def pin_baseline(workspace: Workspace, dataset: str, run: RunInfo | None) -> str:
    """Make a run the baseline of all versions of its dataset, or with `None` unpin it.

    Returns the dataset's name.
    """
    check_baseline(workspace, dataset, run)
    dataset = tidy_name(dataset)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        if run and not runs.with_id(tx, run.id):
            raise run_is_gone_error(run.name)
        run_edits.pin_baseline(tx, dataset, run.id if run else None)
    return dataset


def baseline_of(workspace: Workspace, dataset: str) -> RunInfo | None:
    """A dataset's baseline. An archived one counts, or tidying up would weaken the gate unseen."""
    with workspace.read() as tx:
        return runs.baseline_of(tx, dataset)


def pinned_baseline(workspace: Workspace, run: RunInfo) -> RunInfo | None:
    """The baseline of a run's dataset, unless there is none or it is this very run."""
    return None if run.is_baseline else baseline_of(workspace, run.dataset)


def required_baseline(workspace: Workspace, run: RunInfo) -> RunInfo:
    """The baseline to compare a run with. Raises an `InputError` if it has none."""
    if baseline := pinned_baseline(workspace, run):
        return baseline
    if run.is_baseline:
        raise InputError(f"{short_repr(run.name, 100)} is the baseline itself. Name a second run.")
    command = shlex.join(["ragjury", "dataset", "set", run.dataset, "--baseline", "RUN"])
    advice = "" if run.is_stream else f", or pin a baseline with: {command}"
    raise InputError(
        f"{short_repr(run.dataset, 100)} has no baseline. Name two runs{advice or '.'}"
    )
