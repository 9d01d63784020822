"""Reading the input and the output that a tracing tool recorded of an application's call."""

import json
from collections.abc import Mapping
from typing import Any

from ragjury._formatting import pluralize, short_repr
from ragjury._readers import payloads
from ragjury._readers.formats import adapter
from ragjury._readers.literals import structure_in
from ragjury._readers.payloads import TextKind
from ragjury._readers.table import Table

# A traced function's parameters are under `args` and `kwargs`, an MLflow agent's under `request`,
# and Dify's question is `sys.query`.
QUESTION = TextKind(
    (
        *payloads.QUESTION.keys,
        *("user_query", "user_message", "user_question", "sys.query", "request", "kwargs", "args"),
    ),
    "user",
)
# Where an application's output may hold the passages beside its answer.
PASSAGES_KEYS = (
    *("contexts", "retrieved_contexts", "retrieved_context", "context"),
    *("source_documents", "source_nodes", "documents"),
)


def text_of(payload: Any, kind: TextKind) -> Any:
    """The text in a payload, or the number under a usual key. Failing that, its JSON."""
    if (text := payloads.text_in(payload, kind)) is not None:
        return text
    if not isinstance(payload, list | dict):
        return payload
    values = map(payload.get, kind.keys) if isinstance(payload, dict) else ()
    as_json = json.dumps(payload, ensure_ascii=False) if payload else None
    return next((value for value in values if type(value) in (int, float)), as_json)


def passages_of(payload: Any) -> list[str] | None:
    """The texts of the passages that a retrieval gave, if each has one under a usual key."""
    payload = structure_in(payload)
    if isinstance(payload, Mapping) and isinstance(payload.get("result"), list):
        payload = payload["result"]
    try:
        passages = list(payloads.passages_in(payload))
    except ValueError:
        return None
    return passages if all(isinstance(passage, str) for passage in passages) else None


def passages_beside(output: Any) -> list[str] | None:
    """The passages that an output holds beside its answer, as a LangChain chain's does."""
    output = structure_in(output)
    if not isinstance(output, Mapping):
        return None
    found = (passages_of(output[key]) for key in PASSAGES_KEYS if output.get(key))
    return next(filter(None, found), None)


def account_for_payloads(table: Table, columns: Mapping[str, str]) -> None:
    """Leave out the columns of whole payloads, and note those in which no text was found.

    `columns` has, for each such column, the field that was taken from it. They stay in the table
    so that `--map` can reach into them.
    """
    adapter.declare_all(table, columns, "ignore")
    table.unpacked.update(columns)
    sources = [
        f"the {field} in {short_repr(column)}"
        for column, field in columns.items()
        if adapter.filled_cells(table, column)
    ]
    if sources:
        table.notes.append(f"Looked for {', and '.join(sources)}.")
    for column, field in columns.items():
        unread = sum(
            isinstance(text := structure_in(row.get(field)), list | dict)
            and text == structure_in(row.get(column))
            for row in adapter.records_of(table)
        )
        if unread:
            table.notes.append(
                f"In {pluralize(unread, 'case')}, {short_repr(column)} has no usual key for the "
                f"{field}. All its JSON is taken, unless --map {column}.KEY={field} names one."
            )


def note_empty_traces(table: Table, count: int) -> None:
    """Say how many traces were left out because they hold no exchange."""
    if count:
        table.notes.append(f"Left out {pluralize(count, 'trace')} with no input and no output.")


def warn_of_missing_outputs(table: Table) -> None:
    """Warn of the traces that record neither an answer nor a failure."""
    rows = adapter.records_of(table)
    if count := sum(row.get("answer", True) in (None, "") and not row.get("error") for row in rows):
        table.warn(
            f"No output is recorded in {pluralize(count, 'trace')}. That is an empty answer."
        )
