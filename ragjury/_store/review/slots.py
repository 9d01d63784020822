"""Slots, which say who labels what. An item with an overlap of N has N slots.

A slot is free, leased to one reviewer, done, or closed: the queue no longer waits for it. Callers
hold the queue's lock. Whatever happens, the unique key on item and reviewer guarantees that an
item's reviewers are distinct.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, case, exists, func, select, update

from ragjury._records.people import Person
from ragjury._records.review import Queue, QueueProgress
from ragjury._store.bulk import among, batches, insert_rows, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review import reassignments, reused
from ragjury._store.review.labels import is_latest
from ragjury._store.review.queues import involving_run
from ragjury._store.schema import (
    judgments,
    queue_items,
    queued_cases,
    reviewers,
    slots,
)


def _is_awaited() -> ColumnElement[bool]:
    return and_(~slots.c.done, slots.c.closed_at.is_(None))


def _is_free(now: datetime) -> ColumnElement[bool]:
    return and_(~slots.c.done, slots.c.reviewer_id.is_(None) | (slots.c.leased_until < now))


def _is_leased_to(queue: Queue, reviewer_id: int) -> ColumnElement[bool]:
    return and_(slots.c.queue_id == queue.id, slots.c.reviewer_id == reviewer_id, _is_awaited())


@lru_cache(maxsize=256)  # Building this query takes longer than running it.
def _open_to(queue_id: int, reviewer_id: int) -> Select[Any]:
    """The awaited slots of items that a reviewer has not written, leased, labelled or skipped.

    A reassignment offers a skipped item again, and may keep it for one reviewer.
    """
    sibling = slots.alias("sibling")
    has_slot = exists().where(
        sibling.c.item_id == slots.c.item_id, sibling.c.reviewer_id == reviewer_id
    )
    has_label = exists().where(
        judgments.c.item_id == slots.c.item_id,
        judgments.c.reviewer_id == reviewer_id,
        judgments.c.kind == "label",
        judgments.c.state != "withdrawn",
        is_latest(),
        ~reassignments.is_offered_again(),
    )
    reserved = reassignments.reservations(queue_id).subquery()
    kept_for_others = select(reserved.c.item_id).where(reserved.c.assignee_id != reviewer_id)
    own_cases = select(queued_cases.c.item_id).where(queued_cases.c.writer_id == reviewer_id)
    return select(slots.c.item_id).where(
        slots.c.queue_id == queue_id,
        _is_awaited(),
        slots.c.item_id.not_in(own_cases),
        ~has_slot,
        ~has_label,
        slots.c.item_id.not_in(kept_for_others),
    )


def items_open_to(tx: Transaction, queue: Queue, reviewer_id: int) -> set[int]:
    """The ids of the items that a reviewer has leased, or could lease now or later."""
    return {*tx.scalars(_open_to(queue.id, reviewer_id)), *leased_items(tx, queue, reviewer_id)}


def provide(tx: Transaction, queue: Queue, overlaps: Mapping[int, int]) -> int:
    """Give each item, by id, at least as many slots as its overlap. Returns how many were added.

    Where an item takes its labels from another, that one gets the slots. An erased one gets none.
    """
    if not overlaps:
        return 0
    sources = reused.sources(tx, queue)
    wanted: dict[int, int] = {}
    for item_id, overlap in overlaps.items():
        labelled_on = sources.get(item_id, item_id)
        wanted[labelled_on] = max(overlap, wanted.get(labelled_on, 0))
    for item_id in marks.erased_items(tx, wanted):
        del wanted[item_id]
    counting = select(slots.c.item_id, func.count()).where(slots.c.queue_id == queue.id)
    slot_counts = dict(plain_rows(tx, counting.group_by(slots.c.item_id)))
    rows = [
        (queue.id, item_id, number, False)
        for item_id, overlap in wanted.items()
        for number in range(slot_counts.get(item_id, 0), overlap)
    ]
    insert_rows(tx, slots, ("queue_id", "item_id", "number", "done"), rows)
    return len(rows)


def leased_items(tx: Transaction, queue: Queue, reviewer_id: int) -> list[int]:
    """The ids of the items leased to a reviewer.

    An expired lease is still theirs until someone else takes the slot.
    """
    query = select(slots.c.item_id).where(_is_leased_to(queue, reviewer_id))
    return list(tx.scalars(query.order_by(slots.c.id)))


def count_open_items(
    tx: Transaction, queue: Queue, reviewer_id: int, now: datetime
) -> tuple[int, int]:
    """How many items a reviewer could lease now, and how many only if others release them."""
    counts = _open_to(queue.id, reviewer_id).with_only_columns(
        func.count(case((_is_free(now), slots.c.item_id)).distinct()),
        func.count(slots.c.item_id.distinct()),
    )
    free, total = tx.execute(counts).one()
    return free, total - free


def count_free_items(
    tx: Transaction, queue: Queue, reviewer_id: int, now: datetime, maximum: int
) -> int:
    """How many items a reviewer could lease now. Counting stops at the maximum."""
    free = _open_to(queue.id, reviewer_id).where(_is_free(now)).distinct().limit(maximum)
    return tx.execute(select(func.count()).select_from(free.subquery())).scalar_one()


def lease(
    tx: Transaction, queue: Queue, reviewer_id: int, limit: int, now: datetime, until: datetime
) -> None:
    """Lease up to `limit` more items to a reviewer, from the front of the queue."""
    front = _first_free_slots(queue, reviewer_id, now).order_by(slots.c.item_id).limit(limit)
    _take(tx, list(tx.scalars(front)), reviewer_id, now, until)


def lease_items(
    tx: Transaction,
    queue: Queue,
    reviewer_id: int,
    item_ids: Iterable[int],
    now: datetime,
    until: datetime,
) -> None:
    """Lease to a reviewer those of these items that are free, and open to them."""
    for batch in batches(item_ids):
        free = _first_free_slots(queue, reviewer_id, now).where(slots.c.item_id.in_(batch))
        _take(tx, list(tx.scalars(free)), reviewer_id, now, until)


def _first_free_slots(queue: Queue, reviewer_id: int, now: datetime) -> Select[Any]:
    return (
        _open_to(queue.id, reviewer_id)
        .where(_is_free(now))
        .with_only_columns(func.min(slots.c.id))
        .group_by(slots.c.item_id)
    )


def _take(
    tx: Transaction, slot_ids: list[int], reviewer_id: int, now: datetime, until: datetime
) -> None:
    tx.execute(
        update(slots)
        .where(slots.c.id.in_(slot_ids), _is_free(now))
        .values(reviewer_id=reviewer_id, leased_until=until)
    )


def renew(tx: Transaction, queue: Queue, reviewer_id: int, until: datetime) -> None:
    """Extend all of a reviewer's leases in a queue."""
    tx.execute(update(slots).where(_is_leased_to(queue, reviewer_id)).values(leased_until=until))


def release(tx: Transaction, reviewer_id: int, item_ids: Sequence[int]) -> None:
    """Free a reviewer's slots of these items, whether they are leased or done."""
    tx.execute(
        update(slots)
        .where(slots.c.reviewer_id == reviewer_id, slots.c.item_id.in_(item_ids))
        .values(reviewer_id=None, leased_until=None, done=False)
    )


def release_all(tx: Transaction, queue: Queue) -> None:
    """End every lease in a queue."""
    tx.execute(
        update(slots)
        .where(slots.c.queue_id == queue.id, ~slots.c.done, slots.c.reviewer_id.is_not(None))
        .values(reviewer_id=None, leased_until=None)
    )


def set_closed_at(tx: Transaction, item_ids: Iterable[int], moment: datetime | None) -> None:
    """Close the slots of these items that are not done, or with `None` free them."""
    for batch in batches(item_ids):
        tx.execute(
            update(slots)
            .where(slots.c.item_id.in_(batch), ~slots.c.done)
            .values(closed_at=moment, reviewer_id=None, leased_until=None)
        )


def reopen(tx: Transaction, item_id: int, reviewer_id: int, until: datetime) -> None:
    """Turn a reviewer's slot of an item back into a lease, after they withdrew their label."""
    tx.execute(
        update(slots)
        .filter_by(item_id=item_id, reviewer_id=reviewer_id)
        .values(done=False, leased_until=until)
    )


def fill(
    tx: Transaction, queue: Queue, labelled: Sequence[tuple[int, Person]], now: datetime
) -> None:
    """For each item's id and its reviewer, mark a slot as done: theirs, a free one, or a new one.

    The new one is there because a late label is still a label. A model never takes a slot that
    waits for a person.
    """
    own: dict[tuple[int, int], int] = {}
    free: dict[int, list[int]] = {}
    counts: dict[int, int] = {}
    query = select(*slots.c["id", "item_id", "reviewer_id"], _is_free(now)).order_by(
        slots.c.closed_at.is_not(None), slots.c.id
    )
    of_items = among(tx, slots.c.item_id, (item_id for item_id, _ in labelled))
    for slot_id, item_id, reviewer_id, is_free in plain_rows(tx, query.where(of_items)):
        counts[item_id] = counts.get(item_id, 0) + 1
        if reviewer_id is not None:
            own[item_id, reviewer_id] = slot_id
        if is_free:
            free.setdefault(item_id, []).append(slot_id)
    # An expired lease is free, but not if its reviewer is among these.
    kept = {own.get((item_id, reviewer.id)) for item_id, reviewer in labelled} if own else set()

    taken_by = defaultdict(list)
    new_slots = []
    for item_id, reviewer in labelled:
        slot_id = own.get((item_id, reviewer.id))
        while slot_id is None and free.get(item_id) and not reviewer.is_model:
            candidate = free[item_id].pop(0)
            slot_id = None if candidate in kept else candidate
        if slot_id is None:
            number = counts.get(item_id, 0)
            counts[item_id] = number + 1
            new_slots.append((queue.id, item_id, number, reviewer.id, True))
        else:
            taken_by[reviewer.id].append(slot_id)
    for reviewer_id, slot_ids in taken_by.items():
        done = update(slots).values(reviewer_id=reviewer_id, done=True, leased_until=None)
        tx.execute(done.where(among(tx, slots.c.id, slot_ids)))
    insert_rows(tx, slots, ("queue_id", "item_id", "number", "reviewer_id", "done"), new_slots)


def unfinished_items(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of the items that still need a label."""
    query = select(slots.c.item_id).where(slots.c.queue_id == queue.id, _is_awaited())
    return set(tx.scalars(query))


def closed_items(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of the items that lack a label, and for which the queue no longer waits."""
    query = select(slots.c.item_id).where(slots.c.queue_id == queue.id, ~slots.c.done)
    # Raising the overlap gives a closed item new slots, which are awaited.
    all_are_closed = func.count(slots.c.closed_at) == func.count()
    return set(tx.scalars(query.group_by(slots.c.item_id).having(all_are_closed)))


def has_unfinished_skips(tx: Transaction, queue: Queue) -> bool:
    """Whether any item that still needs a label was ever skipped."""
    is_skipped = exists().where(
        judgments.c.item_id == slots.c.item_id, judgments.c.state == "skipped"
    )
    query = select(slots.c.id).where(slots.c.queue_id == queue.id, _is_awaited(), is_skipped)
    return tx.scalar(query.limit(1)) is not None


def reviewers_of(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of everyone who has leased, labelled or skipped an item of a queue."""
    with_slots = select(slots.c.reviewer_id).where(
        slots.c.queue_id == queue.id, slots.c.reviewer_id.is_not(None)
    )
    with_labels = (
        select(judgments.c.reviewer_id)
        .join(queue_items)
        .where(queue_items.c.queue_id == queue.id, judgments.c.kind == "label")
    )
    return set(tx.scalars(with_slots.union(with_labels)))


def progress(tx: Transaction, queue: Queue, now: datetime) -> QueueProgress:
    """Count a queue's items, and its slots in all, done and leased. Closed ones do not count."""
    shown = select(func.count()).select_from(queue_items).where(~reused.needs_no_label())
    item_count = shown.where(queue_items.c.queue_id == queue.id).scalar_subquery()
    is_leased = ~slots.c.done & (slots.c.leased_until >= now)
    counts = select(
        item_count,
        func.count(),
        func.count(case((slots.c.done, 1))),
        func.count(case((is_leased, 1))),
    )
    counts = counts.where(slots.c.queue_id == queue.id, slots.c.done | _is_awaited())
    return QueueProgress(*tx.execute(counts).one())


def is_done_by(tx: Transaction, item_id: int, reviewer_id: int) -> bool:
    """Whether a reviewer has a current label on an item."""
    return bool(tx.scalar(select(slots.c.done).filter_by(item_id=item_id, reviewer_id=reviewer_id)))


def count_done_by(tx: Transaction, queue: Queue, reviewer_id: int) -> int:
    """The number of a queue's items that a reviewer has labelled."""
    query = select(func.count()).where(
        slots.c.queue_id == queue.id, slots.c.reviewer_id == reviewer_id, slots.c.done
    )
    return tx.execute(query).scalar_one()


def reviewers_at_work(tx: Transaction, run_id: int, now: datetime) -> list[str]:
    """The names of those who have a lease on an item that shows an output of this run."""
    query = (
        select(reviewers.c.name)
        .select_from(slots.join(reviewers).join(queue_items))
        .where(~slots.c.done, slots.c.leased_until >= now, involving_run(run_id))
    )
    return list(tx.scalars(query.distinct().order_by(reviewers.c.name)))
