"""Reading OpenTelemetry traces (OTLP), and keeping only what a stream's record is made from."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK

from ragjury._errors import InputError
from ragjury._readers.formats.tracing import case_of_trace, gen_ai, openinference, read_span
from ragjury._readers.formats.tracing.spans import Kind, attributes_of
from ragjury._records.storable import storable

Span = dict[str, Any]

# Other attributes, such as a request's headers, may hold secrets.
_KEPT_ATTRIBUTES = re.compile(rf"user\.id|{openinference.ATTRIBUTES}|{gen_ai.ATTRIBUTES}")
_ID_FIELDS = ("traceId", "spanId", "parentSpanId")
_KEPT_FIELDS = ("startTimeUnixNano", "endTimeUnixNano", "status", "flags", "droppedAttributesCount")
_NO_QUESTION = (
    "No span of the trace has OpenInference's input.value, or gen_ai.input.messages. For the "
    "latter, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only."
)


def read_spans(body: bytes, *, is_json: bool) -> list[Span]:
    """Parse the body of an OTLP export request, in protobuf or JSON, into trimmed spans."""
    request = service.ExportTraceServiceRequest()
    try:
        if is_json:
            ParseDict(json.loads(body), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    # Protobuf raises a SystemError for half a surrogate pair in the place of a key.
    except (ValueError, TypeError, RecursionError, SystemError, ParseError, DecodeError):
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
    events = span.get("events", ())
    if kept := [event for event in events if event.get("name", "").startswith(gen_ai.EVENT_PREFIX)]:
        trimmed["events"] = kept
    trimmed |= {name: span[name] for name in _KEPT_FIELDS if name in span}
    return dict(json.loads(storable(json.dumps(trimmed))))


def ends_its_trace(span: Span) -> bool:
    """Whether a span is the root of its trace, or of this service's part of the trace.

    A parent ends after its children, but a parent in another service may never be sent here.
    """
    if not span["parentSpanId"]:
        return True
    if not span.get("flags", 0) & SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK:
        return False
    names = (openinference.KIND, gen_ai.OPERATION)
    kinds = {name: value for name, value in attributes_of(span).items() if name in names}
    return read_span({}, kinds).kind is Kind.CHAIN


def record_of(spans: Sequence[Span]) -> Mapping[str, Any] | None:
    """Turn one trace's spans into the fields of a logged record. Indexing makes none."""
    try:
        case = case_of_trace(map(read_span, spans))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError(
            "An attribute of the trace, such as a token count, is malformed."
        ) from None
    if case is None:
        return None
    if case.fields["question"] is None:
        raise InputError(_NO_QUESTION)
    start_nanoseconds = min(int(span.get("startTimeUnixNano", 0)) for span in spans)
    user = next(filter(None, (attributes_of(span).get("user.id") for span in spans)), None)
    time = start_nanoseconds / 1e9 or None
    return {"id": spans[0]["traceId"], **case.fields, "time": time, "user": user}


def reply(rejected: int, cause: str, *, is_json: bool) -> bytes:
    """The body of the OTLP response, which reports a partial success if there is a `cause`."""
    response = service.ExportTraceServiceResponse()
    if cause:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = cause
    return json.dumps(MessageToDict(response)).encode() if is_json else response.SerializeToString()
