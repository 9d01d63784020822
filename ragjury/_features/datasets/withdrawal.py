"""Withdrawing a version that was made by mistake. Nothing is deleted, so it can be undone."""

from dataclasses import dataclass

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets.versions import version_named, versions_of
from ragjury._formatting import format_list, short_repr
from ragjury._records.dataset import Version
from ragjury._store import datasets, drafts, runs
from ragjury._store.database import LockName, advisory_lock


@dataclass(frozen=True)
class Withdrawal:
    """What withdrawing a version, or bringing it back, did."""

    # The version as it is afterwards.
    version: Version
    # Whether it was so already.
    is_unchanged: bool
    # What the dataset's name means afterwards. None if all its versions are withdrawn.
    newest: Version | None
    # The names of the runs that were scored on the version.
    runs: list[str]
    # The ids of the cases that the draft changed on this version.
    drafted_cases: list[str]


def withdraw_version(workspace: Workspace, reference: str, *, undo: bool = False) -> Withdrawal:
    """Withdraw the version `NAME@NUMBER`, or with `undo` bring it back."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        # A name alone would withdraw one more version each time that the command is repeated.
        if history := versions_of(tx, tidy_name(reference), with_withdrawn=True):
            choices = format_list(version.reference for version in reversed(history))
            raise InputError(f"Say which version of {short_repr(reference)}: {choices}.")
        version = version_named(tx, reference)
        is_unchanged = version.is_withdrawn != undo
        if undo:
            datasets.bring_back(tx, version.id)
        elif not is_unchanged:
            datasets.withdraw(tx, version.id, workspace.author)
        remaining = versions_of(tx, version.dataset)
        bases = drafts.base_numbers(tx, version)
        return Withdrawal(
            version=version_named(tx, version.reference),
            is_unchanged=is_unchanged,
            newest=remaining[-1] if remaining else None,
            runs=[run.name for run in runs.list_runs(tx) if run.version_id == version.id],
            drafted_cases=[key for key, number in bases.items() if number == version.number],
        )
