"""Sending a dataset's cases to a queue for a second person, and how far their checking is."""

from dataclasses import dataclass
from typing import NamedTuple

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets import DatasetDraft, draft_base
from ragjury._features.review import (
    CASE_CHECK,
    QUICK_RATINGS_QUEUE,
    QueueAddition,
    open_queue,
    queue_named,
    require_open,
)
from ragjury._formatting import short_repr
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import Version
from ragjury._records.people import Person
from ragjury._records.review import CASES_MODE, Item, Queue, StoredLabel
from ragjury._store import drafts, streams
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, people, queued_cases, queues, slots

_MAX_DEFAULT_NAME_LENGTH = 100


class Decision(NamedTuple):
    """What someone decided about a case, as it was when it was queued; or that they skipped it."""

    case: GoldenRow
    stored: StoredLabel

    @property
    def outcome(self) -> str:
        """One of "approved", "corrected", "rejected" and "skipped"."""
        return str(self.stored.label.answers.get("decision", "skipped"))


@dataclass(frozen=True)
class CheckingProgress:
    """How many of a draft's cases are approved, wait in an open queue, or are neither."""

    approved: int
    waiting: int
    unsent: int
    # The dataset's queues and their decisions, newest first.
    queues: list[Queue]
    decisions: list[Decision]


def holds_golden_cases(workspace: Workspace, queue_name: str) -> bool:
    """Whether a queue is one of golden cases. Anyone who annotates may ask."""
    with workspace.read("annotate") as tx:
        return queue_named(tx, queue_name).mode == CASES_MODE


def default_queue_name(dataset: str) -> str:
    """The name of the queue that a dataset's cases go to, unless another is given."""
    return f"Check {dataset}"[:_MAX_DEFAULT_NAME_LENGTH]


def queue_cases(workspace: Workspace, dataset: str, queue_name: str | None = None) -> QueueAddition:
    """Queue the draft's cases that are not approved, and that wait in no queue yet."""
    with DatasetDraft(workspace, dataset).changing() as (tx, newest):
        name = default_queue_name(newest.dataset) if queue_name is None else queue_name
        _require_unreserved(tx, name)
        # Only new items are added, which nobody else can see yet, so their slots need no lock.
        queue = open_queue(
            tx, name, CASES_MODE, None, CASE_CHECK, dataset=newest.dataset, lock_slots=False
        )
        if queue.dataset != newest.dataset:
            raise InputError(f"{short_repr(name)} holds the cases of {short_repr(queue.dataset)}.")
        require_open(queue, "add to it")
        approved_ids = drafts.approved_keys(tx, newest)
        stored_ids = drafts.stored_ids(tx, newest)
        unapproved = [case_id for case_id in stored_ids if case_id not in approved_ids]
        if not unapproved:
            raise InputError(f"{short_repr(newest.dataset)} has no case that is not approved.")
        waiting_ids = _waiting_case_ids(tx, newest)
        cases = {each: stored_ids[each] for each in unapproved if each not in waiting_ids}
        _add_items(tx, queue, newest, cases)
    return QueueAddition(queue, len(cases), len(unapproved) - len(cases), len(cases), 0, 0)


def _require_unreserved(tx: Transaction, name: str) -> None:
    """Refuse the name of a queue that RagJury makes by itself when it first needs it."""
    reserved = {QUICK_RATINGS_QUEUE}
    for stream in streams.list_streams(tx):
        reserved |= {stream.feedback_queue, stream.reports_queue}
    if tidy_name(name) in reserved:
        raise InputError(f"The name {short_repr(name)} is kept for a queue of answers.")


def _add_items(tx: Transaction, queue: Queue, newest: Version, cases: dict[str, int]) -> None:
    """Queue cases. They are given as the ids of their stored rows, by their own ids."""
    # A case that is edited after its check is queued again, so its id cannot be the item's key.
    first_number = queues.count_items(tx, queue)
    keys = [f"case {number}" for number in range(first_number, first_number + len(cases))]
    item_ids, _ = queues.add_items(tx, queue, [Item(key, None, sampling="all") for key in keys])
    slots.provide(tx, queue, dict.fromkeys(sorted(item_ids.values()), 1))

    authors = drafts.last_authors(tx, newest)
    ids_by_name = {name: people.find_or_add(tx, name).id for name in set(authors.values())}
    writer_ids = [ids_by_name.get(authors.get(case_id, "")) for case_id in cases]
    queued_cases.add(
        tx, zip(map(item_ids.__getitem__, keys), cases.values(), writer_ids, strict=True)
    )


def is_own_case(tx: Transaction, newest: Version, case_id: str, person: Person) -> bool:
    """Whether a person was the last to change a case."""
    author = drafts.last_authors(tx, newest, case_id).get(case_id, "")
    return author.casefold() == person.name.casefold()


def _queues_of(tx: Transaction, newest: Version) -> list[Queue]:
    return [queue for queue in queues.list_queues(tx) if queue.dataset == newest.dataset]


def _waiting_case_ids(tx: Transaction, newest: Version) -> set[str]:
    waiting = set()
    for queue in _queues_of(tx, newest):
        if not queue.is_closed:
            case_ids = queued_cases.case_keys(tx, queue)
            waiting |= {case_ids[item_id] for item_id in slots.unfinished_items(tx, queue)}
    return waiting


def checking_progress(workspace: Workspace, dataset: str) -> CheckingProgress:
    """How far the checking of a dataset's draft is."""
    with workspace.read() as tx:
        newest = draft_base(tx, dataset)
        count = drafts.count_cases(tx, newest, "", only_silver=False)
        approved_ids = drafts.approved_keys(tx, newest)
        own_queues = _queues_of(tx, newest)
        waiting = drafts.find_cases(tx, newest, _waiting_case_ids(tx, newest) - approved_ids)
        labels = [stored for queue in own_queues for stored in judgments.of_queue(tx, queue)]
        queued = queued_cases.load(tx, {stored.item_id for stored in labels})
    labels.sort(key=lambda stored: stored.created_at, reverse=True)
    return CheckingProgress(
        approved=len(approved_ids),
        waiting=len(waiting),
        unsent=count - len(approved_ids) - len(waiting),
        queues=own_queues,
        decisions=[Decision(queued[stored.item_id], stored) for stored in labels],
    )


def count_waiting(workspace: Workspace, dataset: str) -> int:
    """The number of the draft's cases that wait for their check."""
    with workspace.read() as tx:
        newest = draft_base(tx, dataset)
        return len(drafts.find_cases(tx, newest, _waiting_case_ids(tx, newest)))
