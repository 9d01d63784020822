"""SQL conditions that narrow a query to a window of a stream."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, true

from ragjury._records.run import RunInfo
from ragjury._records.window import Window
from ragjury._store.database import Transaction
from ragjury._store.schema import outputs, stream_records


def records_of(run: RunInfo) -> ColumnElement[bool]:
    """Return the condition that a row of `stream_records` belongs to the stream or window."""
    return _records_in(run.id, run.window or Window())


def has_records(tx: Transaction, run_id: int, window: Window) -> bool:
    """Return whether a window of a stream has any record."""
    latest = select(func.max(stream_records.c.logged_at)).where(_records_in(run_id, window))
    return tx.scalar(latest) is not None


def _records_in(run_id: int, window: Window) -> ColumnElement[bool]:
    conditions = [stream_records.c.run_id == run_id]
    if window.since:
        conditions.append(stream_records.c.logged_at >= window.since)
    if window.until:
        conditions.append(stream_records.c.logged_at < window.until)
    if window.outputs:
        conditions.append(stream_records.c.output_id.between(*window.outputs))
    return and_(*conditions)


def within(run: RunInfo, output_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """Return the condition that an output of the run is in its window, if it has one."""
    if run.window is None:
        return true()
    return output_id.in_(select(stream_records.c.output_id).where(records_of(run)))


def outputs_of(run: RunInfo) -> ColumnElement[bool]:
    """Return the condition that a row of `outputs` belongs to the run, stream or window."""
    return and_(outputs.c.run_id == run.id, within(run, outputs.c.id))


def narrowed(tx: Transaction, stream: RunInfo, window: Window, name: str) -> RunInfo:
    """Return a window of a stream as a run of that name, with its own number of cases."""
    run = replace(stream, name=name, window=window)
    count = select(func.count()).select_from(stream_records).where(records_of(run))
    return replace(run, cases=tx.execute(count).scalar_one())
