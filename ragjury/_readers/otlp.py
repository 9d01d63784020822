"""Spans as an OpenTelemetry exporter sends them, cut down to what a record is made from."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK

from ragjury._errors import InputError
from ragjury._readers.tool_exports import openinference
from ragjury._records.storable import storable

Span = dict[str, Any]

# Other attributes, such as a request's headers, may hold secrets.
_KEPT = re.compile(
    r"openinference\.span\.kind|(in|out)put\.value|user\.id|tool\.name|llm\.model_name"
    r"|llm\.token_count\.(prompt|completion)"
    r"|(retrieval\.|reranker\.output_)documents\.\d{1,4}\.document\.(id|content)"
)
_IDS = ("traceId", "spanId", "parentSpanId")
_OWN = ("startTimeUnixNano", "endTimeUnixNano", "status", "flags")


def read_spans(body: bytes, *, is_json: bool) -> list[Span]:
    request = service.ExportTraceServiceRequest()
    try:
        if is_json:
            ParseDict(json.loads(body), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (ValueError, TypeError, RecursionError, ParseError, DecodeError):
        raise InputError("The body is no OTLP export of traces.") from None
    spans = [
        _cut_down(span, is_json=is_json)
        for resource in MessageToDict(request).get("resourceSpans", ())
        for scope in resource.get("scopeSpans", ())
        for span in scope.get("spans", ())
    ]
    if not all(span["traceId"] and span["spanId"] for span in spans):
        raise InputError("Every span needs a traceId and a spanId.")
    return spans


def _cut_down(span: Span, *, is_json: bool) -> Span:
    # OTLP's JSON has hex where protobuf's has base64, so those come back as they were sent.
    ids = {name: span.get(name, "") for name in _IDS}
    kept = {k: (v.lower() if is_json else base64.b64decode(v).hex())[:64] for k, v in ids.items()}
    kept["attributes"] = [
        a for a in span.get("attributes", ()) if _KEPT.fullmatch(a.get("key", ""))
    ]
    text = json.dumps(kept | {name: span[name] for name in _OWN if name in span})
    return dict(json.loads(storable(text)))


def _attribute(span: Span, name: str) -> Any:
    values = (a.get("value", {}).values() for a in span["attributes"] if a["key"] == name)
    return next(iter(next(values, ())), None)


def ends_its_trace(span: Span) -> bool:
    """A parent ends after its children. One in another service may never be sent here."""
    is_remote = span.get("flags", 0) & SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
    is_whole = _attribute(span, "openinference.span.kind") in ("CHAIN", "AGENT")
    return not span["parentSpanId"] or bool(is_remote and is_whole)


def record_of(spans: Iterable[Span]) -> Mapping[str, Any]:
    """One trace's spans, as a record is logged."""
    spans = list(spans)
    try:
        (row,) = openinference([{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}])
    except (ValueError, TypeError):
        raise InputError("A token count of the trace is no number.") from None
    if row["question"] is None:
        raise InputError("No span of the trace has OpenInference's input.value.")
    began = min(int(span.get("startTimeUnixNano", 0)) for span in spans)
    user = next(filter(None, (_attribute(span, "user.id") for span in spans)), None)
    return row | {"time": began / 1e9 or None, "user": user}


def reply(rejected: int, cause: str, *, is_json: bool) -> bytes:
    response = service.ExportTraceServiceResponse()
    if cause:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = cause
    return json.dumps(MessageToDict(response)).encode() if is_json else response.SerializeToString()
