"""Editing golden data. Changes gather in a draft, signed, until they are published as a version."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets.versions import (
    CaseDifference,
    compare_cases,
    golden_as_row,
    version_named,
)
from ragjury._formatting import format_list, short_repr
from ragjury._readers import joining
from ragjury._readers.rows import read_sheet
from ragjury._records.case import CaseRow, is_golden
from ragjury._records.dataset import APPROVED, Version, is_silver, with_status
from ragjury._records.storable import storable
from ragjury._store import datasets, drafts
from ragjury._store.database import LockName, Transaction, advisory_lock


@dataclass(frozen=True)
class DatasetDraft:
    """A dataset's newest version, with the changes that are not yet published."""

    workspace: Workspace
    dataset: str

    @contextmanager
    def changing(self) -> Iterator[tuple[Transaction, Version]]:
        with self.workspace.write() as tx:
            advisory_lock(tx, LockName.IMPORTS)
            yield tx, version_named(tx, self.dataset)

    def count(self, search: str = "", *, only_silver: bool = False) -> int:
        with self.workspace.read() as tx:
            return drafts.count_cases(tx, version_named(tx, self.dataset), search, only_silver)

    def page(
        self, offset: int, limit: int, search: str = "", *, only_silver: bool = False
    ) -> list[CaseRow]:
        with self.workspace.read() as tx:
            newest = version_named(tx, self.dataset)
            return drafts.list_cases(tx, newest, search, only_silver, offset, limit)

    def case(self, key: str) -> CaseRow:
        with self.workspace.read() as tx:
            return _existing(tx, version_named(tx, self.dataset), key)

    def differences(self) -> list[CaseDifference]:
        with self.workspace.read() as tx:
            return _differences(tx, version_named(tx, self.dataset))

    def add(self, row: Mapping[str, Any]) -> str:
        """Add a case, given as a row of a golden file, and return its id."""
        golden = _parsed(row)
        if "question" not in golden:
            raise InputError("A new case needs a question.")
        with self.changing() as (tx, newest):
            if drafts.find_cases(tx, newest, [golden["id"]]):
                raise InputError(
                    f"{short_repr(self.dataset)} has a case {short_repr(golden['id'])} already."
                )
            drafts.add_changes(tx, newest, {golden["id"]: golden}, "added", self.workspace.author)
        return str(golden["id"])

    def edit(self, seen: CaseRow, columns: Mapping[str, Any], *, approve: bool = False) -> None:
        """Set some columns of the case that the editor has `seen`. An empty one is taken out."""
        key, author = seen["id"], self.workspace.author
        edited = _parsed({**golden_as_row(seen), **columns, "id": key})
        with self.changing() as (tx, newest):
            if _existing(tx, newest, key) != seen:
                raise InputError(
                    "Someone changed this case while you were editing it. Open it again."
                )
            if edited != seen:
                drafts.add_changes(tx, newest, {key: edited}, "edited", author)
            if approve:
                drafts.add_changes(
                    tx, newest, {key: with_status(edited, APPROVED)}, "approved", author
                )

    def remove(self, key: str) -> None:
        """Removing a silver case is rejecting it. Earlier versions keep it."""
        with self.changing() as (tx, newest):
            action = "rejected" if is_silver(_existing(tx, newest, key)) else "removed"
            drafts.add_changes(tx, newest, {key: None}, action, self.workspace.author)

    def discard(self, key: str) -> None:
        """Take back the unpublished changes to one case."""
        with self.changing() as (tx, newest):
            drafts.discard(tx, newest, key)

    def publish(self, note: str = "") -> Version:
        with self.changing() as (tx, newest):
            if not _differences(tx, newest):
                raise InputError(f"Nothing has changed since version {newest.number}.")
            if stale := _overtaken(tx, newest):
                raise InputError(
                    f"A newer version changed {format_list(stale)} after this draft did. "
                    "Take the draft's "
                    "changes to those back, and make them again."
                )
            if not (cases := drafts.list_cases(tx, newest)):
                raise InputError("A version needs at least one case.")
            ids, author = datasets.store_cases(tx, cases), self.workspace.author
            version_id = datasets.add_version(
                tx, newest.dataset, cases, ids, storable(note).strip(), author
            )
            drafts.mark_published(tx, newest, version_id)
            return version_named(tx, self.dataset)


def _existing(tx: Transaction, newest: Version, key: str) -> CaseRow:
    if not (found := drafts.find_cases(tx, newest, [key])):
        raise InputError(f"{short_repr(newest.dataset)} has no case {short_repr(key)}.")
    return next(iter(found.values()))


def _differences(tx: Transaction, newest: Version) -> list[CaseDifference]:
    changes = drafts.pending_changes(tx, newest)
    keys: Sequence[str] = list(dict.fromkeys(change.key for change in changes))
    before, after = (drafts.find_cases(tx, newest, keys, draft=draft) for draft in (False, True))
    return compare_cases(list(before.values()), list(after.values()), changes)


def _overtaken(tx: Transaction, newest: Version) -> list[str]:
    """The draft holds whole cases, so publishing these would undo an import that came since."""
    versions = [v for v in datasets.list_versions(tx) if v.dataset_id == newest.dataset_id]
    begun = {
        change.key: change.created_at for change in reversed(drafts.pending_changes(tx, newest))
    }
    stale = []
    for version, successor in pairwise(versions):
        keys = [
            key for key, time in begun.items() if version.created_at <= time < successor.created_at
        ]
        then, now = (drafts.find_cases(tx, v, keys, draft=False) for v in (version, newest))
        stale += [key for key in keys if then.get(key) != now.get(key)]
    return stale


def _parsed(row: Mapping[str, Any]) -> CaseRow:
    """Through the same reader as a file, so that a form cannot store what a file could not."""
    filled = {name: value for name, value in row.items() if value not in (None, "", [])}
    if not filled.keys() & {"id", "question"}:
        raise InputError("A new case needs a question.")
    sheet = read_sheet([filled], "The case")
    if strays := sorted(name for name in sheet.columns if not is_golden(name)):
        raise InputError(
            f"A golden case cannot hold {format_list(strays)}; that is a system's output."
        )
    return joining.golden_rows(sheet)[0]
