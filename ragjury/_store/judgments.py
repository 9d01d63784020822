"""Judgments. They are only ever added; a change of mind is a new revision."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Row, func, insert, select

from ragjury._records.metric import Span
from ragjury._records.review import Judgment, Verdict
from ragjury._store.database import Transaction, take_turns
from ragjury._store.labels import is_latest
from ragjury._store.schema import (
    judgment_values,
    judgments,
    measures,
    outputs,
    queue_items,
    queues,
    reviewers,
)

if TYPE_CHECKING:
    from ragjury._records.rubric import Measure


def add(
    tx: Transaction,
    item_id: int,
    reviewer_id: int,
    verdict: Verdict,
    measured: list[tuple["Measure", float]],
) -> None:
    """The caller takes turns on the item, so that revisions are numbered without a gap or clash."""
    own = (judgments.c.item_id == item_id, judgments.c.reviewer_id == reviewer_id)
    last = tx.scalar(select(func.max(judgments.c.revision)).where(*own)) or 0
    row = asdict(verdict) | {"item_id": item_id, "reviewer_id": reviewer_id, "revision": last + 1}
    judgment_id = tx.scalar(insert(judgments).returning(judgments.c.id), row)
    if measured:
        values = [
            {"judgment_id": judgment_id, "measure_id": _measure_id(tx, measure), "value": value}
            for measure, value in measured
        ]
        tx.execute(insert(judgment_values), values)


def _measure_id(tx: Transaction, measure: "Measure") -> int:
    existing = select(measures.c.id).where(measures.c.key == measure.key)
    if found := tx.scalar(existing):
        return int(found)
    take_turns(tx, "measures")
    if found := tx.scalar(existing):
        return int(found)
    # The first scale keeps the plain name, so a name never changes its meaning.
    taken = set(tx.scalars(select(measures.c.name)))
    plain = measure.metric.name
    names = (plain, f"{plain}_{measure.scale}", f"{plain}_{measure.scale}_{len(taken)}")
    name = next(name for name in names if name not in taken)
    added = insert(measures).values(
        key=measure.key,
        name=name,
        by_majority=measure.by_majority,
        declaration=asdict(replace(measure.metric, name=name)),
    )
    return int(tx.execute(added.returning(measures.c.id)).scalar_one())


def _standing(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Judgment]:
    rows = tx.execute(
        select(judgments, queue_items.c.output_id, reviewers.c.is_model)
        .add_columns(reviewers.c.name.label("reviewer"), queues.c.name.label("queue"))
        .select_from(judgments.join(reviewers).join(queue_items).join(queues))
        .where(is_latest(), *conditions)
        .order_by(judgments.c.id)
    )
    return [_judgment(row) for row in rows]


def _judgment(row: Row[Any]) -> Judgment:
    verdict = Verdict(
        answers=row.answers,
        comment=row.comment,
        flagged=row.flagged,
        spans=[Span(*span) for span in row.spans],
        kind=row.kind,
        state=row.state,
        duration_ms=row.duration_ms,
        token=row.token,
    )
    return Judgment(
        row.item_id,
        row.output_id,
        row.queue,
        row.reviewer,
        row.is_model,
        row.revision,
        row.created_at,
        verdict,
    )


def of_answer(tx: Transaction, output_id: int) -> list[Judgment]:
    """What stands about one answer, from every queue."""
    return _standing(
        tx,
        queue_items.c.output_id == output_id,
        queues.c.mode == "answers",
        judgments.c.state == "given",
    )


def count_for_run(tx: Transaction, run_id: int) -> int:
    """Every judgment that involves the run, old revisions too."""
    own = select(outputs.c.id).where(outputs.c.run_id == run_id)
    query = select(func.count()).select_from(judgments.join(queue_items))
    involved = queue_items.c.output_id.in_(own) | queue_items.c.rival_id.in_(own)
    return tx.execute(query.where(involved)).scalar_one()
