"""MLflow: its evaluation tables, its tables of traces, and its evaluation datasets.

It follows these files of MLflow 3.19: `models/evaluation/default_evaluator.py` for
`eval_results_table.json`, `entities/trace.py` and `genai/evaluation/` for what `search_traces`
and `genai.evaluate` give, and `entities/evaluation_dataset.py` for datasets.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ragjury._readers import payloads
from ragjury._readers.cells import is_nothing
from ragjury._readers.columns.paths import value_at
from ragjury._readers.formats import adapter, traces
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.formats.logged_calls import call_of_span, calls_in_reply
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

# `faithfulness/v1/score`, `correctness/value`, or Databricks' `response/llm_judged/safety/rating`.
_METRIC_COLUMN = re.compile(
    r"(\w+/llm_judged/)?(?P<name>.+?)(/v\d+)?"
    r"/(?P<part>score|value|rating|justification|rationale|error_message)"
)
_VALUE_PARTS = ("score", "value", "rating")
_LOWER_IS_BETTER = ("toxicity", "flesch_kincaid_grade_level", "ari_grade_level")
_VERDICTS = {"yes": 1, "no": 0, "pass": 1, "fail": 0, "true": 1, "false": 0, "unknown": None}
# MLflow's own expectations. The result table has each as a `/value` column too.
_EXPECTATIONS = ("expected_response", "expected_retrieved_context", "expected_facts", "guidelines")
_TABLE_FIELDS = {
    "question": ("question", "inputs", "questions", "request"),
    "reference": ("reference", "ground_truth", "targets", "target", "expected_response"),
    "answer": ("outputs", "answer", "predictions", "result", "response"),
    "contexts": ("contexts", "source_documents", "retrieved_context"),
    "output_tokens": ("output_tokens", "token_count"),
}
_RETRIEVER_FIELDS = {
    "context_ids": ("context_ids", "retrieved_doc_ids", "outputs", "retrieved_context"),
    "relevant_ids": ("relevant_ids", "ground_truth", "targets", "target", "source"),
}
_TRACE_ONLY_COLUMNS = (
    *("trace", "spans", "assessments", "trace_metadata", "request_metadata", "client_request_id"),
    *("request_time", "timestamp_ms", "request_preview", "response_preview", "trace_location"),
)


def _is_table(record: Record) -> bool:
    return any(map(_METRIC_COLUMN.fullmatch, record))


def _read_table(table: Table) -> Table:
    headers = adapter.headers_of(table)
    # A retriever's outputs and targets are the ids of documents.
    if any(re.match(r"(precision|recall|ndcg)_at_\d", header) for header in headers):
        lists = {
            field: [column for column in columns if _holds_lists(table, column)]
            for field, columns in _RETRIEVER_FIELDS.items()
        }
        adapter.declare_first(table, lists)
    adapter.declare_first(table, _TABLE_FIELDS)
    # Where the outputs were given rather than made, MLflow writes a latency of 0.
    if "latency" in headers and adapter.holds_numbers(table, "latency"):
        is_measured = any(float(cell) for cell in adapter.filled_cells(table, "latency"))
        table.format_fields["latency"] = "latency_ms:s" if is_measured else "ignore"
    _declare_metrics(table)
    return table


def _holds_lists(table: Table, column: str) -> bool:
    return any(isinstance(structure_in(cell), list) for cell in adapter.filled_cells(table, column))


def _declare_metrics(table: Table) -> None:
    """Declare the metrics whose values are numbers or verdicts as scores, and the rest as tags."""
    for header in adapter.headers_of(table):
        match = _METRIC_COLUMN.fullmatch(header)
        if match is None or header in table.format_fields:
            continue
        table.format_fields[header] = "tag"
        name = match["name"]
        if match["part"] not in _VALUE_PARTS or name in _EXPECTATIONS:
            continue
        cells = adapter.filled_cells(table, header)
        if all(str(cell).casefold() in _VERDICTS for cell in cells):
            adapter.change_cells(table, [header], lambda cell: _VERDICTS.get(str(cell).casefold()))
        if adapter.holds_numbers(table, header):
            table.format_fields[header] = adapter.score_destination(
                name, is_lower_better=name in _LOWER_IS_BETTER
            )


def _is_trace(record: Record) -> bool:
    if isinstance(record.get("info"), Mapping) and isinstance(record.get("data"), Mapping):
        return "spans" in record["data"]
    has_own_columns = not record.keys().isdisjoint({"trace_metadata", "request_metadata", "spans"})
    has_id = not record.keys().isdisjoint({"trace_id", "request_id"})
    return has_id and has_own_columns and {"request", "response"} <= record.keys()


def _read_traces(table: Table) -> Table:
    cases = adapter.rewritten(table, _case_of_trace)
    adapter.declare_first(
        cases,
        {
            "id": ("trace_id", "request_id"),
            "latency_ms": ("execution_duration", "execution_duration_ms", "execution_time_ms"),
        },
    )
    adapter.declare_all(cases, ["state", "status"], "tag")
    _declare_metrics(cases)
    traces.note_empty_traces(cases, len(table.rows) - len(cases.rows))
    traces.warn_of_missing_outputs(cases)
    traces.account_for_payloads(cases, {"request": "question", "response": "answer"})
    return cases


def _as_table_row(trace: Record) -> dict[str, Any]:
    """A trace of `Trace.to_json` as `search_traces` has it."""
    info, spans = trace["info"], trace["data"]["spans"]
    root: Record = next((span for span in spans if not _parent_of(span)), {})
    return {
        "trace_id": info.get("trace_id") or info["request_id"],
        "state": info.get("state") or info.get("status"),
        "execution_duration": info.get("execution_duration_ms") or info.get("execution_time_ms"),
        "request": _attribute(root, "spanInputs"),
        "response": _attribute(root, "spanOutputs"),
        "tags": info.get("tags"),
        "trace_metadata": info.get("trace_metadata"),
        "spans": spans,
        "assessments": info.get("assessments"),
    }


def _parent_of(span: Record) -> Any:
    return span.get("parent_span_id") or span.get("parent_id")


def _attribute(span: Record, name: str) -> Any:
    """One of MLflow's own attributes of a span. Each is a string of JSON."""
    return adapter.decoded_json((span.get("attributes") or {}).get(f"mlflow.{name}"))


def _objects_in(cell: Any) -> list[Record]:
    items = structure_in(cell)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


def _case_of_trace(record: Record) -> Rows:
    cells = _as_table_row(record) if "info" in record else record
    has_failed = "ERROR" in str(cells.get("state") or cells.get("status"))
    if is_nothing(cells["request"]) and is_nothing(cells["response"]) and not has_failed:
        return
    row = {name: cell for name, cell in cells.items() if name not in _TRACE_ONLY_COLUMNS}
    if isinstance(tags := structure_in(row.get("tags")), Mapping):
        row["tags"] = {key: tag for key, tag in tags.items() if not key.startswith("mlflow.")}

    expectations = {name: row.pop(f"{name}/value", None) for name in _EXPECTATIONS}
    for name, kind, value in _assessments_of(cells):
        if kind == "expectation":
            # An expectation is no score, though it may be a number.
            row.pop(f"{name}/value", None)
            expectations[name] = value
        elif f"{name}/value" not in cells:
            row[f"{name}/value"] = value
    row |= _fields_of_exchange(cells["request"], cells["response"], expectations)
    for span in _objects_in(cells.get("spans")):
        # The last retrieval is what the answer was made from.
        if _attribute(span, "spanType") == "RETRIEVER":
            row |= _fields_of_documents(_attribute(span, "spanOutputs"), "contexts", "context_ids")
    row |= _calls_among(_objects_in(cells.get("spans"))) or calls_in_reply(cells["response"])
    yield row | _tokens_of(cells) | {"error": has_failed or None}


def _calls_among(spans: list[Record]) -> dict[str, Any]:
    tools = [span for span in spans if _attribute(span, "spanType") == "TOOL"]
    if not tools:
        return {}
    began = min(_milliseconds_of(span, "start") for span in spans)
    calls = []
    for span in sorted(tools, key=lambda span: _milliseconds_of(span, "start")):
        start, end = _milliseconds_of(span, "start"), _milliseconds_of(span, "end")
        times = {"start_ms": round(start - began, 3), "duration_ms": round(end - start, 3)}
        # Before MLflow 3, a span's status was not an object.
        status = span.get("status") or {"code": span.get("status_code")}
        reason = status.get("message") or span.get("status_message") or True
        given, output = _attribute(span, "spanInputs"), _attribute(span, "spanOutputs")
        error = "ERROR" in str(status.get("code")) and reason
        calls.append(
            call_of_span(span.get("name"), given, output, error, **(times if start else {}))
        )
    return {"tool_calls": calls}


def _milliseconds_of(span: Record, end: str) -> float:
    """When a span has its "start" or its "end", or 0 if that is not recorded."""
    return int(span.get(f"{end}_time_unix_nano") or span.get(f"{end}_time") or 0) / 1e6


def _tokens_of(trace: Record) -> dict[str, Any]:
    """The tokens of all the models' calls, which MLflow adds up in a trace's metadata."""
    usage = value_at(trace.get("trace_metadata"), ["mlflow.trace.tokenUsage"])
    counts = {name: value_at(usage, [name]) for name in ("input_tokens", "output_tokens")}
    return {name: count for name, count in counts.items() if count is not None}


def _assessments_of(trace: Record) -> Iterator[tuple[str, str, Any]]:
    """The name, the kind and the value of each assessment that has not been overridden."""
    for assessment in _objects_in(trace.get("assessments")):
        name = assessment.get("assessment_name") or assessment["name"]
        for kind in ("feedback", "expectation"):
            if (content := assessment.get(kind)) and assessment.get("valid", True):
                serialized = (content.get("serialized_value") or {}).get("value")
                yield name, kind, content.get("value", adapter.decoded_json(serialized))


def _fields_of_exchange(given: Any, output: Any, expectations: Record) -> dict[str, Any]:
    row = {
        "question": traces.text_of(structure_in(given), traces.QUESTION),
        "answer": traces.text_of(structure_in(output), payloads.ANSWER),
    }
    if passages := traces.passages_beside(output):
        row["contexts"] = passages
    others = {name: value for name, value in expectations.items() if not is_nothing(value)}
    for name in ("expected_response", "expected_answer", "expected_output", "ground_truth"):
        if name in others:
            row["reference"] = others.pop(name)
            break
    documents = others.pop("expected_retrieved_context", None)
    row |= _fields_of_documents(documents, "reference_contexts", "relevant_ids")
    return row | ({"expectations": others} if others else {})


def _fields_of_documents(documents: Any, texts_field: str, ids_field: str) -> dict[str, Any]:
    """The texts and the ids of documents. MLflow tells a document by its `doc_uri`."""
    row: dict[str, Any] = {}
    if texts := traces.passages_of(documents):
        row[texts_field] = texts
    ids = [
        document.get("doc_uri") or (document.get("metadata") or {}).get("doc_uri")
        for document in _objects_in(documents)
    ]
    if ids and all(ids):
        row[ids_field] = ids
    return row


def _is_dataset_record(record: Record) -> bool:
    return "expectations" in record and isinstance(structure_in(record.get("inputs")), Mapping)


def _read_dataset(table: Table) -> Table:
    has_outputs = bool(adapter.filled_cells(table, "outputs"))

    def case_of(record: Record) -> Rows:
        row = {name: structure_in(cell) for name, cell in record.items() if name != "expectations"}
        expectations = structure_in(record.get("expectations"))
        expectations = {} if is_nothing(expectations) else expectations
        row |= _fields_of_exchange(record["inputs"], record.get("outputs"), expectations)
        if not has_outputs:
            del row["answer"]
        yield row

    cases = adapter.rewritten(table, case_of)
    adapter.declare_first(cases, {"id": ("id", "dataset_record_id")})
    adapter.declare_all(cases, ["source", "source_id", "source_type", "created_time"], "ignore")
    traces.account_for_payloads(cases, {"inputs": "question", "outputs": "answer"})
    return cases


ADAPTERS = (
    Adapter(SourceFormat.MLFLOW_TRACES, _is_trace, _read_traces),
    Adapter(SourceFormat.MLFLOW_DATASET, _is_dataset_record, _read_dataset),
    Adapter(SourceFormat.MLFLOW_TABLE, _is_table, _read_table),
)
