"""Who labels what. An overlap of N is N slots, each leased to one reviewer at a time.

Callers hold the queue's lock. The unique key on item and reviewer is what guarantees, whatever
happens, that an item's reviewers are distinct.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, case, exists, func, insert, select, update

from ragjury._records.people import Person
from ragjury._records.review import Queue, QueueProgress
from ragjury._store.bulk import insert_rows
from ragjury._store.database import Transaction
from ragjury._store.labels import is_latest
from ragjury._store.schema import judgments, queue_items, slots

_UNHELD = {"reviewer_id": None, "leased_until": None, "done": False}


def _is_free(now: datetime) -> ColumnElement[bool]:
    return and_(~slots.c.done, slots.c.reviewer_id.is_(None) | (slots.c.leased_until < now))


def _held_by(queue: Queue, reviewer_id: int) -> ColumnElement[bool]:
    return and_(slots.c.queue_id == queue.id, slots.c.reviewer_id == reviewer_id, ~slots.c.done)


def _open_to(queue: Queue, reviewer_id: int) -> Select[Any]:
    """Unfilled slots on items that the reviewer has not held, labelled or skipped."""
    own = slots.alias("own")
    return select(slots.c.item_id).where(
        slots.c.queue_id == queue.id,
        ~slots.c.done,
        ~exists().where(own.c.item_id == slots.c.item_id, own.c.reviewer_id == reviewer_id),
        ~exists().where(
            judgments.c.item_id == slots.c.item_id,
            judgments.c.reviewer_id == reviewer_id,
            judgments.c.kind == "label",
            judgments.c.state != "withdrawn",
            is_latest(),
        ),
    )


def provide(tx: Transaction, queue: Queue, overlaps: Mapping[int, int]) -> int:
    """Give each item, by id, at least so many slots. Returns how many were added."""
    own = select(slots.c.item_id, func.count()).where(slots.c.queue_id == queue.id)
    have = dict(tx.execute(own.group_by(slots.c.item_id)).all())
    rows = [
        (queue.id, item_id, number, False)
        for item_id, wanted in overlaps.items()
        for number in range(have.get(item_id, 0), wanted)
    ]
    insert_rows(tx, slots, ("queue_id", "item_id", "number", "done"), rows)
    return len(rows)


def held(tx: Transaction, queue: Queue, reviewer_id: int) -> list[int]:
    """The reviewer's items. A lapsed lease is still theirs until someone else takes the slot."""
    query = select(slots.c.item_id).where(_held_by(queue, reviewer_id))
    return list(tx.scalars(query.order_by(slots.c.id)))


def waiting(tx: Transaction, queue: Queue, reviewer_id: int, now: datetime) -> tuple[int, int]:
    """How many items the reviewer could take now, and how many only if others let go."""
    items = _open_to(queue, reviewer_id).with_only_columns(
        func.count(case((_is_free(now), slots.c.item_id)).distinct()),
        func.count(slots.c.item_id.distinct()),
    )
    free, every = tx.execute(items).one()
    return free, every - free


def claim(
    tx: Transaction, queue: Queue, reviewer_id: int, most: int, now: datetime, until: datetime
) -> None:
    first_free = (
        _open_to(queue, reviewer_id)
        .where(_is_free(now))
        .with_only_columns(func.min(slots.c.id))
        .group_by(slots.c.item_id)
        .order_by(slots.c.item_id)
        .limit(most)
    )
    chosen = slots.c.id.in_(list(tx.scalars(first_free)))
    lease = {"reviewer_id": reviewer_id, "leased_until": until}
    tx.execute(update(slots).where(chosen, _is_free(now)).values(lease))


def renew(tx: Transaction, queue: Queue, reviewer_id: int, until: datetime) -> None:
    tx.execute(update(slots).where(_held_by(queue, reviewer_id)).values(leased_until=until))


def release(tx: Transaction, reviewer_id: int, item_ids: Sequence[int]) -> None:
    own = and_(slots.c.reviewer_id == reviewer_id, slots.c.item_id.in_(item_ids))
    tx.execute(update(slots).where(own).values(_UNHELD))


def reopen(tx: Transaction, item_id: int, reviewer_id: int, until: datetime) -> None:
    own = update(slots).filter_by(item_id=item_id, reviewer_id=reviewer_id)
    tx.execute(own.values(done=False, leased_until=until))


def fill(tx: Transaction, queue: Queue, item_id: int, reviewer: Person, now: datetime) -> None:
    """Fill the reviewer's slot, else a free one, else a new one: a late label is still a label.

    A model never takes a slot that waits for a person.
    """
    rows = tx.execute(
        select(slots.c.id, slots.c.reviewer_id, _is_free(now).label("is_free"))
        .where(slots.c.item_id == item_id)
        .order_by(slots.c.id)
    ).all()
    usable = [row for row in rows if row.reviewer_id == reviewer.id] or [
        row for row in rows if row.is_free and not reviewer.is_model
    ]
    filled = {"reviewer_id": reviewer.id, "done": True, "leased_until": None}
    if usable:
        tx.execute(update(slots).where(slots.c.id == usable[0].id), filled)
    else:
        tx.execute(
            insert(slots), {"queue_id": queue.id, "item_id": item_id, "number": len(rows)} | filled
        )


def unfinished_items(tx: Transaction, queue: Queue) -> set[int]:
    return set(
        tx.scalars(select(slots.c.item_id).where(slots.c.queue_id == queue.id, ~slots.c.done))
    )


def progress(tx: Transaction, queue: Queue, now: datetime) -> QueueProgress:
    items = select(func.count()).where(queue_items.c.queue_id == queue.id).scalar_subquery()
    is_held = ~slots.c.done & (slots.c.leased_until >= now)
    counted = select(
        items, func.count(), func.count(case((slots.c.done, 1))), func.count(case((is_held, 1)))
    )
    return QueueProgress(*tx.execute(counted.where(slots.c.queue_id == queue.id)).one())


def is_done_by(tx: Transaction, item_id: int, reviewer_id: int) -> bool:
    return bool(tx.scalar(select(slots.c.done).filter_by(item_id=item_id, reviewer_id=reviewer_id)))


def done_by(tx: Transaction, queue: Queue, reviewer_id: int) -> int:
    own = select(func.count()).where(
        slots.c.queue_id == queue.id, slots.c.reviewer_id == reviewer_id
    )
    return tx.execute(own.where(slots.c.done)).scalar_one()
