"""Phoenix: the table of `get_spans_dataframe`, and the spans that its client and its UI export.

It follows "Export data and query spans" in Phoenix's docs. The attributes are OpenInference's.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers.cells import is_nothing
from ragjury._readers.formats import adapter, traces
from ragjury._readers.formats.adapter import Adapter, Record
from ragjury._readers.formats.tracing import Span, case_of_trace, read_span
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table, is_blank

# The columns that hold an object or a list, which CSV has as text.
_STRUCTURES = (
    "context",
    "attributes",
    "attributes.retrieval.documents",
    "attributes.reranker.output_documents",
)
# A case can do without these, so one that is cut short is no reason to refuse the file.
_MESSAGE_LISTS = ("attributes.llm.input_messages", "attributes.llm.output_messages")
_PAYLOAD_ATTRIBUTES = ("attributes.input.value", "attributes.output.value")


def _is_span(record: Record) -> bool:
    context = record.get("context")
    has_trace = "context.trace_id" in record or (
        isinstance(context, dict) and "trace_id" in context
    )
    return has_trace and any(name.split(".")[0] == "attributes" for name in record)


def _read_spans(table: Table) -> Table:
    spans_by_trace = defaultdict(list)
    for number, record in table.rows:
        with adapter.explaining_faults(table, number):
            cells = dict(_flattened(record))
            spans_by_trace[cells["context.trace_id"]].append(_span_of(cells))
    rows = (_case_of(trace_id, spans) for trace_id, spans in spans_by_trace.items())
    cases = adapter.with_rows(table, filter(None, rows))
    cases.notes.append(
        f"Its {pluralize(len(table.rows), 'span')} make {pluralize(len(spans_by_trace), 'trace')}."
    )
    if left_out := len(spans_by_trace) - len(cases.rows):
        cases.notes.append(
            f"Left out {pluralize(left_out, 'trace')} with no input, or of indexing."
        )
    traces.warn_of_missing_outputs(cases)
    traces.account_for_payloads(cases, {"input": "question", "output": "answer"})
    return cases


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The filled values in a record, under dotted names in which an item has its index."""
    if name in _STRUCTURES and not is_nothing(value):
        value = structure_in(value)
        if isinstance(value, str):
            raise ValueError(f"its {name} is not a whole list or object")
    elif name in _MESSAGE_LISTS:
        value = structure_in(value)
    if name in _PAYLOAD_ATTRIBUTES or not isinstance(value, Mapping | list):
        if not is_blank(value):
            yield name, value
        return
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _flattened(item, f"{name}.{key}" if name else str(key))


def _span_of(cells: Record) -> Span:
    attributes = {
        name.removeprefix("attributes."): cell
        for name, cell in cells.items()
        if name.startswith("attributes.")
    }
    attributes.setdefault("openinference.span.kind", cells.get("span_kind"))
    for name in ("llm.token_count.prompt", "llm.token_count.completion"):
        # A column with gaps has its counts as floats.
        count = attributes.get(name)
        attributes[name] = None if count is None or is_nothing(count) else float(count)
    began = round((adapter.milliseconds_at(cells.get("start_time")) or 0) * 1e6)
    latency_ms = adapter.milliseconds_between(cells.get("start_time"), cells.get("end_time"))
    record = {
        "spanId": cells.get("context.span_id"),
        "parentSpanId": cells.get("parent_id", ""),
        "startTimeUnixNano": began,
        "endTimeUnixNano": 0 if latency_ms is None else began + round(latency_ms * 1e6),
        "status": {
            "code": f"STATUS_CODE_{cells.get('status_code')}",
            "message": cells.get("status_message"),
        },
    }
    return read_span(record, attributes)


def _case_of(trace_id: str, spans: Sequence[Span]) -> dict[str, Any] | None:
    """The case of a trace, unless it asks nothing, as those that indexing leaves."""
    case = case_of_trace(spans)
    if case is None or (case.root.input is None and case.fields["question"] is None):
        return None
    given, output = structure_in(case.root.input), structure_in(case.root.output)
    return {"id": trace_id, **case.fields, "input": given, "output": output}


def _is_question_table(record: Record) -> bool:
    """Whether it is a row of `get_qa_with_reference`."""
    return {"context.span_id", "input", "output", "reference"} <= record.keys()


def _read_question_table(table: Table) -> Table:
    # Phoenix calls the retrieved passages, joined into one text, the reference.
    table.format_fields = {
        "context.span_id": "id",
        "input": "question",
        "output": "answer",
        "reference": "contexts",
    }
    return table


ADAPTERS = (
    Adapter(SourceFormat.PHOENIX, _is_span, _read_spans),
    Adapter(SourceFormat.PHOENIX, _is_question_table, _read_question_table),
)
