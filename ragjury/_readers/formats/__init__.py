"""Format adapters: they recognise other tools' nested records and flatten them into cases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import pluralize
from ragjury._readers.formats import public_sets, tool_exports
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

# A record with one of these is in RagJury's own format, whatever else it resembles.
_NATIVE_FIELDS = {"reference", "contexts", "context_ids", "relevant_ids", "latency_ms"}


def detect_format(record: Mapping[str, Any]) -> SourceFormat | None:
    """The format that a file's first record shows, if it is one that needs an adapter."""
    names = set(record)
    is_native = bool(names & _NATIVE_FIELDS)
    results = record.get("results")
    if isinstance(results, dict):
        results = results.get("results")

    if _first_item_has(record.get("data"), "paragraphs"):
        return SourceFormat.SQUAD
    if names & {"testCases", "testRunData"}:
        return SourceFormat.DEEPEVAL_RUN
    if _first_item_has(results, "provider") and _first_item_has(results, "prompt"):
        return SourceFormat.PROMPTFOO
    if "resourceSpans" in names:
        return SourceFormat.OPENINFERENCE
    has_supporting_facts = isinstance(record.get("supporting_facts"), list | dict)
    if "question" in names and has_supporting_facts and not is_native:
        return SourceFormat.HOTPOTQA
    if {"knowledge", "question", "right_answer", "hallucinated_answer"} <= names:
        return SourceFormat.HALUEVAL
    has_trace_columns = {"id", "timestamp", "input", "output"} <= names
    if has_trace_columns and not is_native and not names & {"question", "answer"}:
        return SourceFormat.LANGFUSE
    return None


def _first_item_has(value: Any, key: str) -> bool:
    """Whether a value is a list of objects, the first of which has this key."""
    return (
        isinstance(value, list) and bool(value) and isinstance(value[0], dict) and key in value[0]
    )


def reshape(table: Table) -> Table:
    """A table with one row per case. A table that needs no adapter is returned as it is."""
    number, first_record = table.rows[0]
    source_format = detect_format(first_record)
    if source_format is None:
        return table
    cases = replace(table, rows=[], typed=True, source_format=source_format)
    format_name = source_format.display_name
    try:
        if source_format is SourceFormat.OPENINFERENCE:
            # One trace's spans may be spread over several records.
            _add_rows(cases, tool_exports.openinference(record for _, record in table.rows))
        else:
            for position, (number, record) in enumerate(table.rows, 1):
                _add_cases_of(record, cases, number=number, position=position, typed=table.typed)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        where = f"row {number}" if len(table.rows) > 1 else f"entry {len(cases.rows) + 1}"
        raise InputError(
            f"{table.name}, {where}: it looks like {format_name}, but {cause}."
        ) from None
    if not cases.rows:
        raise InputError(f"{table.name} looks like {format_name}, but holds no case.")
    return cases


def _add_cases_of(
    record: Mapping[str, Any], cases: Table, *, number: int, position: int, typed: bool
) -> None:
    """Add one record's cases. `number` is its row in the file; `position` skips blank rows."""
    match cases.source_format:
        case SourceFormat.SQUAD:
            _add_rows(cases, public_sets.squad(record, cases.corpus))
        case SourceFormat.DEEPEVAL_RUN:
            _add_rows(cases, tool_exports.deepeval_run(record))
            if conversations := record.get("testRunData", record).get("conversationalTestCases"):
                left_out = pluralize(len(conversations), "conversational test case")
                cases.notes.append(f"Left out {left_out}.")
        case SourceFormat.PROMPTFOO:
            _add_rows(cases, tool_exports.promptfoo(record))
        case SourceFormat.HOTPOTQA:
            _add_rows(cases, public_sets.hotpot(record, cases.corpus), number)
        case SourceFormat.HALUEVAL:
            _add_rows(cases, public_sets.halueval(record, position), number)
        case SourceFormat.LANGFUSE:
            _add_rows(cases, tool_exports.langfuse(record, typed=typed), number)


def _add_rows(table: Table, rows: Iterable[dict[str, Any]], number: int | None = None) -> None:
    """Add rows under a row number of the file. Without one, they are numbered in their order."""
    for row in rows:
        cells = {name: cell for name, cell in row.items() if name != "id" or cell is not None}
        table.add(number or len(table.rows) + 1, cells)
