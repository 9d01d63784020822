"""OTLP's JSON, with spans that follow OpenInference or OpenTelemetry's `gen_ai` conventions."""

from collections import defaultdict

from ragjury._formatting import pluralize
from ragjury._readers.formats import adapter
from ragjury._readers.formats.adapter import Adapter
from ragjury._readers.formats.tracing import case_of_trace, read_span
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

_CONTENT_FIELDS = ("question", "answer", "contexts", "context_ids")


def _read(table: Table) -> Table:
    # One trace's spans may be spread over several records.
    spans_by_trace = defaultdict(list)
    for document in adapter.records_of(table):
        for resource in document["resourceSpans"]:
            for scope in resource.get("scopeSpans", ()):
                for span in scope.get("spans", ()):
                    spans_by_trace[span["traceId"]].append(read_span(span))
    rows = (
        {"id": trace_id, **case.fields}
        for trace_id, spans in spans_by_trace.items()
        if (case := case_of_trace(spans))
        if any(case.fields.get(name) is not None for name in _CONTENT_FIELDS)
    )
    cases = adapter.with_rows(table, rows)
    if left_out := len(spans_by_trace) - len(cases.rows):
        cases.notes.append(
            f"Left out {pluralize(left_out, 'trace')} of indexing, or with no recorded messages."
        )
    return cases


ADAPTERS = (Adapter(SourceFormat.OPENINFERENCE, lambda record: "resourceSpans" in record, _read),)
