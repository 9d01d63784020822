"""Storing what an application logs: records, feedback and OpenTelemetry spans.

Whatever a receipt lists as stored has been committed.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring.feedback import queue_feedback
from ragjury._formatting import short_repr
from ragjury._readers.events import UNNAMED, read_feedback, read_record
from ragjury._records.case import columns_of, implied_columns, implied_output_columns, join_rows
from ragjury._records.storable import storable
from ragjury._records.stream import Feedback, Record, StreamInfo
from ragjury._store import datasets, feedback, new_runs, runs, streams
from ragjury._store.bulk import digest
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import now

if TYPE_CHECKING:
    from ragjury._readers.otlp import Span

T = TypeVar("T")

# If a trace's root span has not arrived after this time, its record is made from the other spans.
_TRACE_TIMEOUT = timedelta(minutes=5)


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


@dataclass(frozen=True)
class SpanReceipt:
    """What became of the spans of a request."""

    # The spans of traces that make no record, and the distinct errors that say why.
    rejected: int
    errors: list[str]
    # The spans that arrived after their trace was stored.
    late: int


def add_records(workspace: Workspace, stream: StreamInfo, events: Sequence[Any]) -> Receipt:
    """Store logged answers. One whose id the stream already has is ignored."""
    receipt = Receipt()
    records = _masked_records(stream, receipt.read_each(events, read_record))
    with workspace.write() as tx:
        _lock_stream(tx, stream)
        _store_records(tx, stream, records, receipt)
    return receipt


def _lock_stream(tx: Transaction, stream: StreamInfo) -> None:
    """Wait for other writers, and check that the stream still exists.

    The lock also makes outputs commit in the order of their ids, which the worker relies on.
    """
    advisory_lock(tx, LockName.IMPORTS)
    runs.touch(tx, stream.run_id)
    if not streams.named(tx, stream.name):
        raise InputError(f"The stream {short_repr(stream.name)} was deleted.")


def _store_records(
    tx: Transaction, stream: StreamInfo, records: list[Record], receipt: Receipt
) -> None:
    stored_before = streams.outputs_by_key(tx, stream.run_id, {record.key for record in records})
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
    streams.add_records(tx, stream.run_id, dict(zip(output_ids, new_records, strict=True)))
    cases = (join_rows(record.golden, record.output) for record in new_records)
    columns = [name for case in cases for name in columns_of(case)]
    columns += implied_columns(record.golden for record in new_records)
    columns += implied_output_columns(record.output for record in new_records)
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
    with workspace.write() as tx:
        _lock_stream(tx, stream)
        keys = {entries[0].key for entries in entries_by_event}
        history = _FeedbackHistory(feedback.on_keys(tx, stream.run_id, keys).values())
        to_store: list[Feedback] = []
        for entries in entries_by_event:
            new_entries = [entry for entry in entries if not history.has(entry)]
            if new_entries:
                receipt.stored.append(entries[0].key)
            else:
                receipt.ignored.append(entries[0].key)
            history.add(new_entries)
            to_store += new_entries
        if to_store:
            queue_feedback(tx, stream, feedback.add(tx, stream.run_id, to_store))
    return receipt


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


def add_spans(workspace: Workspace, stream: StreamInfo, spans: list["Span"]) -> SpanReceipt:
    """Keep spans until their trace has ended, and then store the trace as one record."""
    # Imported here, since it loads protobuf.
    from ragjury._readers import otlp

    for span in spans:
        _hide_personal_data(stream, span)
    with workspace.write() as tx:
        _lock_stream(tx, stream)
        trace_ids = {span["traceId"] for span in spans}
        stored_traces = streams.outputs_by_key(tx, stream.run_id, trace_ids)
        in_time = [span for span in spans if span["traceId"] not in stored_traces]
        useful = [span for span in in_time if span["attributes"] or not span["parentSpanId"]]
        streams.keep_spans(tx, stream.run_id, useful)
        ended_traces = {span["traceId"] for span in in_time if otlp.ends_its_trace(span)}
        errors_by_trace = _finish_traces(tx, stream, ended_traces)
    return SpanReceipt(
        rejected=sum(span["traceId"] in errors_by_trace for span in spans),
        errors=list(dict.fromkeys(errors_by_trace.values())),
        late=len(spans) - len(in_time),
    )


def finish_silent_traces(workspace: Workspace) -> None:
    """Store the traces whose root span is overdue, with the spans that did arrive."""
    cutoff = now() - _TRACE_TIMEOUT
    with workspace.read() as tx:
        overdue_streams = [
            stream
            for stream in streams.list_streams(tx)
            if streams.silent_traces(tx, stream.run_id, cutoff)
        ]
    for stream in overdue_streams:
        with workspace.write() as tx:
            _lock_stream(tx, stream)
            _finish_traces(tx, stream, streams.silent_traces(tx, stream.run_id, cutoff))


def _finish_traces(
    tx: Transaction, stream: StreamInfo, trace_ids: Collection[str]
) -> dict[str, str]:
    """Turn each trace's spans into a record. Return the errors of those that make none."""
    from ragjury._readers import otlp

    spans_by_trace = defaultdict(list)
    for span in streams.kept_spans(tx, stream.run_id, trace_ids):
        spans_by_trace[span["traceId"]].append(span)
    receipt = Receipt()
    records = receipt.read_each(
        list(spans_by_trace.values()), lambda spans: read_record(otlp.record_of(spans))
    )
    _store_records(tx, stream, _masked_records(stream, records), receipt)
    streams.forget_spans(tx, stream.run_id, trace_ids)
    ordered_ids = list(spans_by_trace)
    return {ordered_ids[position]: error for position, error in receipt.rejected}


# The functions below import `masking` only for a stream that masks, since it loads phonenumbers.


def _masked_records(stream: StreamInfo, records: list[Record]) -> list[Record]:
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


def _hide_personal_data(stream: StreamInfo, span: "Span") -> None:
    """Hash a span's user id, and mask its other values if the stream masks. It changes the span."""
    span["status"] = _masked_status(stream, span.get("status", {}))
    for attribute in span["attributes"]:
        value = attribute.get("value", {})
        if attribute["key"] == "user.id":
            # Masking would turn all users who go by an e-mail address into one.
            value = {"stringValue": digest(str(value))}
        elif stream.settings.mask_pii and not attribute["key"].endswith("document.id"):
            value = _masked_attribute(value)
        attribute["value"] = value


def _masked_status(stream: StreamInfo, status: Any) -> Any:
    if not stream.settings.mask_pii:
        return status
    from ragjury._safety.masking import masked

    return masked(status)


def _masked_attribute(value: Mapping[str, Any]) -> Any:
    from ragjury._safety.masking import masked

    text = str(value.get("stringValue"))
    # JSON is parsed first: its escapes would hide personal data, and masking would break them.
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            masked_json = json.dumps(masked(json.loads(text)), ensure_ascii=False)
            return {"stringValue": storable(masked_json)}
    return masked(value)
