"""promptfoo: the results of an evaluation, as one JSON document or as JSON Lines.

It follows `EvaluateResult` in promptfoo's `src/types/index.ts`, and `src/evaluator.ts`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers.formats import adapter, traces
from ragjury._readers.formats.adapter import Adapter, Record
from ragjury._readers.formats.logged_calls import calls_in_reply
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import RUN, Table
from ragjury._records.case import CONVERSATION

# The `failureReason` of an error, as opposed to a failed assertion.
_ERROR = 2
# Variables are the user's own, so these are only the usual names.
_QUESTION_VARIABLES = (
    *("question", "query", "input", "user_input", "prompt", "messages", "args", "content"),
    *("message", "user_message", "user_query", "inquiry"),
)
_REFERENCE_VARIABLES = ("ground_truth", "expected_answer", "reference_answer", "expected_output")


def _results_in(document: Record) -> Any:
    results = document.get("results")
    return results.get("results") if isinstance(results, Mapping) else results


def _is_result(record: Record) -> bool:
    has_own_keys = not record.keys().isdisjoint({"promptIdx", "testCase", "gradingResult"})
    return has_own_keys and all(isinstance(record.get(key), dict) for key in ("provider", "prompt"))


def _recognises(record: Record) -> bool:
    return _is_result(record) or adapter.first_item_has(_results_in(record), "provider", "prompt")


def _read(table: Table) -> Table:
    records = list(adapter.records_of(table))
    if _is_result(records[0]):
        # JSON Lines is written in the order in which the calls ended.
        results = sorted(records, key=lambda row: (row.get("promptIdx", 0), row.get("testIdx", 0)))
    else:
        results = [result for document in records for result in _results_in(document)]
    return cases_of(table, results)


def cases_of(table: Table, results: Sequence[Record]) -> Table:
    """A table with a row for each of promptfoo's results, in the run that it belongs to."""
    cached_count = sum(map(_is_cached, results))
    rows = (
        {RUN: name, **_case_of(result), **({"cached": _is_cached(result)} if cached_count else {})}
        for name, result in zip(_run_names(results), results, strict=True)
    )
    cases = adapter.with_rows(table, rows)
    adapter.declare_all(cases, [RUN, "failed_assertion", "cached", "test_name", "metadata"], "tag")
    if any(_is_asked_by_all_variables(row) for row in adapter.records_of(cases)):
        # None of them may be suggested as the reference.
        adapter.declare_all(cases, ["vars"], "tag")
    if cached_count:
        cases.notes.append(
            f"{pluralize(cached_count, 'answer')} came from promptfoo's cache, so no latency, cost "
            "or tokens are counted there. `promptfoo eval --no-cache` measures them all."
        )
    if not adapter.filled_cells(cases, "reference"):
        _declare_reference(cases)
    return cases


def _provider_of(result: Record) -> str:
    provider = result.get("provider") or {}
    if isinstance(provider, Mapping):
        return str(provider.get("label") or provider.get("id") or "provider")
    return str(provider)


def _run_names(results: Iterable[Record]) -> Iterator[str]:
    """The run of each result. A run is one provider with one prompt."""
    prompt_numbers: dict[tuple[Any, int], int] = {}
    columns_by_label: dict[tuple[str, Any], list[Any]] = defaultdict(list)
    for result in results:
        provider, column = _provider_of(result), result.get("promptIdx")
        # `raw` cannot identify a prompt: it has the variables filled in, so it differs per case.
        # Early versions call the label `display`.
        names = result.get("prompt") or {}
        label = names.get("label") or names.get("display") or result.get("promptId") or column
        # Two columns of promptfoo's table may have the same labels, and differ in their settings.
        columns = columns_by_label[provider, label]
        if column not in columns:
            columns.append(column)
        prompt = (label, columns.index(column))
        yield f"{provider} prompt {prompt_numbers.setdefault(prompt, len(prompt_numbers) + 1)}"


def _is_cached(result: Record) -> bool:
    response = result.get("response") or {}
    tokens = response.get("tokenUsage") or {}
    # Older versions say it only by the tokens. A provider's own prompt cache covers just a part.
    is_all_cached = bool(tokens.get("cached")) and tokens["cached"] == tokens.get("total")
    return bool(response.get("cached", is_all_cached))


def _case_of(result: Record) -> dict[str, Any]:
    test = result.get("testCase") or {}
    variables = dict(result.get("vars") or test.get("vars") or {})
    passed_on = {
        field: variables.pop(name)
        for name, field in (("context", "contexts"), ("reference", "reference"))
        if name in variables
    }
    question_key = next((key for key in _QUESTION_VARIABLES if key in variables), None)
    if question_key is None and len(variables) == 1:
        (question_key,) = variables
    if question_key:
        question = variables.pop(question_key)
    else:
        question = variables or (result.get("prompt") or {}).get("raw")

    response = result.get("response") or {}
    output = response.get("output")
    is_structure = isinstance(output, list | dict)
    # Early versions give no `failureReason`, and no response to a call that failed.
    has_no_response = result.get("error") and not response and "failureReason" not in result
    has_failed = result.get("failureReason") == _ERROR or response.get("error") or has_no_response
    row = {
        "question": traces.text_of(question, traces.QUESTION),
        # JSON may be the answer itself, so whether to unwrap it is left to the whole column.
        "answer": json.dumps(output, ensure_ascii=False) if is_structure else output,
        "model": _provider_of(result),
        "error": (response.get("error") or result.get("error") or True) if has_failed else None,
        "failed_assertion": None if has_failed else result.get("error"),
        "scores": {"score": result.get("score"), **(result.get("namedScores") or {})},
    }
    if not _is_cached(result):
        tokens = response.get("tokenUsage") or {}
        row["latency_ms"] = result.get("latencyMs")
        row["cost"] = result.get("cost")
        row["input_tokens"] = tokens.get("prompt")
        row["output_tokens"] = tokens.get("completion")
    if passages := traces.passages_beside(output) or traces.passages_beside(
        response.get("metadata")
    ):
        row["contexts"] = passages
    row |= calls_in_reply(output) or calls_in_reply(response.get("metadata"))
    if conversation := (test.get("metadata") or {}).get("conversationId"):
        row[CONVERSATION] = conversation
    labels = {"test_name": test.get("description"), "metadata": test.get("metadata")}
    row |= {name: label for name, label in labels.items() if label}
    return row | passed_on | {"vars": variables}


def _is_asked_by_all_variables(row: Record) -> bool:
    return bool(row["vars"]) and adapter.decoded_json(row["question"]) == row["vars"]


def _declare_reference(table: Table) -> None:
    names = {name for variables in adapter.filled_cells(table, "vars") for name in variables}
    if name := next((name for name in _REFERENCE_VARIABLES if name in names), None):
        table.format_fields[f"vars.{name}"] = "reference"


ADAPTERS = (Adapter(SourceFormat.PROMPTFOO, _recognises, _read),)
