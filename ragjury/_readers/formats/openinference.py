"""OpenInference spans in OTLP's JSON, from a file or from a stream.

It follows `spec/semantic_conventions.md` of OpenInference.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ragjury._readers import payloads
from ragjury._readers.formats import adapter, traces
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.payloads import TextKind
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

_DOCUMENT_ATTRIBUTE = re.compile(
    r"(?:retrieval\.|reranker\.output_)documents\.(?P<rank>\d+)\.document\.(?P<part>\w+)"
)


def _attributes(span: Record) -> dict[str, Any]:
    return {
        attribute["key"]: next(iter((attribute.get("value") or {}).values()), None)
        for attribute in span.get("attributes", ())
    }


def cases_of(documents: Iterable[Record]) -> Rows:
    """One case for each trace in OTLP documents whose spans follow OpenInference."""
    spans_by_trace = defaultdict(list)
    for document in documents:
        for resource in document["resourceSpans"]:
            for scope in resource.get("scopeSpans", ()):
                for span in scope.get("spans", ()):
                    step = {**span, "attributes": _attributes(span)}
                    spans_by_trace[span["traceId"]].append(step)
    for trace_id, spans in spans_by_trace.items():
        yield {"id": trace_id, **fields_of_trace(spans)}


def root_of(spans: Iterable[Record]) -> Record:
    """The outermost span that has an input. A web server's span may be around it."""
    spans = _in_order(spans)
    candidates = [span for span in spans if "input.value" in span["attributes"]] or spans
    ids = {span.get("spanId") for span in candidates}
    return next(
        (span for span in candidates if span.get("parentSpanId", "") not in ids), candidates[0]
    )


def fields_of_trace(spans: Sequence[Record]) -> dict[str, Any]:
    """The fields of a trace's case. Its spans are OTLP's, with their attributes in a dict."""
    steps = [span["attributes"] for span in _in_order(spans)]
    return _fields_of_root(root_of(spans)) | _fields_of_steps(steps)


def _in_order(spans: Iterable[Record]) -> list[Record]:
    return sorted(spans, key=lambda span: int(span.get("startTimeUnixNano", 0)))


def _fields_of_root(root: Record) -> dict[str, Any]:
    """The question, answer, latency and error that a trace's root span records."""

    def text_of(side: str, kind: TextKind) -> Any:
        value = root["attributes"].get(f"{side}.value")
        is_json = str(value).startswith(("{", "["))
        return traces.text_of(adapter.decoded_json(value) if is_json else value, kind)

    status = root.get("status") or {}
    began = int(root.get("startTimeUnixNano", 0))
    ended = int(root.get("endTimeUnixNano", 0))
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return {
        "question": text_of("input", traces.QUESTION),
        "answer": text_of("output", payloads.ANSWER),
        "latency_ms": (ended - began) / 1e6 if ended else None,
        "error": (status.get("message") or True) if has_failed else None,
    }


def _fields_of_steps(steps: list[dict[str, Any]]) -> dict[str, Any]:
    """The tools, model, tokens and passages that the attributes of a trace's spans record."""
    row: dict[str, Any] = {}
    documents: list[dict[str, Any]] = []
    for step in steps:
        # The last retrieval, or its reranking, is what the answer was made from.
        documents = _ranked_documents(step) or documents
        kind = step.get("openinference.span.kind")
        if kind == "TOOL" and step.get("tool.name"):
            row.setdefault("predicted_tool", step["tool.name"])
            row.setdefault("predicted_tools", []).append(step["tool.name"])
        # Only LLM spans are counted, because a chain may repeat its model's counts.
        if kind == "LLM":
            row["model"] = step.get("llm.model_name")
            for key, name in (("prompt", "input_tokens"), ("completion", "output_tokens")):
                if (tokens := step.get(f"llm.token_count.{key}")) is not None:
                    row[name] = row.get(name, 0) + int(tokens)

    # A document without a text or an id keeps its place, or those after it would move up.
    if any(document.get("content") is not None for document in documents):
        row["contexts"] = [document.get("content", "") for document in documents]
    if any(document.get("id") is not None for document in documents):
        row["context_ids"] = [
            document.get("id", f"(no id {rank})") for rank, document in enumerate(documents, 1)
        ]
    return row


def _ranked_documents(step: dict[str, Any]) -> list[dict[str, Any]]:
    """The documents that one span retrieved or reranked, in their order."""
    documents: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in step.items():
        if match := _DOCUMENT_ATTRIBUTE.fullmatch(key):
            documents[int(match["rank"])][match["part"]] = value
    return [documents[rank] for rank in sorted(documents)]


def _read(table: Table) -> Table:
    # One trace's spans may be spread over several records.
    return adapter.with_rows(table, cases_of(adapter.records_of(table)))


ADAPTERS = (Adapter(SourceFormat.OPENINFERENCE, lambda record: "resourceSpans" in record, _read),)
