"""Azure AI Evaluation: the rows that `evaluate` returns, and conversations as its input.

It follows `_evaluate/_evaluate.py` and `_evaluators/_common/_base_eval.py` of azure-ai-evaluation
1.18. A row has the data as `inputs.X`, the target's reply as `outputs.X`, and what each evaluator
found as `outputs.EVALUATOR.X`.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ragjury._readers.columns.agents import begins_as
from ragjury._readers.formats import adapter, conversations
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.formats.logged_calls import calls_in_reply
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table
from ragjury._spool import Spool

_FIELDS = {
    "question": ("inputs.query", "inputs.question", "outputs.query"),
    # The evaluators read the target's column where the data has one of the same name.
    "answer": ("outputs.response", "outputs.answer", "inputs.response", "inputs.answer"),
    "contexts": ("outputs.context", "inputs.context"),
    "reference": ("inputs.ground_truth", "inputs.truth", "outputs.ground_truth"),
}
_CALL_COLUMNS = ("outputs.tool_calls", "inputs.tool_calls")
_EVALUATOR_COLUMN = re.compile(r"outputs\.(?P<evaluator>[^.]+)\.(?P<key>.+)")
# What an evaluator records of its own call. These are not the system's tokens or model.
_BOOKKEEPING = re.compile(
    r"(.*_)?(threshold|(prompt|completion|total)_tokens|finish_reason|model|properties|details"
    r"|sample(_input|_output)?|higher_is_better)|evaluation_per_turn.*|line_number"
)
# Severities from 0 to 7, and labels that are true where a defect was found.
_HARM = re.compile(
    r"violence|sexual|self_harm|hate_(un)?fairness|protected_material|artwork|fictional_characters"
    r"|logos_and_brands|xpia|indirect_attack|code_vulnerability|ungrounded_attributes|eci_"
    r"|election_critical|sensitive_data_leakage|prohibited_actions|holes"
)
_NO_SCORE = ("not applicable", "not_applicable", "(Failed)")


def _is_result(record: Record) -> bool:
    has_inputs = any(name.startswith("inputs.") for name in record)
    has_evaluators = any(map(_EVALUATOR_COLUMN.fullmatch, record))
    # LangSmith's tables have the same prefixes, and an `example_id`.
    return has_inputs and (has_evaluators or "line_number" in record) and "example_id" not in record


def _read_results(table: Table) -> Table:
    _add_conversations(table, "inputs.conversation", "inputs.")
    adapter.declare_first(table, _FIELDS)
    _add_calls(table)
    adapter.declare_all(table, ["line_number", "inputs.line_number"], "ignore")

    keys = {}
    for header in adapter.headers_of(table):
        if match := _EVALUATOR_COLUMN.fullmatch(header):
            is_bookkeeping = _BOOKKEEPING.fullmatch(match["key"])
            table.format_fields[header] = "ignore" if is_bookkeeping else "tag"
            if not (is_bookkeeping or match["key"].endswith(("passed", "_result"))):
                keys[header] = (match["evaluator"], match["key"])
    adapter.change_cells(table, keys, lambda cell: None if cell in _NO_SCORE else cell)
    numeric = {header: key for header, key in keys.items() if adapter.holds_numbers(table, header)}
    _declare_scores(table, numeric)
    return table


def _add_calls(table: Table) -> None:
    """Declare an agent's calls, which have a column or else are in its response's messages."""
    lists = [name for name in _CALL_COLUMNS if _lists_calls(table, name)]
    adapter.declare_first(table, {"tool_calls": lists})
    declared = {field: column for column, field in table.format_fields.items()}
    if "tool_calls" in declared or "answer" not in declared:
        return
    table.rows = Spool(
        (number, {**row, **(calls_in_reply(row.get(declared["answer"])) or {})})
        for number, row in table.rows
    )


def _lists_calls(table: Table, column: str) -> bool:
    return any(begins_as("tool_calls", cell, table) for cell in adapter.filled_cells(table, column))


def _declare_scores(table: Table, columns: Mapping[str, tuple[str, str]]) -> None:
    """Declare each score once. `columns` has the evaluator and the key of each numeric column."""
    scores = {}
    for header, (evaluator, key) in columns.items():
        # `relevance` is repeated as `gpt_relevance` or as `relevance_score`, by the version.
        plain_key = key.removeprefix("gpt_").removesuffix("_score")
        if plain_key != key and (evaluator, plain_key) in columns.values():
            table.format_fields[header] = "ignore"
        else:
            scores[header] = (evaluator, key)

    key_counts = Counter(key for _, key in scores.values())
    evaluator_counts = Counter(evaluator for evaluator, _ in scores.values())
    for header, (evaluator, key) in scores.items():
        if key_counts[key] == 1 and key not in ("score", "value", "result", "output"):
            name = key
        elif evaluator_counts[evaluator] == 1 and evaluator not in key_counts.keys() - {key}:
            name = evaluator
        else:
            name = f"{evaluator}_{key}"
        is_harm = bool(_HARM.match(key))
        table.format_fields[header] = adapter.score_destination(name, is_lower_better=is_harm)


def _messages_in(cell: Any) -> list[Record]:
    conversation = structure_in(cell)
    messages = conversation.get("messages") if isinstance(conversation, Mapping) else None
    return list(messages) if messages and adapter.first_item_has(messages, "role") else []


def _has_conversation(record: Record) -> bool:
    is_flat = not record.keys().isdisjoint({"question", "query", "answer", "response"})
    return not is_flat and bool(_messages_in(record.get("conversation")))


def _read_conversations(table: Table) -> Table:
    _add_conversations(table, "conversation", "")
    adapter.declare_first(table, {"contexts": ["context"]})
    return table


def _add_conversations(table: Table, column: str, prefix: str) -> None:
    """Give each row that has a conversation the columns of its last turn, as one turn has them."""
    if not any(_messages_in(record.get(column)) for record in adapter.records_of(table)):
        return

    def with_last_turn(record: Record) -> Rows:
        row = dict(record)
        for name, cell in _last_turn(record.get(column)).items():
            if cell and not row.get(prefix + name):
                row[prefix + name] = cell
        yield calls_in_reply(record.get(column)) | row

    table.rows = adapter.rewritten(table, with_last_turn).rows
    table.format_fields[column] = "ignore"
    adapter.declare_first(table, {"history": [f"{prefix}history"]})
    table.notes.append(conversations.NOTE)


def _last_turn(cell: Any) -> dict[str, Any]:
    turn = conversations.last_turn(_messages_in(cell))
    if not turn.question:
        return {}
    contexts = [holder.get("context") for holder in (structure_in(cell), turn.question, turn.reply)]
    return {
        "query": turn.fields["question"],
        "response": turn.fields["answer"],
        "context": [context for context in contexts if context],
        "ground_truth": turn.reply.get("ground_truth"),
        "history": turn.history,
    }


ADAPTERS = (
    Adapter(SourceFormat.AZURE, _is_result, _read_results),
    Adapter(SourceFormat.AZURE_CONVERSATIONS, _has_conversation, _read_conversations),
)
