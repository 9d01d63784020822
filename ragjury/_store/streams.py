"""Queries on streams, their records' times and users, and the spans that wait for their trace."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from ragjury._records.stream import Record, StreamInfo, StreamSettings
from ragjury._store.blocks import storage
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import outputs, pending_spans, runs, stream_records, streams


def list_streams(tx: Transaction, *conditions: ColumnElement[bool]) -> list[StreamInfo]:
    """List the streams that meet the conditions, oldest first."""
    last_output = select(func.max(outputs.c.id)).where(outputs.c.run_id == streams.c.run_id)
    rows = tx.execute(
        select(streams, runs.c.name, last_output.scalar_subquery().label("last_output"))
        .join(runs)
        .where(*conditions)
        .order_by(runs.c.id)
    )
    return [
        StreamInfo(
            run_id=row.run_id,
            name=row.name,
            settings=StreamSettings(**row.settings),
            scored_to=row.scored_to,
            last_output=row.last_output or 0,
            problem=row.problem,
            spent_budget=row.spent_budget,
            retention_applied_at=row.retention_applied_at,
        )
        for row in rows
    ]


def named(tx: Transaction, name: str) -> StreamInfo | None:
    """Return the stream with exactly this name, if there is one."""
    return next(iter(list_streams(tx, runs.c.name == name)), None)


def with_token(tx: Transaction, token_hash: str) -> StreamInfo | None:
    """Return the stream whose token has this hash, if there is one."""
    return next(iter(list_streams(tx, streams.c.token_hash == token_hash)), None)


def add(tx: Transaction, run_id: int) -> None:
    """Make a run a stream, with the default settings."""
    tx.execute(insert(streams).values(run_id=run_id, settings=asdict(StreamSettings())))


def save_settings(tx: Transaction, stream: StreamInfo, settings: StreamSettings) -> None:
    """Replace a stream's settings."""
    _update(tx, stream, settings=asdict(settings))


def save_token_hash(tx: Transaction, stream: StreamInfo, token_hash: str) -> None:
    """Replace the hash of a stream's token."""
    _update(tx, stream, token_hash=token_hash)


def save_progress(tx: Transaction, stream: StreamInfo, scored_to: int) -> None:
    """Store the id of the last output that is scored, and clear any problem."""
    _update(tx, stream, scored_to=scored_to, problem="", spent_budget=None)


def save_problem(
    tx: Transaction, stream: StreamInfo, problem: str, spent_budget: float | None
) -> None:
    """Store why the worker cannot score the stream's new records."""
    _update(tx, stream, problem=problem, spent_budget=spent_budget)


def save_retention_applied(tx: Transaction, stream: StreamInfo, moment: datetime | None) -> None:
    """Store when a stream's retention period was last applied."""
    _update(tx, stream, retention_applied_at=moment)


def _update(tx: Transaction, stream: StreamInfo, **values: Any) -> None:
    tx.execute(update(streams).where(streams.c.run_id == stream.run_id).values(values))


def outputs_by_key(tx: Transaction, run_id: int, keys: Collection[str]) -> dict[str, int]:
    """Return the output ids of those of these records that the stream has."""
    query = select(stream_records.c.key, stream_records.c.output_id).filter_by(run_id=run_id)
    return {
        key: output_id
        for batch in batches(keys)
        for key, output_id in tx.execute(query.where(stream_records.c.key.in_(batch)))
    }


def first_and_last_scored(tx: Transaction, stream: StreamInfo) -> set[int]:
    """Return the ids of the first and the last output that the worker has been through."""
    is_scored = (outputs.c.run_id == stream.run_id) & (outputs.c.id <= stream.scored_to)
    first = tx.scalar(select(func.min(outputs.c.id)).where(is_scored))
    last = tx.scalar(select(func.max(outputs.c.id)).where(is_scored))
    return {output_id for output_id in (first, last) if output_id}


def add_records(
    tx: Transaction,
    run_id: int,
    records_by_output: Mapping[int, Record],
    hash_user: Callable[[str], str],
) -> None:
    """Store when each output was logged, and for which user."""
    rows = [
        {
            "output_id": output_id,
            "run_id": run_id,
            "key": record.key,
            "logged_at": record.time,
            # Users are only ever counted or erased, so nothing is kept that names them.
            "user_hash": record.user and hash_user(record.user),
        }
        for output_id, record in records_by_output.items()
    ]
    tx.execute(insert(stream_records), rows)
    # SQLite gives the ids of the newest outputs out again if those were deleted.
    storage.forget(tx, run_id, records_by_output)


def keep_spans(tx: Transaction, run_id: int, spans: Sequence[Mapping[str, Any]]) -> None:
    """Store spans until their traces end. A span that is sent again is stored once."""
    spans_by_id = {(span["traceId"], span["spanId"]): span for span in spans}
    trace_ids = {span["traceId"] for span in spans}
    kept_ids = {(span["traceId"], span["spanId"]) for span in kept_spans(tx, run_id, trace_ids)}
    rows = [
        {"run_id": run_id, "trace_id": trace_id, "span_id": span_id, "span": span}
        for (trace_id, span_id), span in spans_by_id.items()
        if (trace_id, span_id) not in kept_ids
    ]
    if rows:
        tx.execute(insert(pending_spans), rows)


def kept_spans(tx: Transaction, run_id: int, trace_ids: Collection[str]) -> list[dict[str, Any]]:
    """Return the waiting spans of these traces."""
    query = select(pending_spans.c.span).filter_by(run_id=run_id)
    return [
        span
        for batch in batches(trace_ids)
        for span in tx.scalars(query.where(pending_spans.c.trace_id.in_(batch)))
    ]


def forget_spans(tx: Transaction, run_id: int, trace_ids: Collection[str]) -> None:
    """Delete the waiting spans of these traces."""
    statement = delete(pending_spans).filter_by(run_id=run_id)
    for batch in batches(trace_ids):
        tx.execute(statement.where(pending_spans.c.trace_id.in_(batch)))


def silent_traces(tx: Transaction, run_id: int, since: datetime) -> list[str]:
    """Return the ids of the waiting traces that have had no new span since that time."""
    query = select(pending_spans.c.trace_id).filter_by(run_id=run_id)
    latest = func.max(pending_spans.c.created_at)
    return list(tx.scalars(query.group_by(pending_spans.c.trace_id).having(latest < since)))
