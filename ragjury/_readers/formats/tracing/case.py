"""Making a case from the spans of one trace."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ragjury._readers.formats import traces
from ragjury._readers.formats.tracing import exchange, gen_ai, openinference
from ragjury._readers.formats.tracing.spans import Kind, Span, attributes_of, readable_steps
from ragjury._readers.formats.tracing.timeline import Timeline, documents_beside
from ragjury._records.case import CONVERSATION


class TraceCase(NamedTuple):
    """The fields of a trace's case, and the outermost span that has an input."""

    fields: dict[str, Any]
    root: Span


def read_span(record: Mapping[str, Any], attributes: Mapping[str, Any] | None = None) -> Span:
    """Read one of OTLP's spans. Its `attributes` may be given apart, as a plain mapping."""
    attributes = attributes_of(record) if attributes is None else attributes
    status = record.get("status") or {}
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    span = Span(
        id=record.get("spanId") or "",
        parent_id=record.get("parentSpanId") or "",
        start=int(record.get("startTimeUnixNano", 0)),
        end=int(record.get("endTimeUnixNano", 0)),
        error=_reason(str(status.get("message") or "It failed.")) if has_failed else None,
        is_cut_short=bool(record.get("droppedAttributesCount")),
    )
    openinference.describe(span, attributes)
    # An instrumentation that writes both conventions says the same in each.
    if span.kind is Kind.OTHER:
        events = [
            (event.get("name", ""), attributes_of(event)) for event in record.get("events", ())
        ]
        gen_ai.describe(span, attributes, events)
    return span


def _reason(message: str) -> str:
    """An error's message, without the traceback that LangChain's tracer adds to it."""
    return message.partition("Traceback (most recent call last)")[0].strip() or message


def case_of_trace(spans: Iterable[Span]) -> TraceCase | None:
    """The case of a trace, unless it is one of indexing. Its question may be unknown."""
    # A parent that began in the same instant as its child comes first.
    ordered = sorted(spans, key=lambda span: (span.start, -span.end))
    if exchange.is_indexing(ordered):
        return None
    roots = exchange.outermost(ordered)
    first, last = roots[0], roots[-1]
    timeline = Timeline(ordered)
    question = exchange.question_of(roots, timeline)
    # An agent's span that has no messages may still be around all that the agent did.
    whole = [span for span in ordered if span.kind is Kind.CHAIN and span.start <= first.start][:1]
    start, end = (whole or roots)[0].start, max(span.end for span in (*whole, last))
    fields: dict[str, Any] = {
        "question": question,
        "answer": exchange.answer_of(roots, timeline),
        "latency_ms": (end - start) / 1e6 if end else None,
        "error": next((span.error for span in (*whole, last) if span.error), None),
    }
    if all(span.kind in (Kind.RETRIEVAL, Kind.RERANKING) for span in roots):
        # Their output is the passages, and no answer.
        del fields["answer"]
    conversations = (span.conversation_id for span in ordered if span.conversation_id is not None)
    first.conversation_id = next(conversations, None)
    if first.conversation_id is not None:
        fields[CONVERSATION] = str(first.conversation_id)
    if history := exchange.history_of(first, timeline, question):
        fields["history"] = history

    if any(span.is_cut_short for span in ordered):
        fields["attributes_dropped"] = True
    fields |= documents_beside(last.output) or timeline.passages
    if "contexts" not in fields and (passages := traces.passages_beside(last.output)):
        fields["contexts"] = passages
    return TraceCase(fields | _fields_of_steps(ordered, timeline, fields), first)


def _fields_of_steps(
    spans: Sequence[Span], timeline: Timeline, fields: Mapping[str, Any]
) -> dict[str, Any]:
    """The steps from the question to the answer, with their tools, their model and their tokens."""
    # An agent that runs elsewhere has one span, whose messages are all that it did.
    steps = timeline.steps or [dict(s) for span in spans for s in readable_steps(span.reply)]
    row: dict[str, Any] = {}
    for span in spans:
        if span.kind is Kind.MODEL and span.model:
            row["model"] = span.model
    for call in timeline.model_calls:
        for name, count in call.tokens.items():
            row[name] = row.get(name, 0) + count
    if tools := [step["name"] for step in steps if step["type"] == "tool_call"]:
        row |= {"predicted_tool": tools[0], "predicted_tools": tools}
    if steps:
        asked = {"type": "message", "role": "user", "content": str(fields["question"])}
        row["steps"] = steps if fields["question"] is None else [asked, *steps]
    return row
