"""Streams, their records' times and users, and the spans that wait for their trace."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from ragjury._records.run import RunInfo
from ragjury._records.stream import Record, StreamInfo, StreamSettings
from ragjury._store.bulk import batches, digest
from ragjury._store.database import Transaction
from ragjury._store.schema import cases, outputs, pending_spans, runs, stream_records, streams
from ragjury._store.windows import outputs_of, records_of


def list_streams(tx: Transaction, *conditions: ColumnElement[bool]) -> list[StreamInfo]:
    """Oldest first."""
    last = select(func.max(outputs.c.id)).where(outputs.c.run_id == streams.c.run_id)
    rows = tx.execute(
        select(streams, runs.c.name, last.scalar_subquery().label("last"))
        .join(runs)
        .where(*conditions)
        .order_by(runs.c.id)
    )
    return [
        StreamInfo(
            row.run_id,
            row.name,
            StreamSettings(**row.settings),
            row.scored_to,
            row.last or 0,
            row.problem,
        )
        for row in rows
    ]


def named(tx: Transaction, name: str) -> StreamInfo | None:
    return next(iter(list_streams(tx, runs.c.name == name)), None)


def with_token(tx: Transaction, token_hash: str) -> StreamInfo | None:
    return next(iter(list_streams(tx, streams.c.token_hash == token_hash)), None)


def add(tx: Transaction, run_id: int) -> None:
    tx.execute(insert(streams).values(run_id=run_id, settings=asdict(StreamSettings())))


def change(tx: Transaction, stream: StreamInfo, **values: Any) -> None:
    tx.execute(update(streams).where(streams.c.run_id == stream.run_id).values(values))


def outputs_by_key(tx: Transaction, run_id: int, keys: Collection[str]) -> dict[str, int]:
    query = select(*stream_records.c["key", "output_id"]).filter_by(run_id=run_id)
    return {
        key: output_id
        for batch in batches(keys)
        for key, output_id in tx.execute(query.where(stream_records.c.key.in_(batch)))
    }


def ends(tx: Transaction, stream: StreamInfo) -> set[int]:
    """The first and the last of the outputs that the worker has been through."""
    own = outputs.c.run_id == stream.run_id, outputs.c.id <= stream.scored_to
    found = (tx.scalar(select(end(outputs.c.id)).where(*own)) for end in (func.min, func.max))
    return set(filter(None, found))


def add_records(tx: Transaction, run_id: int, by_output: Mapping[int, Record]) -> None:
    rows = [
        {"output_id": output_id, "run_id": run_id, "key": record.golden["id"]}
        # Users are only ever counted, so nothing is kept that names them.
        | {"logged_at": record.time, "user_hash": record.user and digest(f"{run_id} {record.user}")}
        for output_id, record in by_output.items()
    ]
    tx.execute(insert(stream_records), rows)


def timeline(tx: Transaction, run: RunInfo) -> Sequence[Sequence[Any]]:
    """Each record's output, time and user, oldest first."""
    query = select(*stream_records.c["output_id", "logged_at", "user_hash"]).where(records_of(run))
    return tx.execute(query.order_by(stream_records.c.logged_at)).all()


def questions(tx: Transaction, run: RunInfo) -> Sequence[Sequence[Any]]:
    """Of any run: each output, its case's id, its question, and its user if that is known."""
    return tx.execute(
        select(outputs.c.id, *cases.c["key", "question"], stream_records.c.user_hash)
        .select_from(outputs.join(cases).outerjoin(stream_records))
        .where(outputs_of(run), cases.c.question != "")
        .order_by(outputs.c.id)
    ).all()


def keep_spans(tx: Transaction, run_id: int, spans: Sequence[Mapping[str, Any]]) -> None:
    held = held_spans(tx, run_id, {span["traceId"] for span in spans})
    known = {(span["traceId"], span["spanId"]) for span in held}
    new = {key: s for s in spans if (key := (s["traceId"], s["spanId"])) not in known}
    if rows := [
        {"run_id": run_id, "trace_id": trace_id, "span_id": span_id, "span": span}
        for (trace_id, span_id), span in new.items()
    ]:
        tx.execute(insert(pending_spans), rows)


def held_spans(tx: Transaction, run_id: int, trace_ids: Collection[str]) -> list[dict[str, Any]]:
    query = select(pending_spans.c.span).filter_by(run_id=run_id)
    return [
        span
        for batch in batches(trace_ids)
        for span in tx.scalars(query.where(pending_spans.c.trace_id.in_(batch)))
    ]


def forget_spans(tx: Transaction, run_id: int, trace_ids: Collection[str]) -> None:
    own = delete(pending_spans).filter_by(run_id=run_id)
    for batch in batches(trace_ids):
        tx.execute(own.where(pending_spans.c.trace_id.in_(batch)))


def silent_traces(tx: Transaction, run_id: int, since: datetime) -> list[str]:
    """Those of which no span has come since then."""
    query = select(pending_spans.c.trace_id).filter_by(run_id=run_id)
    latest = func.max(pending_spans.c.created_at)
    return list(tx.scalars(query.group_by(pending_spans.c.trace_id).having(latest < since)))
