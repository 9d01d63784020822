"""Editing a golden set. Signed changes gather in a draft until they are published as a version."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets.differences import CaseDifference, compare_cases, golden_as_row
from ragjury._features.datasets.versions import version_named, versions_of
from ragjury._formatting import format_list, short_repr
from ragjury._readers import joining
from ragjury._readers.sheet import read_single_row
from ragjury._records.case import GoldenRow, is_golden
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
        """Open a transaction in which nobody else changes the dataset, with its newest version."""
        with self.workspace.write() as tx:
            advisory_lock(tx, LockName.IMPORTS)
            yield tx, version_named(tx, self.dataset)

    def count(self, search: str = "", *, only_silver: bool = False) -> int:
        """The number of cases that contain the search text."""
        with self.workspace.read() as tx:
            return drafts.count_cases(tx, version_named(tx, self.dataset), search, only_silver)

    def page(
        self, offset: int, limit: int, search: str = "", *, only_silver: bool = False
    ) -> list[GoldenRow]:
        """A page of the cases that contain the search text."""
        with self.workspace.read() as tx:
            newest = version_named(tx, self.dataset)
            return drafts.list_cases(tx, newest, search, only_silver, offset, limit)

    def case(self, case_id: str) -> GoldenRow:
        """The case with this id. Raises an `InputError` if there is none."""
        with self.workspace.read() as tx:
            return _existing_case(tx, version_named(tx, self.dataset), case_id)

    def differences(self) -> list[CaseDifference]:
        """How the draft differs from the newest version."""
        with self.workspace.read() as tx:
            return _differences(tx, version_named(tx, self.dataset))

    def next_number(self) -> int:
        """The number that publishing would give. That of a withdrawn version is not used again."""
        with self.workspace.read() as tx:
            return versions_of(tx, self.dataset, with_withdrawn=True)[-1].number + 1

    def add(self, row: Mapping[str, Any]) -> str:
        """Add a case, given as a row of a golden file, and return its id."""
        case = _parse_case(row)
        if "question" not in case:
            raise InputError("A new case needs a question.")
        case_id: str = case["id"]
        with self.changing() as (tx, newest):
            if drafts.find_cases(tx, newest, [case_id]):
                raise InputError(
                    f"{short_repr(self.dataset)} has a case {short_repr(case_id)} already."
                )
            drafts.add_changes(tx, newest, {case_id: case}, "added", self.workspace.author)
        return case_id

    def edit(self, seen: GoldenRow, columns: Mapping[str, Any], *, approve: bool = False) -> None:
        """Set some columns of a case. An empty value removes its column.

        `seen` is the case as the editor saw it. The edit is refused if it has changed since.
        """
        case_id = seen["id"]
        author = self.workspace.author
        edited = _parse_case({**golden_as_row(seen), **columns, "id": case_id})
        with self.changing() as (tx, newest):
            if _existing_case(tx, newest, case_id) != seen:
                raise InputError(
                    "Someone changed this case while you were editing it. Open it again."
                )
            if edited != seen:
                drafts.add_changes(tx, newest, {case_id: edited}, "edited", author)
            if approve:
                approved = with_status(edited, APPROVED)
                drafts.add_changes(tx, newest, {case_id: approved}, "approved", author)

    def remove(self, case_id: str) -> None:
        """Remove a case, which for a silver case is rejecting it. Earlier versions keep it."""
        with self.changing() as (tx, newest):
            action = "rejected" if is_silver(_existing_case(tx, newest, case_id)) else "removed"
            drafts.add_changes(tx, newest, {case_id: None}, action, self.workspace.author)

    def discard(self, case_id: str) -> None:
        """Discard the unpublished changes to one case."""
        with self.changing() as (tx, newest):
            drafts.discard(tx, newest, case_id)

    def publish(self, note: str = "") -> Version:
        """Publish the draft as the dataset's next version, and return that version."""
        with self.changing() as (tx, newest):
            if not _differences(tx, newest):
                raise InputError(f"Nothing has changed since version {newest.number}.")
            if conflicts := _conflicting_case_ids(tx, newest):
                raise InputError(
                    f"A newer version changed {format_list(conflicts)} after this draft did. "
                    "Discard the draft's changes to those cases, and make them again."
                )
            cases = drafts.list_cases(tx, newest)
            if not cases:
                raise InputError("A version needs at least one case.")
            case_ids = datasets.store_cases(tx, cases)
            version_id = datasets.add_version(
                tx, newest.dataset, cases, case_ids, storable(note).strip(), self.workspace.author
            )
            drafts.mark_published(tx, newest, version_id)
            return version_named(tx, self.dataset)


def _existing_case(tx: Transaction, newest: Version, case_id: str) -> GoldenRow:
    cases = drafts.find_cases(tx, newest, [case_id])
    if not cases:
        raise InputError(f"{short_repr(newest.dataset)} has no case {short_repr(case_id)}.")
    return next(iter(cases.values()))


def _differences(tx: Transaction, newest: Version) -> list[CaseDifference]:
    changes = drafts.pending_changes(tx, newest)
    case_ids = list(dict.fromkeys(change.key for change in changes))
    published = drafts.find_cases(tx, newest, case_ids, with_changes=False)
    drafted = drafts.find_cases(tx, newest, case_ids)
    return compare_cases(list(published.values()), list(drafted.values()), changes)


def _conflicting_case_ids(tx: Transaction, newest: Version) -> list[str]:
    """The ids of the cases that an import has changed since the draft first did.

    The draft holds whole cases, so publishing these would undo that import.
    """
    base_numbers = drafts.base_numbers(tx, newest)
    conflicts = []
    for version in versions_of(tx, newest.dataset, with_withdrawn=True):
        if version.number >= newest.number:
            break
        edited_from_version = [
            case_id for case_id, number in base_numbers.items() if number == version.number
        ]
        old = drafts.find_cases(tx, version, edited_from_version, with_changes=False)
        new = drafts.find_cases(tx, newest, edited_from_version, with_changes=False)
        conflicts += [key for key in edited_from_version if old.get(key) != new.get(key)]
    return conflicts


def _parse_case(row: Mapping[str, Any]) -> GoldenRow:
    """Read a row as a file's would be read, so that a form cannot store what a file could not."""
    filled = {name: value for name, value in row.items() if value not in (None, "", [])}
    if "id" not in filled and "question" not in filled:
        raise InputError("A new case needs a question.")
    sheet = read_single_row(filled, "The case")
    if output_columns := sorted(name for name in sheet.columns if not is_golden(name)):
        raise InputError(
            f"A golden case cannot hold {format_list(output_columns)}; that is a system's output."
        )
    return joining.golden_rows(sheet)[0]
