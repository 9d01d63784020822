"""Storing what an application logs: records and feedback.

Whatever a receipt lists as stored has been committed.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ragjury._core.user_keys import load_user_keys, user_in_stream
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring.feedback import queue_feedback
from ragjury._formatting import short_repr
from ragjury._readers.events import UNNAMED, read_feedback, read_record
from ragjury._records.case import (
    columns_of,
    erased_id,
    implied_agent_columns,
    implied_columns,
    is_erased_id,
    join_rows,
)
from ragjury._records.stream import Feedback, Record, StreamInfo
from ragjury._store import datasets, feedback, new_runs, runs, streams
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import marks

T = TypeVar("T")

# An event is stored once however often it is sent, so a request that fails halfway can be repeated.
_EVENTS_PER_TRANSACTION = 200


class Rejection(NamedTuple):
    """An event that could not be read: its position in the request, from 0, and the error."""

    position: int
    error: str


@dataclass
class Receipt:
    """What became of each event of a request."""

    # Both hold records' ids. An event is ignored if it was stored before.
    stored: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)

    def read_each(self, events: Sequence[Any], read: Callable[[Any], T]) -> list[T]:
        """Read the events. One that cannot be read is noted as rejected, and the rest go on."""
        readable = []
        for position, event in enumerate(events):
            try:
                readable.append(read(event))
            except InputError as error:
                self.rejected.append(Rejection(position, str(error)))
            except RecursionError:
                self.rejected.append(Rejection(position, "The event is nested too deeply."))
        return readable


def add_records(workspace: Workspace, stream: StreamInfo, events: Sequence[Any]) -> Receipt:
    """Store logged answers. One whose id the stream has, or has erased, is ignored."""
    receipt = Receipt()
    records = masked_records(stream, receipt.read_each(events, read_record))
    for batch in in_batches(records):
        with workspace.write() as tx:
            lock_stream(tx, stream)
            store_records(tx, stream, batch, receipt)
    return receipt


def in_batches(events: Sequence[T]) -> list[list[T]]:
    """Split a request's events, so that each transaction is short. There is at least one batch."""
    return list(batches(events, _EVENTS_PER_TRANSACTION)) or [[]]


def lock_stream(tx: Transaction, stream: StreamInfo) -> None:
    """Wait for other writers, and check that the stream still exists.

    The lock also makes outputs commit in the order of their ids, which the worker relies on.
    """
    advisory_lock(tx, LockName.IMPORTS)
    if not runs.with_id(tx, stream.run_id):
        raise InputError(f"The stream {short_repr(stream.name)} was deleted.")
    runs.touch(tx, stream.run_id)


def known_keys(tx: Transaction, stream: StreamInfo, keys: Collection[str]) -> set[str]:
    """Those of the ids under which a stream has stored a record, or erased one."""
    stored = streams.outputs_by_key(tx, stream.run_id, keys)
    return stored.keys() | marks.erased_records(tx, stream.run_id, keys)


def store_records(
    tx: Transaction, stream: StreamInfo, records: list[Record], receipt: Receipt
) -> None:
    """Store the records that are new to a locked stream, and note each in the receipt."""
    stored_before = known_keys(tx, stream, {record.key for record in records})
    new_by_key: dict[str, Record] = {}
    for record in records:
        if record.key in stored_before or record.key in new_by_key:
            receipt.ignored.append(record.key)
        else:
            receipt.stored.append(record.key)
            new_by_key[record.key] = record
    if not new_by_key:
        return

    new_records = list(new_by_key.values())
    case_ids = datasets.store_cases(tx, [record.golden for record in new_records])
    rows = [
        (case_id, record.golden, record.output)
        for case_id, record in zip(case_ids, new_records, strict=True)
    ]
    output_ids = new_runs.add_outputs(tx, stream.run_id, rows)
    user_keys = load_user_keys()
    streams.add_records(
        tx,
        stream.run_id,
        dict(zip(output_ids, new_records, strict=True)),
        lambda user: user_keys.hash(user_in_stream(stream.run_id, user)),
    )
    cases = (join_rows(record.golden, record.output) for record in new_records)
    columns = [name for case in cases for name in columns_of(case)]
    columns += implied_columns(record.golden for record in new_records)
    columns += implied_agent_columns(columns, [record.output for record in new_records])
    new_runs.add_columns(tx, stream.run_id, columns)
    # Feedback may have arrived before its record.
    queue_feedback(tx, stream, feedback.on_keys(tx, stream.run_id, new_by_key))


def add_feedback(workspace: Workspace, stream: StreamInfo, events: Sequence[Any]) -> Receipt:
    """Store users' feedback. Feedback on a record that has not arrived yet is kept for it."""
    receipt = Receipt()
    # One event may hold a thumb, a click and a report, all on the same record.
    entries_by_event = [
        _masked_feedback(stream, entries) for entries in receipt.read_each(events, read_feedback)
    ]
    for batch in in_batches(entries_by_event):
        with workspace.write() as tx:
            lock_stream(tx, stream)
            _store_feedback(tx, stream, batch, receipt)
    return receipt


def _store_feedback(
    tx: Transaction, stream: StreamInfo, entries_by_event: list[list[Feedback]], receipt: Receipt
) -> None:
    keys = {entries[0].key for entries in entries_by_event}
    erased = marks.erased_records(tx, stream.run_id, keys)
    keys |= set(map(erased_id, erased))
    history = _FeedbackHistory(feedback.on_keys(tx, stream.run_id, keys).values())
    to_store: list[Feedback] = []
    for entries in entries_by_event:
        new_entries = [entry for entry in _storable(entries, erased) if not history.has(entry)]
        if new_entries:
            receipt.stored.append(entries[0].key)
        else:
            receipt.ignored.append(entries[0].key)
        history.add(new_entries)
        to_store += new_entries
    if to_store:
        queue_feedback(tx, stream, feedback.add(tx, stream.run_id, to_store))


def _storable(entries: list[Feedback], erased: Collection[str]) -> list[Feedback]:
    """An event's entries. On an erased record only a thumb is taken, since it has no text."""
    key = entries[0].key
    if key in erased:
        key = erased_id(key)
    if not is_erased_id(key):
        return entries
    return [entry._replace(key=key) for entry in entries if entry.kind == "thumbs"]


class _FeedbackHistory:
    """The feedback that some records have so far, to recognise what is sent again."""

    def __init__(self, entries: Collection[Feedback]) -> None:
        self._tokens: set[tuple[str, str]] = set()
        self._current_thumbs: dict[str, str] = {}
        self.add(entries)

    def add(self, entries: Collection[Feedback]) -> None:
        for entry in entries:
            self._tokens.add((entry.key, entry.token))
            if entry.kind == "thumbs":
                self._current_thumbs[entry.key] = entry.value

    def has(self, entry: Feedback) -> bool:
        if (entry.key, entry.token) in self._tokens:
            return True
        # A thumb without an event id is a repeat only if it equals the record's current thumb.
        has_no_event_id = entry.token.startswith(UNNAMED)
        return has_no_event_id and self._current_thumbs.get(entry.key) == entry.value


# The functions below import `masking` only for a stream that masks, since it loads phonenumbers.


def masked_records(stream: StreamInfo, records: list[Record]) -> list[Record]:
    """Mask the records' personal data, if the stream does that."""
    if not stream.settings.mask_pii:
        return records
    from ragjury._safety.masking import masked_row

    return [
        record._replace(golden=masked_row(record.golden), output=masked_row(record.output))
        for record in records
    ]


def _masked_feedback(stream: StreamInfo, entries: list[Feedback]) -> list[Feedback]:
    if not stream.settings.mask_pii:
        return entries
    from ragjury._safety.masking import masked, masked_id

    return [
        entry._replace(key=masked_id(entry.key), value=masked(entry.value)) for entry in entries
    ]
