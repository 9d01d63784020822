"""Recognising the files whose rows are not yet cases, and making cases of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import pluralize
from ragjury._readers import public_sets, tool_exports
from ragjury._readers.table import Table


def _starts_with(value: Any, key: str) -> bool:
    return (
        isinstance(value, list) and bool(value) and isinstance(value[0], dict) and key in value[0]
    )


def kind_of(record: Mapping[str, Any]) -> str | None:
    results = record.get("results")
    results = results.get("results") if isinstance(results, dict) else results
    names = set(record)
    is_ours = bool(names & {"reference", "contexts", "context_ids", "relevant_ids", "latency_ms"})
    signs = {
        "SQuAD": _starts_with(record.get("data"), "paragraphs"),
        "a DeepEval run": bool(names & {"testCases", "testRunData"}),
        "promptfoo": _starts_with(results, "provider") and _starts_with(results, "prompt"),
        "OpenInference spans": "resourceSpans" in names,
        "HotpotQA": "question" in names
        and isinstance(record.get("supporting_facts"), list | dict)
        and not is_ours,
        "HaluEval": {"knowledge", "question", "right_answer", "hallucinated_answer"} <= names,
        "a Langfuse export": {"id", "timestamp", "input", "output"} <= names
        and not (is_ours or names & {"question", "answer"}),
    }
    return next((kind for kind, fits in signs.items() if fits), None)


def reshape(table: Table) -> Table:
    """The same table, if it needs nothing."""
    if not (kind := kind_of(table.rows[0][1])):
        return table
    shaped = replace(table, rows=[], typed=True, kind=kind)
    number = table.rows[0][0]
    try:
        if kind == "OpenInference spans":
            _add(shaped, tool_exports.openinference(record for _, record in table.rows), None)
        for place, (number, record) in enumerate(table.rows, 1):
            if kind == "SQuAD":
                _add(shaped, public_sets.squad(record, shaped.corpus), None)
            elif kind == "a DeepEval run":
                _add(shaped, tool_exports.deepeval_run(record), None)
                if talks := record.get("testRunData", record).get("conversationalTestCases"):
                    shaped.notes.append(
                        f"Left out {pluralize(len(talks), 'conversational test case')}."
                    )
            elif kind == "promptfoo":
                _add(shaped, tool_exports.promptfoo(record), None)
            elif kind == "HotpotQA":
                _add(shaped, public_sets.hotpot(record, shaped.corpus), number)
            elif kind == "HaluEval":
                _add(shaped, public_sets.halueval(record, place), number)
            elif kind == "a Langfuse export":
                _add(shaped, tool_exports.langfuse(record, typed=table.typed), number)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        where = f"row {number}" if len(table.rows) > 1 else f"entry {len(shaped.rows) + 1}"
        raise InputError(f"{table.name}, {where}: it looks like {kind}, but {cause}.") from None
    if not shaped.rows:
        raise InputError(f"{table.name} looks like {kind}, but holds no case.")
    return shaped


def _add(table: Table, rows: Iterable[dict[str, Any]], number: int | None) -> None:
    """Within one document, rows are numbered in their order."""
    for row in rows:
        table.add(
            number or len(table.rows) + 1,
            {k: v for k, v in row.items() if k != "id" or v is not None},
        )
