"""Langfuse: its exports of traces, of observations (or events), and of a dataset's items.

It follows `worker/src/features/database-read-stream/` in Langfuse's source, and its public API.
An input or an output is often a string of JSON, and in CSV every cell may be.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers import payloads
from ragjury._readers.cells import is_nothing
from ragjury._readers.columns.names import words_of
from ragjury._readers.formats import adapter, traces
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.formats.logged_calls import call_of_span, calls_in_reply
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table, is_blank

# Langfuse's own columns of a trace. Any other column of numbers is a score.
_OWN_COLUMNS = re.compile(
    r"(user|session|project|external)_?id|name|release|version|environment|bookmarked|public|tags"
    r"|metadata|latency(_?ms)?|.*tokens|.*cost|.*count|usage|level|comments|(created|updated)_?at"
    r"|timestamp",
    re.IGNORECASE,
)
# In these columns a bare 1.50 or null is text, and must not be decoded.
_TEXT_COLUMNS = ("id", "traceId", "parentObservationId", "input", "output", "expectedOutput")
_JSON_COLUMNS = ("input", "output", "expectedOutput", "expected_output", "metadata")
_AMOUNTS = {
    "latency_ms:s": ["langfuse.latency"],
    "latency_ms": ["langfuse.latencyMs"],
    # The Python client has the API's names in snake_case.
    "cost": ["langfuse.total_cost"],
    "input_tokens": ["langfuse.inputTokens"],
    "output_tokens": ["langfuse.outputTokens"],
}
_PAYLOADS = {"input": "question", "output": "answer"}
# The types of observation whose output is not the application's answer.
_SIDE_STEPS = ("RETRIEVER", "EMBEDDING", "TOOL", "EVALUATOR", "GUARDRAIL", "EVENT")
_TRACE_TAGS = ("traceName", "userId", "sessionId", "environment", "release", "version")


def _decoded(record: Record, *, typed: bool) -> dict[str, Any]:
    """A record with the values that its strings of JSON spell."""
    cells = {}
    for name, cell in record.items():
        if name in _TEXT_COLUMNS or name in _JSON_COLUMNS:
            # In CSV, a string of JSON is encoded a second time.
            for _ in range(2 if not typed or name in _JSON_COLUMNS else 0):
                if isinstance(value := adapter.decoded_json(cell), str | list | dict):
                    cell = value
            cells[name] = cell
        else:
            cells[name] = cell if typed else adapter.decoded_json(cell)
    return cells


def _camel_case(record: Record) -> dict[str, Any]:
    """An export to blob storage has Langfuse's columns in snake_case. Scores keep their names."""
    return {
        name if _is_score_list(cell) else re.sub("_([a-z])", _capital, name): cell
        for name, cell in record.items()
    }


def _capital(match: re.Match[str]) -> str:
    return match[1].upper()


def _is_score_list(cell: Any) -> bool:
    cell = adapter.decoded_json(cell) if str(cell)[:1] == "[" else cell
    return isinstance(cell, list) and bool(cell) and all(map(_is_number, cell))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_empty(payload: Any) -> bool:
    return is_blank(payload) or payload in ({}, [], {"args": [], "kwargs": {}})


def _exchange(given: Any, output: Any) -> dict[str, Any]:
    row = {
        "question": traces.text_of(given, traces.QUESTION),
        "answer": traces.text_of(output, payloads.ANSWER),
        "input": given,
        "output": output,
    }
    if passages := traces.passages_beside(output):
        row["contexts"] = passages
    if isinstance(output, Mapping):
        row |= {name: output[name] for name in ("contexts", "context_ids") if name in output}
    return row | calls_in_reply(output)


def _finished(cases: Table, trace_count: int) -> Table:
    traces.note_empty_traces(cases, trace_count - len(cases.rows))
    traces.warn_of_missing_outputs(cases)
    traces.account_for_payloads(cases, _PAYLOADS)
    return cases


def _is_trace(record: Record) -> bool:
    if isinstance(record.get("trace"), Mapping) and "observations" in record:
        record = record["trace"]
    is_native = not record.keys().isdisjoint({*adapter.NATIVE_FIELDS, "question", "answer"})
    return {"id", "timestamp", "input", "output"} <= record.keys() and not is_native


def _read_traces(table: Table) -> Table:
    cases = adapter.rewritten(table, lambda record: _case_of_trace(record, typed=table.typed))
    # Langfuse gives 0 tokens where no model's call was traced.
    amounts = {
        destination: [column for column in columns if any(adapter.filled_cells(cases, column))]
        for destination, columns in _AMOUNTS.items()
    }
    adapter.declare_first(cases, amounts)
    for header in adapter.headers_of(cases):
        if header.startswith("langfuse."):
            cases.format_fields.setdefault(header, "tag")
    return _finished(cases, len(table.rows))


def _case_of_trace(record: Record, *, typed: bool) -> Rows:
    if "input" not in record and "trace" in record:
        # This is the download of one trace.
        record = {**record["trace"], "observations": record["observations"]}
    cells = _decoded(record, typed=typed)
    row = {"id": cells.pop("id"), **_exchange(cells.pop("input", None), cells.pop("output", None))}
    if adapter.first_item_has(cells.get("observations"), "type", "startTime"):
        steps = [_decoded(step, typed=True) for step in cells.pop("observations")]
        row = _fields_of_steps(_in_order(steps)) | row | _calls_among(_in_order(steps))
    if adapter.first_item_has(cells.get("scores"), "name", "value"):
        cells |= _scores_by_name(cells.pop("scores"))
    # The API gives -1 for the amounts that were not asked for.
    cells |= {
        name: None for name in ("latency", "totalCost", "total_cost") if cells.get(name) == -1
    }
    if "totalCost" in cells:
        row["cost"] = cells.pop("totalCost")
    if cells.get("level") == "ERROR" and _is_empty(row["output"]):
        row["error"] = "The trace has an error, and no output."

    has_scores = False
    for name, cell in cells.items():
        # A score that was given several times is a list.
        values = cell if isinstance(cell, list) else [cell]
        if values and all(map(_is_number, values)) and not _OWN_COLUMNS.fullmatch(name):
            row[f"scores.{name}"] = fmean(values)
            has_scores = True
        else:
            row[name if name in ("metadata", "tags") else f"langfuse.{name}"] = cell
    if has_scores or "error" in row or not (_is_empty(row["input"]) and _is_empty(row["output"])):
        yield row


def _scores_by_name(scores: Iterable[Record]) -> dict[str, list[Any]]:
    """The scores that the API nests in a trace, as an export has them."""
    values = defaultdict(list)
    for score in scores:
        is_category = score.get("dataType") == "CATEGORICAL"
        values[score["name"]].append(score.get("stringValue" if is_category else "value"))
    return values


def _is_observation(record: Record) -> bool:
    return {"id", "trace_id", "type", "start_time", "input", "output"} <= set(map(words_of, record))


def _read_observations(table: Table) -> Table:
    steps_by_trace = defaultdict(list)
    for record in adapter.records_of(table):
        step = _decoded(_camel_case(record), typed=table.typed)
        steps_by_trace[step["traceId"]].append(step)
    rows = (_case_of_steps(_in_order(steps)) for steps in steps_by_trace.values())
    cases = adapter.with_rows(table, filter(None, rows))
    cases.notes.append(
        f"Its {pluralize(len(table.rows), 'observation')} make "
        f"{pluralize(len(steps_by_trace), 'trace')}. A case has the first input and the last "
        "output among a trace's outermost observations."
    )
    adapter.declare_all(cases, [f"langfuse.{name}" for name in _TRACE_TAGS], "tag")
    return _finished(cases, len(steps_by_trace))


def _in_order(steps: Iterable[Record]) -> list[Record]:
    return sorted(steps, key=lambda step: adapter.milliseconds_at(step["startTime"]) or 0)


def _is_retrieval(step: Record) -> bool:
    is_named_so = re.search("retriev|rerank", step.get("name") or "", re.IGNORECASE)
    return step["type"] == "RETRIEVER" or (step["type"] == "SPAN" and bool(is_named_so))


def _case_of_steps(steps: Sequence[Record]) -> dict[str, Any] | None:
    """The case of one trace's observations, unless none of them has an input or an output."""
    ids = {step["id"] for step in steps}
    outermost = [step for step in steps if step.get("parentObservationId") not in ids] or steps
    failure = next((step for step in outermost if step.get("level") == "ERROR"), None)
    # An outer span that only groups others has no payloads of its own.
    generations = [step for step in steps if step["type"] == "GENERATION"]
    answering = [step for step in outermost if step["type"] not in _SIDE_STEPS]
    if len(answering) > 1:
        answering = [step for step in answering if not _is_retrieval(step)]
    given = _first_filled(step["input"] for step in [*outermost, *steps])
    output = _first_filled(step["output"] for step in reversed(answering))
    if output is None and failure is None and generations:
        output = generations[-1]["output"]
    if given is None and _is_empty(output) and failure is None:
        return None

    row = {"id": steps[0]["traceId"], **_fields_of_steps(steps), **_exchange(given, output)}
    row |= _calls_among(steps)
    # The unit of the column for latency depends on the export, so the times are used.
    ends = [step["endTime"] for step in steps if not is_nothing(step.get("endTime"))]
    last_end = max(ends, key=lambda end: adapter.milliseconds_at(end) or 0, default=None)
    row["latency_ms"] = adapter.milliseconds_between(steps[0]["startTime"], last_end)
    if failure and _is_empty(output):
        row["error"] = failure.get("statusMessage") or True
    scores: dict[str, list[float]] = defaultdict(list)
    for step in steps:
        for name, cell in step.items():
            if name not in _JSON_COLUMNS and _is_score_list(cell):
                scores[f"scores.{name}"] += cell
    row |= {name: fmean(values) for name, values in scores.items()}
    root = outermost[0]
    row |= {f"langfuse.{name}": root[name] for name in _TRACE_TAGS if name in root}
    return row | {name: root[name] for name in ("metadata", "tags") if name in root}


def _first_filled(values: Iterable[Any]) -> Any:
    return next((value for value in values if not _is_empty(value)), None)


def _fields_of_steps(steps: Sequence[Record]) -> dict[str, Any]:
    """The passages, the model, the tokens and the cost that a trace's observations record."""
    row: dict[str, Any] = {}
    for step in steps:
        # The last retrieval, or its reranking, is what the answer was made from.
        if _is_retrieval(step) and (passages := traces.passages_of(step.get("output"))):
            row["contexts"] = passages
        if step["type"] != "GENERATION":
            continue
        if model := step.get("providedModelName") or step.get("model"):
            row["model"] = model
        usage = step.get("usageDetails") or step.get("usage") or {}
        amounts = {
            "input_tokens": _token_count(usage, "input"),
            "output_tokens": _token_count(usage, "output"),
            "cost": step.get("totalCost") or step.get("calculatedTotalCost"),
        }
        row |= {name: row.get(name, 0) + float(value) for name, value in amounts.items() if value}
    return row


def _calls_among(steps: Sequence[Record]) -> dict[str, Any]:
    """A trace's calls: its tools' observations, or else those that its models asked for."""
    calls = [
        call_of_span(
            step.get("name"),
            step.get("input"),
            step.get("output"),
            step.get("level") == "ERROR" and (step.get("statusMessage") or True),
            start_ms=adapter.milliseconds_between(steps[0]["startTime"], step["startTime"]),
            duration_ms=adapter.milliseconds_between(step["startTime"], step.get("endTime")),
        )
        for step in steps
        if step["type"] == "TOOL"
    ]
    for step in [] if calls else steps:
        if step["type"] == "GENERATION":
            calls += calls_in_reply(step.get("output")).get("tool_calls", ())
    return {"tool_calls": calls} if calls else {}


def _token_count(usage: Any, side: str) -> float:
    """Langfuse counts kinds such as `input_cached_tokens` apart from `input`."""
    counts = adapter.decoded_json(usage).items()
    return sum(float(count) for kind, count in counts if kind.split("_")[0] == side and count)


def _is_dataset_item(record: Record) -> bool:
    names = set(map(words_of, record))
    is_of_dataset = not names.isdisjoint({"dataset_id", "dataset_name", "source_trace_id"})
    return {"input", "expected_output"} <= names and is_of_dataset and "actual_output" not in names


def _read_dataset(table: Table) -> Table:
    def case_of(record: Record) -> Rows:
        item = _decoded(record, typed=table.typed)
        expected = item.get("expectedOutput", item.get("expected_output"))
        if item.get("status") != "ARCHIVED":
            yield item | {
                "question": traces.text_of(item["input"], traces.QUESTION),
                "reference": expected
                if isinstance(expected, list) and all(isinstance(text, str) for text in expected)
                else traces.text_of(expected, payloads.REFERENCE),
            }

    cases = adapter.rewritten(table, case_of)
    if archived := len(table.rows) - len(cases.rows):
        cases.notes.append(f"Left out {pluralize(archived, 'archived item')}.")
    traces.account_for_payloads(
        cases, {"input": "question", "expectedOutput": "reference", "expected_output": "reference"}
    )
    return cases


ADAPTERS = (
    Adapter(SourceFormat.LANGFUSE, _is_observation, _read_observations),
    Adapter(SourceFormat.LANGFUSE, _is_trace, _read_traces),
    Adapter(SourceFormat.LANGFUSE_DATASET, _is_dataset_item, _read_dataset),
)
