"""The links by which an item takes its labels from another item of its queue, its source.

A source is never linked itself, and a linked item waits for no label of its own.
"""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, exists, func, select

from ragjury._records.review import Queue
from ragjury._store.bulk import among, insert_rows, integer_columns, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import queue_items, reused_labels, slots


def link(tx: Transaction, source_by_item: Mapping[int, int]) -> None:
    """Let these items take their sources' labels, and stop asking for their own."""
    insert_rows(tx, reused_labels, ("item_id", "source_id"), source_by_item.items())
    tx.execute(delete(slots).where(among(tx, slots.c.item_id, source_by_item)))


def sources(tx: Transaction, queue: Queue) -> dict[int, int]:
    """By the id of each linked item of a queue, that of its source."""
    linked = reused_labels.join(queue_items, queue_items.c.id == reused_labels.c.item_id)
    query = select(reused_labels).select_from(linked).where(queue_items.c.queue_id == queue.id)
    return dict(plain_rows(tx, query))


def count(tx: Transaction, queue: Queue) -> int:
    """The number of a queue's linked items."""
    linked = reused_labels.join(queue_items, queue_items.c.id == reused_labels.c.item_id)
    query = select(func.count()).select_from(linked).where(queue_items.c.queue_id == queue.id)
    return tx.execute(query).scalar_one()


def needs_no_label() -> ColumnElement[bool]:
    """The condition that an item takes another's labels, or shares them and is not asked about."""
    is_linked = exists().where(reused_labels.c.item_id == queue_items.c.id)
    is_source = exists().where(reused_labels.c.source_id == queue_items.c.id)
    return is_linked | (is_source & ~exists().where(slots.c.item_id == queue_items.c.id))


def items_needing_no_label(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of a queue's items that no reviewer is shown."""
    query = select(queue_items.c.id).where(queue_items.c.queue_id == queue.id, needs_no_label())
    return set(tx.scalars(query))


def held_items(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of the items that a reviewer has open, or has labelled."""
    query = select(slots.c.item_id).filter_by(queue_id=queue.id)
    return set(tx.scalars(query.where(slots.c.reviewer_id.is_not(None))))


def asked_items(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of the items that have a label, or for which one was asked."""
    (ids,) = integer_columns(tx, select(slots.c.item_id).filter_by(queue_id=queue.id))
    return set(ids.tolist())
