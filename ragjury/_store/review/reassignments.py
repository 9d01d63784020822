"""Reassignments, which offer an item again: to everyone, or to one reviewer.

A skip is never changed, so it stays on record with its comment. It just no longer keeps the item
from its reviewer. Callers hold the queue's lock.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from ragjury._records.review import Queue
from ragjury._store.bulk import insert_rows
from ragjury._store.database import Transaction
from ragjury._store.review.labels import is_latest
from ragjury._store.schema import judgments, queue_items, reassignments, reviewers


def add(tx: Transaction, item_ids: Iterable[int], assignee_id: int | None) -> None:
    """Offer items again to one reviewer, or with `None` to everyone."""
    last_judgment_id = tx.scalar(select(func.max(judgments.c.id))) or 0
    rows = ((item_id, assignee_id, last_judgment_id) for item_id in item_ids)
    insert_rows(tx, reassignments, ("item_id", "assignee_id", "last_judgment_id"), rows)


def is_offered_again() -> ColumnElement[bool]:
    """The condition that a row of `judgments` is a skip that a reassignment has overruled."""
    assignee_id = reassignments.c.assignee_id
    return (judgments.c.state == "skipped") & exists().where(
        reassignments.c.item_id == judgments.c.item_id,
        reassignments.c.last_judgment_id >= judgments.c.id,
        assignee_id.is_(None) | (assignee_id == judgments.c.reviewer_id),
    )


def reservations(queue_id: int) -> Select[Any]:
    """The `item_id` and `assignee_id` of a queue's items that are kept for one reviewer.

    An item is kept until its assignee labels it, skips it or loses their access.
    """
    later = reassignments.alias("later_reassignment")
    is_superseded = exists().where(
        later.c.item_id == reassignments.c.item_id, later.c.id > reassignments.c.id
    )
    is_answered = exists().where(
        judgments.c.item_id == reassignments.c.item_id,
        judgments.c.reviewer_id == reassignments.c.assignee_id,
        judgments.c.id > reassignments.c.last_judgment_id,
        judgments.c.kind == "label",
        judgments.c.state != "withdrawn",
        is_latest(),
    )
    # As a join, SQLite would begin with all of the queue's items instead of the few reassignments.
    queue_of = select(queue_items.c.queue_id).where(queue_items.c.id == reassignments.c.item_id)
    return (
        select(reassignments.c.item_id, reassignments.c.assignee_id)
        .select_from(reassignments.join(reviewers))
        .where(queue_of.scalar_subquery() == queue_id, reviewers.c.disabled_at.is_(None))
        .where(~is_superseded, ~is_answered)
    )


def assignees(tx: Transaction, queue: Queue) -> dict[int, int]:
    """By item id, the id of the reviewer for whom the item is kept."""
    return {row.item_id: row.assignee_id for row in tx.execute(reservations(queue.id))}
