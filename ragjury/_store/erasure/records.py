"""Finding a stream's records to erase, and erasing what only a stream has of them."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Text, bindparam, case, delete, exists, func, select, update

from ragjury._records.case import erased_id
from ragjury._store.blocks import parts, storage
from ragjury._store.bulk import batches, insert_rows
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.schema import (
    erased_ids,
    feedback,
    outputs,
    pending_spans,
    runs,
    stream_records,
)

_IS_INTACT = ~marks.is_erased_key(stream_records.c.key)


class StoredRecord(NamedTuple):
    """A record that is not erased, with the rows that hold it."""

    output_id: int
    case_id: int
    run_id: int
    stream: str
    key: str
    logged_at: datetime
    stream_created_at: datetime


def _output_ids(tx: Transaction, run_id: int, condition: ColumnElement[bool]) -> list[int]:
    query = select(stream_records.c.output_id).filter_by(run_id=run_id)
    return sorted(tx.scalars(query.where(condition, _IS_INTACT)))


def with_keys(tx: Transaction, run_id: int, keys: Collection[str]) -> list[int]:
    """The output ids of a stream's records that have any of a few ids."""
    return _output_ids(tx, run_id, stream_records.c.key.in_(keys))


def of_user(tx: Transaction, run_id: int, user_hashes: Collection[str]) -> list[int]:
    """The output ids of a stream's records that are stored under any of these hashes."""
    return _output_ids(tx, run_id, stream_records.c.user_hash.in_(user_hashes))


def logged_before(tx: Transaction, run_id: int, cutoff: datetime) -> list[int]:
    """The output ids of a stream's records that are older than this, and not erased."""
    return _output_ids(tx, run_id, stream_records.c.logged_at < cutoff)


def hash_kinds(tx: Transaction, run_id: int) -> Sequence[Any]:
    """How the users of a stream's intact records are hashed.

    A row has the key's id ("" for no key, `None` for no user), its records, and their newest time.
    """
    numbers = storage.all_numbers(tx, run_id)
    intact_ids, key_ids = storage.load(tx, run_id, parts.KEY_IDS, numbers)
    output_ids, times = storage.load(tx, run_id, parts.TIMES, numbers)
    times = times[np.isin(output_ids, intact_ids)]
    # Eight bytes are compared much faster as a number.
    codes = key_ids.view(np.int64)
    kinds = []
    for code in np.unique(codes):
        places = np.flatnonzero(codes == code)
        key_id = key_ids[places[0]].decode()
        newest = parts.EPOCH + int(times[places].max()) * parts.MICROSECOND
        kinds.append((None if key_id == parts.NO_KEY_ID else key_id, len(places), newest))
    return kinds


def load(tx: Transaction, output_ids: Sequence[int]) -> list[StoredRecord]:
    """Those of a batch of records that are still there, and not erased."""
    query = (
        select(outputs.c.id, outputs.c.case_id, runs.c.id, runs.c.name)
        .add_columns(stream_records.c.key, stream_records.c.logged_at, runs.c.created_at)
        .select_from(stream_records.join(outputs).join(runs, runs.c.id == outputs.c.run_id))
        .where(stream_records.c.output_id.in_(output_ids), _IS_INTACT)
    )
    return [StoredRecord(*row) for row in tx.execute(query.order_by(outputs.c.id))]


def waiting_spans(tx: Transaction, run_id: int) -> Iterator[tuple[str, dict[str, Any], datetime]]:
    """Each span that waits for its trace: the trace's id, the span, and when it arrived."""
    query = select(*pending_spans.c["trace_id", "span", "created_at"]).filter_by(run_id=run_id)
    yield from tx.execute(query)


def early_feedback(tx: Transaction, run_id: int) -> dict[str, datetime]:
    """By the id of each record that has feedback but has not arrived, the newest one's time."""
    has_record = exists().where(
        stream_records.c.run_id == run_id, stream_records.c.key == feedback.c.key
    )
    query = select(feedback.c.key, func.max(feedback.c.created_at)).filter_by(run_id=run_id)
    intact = query.where(~marks.is_erased_key(feedback.c.key), ~has_record)
    return dict(tx.execute(intact.group_by(feedback.c.key)).all())


def count_feedback_texts(tx: Transaction, run_id: int, keys: Collection[str]) -> int:
    """The number of clicks and problem reports on some records."""
    query = select(func.count()).where(feedback.c.run_id == run_id, feedback.c.kind != "thumbs")
    return sum(
        tx.execute(query.where(feedback.c.key.in_(batch))).scalar_one() for batch in batches(keys)
    )


def erase(tx: Transaction, run_id: int, keys: Collection[str]) -> None:
    """Erase the ids, users, feedback and waiting spans of a batch of records, arrived or not."""
    new_keys = set(keys) - marks.erased_records(tx, run_id, keys)
    insert_rows(tx, erased_ids, ("run_id", "key"), ((run_id, erased_id(key)) for key in new_keys))
    tx.execute(
        delete(pending_spans).filter_by(run_id=run_id).where(pending_spans.c.trace_id.in_(keys))
    )
    renamed = [{"old": key, "new": erased_id(key)} for key in keys]
    record = update(stream_records).filter_by(run_id=run_id, key=bindparam("old"))
    tx.execute(record.values(key=bindparam("new"), user_hash=None), renamed)
    is_thumb = feedback.c.kind == "thumbs"
    tx.execute(
        update(feedback)
        .filter_by(run_id=run_id, key=bindparam("old"))
        .values(
            key=bindparam("new"),
            value=case((is_thumb, feedback.c.value), else_=""),
            # The token of a click or a report may be a digest of its text.
            token=case((is_thumb, feedback.c.token), else_=feedback.c.id.cast(Text)),
        ),
        renamed,
    )
