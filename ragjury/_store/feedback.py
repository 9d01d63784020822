"""Queries on the feedback of an application's users: thumbs, clicks and problem reports."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import and_, insert, select

from ragjury._records.run import RunInfo
from ragjury._records.stream import Feedback, FeedbackKind
from ragjury._store.blocks import parts, storage
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import feedback, stream_records
from ragjury._store.streams import outputs_by_key
from ragjury._store.windows import records_of

# Feedback names its record by key, not by output id, since it may arrive first.
_JOIN_TO_RECORD = and_(
    stream_records.c.run_id == feedback.c.run_id, stream_records.c.key == feedback.c.key
)


def on_keys(tx: Transaction, run_id: int, keys: Collection[str]) -> dict[int, Feedback]:
    """Return the feedback on these records, by its id. Each record's oldest comes first."""
    columns = [feedback.c[name] for name in Feedback._fields]
    query = select(feedback.c.id, *columns).filter_by(run_id=run_id).order_by(feedback.c.id)
    return {
        feedback_id: Feedback(*fields)
        for batch in batches(keys)
        for feedback_id, *fields in tx.execute(query.where(feedback.c.key.in_(batch)))
    }


def add(tx: Transaction, run_id: int, entries: Sequence[Feedback]) -> dict[int, Feedback]:
    """Store feedback, and return it by its new ids."""
    statement = insert(feedback).returning(feedback.c.id, sort_by_parameter_order=True)
    ids = tx.scalars(statement, [{"run_id": run_id, **entry._asdict()} for entry in entries])
    by_id = dict(zip(ids, entries, strict=True))
    output_ids = outputs_by_key(tx, run_id, {entry.key for entry in entries}).values()
    storage.forget(tx, run_id, output_ids, only=parts.REACTIONS)
    return by_id


def of_run(tx: Transaction, run: RunInfo, kind: FeedbackKind) -> Sequence[Any]:
    """Return one kind of feedback on the records that have arrived, oldest first.

    A row has `id`, `output_id`, `key`, `value` and `created_at`.
    """
    return tx.execute(
        select(
            feedback.c.id,
            stream_records.c.output_id,
            feedback.c.key,
            feedback.c.value,
            feedback.c.created_at,
        )
        .join_from(feedback, stream_records, _JOIN_TO_RECORD)
        .where(records_of(run), feedback.c.kind == kind)
        .order_by(feedback.c.id)
    ).all()


def values(tx: Transaction, ids: Collection[int]) -> dict[int, str]:
    """Return the values of some feedback, such as the texts of problem reports, by id."""
    query = select(feedback.c.id, feedback.c.value).where(feedback.c.id.in_(ids))
    return dict(tx.execute(query).all())
