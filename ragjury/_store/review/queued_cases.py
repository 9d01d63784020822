"""The golden cases that a queue holds, each as it was when it was queued."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select, update

from ragjury._records.case import GoldenRow
from ragjury._records.review import Queue
from ragjury._store.bulk import batches, insert_rows
from ragjury._store.database import Transaction
from ragjury._store.datasets import golden_of
from ragjury._store.schema import cases, queue_items, queued_cases


def add(tx: Transaction, rows: Iterable[tuple[int, int, int | None]]) -> None:
    """Store, for each new item, its id, that of its stored case, and that of the case's writer."""
    insert_rows(tx, queued_cases, ("item_id", "case_id", "writer_id"), rows)


def load(tx: Transaction, item_ids: Iterable[int]) -> dict[int, GoldenRow]:
    """The cases of these items, by item id."""
    query = select(queued_cases.c.item_id, cases.c.key, cases.c.question, cases.c.fields).join(
        cases
    )
    return {
        item_id: golden_of(*columns)
        for batch in batches(item_ids)
        for item_id, *columns in tx.execute(query.where(queued_cases.c.item_id.in_(batch)))
    }


def case_keys(tx: Transaction, queue: Queue) -> dict[int, str]:
    """By item id, in order, the id that users know each of a queue's cases by."""
    query = (
        select(queued_cases.c.item_id, cases.c.key)
        .select_from(queued_cases.join(cases).join(queue_items))
        .where(queue_items.c.queue_id == queue.id)
    )
    return dict(tx.execute(query.order_by(queued_cases.c.item_id)).all())


def written_by(tx: Transaction, reviewer_id: int) -> set[int]:
    """The ids of the items whose cases a person wrote."""
    return set(tx.scalars(select(queued_cases.c.item_id).filter_by(writer_id=reviewer_id)))


def set_writer(tx: Transaction, item_ids: Sequence[int], reviewer_id: int) -> None:
    """Record that a person has rewritten the cases of a few items."""
    rewritten = update(queued_cases).where(queued_cases.c.item_id.in_(item_ids))
    tx.execute(rewritten.values(writer_id=reviewer_id))
