"""The items that hold a queue up, and what an admin does about them: reassign or close them.

Nobody tells a queue who its team is. So "every reviewer" means everyone who has worked in the queue
so far and still has access, and a newcomer may yet take an item that is listed as stuck.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review.queues import queue_named, require_open
from ragjury._formatting import short_repr
from ragjury._records.people import Actor, Person
from ragjury._records.review import Queue, StoredLabel
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review import judgments, people, queued_cases, queues, reassignments, slots
from ragjury._store.schema import now


class HoldUp(StrEnum):
    """Why an item lacks a label."""

    # It was skipped, and none of the queue's reviewers is left to take it.
    STUCK = "stuck"
    # It was skipped or reassigned, and some reviewer can still take it.
    WAITING = "waiting"
    # All of the queue's reviewers have labelled it, and its overlap asks for more.
    UNFILLED = "unfilled"
    # The queue no longer waits for it.
    CLOSED = "closed"


@dataclass(frozen=True)
class HeldUpItem:
    """An item that lacks a label, with the labels and skips that it has, oldest first."""

    item_id: int
    hold_up: HoldUp
    labels: list[StoredLabel]
    skips: list[StoredLabel]
    # The queue's reviewers who can still take it.
    open_to: list[str]
    # The reviewer for whom a reassignment keeps it.
    assignee: str | None


def held_up_items(workspace: Workspace, name: str) -> list[HeldUpItem]:
    """A queue's items that were skipped, reassigned or closed, or whose overlap nobody can fill."""
    with workspace.read() as tx:
        return _held_up_items(tx, queue_named(tx, name))


def count_stuck_items(workspace: Workspace, listed: Collection[Queue]) -> dict[str, int]:
    """How many items are stuck in each of these queues, by its name. A closed queue has none."""
    counts = dict.fromkeys((queue.name for queue in listed), 0)
    with workspace.read() as tx:
        for queue in listed:
            if not queue.is_closed and slots.has_unfinished_skips(tx, queue):
                items = _held_up_items(tx, queue)
                counts[queue.name] = sum(item.hold_up is HoldUp.STUCK for item in items)
    return counts


def _held_up_items(tx: Transaction, queue: Queue) -> list[HeldUpItem]:
    unfinished_ids = slots.unfinished_items(tx, queue)
    closed_ids = slots.closed_items(tx, queue)
    closed_ids -= marks.erased_items(tx, closed_ids)
    labels: dict[int, list[StoredLabel]] = defaultdict(list)
    skips: dict[int, list[StoredLabel]] = defaultdict(list)
    for stored in judgments.of_items(tx, unfinished_ids | closed_ids):
        if not stored.by_model and not stored.label.is_adjudication:
            (labels if stored.label.state == "given" else skips)[stored.item_id].append(stored)

    assignee_ids = reassignments.assignees(tx, queue)
    team_ids = slots.reviewers_of(tx, queue) | set(assignee_ids.values())
    names = {person.id: person.name for person in _possible_reviewers(tx) if person.id in team_ids}
    open_ids = {name: slots.items_open_to(tx, queue, id_) for id_, name in names.items()}

    held_up = []
    for item_id in sorted(unfinished_ids | closed_ids):
        open_to = [name for name, item_ids in open_ids.items() if item_id in item_ids]
        if item_id in closed_ids:
            hold_up = HoldUp.CLOSED
        elif skips[item_id] or item_id in assignee_ids:
            hold_up = HoldUp.WAITING if open_to else HoldUp.STUCK
        elif labels[item_id] and not open_to:
            hold_up = HoldUp.UNFILLED
        else:
            continue
        assignee = names.get(assignee_ids[item_id]) if item_id in assignee_ids else None
        held_up.append(
            HeldUpItem(item_id, hold_up, labels[item_id], skips[item_id], open_to, assignee)
        )
    return held_up


def possible_assignees(workspace: Workspace) -> list[str]:
    """The names of the people to whom an item can be reassigned."""
    with workspace.read() as tx:
        return sorted((person.name for person in _possible_reviewers(tx)), key=str.casefold)


def _possible_reviewers(tx: Transaction) -> list[Person]:
    # Without a team's sign-in, people label under a name alone and have no role.
    return [
        person
        for person in people.list_people(tx)
        if not (person.is_model or person.disabled)
        and (person.role is None or Actor(person.role).may("annotate"))
    ]


def reassign_items(
    workspace: Workspace, name: str, item_ids: Collection[int] | None, to: str | None = None
) -> list[int]:
    """Offer held-up items again, to everyone or `to` one reviewer. Returns their ids.

    The default is the stuck items. An item that the reviewer has labelled already is left out.
    """
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        require_open(queue, "reassign its items")
        items = _chosen_items(tx, queue, item_ids)
        assignee = None if to is None else _assignee_named(tx, to)
        if assignee and items:
            if not queued_cases.written_by(tx, assignee.id).isdisjoint(
                item.item_id for item in items
            ):
                raise InputError(
                    f"{short_repr(assignee.name)} wrote that case. Choose someone else."
                )
            items = [item for item in items if not slots.is_done_by(tx, item.item_id, assignee.id)]
            if not items:
                raise InputError(
                    f"{short_repr(assignee.name)} has labelled that already. Choose someone else."
                )
        offered_ids = [item.item_id for item in items]
        # This also ends their leases, so that an item which is kept for one is taken from others.
        slots.set_closed_at(tx, offered_ids, None)
        reassignments.add(tx, offered_ids, assignee.id if assignee else None)
    return offered_ids


def _assignee_named(tx: Transaction, name: str) -> Person:
    reviewers = _possible_reviewers(tx)
    for person in reviewers:
        if person.name.casefold() == tidy_name(name).casefold():
            return person
    raise not_found_error("reviewer", name, [person.name for person in reviewers])


def close_items(
    workspace: Workspace, name: str, item_ids: Collection[int], *, undo: bool = False
) -> list[int]:
    """Stop waiting for the labels that held-up items lack, or with `undo` wait for them again.

    Returns the ids of the items that this changed. The labels that they have stay, and count.
    """
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        changed_ids = [
            item.item_id
            for item in _chosen_items(tx, queue, item_ids)
            if (item.hold_up is HoldUp.CLOSED) == undo
        ]
        slots.set_closed_at(tx, changed_ids, None if undo else now())
    return changed_ids


def _chosen_items(
    tx: Transaction, queue: Queue, item_ids: Collection[int] | None
) -> list[HeldUpItem]:
    """The held-up items with these ids, or with `None` the stuck ones.

    No other item may be chosen. Closing those that nobody has seen would pick a sample by hand.
    """
    by_id = {item.item_id: item for item in _held_up_items(tx, queue)}
    if item_ids is None:
        return [item for item in by_id.values() if item.hold_up is HoldUp.STUCK]
    if unknown := [item_id for item_id in item_ids if item_id not in by_id]:
        raise InputError(
            f"The queue {short_repr(queue.name)} is not held up by item {unknown[0]}. "
            "It may have been labelled meanwhile. Nothing was changed."
        )
    return [by_id[item_id] for item_id in dict.fromkeys(item_ids)]
