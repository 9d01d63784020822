"""Storing what an application logs. Whatever a receipt calls stored is on disk."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring import feedback as feedback_labels
from ragjury._formatting import pluralize, short_repr
from ragjury._readers.events import UNNAMED, read_feedback, read_record
from ragjury._records.case import columns_of, join_rows
from ragjury._records.storable import storable
from ragjury._records.stream import Feedback, Record, StreamInfo
from ragjury._safety import masking
from ragjury._store import datasets, feedback, new_runs, runs, streams
from ragjury._store.bulk import digest
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import now

if TYPE_CHECKING:
    from ragjury._readers.otlp import Span

T = TypeVar("T")

# A trace whose outermost span has not come by then is made from those that have.
_TRACE_PATIENCE = timedelta(minutes=5)


@dataclass
class Receipt:
    """By id. `ignored` were stored before. A rejected one has its `index`, from 0, and `error`."""

    stored: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    rejected: list[dict[str, Any]] = field(default_factory=list)

    def read(self, given: Sequence[Any], read: Callable[[Any], T]) -> Iterator[T]:
        """One that cannot be read does not take the others with it."""
        for index, one in enumerate(given):
            try:
                yield read(one)
            except (InputError, RecursionError) as error:
                cause = str(error) if isinstance(error, InputError) else "It is nested too deeply."
                self.rejected.append({"index": index, "error": cause})


def add_records(workspace: Workspace, stream: StreamInfo, given: Sequence[Any]) -> Receipt:
    receipt = Receipt()
    records = [_masked_record(stream, record) for record in receipt.read(given, read_record)]
    with workspace.write() as tx:
        _lock(tx, stream)
        _store(tx, stream, records, receipt)
    return receipt


def _lock(tx: Transaction, stream: StreamInfo) -> None:
    """Also makes a stream's outputs commit in the order of their ids, which the worker goes by."""
    advisory_lock(tx, LockName.IMPORTS)
    runs.touch(tx, stream.run_id)
    if not streams.named(tx, stream.name):
        raise InputError(f"The stream {short_repr(stream.name)} was deleted.")


def _store(tx: Transaction, stream: StreamInfo, records: list[Record], receipt: Receipt) -> None:
    known = streams.outputs_by_key(tx, stream.run_id, {r.golden["id"] for r in records})
    new: dict[str, Record] = {}
    for record in records:
        is_resent = (key := record.golden["id"]) in known or key in new
        (receipt.ignored if is_resent else receipt.stored).append(key)
        if not is_resent:
            new[key] = record
    if not new:
        return
    case_ids = datasets.store_cases(tx, [record.golden for record in new.values()])
    rows = [(c, r.golden, r.output) for c, r in zip(case_ids, new.values(), strict=True)]
    output_ids = new_runs.add_outputs(tx, stream.run_id, rows)
    streams.add_records(tx, stream.run_id, dict(zip(output_ids, new.values(), strict=True)))
    columns = (name for r in new.values() for name in columns_of(join_rows(r.golden, r.output)))
    new_runs.add_columns(tx, stream.run_id, columns)
    feedback_labels.attach(tx, stream, feedback.on_keys(tx, stream.run_id, new))


def add_feedback(workspace: Workspace, stream: StreamInfo, given: Sequence[Any]) -> Receipt:
    """Feedback on a record that has not come yet is kept for it."""
    receipt = Receipt()
    events = [
        [
            one._replace(key=_masked_id(stream, one.key), value=_masked(stream, one.value))
            for one in event
        ]
        for event in receipt.read(given, read_feedback)
    ]
    with workspace.write() as tx:
        _lock(tx, stream)
        earlier = feedback.on_keys(tx, stream.run_id, {event[0].key for event in events}).values()
        seen = {(one.key, one.token) for one in earlier}
        thumbs = {one.key: one.value for one in earlier if one.kind == "thumbs"}
        new: list[Feedback] = []
        for event in events:
            own = [
                one
                for one in event
                if (one.key, one.token) not in seen
                if not (one.token.startswith(UNNAMED) and thumbs.get(one.key) == one.value)
            ]
            (receipt.stored if own else receipt.ignored).append(event[0].key)
            seen |= {(one.key, one.token) for one in own}
            thumbs |= {one.key: one.value for one in own if one.kind == "thumbs"}
            new += own
        if new:
            feedback_labels.attach(tx, stream, feedback.add(tx, stream.run_id, new))
    return receipt


def add_spans(workspace: Workspace, stream: StreamInfo, spans: list["Span"]) -> tuple[int, str]:
    """Returns how many were rejected, and why. A trace becomes a record when it has ended."""
    from ragjury._readers import otlp

    for span in spans:
        span["status"] = _masked(stream, span.get("status", {}))
        for attribute in span["attributes"]:
            attribute["value"] = _hidden(stream, attribute["key"], attribute.get("value", {}))
    with workspace.write() as tx:
        _lock(tx, stream)
        done = streams.outputs_by_key(tx, stream.run_id, {span["traceId"] for span in spans})
        fresh = [span for span in spans if span["traceId"] not in done]
        ended = {span["traceId"] for span in fresh if otlp.ends_its_trace(span)}
        useful = [span for span in fresh if span["attributes"] or not span["parentSpanId"]]
        streams.keep_spans(tx, stream.run_id, useful)
        faults = _finish(tx, stream, ended)
    causes = list(dict.fromkeys(faults.values()))[:3]
    if late := len(spans) - len(fresh):
        causes.append(f"Ignored {pluralize(late, 'span')} of traces that are stored already.")
    return sum(span["traceId"] in faults for span in spans), " ".join(causes)


def _hidden(stream: StreamInfo, name: str, value: Mapping[str, Any]) -> Any:
    if name == "user.id":  # masked, all users with an e-mail address would be one
        return {"stringValue": digest(str(value))}
    if not stream.settings.mask_pii or name.endswith("document.id"):
        return value
    # Escapes would hide personal data in JSON, and masking it as text would break them.
    if str(text := value.get("stringValue")).startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            text = json.dumps(masking.masked(json.loads(str(text))), ensure_ascii=False)
            return {"stringValue": storable(text)}
    return masking.masked(value)


def finish_silent_traces(workspace: Workspace) -> None:
    since = now() - _TRACE_PATIENCE
    with workspace.read() as tx:
        late = [s for s in streams.list_streams(tx) if streams.silent_traces(tx, s.run_id, since)]
    for stream in late:
        with workspace.write() as tx:
            _lock(tx, stream)
            _finish(tx, stream, streams.silent_traces(tx, stream.run_id, since))


def _finish(tx: Transaction, stream: StreamInfo, trace_ids: Collection[str]) -> dict[str, str]:
    """Returns, for each trace that makes no record, why."""
    from ragjury._readers import otlp

    traces = defaultdict(list)
    for span in streams.held_spans(tx, stream.run_id, trace_ids):
        traces[span["traceId"]].append(span)
    receipt = Receipt()
    records = receipt.read(list(traces.values()), lambda own: read_record(otlp.record_of(own)))
    _store(tx, stream, [_masked_record(stream, record) for record in records], receipt)
    streams.forget_spans(tx, stream.run_id, trace_ids)
    ids = list(traces)
    return {ids[one["index"]]: one["error"] for one in receipt.rejected}


def _masked(stream: StreamInfo, value: Any) -> Any:
    return masking.masked(value) if stream.settings.mask_pii else value


def _masked_id(stream: StreamInfo, key: str) -> str:
    return masking.masked_id(key) if stream.settings.mask_pii else key


def _masked_record(stream: StreamInfo, record: Record) -> Record:
    if not stream.settings.mask_pii:
        return record
    golden, output = map(masking.masked_row, (record.golden, record.output))
    return record._replace(golden=golden, output=output)
