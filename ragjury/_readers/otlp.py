"""Reading OpenTelemetry traces (OTLP), and keeping only what a stream's record is made from."""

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
from ragjury._readers.formats import openinference
from ragjury._records.storable import storable

Span = dict[str, Any]

# Other attributes, such as a request's headers, may hold secrets.
_KEPT_ATTRIBUTES = re.compile(
    r"openinference\.span\.kind|(in|out)put\.value|user\.id|tool\.name|llm\.model_name"
    r"|llm\.token_count\.(prompt|completion)"
    r"|(retrieval\.|reranker\.output_)documents\.\d{1,4}\.document\.(id|content)"
)
_ID_FIELDS = ("traceId", "spanId", "parentSpanId")
_KEPT_FIELDS = ("startTimeUnixNano", "endTimeUnixNano", "status", "flags")


def read_spans(body: bytes, *, is_json: bool) -> list[Span]:
    """Parse the body of an OTLP export request, in protobuf or JSON, into trimmed spans."""
    request = service.ExportTraceServiceRequest()
    try:
        if is_json:
            ParseDict(json.loads(body), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (ValueError, TypeError, RecursionError, ParseError, DecodeError):
        raise InputError("The body is not an OTLP export of traces.") from None
    spans = [
        _trimmed(span, is_json=is_json)
        for resource in MessageToDict(request).get("resourceSpans", ())
        for scope in resource.get("scopeSpans", ())
        for span in scope.get("spans", ())
    ]
    if not all(span["traceId"] and span["spanId"] for span in spans):
        raise InputError("Every span needs a traceId and a spanId.")
    return spans


def _trimmed(span: Span, *, is_json: bool) -> Span:
    """A span with only the fields and attributes that are needed, and its ids in hex."""
    trimmed = {}
    for name in _ID_FIELDS:
        # The parser takes the hex ids of OTLP's JSON for base64, so they come back unchanged.
        span_id = span.get(name, "")
        hex_id = span_id.lower() if is_json else base64.b64decode(span_id).hex()
        trimmed[name] = hex_id[:64]
    trimmed["attributes"] = [
        attribute
        for attribute in span.get("attributes", ())
        if _KEPT_ATTRIBUTES.fullmatch(attribute.get("key", ""))
    ]
    trimmed |= {name: span[name] for name in _KEPT_FIELDS if name in span}
    return dict(json.loads(storable(json.dumps(trimmed))))


def _attribute(span: Span, name: str) -> Any:
    """The value of a span's attribute, which OTLP wraps in an object such as {"intValue": 1}."""
    attribute: dict[str, Any] = next(
        (item for item in span["attributes"] if item["key"] == name), {}
    )
    return next(iter(attribute.get("value", {}).values()), None)


def ends_its_trace(span: Span) -> bool:
    """Whether a span is the root of its trace, or of this service's part of the trace.

    A parent ends after its children, but a parent in another service may never be sent here.
    """
    is_remote = span.get("flags", 0) & SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
    is_chain_or_agent = _attribute(span, "openinference.span.kind") in ("CHAIN", "AGENT")
    return not span["parentSpanId"] or bool(is_remote and is_chain_or_agent)


def record_of(spans: Iterable[Span]) -> Mapping[str, Any]:
    """Turn one trace's spans into the fields of a logged record."""
    spans = list(spans)
    try:
        (row,) = openinference.cases_of([{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}])
    except (ValueError, TypeError):
        raise InputError("A token count in the trace is not a number.") from None
    if row["question"] is None:
        raise InputError("No span of the trace has OpenInference's input.value.")
    start_nanoseconds = min(int(span.get("startTimeUnixNano", 0)) for span in spans)
    user = next(filter(None, (_attribute(span, "user.id") for span in spans)), None)
    return row | {"time": start_nanoseconds / 1e9 or None, "user": user}


def reply(rejected: int, cause: str, *, is_json: bool) -> bytes:
    """The body of the OTLP response, which reports a partial success if there is a `cause`."""
    response = service.ExportTraceServiceResponse()
    if cause:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = cause
    return json.dumps(MessageToDict(response)).encode() if is_json else response.SerializeToString()
