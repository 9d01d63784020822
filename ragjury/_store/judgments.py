"""Judgments. They are only ever added; a change of mind is a new revision."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, insert, select

from ragjury._records.metric import Span
from ragjury._records.names import numbered
from ragjury._records.review import Label, Queue, StoredLabel
from ragjury._records.rubric import Measure
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.labels import is_latest
from ragjury._store.queues import involving_run
from ragjury._store.schema import (
    judgment_values,
    judgments,
    measures,
    queue_items,
    queues,
    reviewers,
)


def add(tx: Transaction, queue: Queue, item_id: int, reviewer_id: int, verdict: Label) -> None:
    """The caller holds the queue's lock, so revisions are numbered without a clash."""
    own = {"item_id": item_id, "reviewer_id": reviewer_id}
    last = tx.scalar(select(func.max(judgments.c.revision)).filter_by(**own)) or 0
    row = asdict(verdict) | own | {"revision": last + 1}
    judgment_id = tx.scalar(insert(judgments).returning(judgments.c.id), row)
    # A preference or a passage's grade is not a score of the answer.
    if queue.mode == "answers" and (measured := queue.rubric.measured(verdict.answers)):
        ids = _measure_ids(tx, [measure for measure, _ in measured])
        values = [
            {"judgment_id": judgment_id, "measure_id": ids[measure.key], "value": value}
            for measure, value in measured
        ]
        tx.execute(insert(judgment_values), values)


def _measure_ids(tx: Transaction, wanted: Sequence[Measure]) -> dict[str, int]:
    known = select(measures.c.key, measures.c.id)
    ids = dict(tx.execute(known).all())
    if all(measure.key in ids for measure in wanted):
        return ids
    advisory_lock(tx, LockName.MEASURES)
    for measure in wanted:
        taken = dict(tx.execute(select(measures.c.name, measures.c.key)).all())
        if measure.key not in taken.values():
            # The first wording keeps the plain name, so a name never changes its meaning.
            names = numbered(measure.metric.name, "_")
            metric = replace(measure.metric, name=next(name for name in names if name not in taken))
            row = {"key": measure.key, "name": metric.name, "by_majority": measure.by_majority}
            tx.execute(insert(measures).values(**row, declaration=asdict(metric)))
    return dict(tx.execute(known).all())


def stored_tokens(tx: Transaction, tokens: Sequence[str]) -> set[str]:
    return set(tx.scalars(select(judgments.c.token).where(judgments.c.token.in_(tokens))))


def _standing(*conditions: ColumnElement[bool]) -> Select[Any]:
    return (
        select(judgments, reviewers.c.is_model)
        .add_columns(reviewers.c.name.label("reviewer"), queues.c.name.label("queue"))
        .select_from(judgments.join(reviewers).join(queue_items).join(queues))
        .where(is_latest(), judgments.c.state != "withdrawn", *conditions)
    )


def _judgment(row: Row[Any]) -> StoredLabel:
    said = {field.name: getattr(row, field.name) for field in fields(Label)}
    verdict = replace(Label(**said), spans=[Span(*span) for span in row.spans])
    return StoredLabel(
        row.item_id, row.queue, row.reviewer, row.is_model, row.revision, row.created_at, verdict
    )


def of_answer(tx: Transaction, output_id: int) -> list[StoredLabel]:
    """The labels and rulings that stand on one answer, from every queue."""
    query = _standing(
        queue_items.c.output_id == output_id,
        queues.c.mode == "answers",
        judgments.c.state == "given",
    )
    return [_judgment(row) for row in tx.execute(query.order_by(judgments.c.id))]


def of_queue(tx: Transaction, queue: Queue) -> list[StoredLabel]:
    """The labels, skips and rulings that stand, oldest first."""
    query = _standing(queues.c.id == queue.id).order_by(judgments.c.id)
    return [_judgment(row) for row in tx.execute(query)]


def of_reviewer(
    tx: Transaction, queue: Queue, reviewer_id: int, offset: int, limit: int
) -> list[StoredLabel]:
    """One reviewer's labels and skips, newest first."""
    query = _standing(
        queues.c.id == queue.id, judgments.c.reviewer_id == reviewer_id, judgments.c.kind == "label"
    )
    page = query.order_by(judgments.c.id.desc()).offset(offset).limit(limit)
    return [_judgment(row) for row in tx.execute(page)]


def _count(tx: Transaction, which: ColumnElement[bool]) -> int:
    """Old revisions count too."""
    query = select(func.count()).select_from(judgments.join(queue_items))
    return tx.execute(query.where(which)).scalar_one()


def count_for_run(tx: Transaction, run_id: int) -> int:
    return _count(tx, involving_run(run_id))


def count_for_queue(tx: Transaction, queue: Queue) -> int:
    return _count(tx, queue_items.c.queue_id == queue.id)
