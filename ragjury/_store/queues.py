"""Reviewers, rubrics and queues: what a judgment hangs on."""

from sqlalchemy import insert, select

from ragjury._records.review import Reviewer
from ragjury._records.rubric import Rubric
from ragjury._store.database import Transaction, take_turns
from ragjury._store.schema import queue_items, queues, reviewers, rubrics


def reviewer_named(tx: Transaction, name: str, *, is_model: bool = False) -> Reviewer:
    """Find the reviewer, whatever the letter case, or add them."""
    take_turns(tx, "reviewers")
    query = select(reviewers).where(reviewers.c.folded_name == name.casefold())
    if tx.execute(query).first() is None:
        tx.execute(
            insert(reviewers).values(name=name, folded_name=name.casefold(), is_model=is_model)
        )
    row = tx.execute(query).one()
    return Reviewer(row.id, row.name, row.is_model, row.disabled_at is not None)


def standing_queue(tx: Transaction, name: str, rubric: Rubric) -> int:
    """The id of a queue that answers join one by one, made on first use."""
    take_turns(tx, "queues")
    if found := tx.scalar(select(queues.c.id).where(queues.c.name == name)):
        return int(found)
    version = insert(rubrics).values(name=rubric.name, version=1, definition=rubric.model_dump())
    rubric_id = tx.scalar(version.returning(rubrics.c.id))
    queue = insert(queues).values(name=name, rubric_id=rubric_id, mode="answers", settings={})
    return int(tx.execute(queue.returning(queues.c.id)).scalar_one())


def chosen_item(tx: Transaction, queue_id: int, output_id: int) -> int:
    key = {"queue_id": queue_id, "key": str(output_id)}
    if found := tx.scalar(select(queue_items.c.id).filter_by(**key)):
        return int(found)
    item = insert(queue_items).values(**key, output_id=output_id, sampling="chosen")
    return int(tx.execute(item.returning(queue_items.c.id)).scalar_one())
