"""Erasing the text around items of queues. A label keeps its values, its reviewer and its time."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Text, bindparam, delete, exists, false, insert, literal, select, update

from ragjury._records.review import Queue
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.review import comments, slots
from ragjury._store.review.queues import list_queues
from ragjury._store.schema import (
    adjudication_requests,
    control_labels,
    controls,
    handouts,
    judgments,
    now,
    queue_items,
    queued_cases,
    reused_labels,
)
from ragjury._store.schema import slots as slot_rows


class Remark(NamedTuple):
    """A text that a reviewer wrote in any revision of a label, and the key of its theme."""

    text: str
    key: str


class ItemLabels(NamedTuple):
    """How many labels some items have ever had, and their texts."""

    labels: int
    remarks: list[Remark]


class _LabelRow(NamedTuple):
    """The columns of `judgments` that hold a label's texts, and those that their keys go by."""

    id: int
    item_id: int
    reviewer_id: int
    kind: str
    answers: dict[str, object]
    comment: str


def items_showing(
    tx: Transaction, output_ids: Collection[int], case_ids: Collection[int]
) -> set[int]:
    """The ids of the items that show any of these outputs or golden cases."""
    lookups = (
        (queue_items.c.id, queue_items.c.output_id, output_ids),
        (queue_items.c.id, queue_items.c.rival_id, output_ids),
        (queued_cases.c.item_id, queued_cases.c.case_id, case_ids),
    )
    return {
        item_id
        for item_column, column, ids in lookups
        for batch in batches(ids)
        for item_id in tx.scalars(select(item_column).where(column.in_(batch)))
    }


def _labels(tx: Transaction, item_ids: Collection[int]) -> Iterator[tuple[Queue, _LabelRow]]:
    by_id = _queues_by_id(tx) if item_ids else {}
    query = select(queue_items.c.queue_id, *judgments.c[*_LabelRow._fields]).join(judgments)
    for batch in batches(item_ids):
        for queue_id, *columns in tx.execute(query.where(queue_items.c.id.in_(batch))).all():
            yield by_id[queue_id], _LabelRow(*columns)


def _queues_by_id(tx: Transaction) -> dict[int, Queue]:
    return {queue.id: queue for queue in list_queues(tx)}


def labels_of(tx: Transaction, item_ids: Collection[int]) -> ItemLabels:
    """Count the labels of some items, and gather their texts."""
    count = 0
    remarks = []
    for queue, row in _labels(tx, item_ids):
        count += 1
        written = {None: row.comment} | {
            name: str(row.answers.get(name, "")) for name in queue.rubric.comment_criteria
        }
        remarks += [
            Remark(text, comments.theme_key(row.item_id, row.reviewer_id, row.kind, name, text))
            for name, untidy in written.items()
            if (text := untidy.strip())
        ]
    return ItemLabels(count, remarks)


def is_still_written(tx: Transaction, texts: Collection[str]) -> bool:
    """Whether any label has one of a few texts as its comment."""
    query = select(judgments.c.id).where(judgments.c.comment.in_(texts))
    return tx.scalar(query.limit(1)) is not None


def erase(tx: Transaction, item_ids: Collection[int]) -> None:
    """Take the texts from the labels of erased items, and hand those to nobody any more."""
    changed = [
        {"label": row.id, "kept": kept}
        for queue, row in _labels(tx, item_ids)
        if (kept := queue.rubric.without_comments(row.answers)) != row.answers or row.comment
    ]
    if changed:
        label = update(judgments).filter_by(id=bindparam("label"))
        tx.execute(label.values(answers=bindparam("kept"), comment=""), changed)
    for batch in batches(item_ids):
        _erase_control_labels(tx, batch)
        tx.execute(delete(controls).where(controls.c.item_id.in_(batch)))
        requests = update(adjudication_requests).values(reason="")
        tx.execute(requests.where(adjudication_requests.c.item_id.in_(batch)))
        # The key of a passage's item is a digest of its question.
        of_passages = queue_items.c.id.in_(batch) & queue_items.c.passage_rank.is_not(None)
        new_key = literal("erased ") + queue_items.c.id.cast(Text)
        tx.execute(update(queue_items).where(of_passages).values(key=new_key))
        _free_dependants(tx, batch, item_ids)
    slots.set_closed_at(tx, item_ids, now())


def _erase_control_labels(tx: Transaction, item_ids: list[int]) -> None:
    query = select(*control_labels.c["id", "label"], handouts.c.queue_id).join(handouts)
    rows = tx.execute(query.where(handouts.c.item_id.in_(item_ids))).all()
    by_id = _queues_by_id(tx) if rows else {}
    for row in rows:
        answers = by_id[row.queue_id].rubric.without_comments(row.label["answers"])
        kept = row.label | {"answers": answers, "comment": ""}
        tx.execute(update(control_labels).filter_by(id=row.id).values(label=kept))


def _free_dependants(tx: Transaction, source_ids: list[int], erased: Collection[int]) -> None:
    """Ask for labels on the items that were waiting to take them from an erased one."""
    of_source = slot_rows.c.item_id == reused_labels.c.source_id
    waiting = select(reused_labels.c.item_id).where(
        reused_labels.c.source_id.in_(source_ids),
        exists().where(of_source, slot_rows.c.closed_at.is_(None)),
        ~exists().where(of_source, slot_rows.c.done),
    )
    for batch in batches(each for each in tx.scalars(waiting).all() if each not in erased):
        tx.execute(delete(reused_labels).where(reused_labels.c.item_id.in_(batch)))
        unasked = select(*queue_items.c["queue_id", "id"], literal(0), false()).where(
            queue_items.c.id.in_(batch), ~exists().where(slot_rows.c.item_id == queue_items.c.id)
        )
        tx.execute(
            insert(slot_rows).from_select(["queue_id", "item_id", "number", "done"], unasked)
        )
