"""What an application's users said of its answers."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import and_, insert, select

from ragjury._records.run import RunInfo
from ragjury._records.stream import Feedback
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import feedback, stream_records
from ragjury._store.windows import records_of

_ITS_RECORD = and_(
    stream_records.c.run_id == feedback.c.run_id, stream_records.c.key == feedback.c.key
)


def on_keys(tx: Transaction, run_id: int, keys: Collection[str]) -> dict[int, Feedback]:
    """By id; each record's oldest first."""
    query = select(feedback.c.id, *feedback.c[*Feedback._fields]).filter_by(run_id=run_id)
    return {
        feedback_id: Feedback(*said)
        for batch in batches(keys)
        for feedback_id, *said in tx.execute(
            query.where(feedback.c.key.in_(batch)).order_by(feedback.c.id)
        )
    }


def add(tx: Transaction, run_id: int, said: Sequence[Feedback]) -> dict[int, Feedback]:
    statement = insert(feedback).returning(feedback.c.id, sort_by_parameter_order=True)
    ids = tx.scalars(statement, [{"run_id": run_id, **one._asdict()} for one in said])
    return dict(zip(ids, said, strict=True))


def of_run(tx: Transaction, run: RunInfo, kind: str) -> Sequence[Any]:
    """On the records that have come, oldest first: `id, output_id, key, value, created_at`."""
    return tx.execute(
        select(feedback.c.id, stream_records.c.output_id, *feedback.c["key", "value", "created_at"])
        .join_from(feedback, stream_records, _ITS_RECORD)
        .where(records_of(run), feedback.c.kind == kind)
        .order_by(feedback.c.id)
    ).all()


def values(tx: Transaction, ids: Collection[int]) -> dict[int, str]:
    return dict(tx.execute(select(*feedback.c["id", "value"]).where(feedback.c.id.in_(ids))).all())
