"""Editing a golden set. Signed changes gather in a draft until they are published as a version."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets.case_edits import (
    CHANGED_MEANWHILE,
    edited_case,
    existing_case,
    new_case,
    parse_case,
)
from ragjury._features.datasets.citations import cited_in_corpus, regraded
from ragjury._features.datasets.differences import CaseDifference, compare_cases
from ragjury._features.datasets.gold_id_lines import read_gold_ids
from ragjury._features.datasets.staging import staging_version
from ragjury._features.datasets.versions import draft_base, versions_of
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import APPROVED, Change, Version, is_silver, with_status
from ragjury._records.storable import storable
from ragjury._store import datasets, drafts
from ragjury._store.corpus import passages
from ragjury._store.database import LockName, Transaction, advisory_lock


class RemovedCase(NamedTuple):
    """A case as it last was, and the change that took it out of the draft."""

    case: GoldenRow
    removal: Change


class Discarded(NamedTuple):
    """The changes to a case that were discarded, and the version that they had been made on."""

    case_id: str
    version_id: int
    change_ids: list[int]


@dataclass(frozen=True)
class DatasetDraft:
    """A dataset's newest version, with the changes that are not yet published."""

    workspace: Workspace
    dataset: str

    @contextmanager
    def changing(self) -> Iterator[tuple[Transaction, Version]]:
        """Open a transaction in which nobody else changes the dataset, with its newest version."""
        with self.workspace.write("edit") as tx:
            advisory_lock(tx, LockName.IMPORTS)
            yield tx, draft_base(tx, self.dataset)

    def count(self, search: str = "", *, only_silver: bool = False) -> int:
        """The number of cases that contain the search text."""
        with self.workspace.read() as tx:
            return drafts.count_cases(tx, draft_base(tx, self.dataset), search, only_silver)

    def page(
        self, offset: int, limit: int, search: str = "", *, only_silver: bool = False
    ) -> list[GoldenRow]:
        """A page of the cases that contain the search text."""
        with self.workspace.read() as tx:
            newest = draft_base(tx, self.dataset)
            return drafts.list_cases(tx, newest, search, only_silver, offset, limit)

    def case(self, case_id: str) -> GoldenRow:
        """The case with this id. Raises an `InputError` if there is none."""
        with self.workspace.read() as tx:
            return existing_case(tx, draft_base(tx, self.dataset), case_id)

    def differences(self) -> list[CaseDifference]:
        """How the draft differs from the newest version."""
        with self.workspace.read() as tx:
            return _differences(tx, draft_base(tx, self.dataset))

    def next_number(self) -> int:
        """The number that publishing would give. That of a withdrawn version is not used again."""
        with self.workspace.read() as tx:
            return datasets.next_number(tx, self.dataset)

    def gold_id_columns(self, seen: GoldenRow, typed_ids: str) -> dict[str, Any]:
        """The columns for gold passages that were typed as ids. Their texts follow the ids."""
        with self.workspace.read() as tx:
            corpus = passages.corpus_of_dataset(tx, self.dataset)

            def is_known(key: str) -> bool:
                is_in_corpus = corpus and passages.with_ids(tx, corpus, [key])
                return key in seen.get("relevant_ids", {}) or bool(is_in_corpus)

            grades = read_gold_ids(storable(typed_ids), is_known)
            typed = parse_case({"id": "typed", "relevant_ids": grades})
            in_corpus = cited_in_corpus(tx, corpus, [seen, typed])
        texts = {key: passage.text for key, passage in in_corpus.items()}
        changed = regraded(seen, typed.get("relevant_ids", {}), in_corpus, texts)
        return {name: changed.get(name) for name in ("relevant_ids", "reference_contexts")}

    def removed_cases(self) -> list[RemovedCase]:
        """The cases that were taken out of the draft, newest first, published or not."""
        with self.workspace.read() as tx:
            newest = draft_base(tx, self.dataset)
            states = drafts.pending_states(tx, newest)
            last_states = {change.key: (change, case) for change, case in states}
            removals = {key: change for key, (change, case) in last_states.items() if not case}
            former = drafts.find_cases(tx, newest, removals, with_changes=False)
        former |= {change.key: case for change, case in states if case}
        removed = [RemovedCase(former[key], removals[key]) for key in removals if key in former]
        return sorted(removed, key=lambda entry: entry.removal.created_at, reverse=True)

    def add(self, row: Mapping[str, Any]) -> str:
        """Add a case, given as a row of a golden file, and return its id."""
        with self.changing() as (tx, newest):
            case = new_case(tx, newest, row)
            drafts.add_changes(tx, newest, {case["id"]: case}, "added", self.workspace.author)
        return str(case["id"])

    def edit(self, seen: GoldenRow, columns: Mapping[str, Any], *, approve: bool = False) -> None:
        """Set some columns of a case. An empty value removes its column.

        `seen` is the case as the editor saw it. The edit is refused if it has changed since.
        """
        case_id = seen["id"]
        author = self.workspace.author
        with self.changing() as (tx, newest):
            if existing_case(tx, newest, case_id) != seen:
                raise InputError(f"{CHANGED_MEANWHILE} Open it again.")
            edited = edited_case(tx, newest, seen, columns)
            if edited != seen:
                drafts.add_changes(tx, newest, {case_id: edited}, "edited", author)
            if approve:
                approved = with_status(edited, APPROVED)
                drafts.add_changes(tx, newest, {case_id: approved}, "approved", author)

    def remove(self, case_id: str) -> None:
        """Remove a case, which for a silver case is rejecting it. Earlier versions keep it."""
        with self.changing() as (tx, newest):
            action = "rejected" if is_silver(existing_case(tx, newest, case_id)) else "removed"
            drafts.add_changes(tx, newest, {case_id: None}, action, self.workspace.author)

    def bring_back(self, case_id: str) -> None:
        """Undo a case's removal. It returns as it was, with any edits that are not published."""
        with self.changing() as (tx, newest):
            removal = drafts.last_change(tx, newest, case_id)
            if drafts.find_cases(tx, newest, [case_id]):
                raise InputError(f"The draft has the case {short_repr(case_id)} already.")
            if removal is None:
                raise InputError(
                    f"Version {newest.number} has been published without {short_repr(case_id)}. "
                    "An earlier version may have it."
                )
            drafts.set_discarded(tx, [removal[0]], True)

    def discard(self, case_id: str) -> Discarded:
        """Discard the unpublished changes to one case."""
        with self.changing() as (tx, newest):
            change_ids = drafts.change_ids(tx, newest, case_id)
            drafts.set_discarded(tx, change_ids, True)
        return Discarded(case_id, newest.id, change_ids)

    def undo_discard(self, discarded: Discarded) -> None:
        """Put discarded changes back into the draft, unless the case has moved on since."""
        with self.changing() as (tx, newest):
            if newest.id != discarded.version_id or drafts.change_ids(
                tx, newest, discarded.case_id
            ):
                raise InputError("The dataset has changed since, so this cannot be undone.")
            drafts.set_discarded(tx, discarded.change_ids, False)

    def publish(self, note: str = "", seen: Sequence[CaseDifference] | None = None) -> Version:
        """Publish the draft as the dataset's next version, and return that version.

        `seen` are the differences that the publisher was shown. Any other stops the publication.
        """
        self.workspace.require("edit")
        author = self.workspace.author
        # An editor may publish, though not otherwise import.
        with staging_version(self.workspace.acting_as("admin", author)) as (writes, stage):
            while True:
                with self.workspace.read("edit") as tx:
                    newest = draft_base(tx, self.dataset)
                    state = datasets.state(tx), drafts.pending_ids(tx, newest)
                    cases = _cases_to_publish(tx, newest, seen)
                stage.add(cases, datasets.questions_fingerprint(cases))
                if (datasets.state(writes.tx), drafts.pending_ids(writes.tx, newest)) == state:
                    break
                stage.discard(writes)
                writes.commit()
            version_id = stage.publish(newest.dataset, storable(note).strip(), author)
            drafts.mark_published(writes.tx, newest, version_id)
            return draft_base(writes.tx, self.dataset)


def _cases_to_publish(
    tx: Transaction, newest: Version, seen: Sequence[CaseDifference] | None
) -> list[GoldenRow]:
    """The draft's cases. Raises an `InputError` if they are not to be published."""
    differences = _differences(tx, newest)
    if not differences and newest.number:
        raise InputError(f"Nothing has changed since version {newest.number}.")
    if seen is not None and (unseen := _unseen_case_ids(seen, differences)):
        raise InputError(
            f"Not published, because {pluralize(len(unseen), 'case')} changed after the "
            f"page was drawn: {format_list(unseen)}. Look at the list, and publish again."
        )
    if conflicts := _conflicting_case_ids(tx, newest):
        raise InputError(
            f"A newer version changed {format_list(conflicts)} after this draft did. "
            "Discard the draft's changes to those cases, and make them again."
        )
    cases = drafts.list_cases(tx, newest)
    if not cases:
        raise InputError("A version needs at least one case.")
    return cases


def _differences(tx: Transaction, newest: Version) -> list[CaseDifference]:
    changes = drafts.pending_changes(tx, newest)
    case_ids = list(dict.fromkeys(change.key for change in changes))
    published = drafts.find_cases(tx, newest, case_ids, with_changes=False)
    drafted = drafts.find_cases(tx, newest, case_ids)
    return compare_cases(list(published.values()), list(drafted.values()), changes)


def _unseen_case_ids(seen: Sequence[CaseDifference], now: Sequence[CaseDifference]) -> list[str]:
    seen_fields = {difference.id: difference.fields for difference in seen}
    now_fields = {difference.id: difference.fields for difference in now}
    return [key for key in now_fields | seen_fields if seen_fields.get(key) != now_fields.get(key)]


def _conflicting_case_ids(tx: Transaction, newest: Version) -> list[str]:
    """The ids of the cases that an import has changed since the draft first did.

    The draft holds whole cases, so publishing these would undo that import.
    """
    base_numbers = drafts.base_numbers(tx, newest)
    conflicts = []
    beginning = replace(newest, id=0, number=0)
    for version in [beginning, *versions_of(tx, newest.dataset, with_withdrawn=True)]:
        if version.number >= newest.number:
            break
        edited_from_version = [
            case_id for case_id, number in base_numbers.items() if number == version.number
        ]
        old = drafts.find_cases(tx, version, edited_from_version, with_changes=False)
        new = drafts.find_cases(tx, newest, edited_from_version, with_changes=False)
        conflicts += [key for key in edited_from_version if old.get(key) != new.get(key)]
    return conflicts
