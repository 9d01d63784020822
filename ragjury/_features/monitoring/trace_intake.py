"""Storing OpenTelemetry's spans: they wait until their trace has ended, and become one record."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ragjury._core.user_keys import UserKeys, load_user_keys
from ragjury._core.workspace import Workspace
from ragjury._features.monitoring.ingest import (
    Receipt,
    in_batches,
    known_keys,
    lock_stream,
    masked_records,
    store_records,
)
from ragjury._readers import otlp
from ragjury._readers.events import read_record
from ragjury._readers.otlp import Span
from ragjury._records.storable import storable
from ragjury._records.stream import Record, StreamInfo
from ragjury._store import streams
from ragjury._store.database import Transaction
from ragjury._store.schema import now

# If a trace's root span has not arrived after this time, its record is made from the other spans.
_TRACE_TIMEOUT = timedelta(minutes=5)
# These must still be equal where they were, and differ where they did.
_ID_ENDINGS = ("document.id", "session.id", "conversation.id")


@dataclass(frozen=True)
class SpanReceipt:
    """What became of the spans of a request."""

    # The spans of traces that make no record, and the distinct errors that say why.
    rejected: int
    errors: list[str]
    # The spans that arrived after their trace was stored.
    late: int


def add_spans(workspace: Workspace, stream: StreamInfo, spans: list[Span]) -> SpanReceipt:
    """Keep spans until their trace has ended, and then store the trace as one record."""
    # Most of a batch's traces end in it, and their spans are never stored.
    ended_traces = {span["traceId"] for span in spans if otlp.ends_its_trace(span)}
    user_keys = load_user_keys()
    for span in spans:
        _hash_user(span, user_keys)
        if stream.settings.mask_pii and span["traceId"] not in ended_traces:
            _mask(span)
    by_trace = defaultdict(list)
    for span in spans:
        by_trace[span["traceId"]].append(span)
    errors_by_trace: dict[str, str] = {}
    late = 0
    for trace_ids in in_batches(list(by_trace)):
        with workspace.write() as tx:
            lock_stream(tx, stream)
            stored = known_keys(tx, stream, trace_ids)
            late += sum(len(by_trace[trace_id]) for trace_id in stored)
            in_time = [span for each in trace_ids if each not in stored for span in by_trace[each]]
            useful = [
                s for s in in_time if s["attributes"] or "events" in s or not s["parentSpanId"]
            ]
            ended = ended_traces.intersection(trace_ids)
            streams.keep_spans(tx, stream.run_id, [s for s in useful if s["traceId"] not in ended])
            last_spans = [span for span in useful if span["traceId"] in ended]
            errors_by_trace |= _finish_traces(tx, stream, ended, last_spans)
    return SpanReceipt(
        rejected=sum(span["traceId"] in errors_by_trace for span in spans),
        errors=list(dict.fromkeys(errors_by_trace.values())),
        late=late,
    )


def finish_silent_traces(workspace: Workspace) -> None:
    """Store the traces whose root span is overdue, with the spans that did arrive."""
    cutoff = now() - _TRACE_TIMEOUT
    with workspace.read() as tx:
        overdue = [
            (stream, list(streams.silent_traces(tx, stream.run_id, cutoff)))
            for stream in streams.list_streams(tx)
        ]
    for stream, trace_ids in overdue:
        for batch in in_batches(trace_ids) if trace_ids else ():
            with workspace.write() as tx:
                lock_stream(tx, stream)
                still_silent = set(streams.silent_traces(tx, stream.run_id, cutoff))
                _finish_traces(tx, stream, still_silent.intersection(batch))


def _finish_traces(
    tx: Transaction, stream: StreamInfo, trace_ids: Collection[str], last_spans: Sequence[Span] = ()
) -> dict[str, str]:
    """Turn each trace's spans into a record. Return the errors of those that cannot be read."""
    # A span that is sent again counts once.
    spans_by_trace: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in (*streams.kept_spans(tx, stream.run_id, trace_ids), *last_spans):
        spans_by_trace[span["traceId"]][span["spanId"]] = span
    receipt = Receipt()
    records = receipt.read_each(list(spans_by_trace.values()), _record_of)
    store_records(tx, stream, masked_records(stream, list(filter(None, records))), receipt)
    streams.forget_spans(tx, stream.run_id, trace_ids)
    ordered_ids = list(spans_by_trace)
    return {ordered_ids[position]: error for position, error in receipt.rejected}


def _record_of(spans: dict[str, Span]) -> Record | None:
    fields = otlp.record_of(list(spans.values()))
    return None if fields is None else read_record(fields)


def _hash_user(span: Span, user_keys: UserKeys) -> None:
    # Masking would turn all users who go by an e-mail address into one.
    for attribute in span["attributes"]:
        if attribute["key"] == "user.id":
            attribute["value"] = {"stringValue": user_keys.hash_in_span(attribute.get("value", {}))}


# The functions below import `masking` only for a stream that masks, since it loads phonenumbers.


def _mask(span: Span) -> None:
    """Mask the personal data in a span that has to wait. It changes the span."""
    from ragjury._safety.masking import masked

    span["status"] = masked(span.get("status", {}))
    for holder in (span, *span.get("events", ())):
        for attribute in holder.get("attributes", ()):
            if (name := attribute.get("key", "")) != "user.id":
                attribute["value"] = _masked_value(name, attribute.get("value", {}))


def _masked_value(name: str, value: dict[str, Any]) -> Any:
    from ragjury._safety.masking import masked, masked_data, masked_id

    text = value.get("stringValue", "")
    if name.endswith(_ID_ENDINGS):
        return {"stringValue": masked_id(text)} if text else value
    # JSON is parsed first: its escapes would hide personal data, and masking would break them.
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            masked_json = json.dumps(masked_data(json.loads(text)), ensure_ascii=False)
            return {"stringValue": storable(masked_json)}
    return masked(value)
