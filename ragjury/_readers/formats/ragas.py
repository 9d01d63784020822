"""Ragas's multi-turn samples. Its other files are told by their columns' names alone."""

from dataclasses import replace

from ragjury._readers.cells import is_nothing
from ragjury._readers.formats import adapter, conversations
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.formats.logged_calls import steps_with_calls
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table


def _is_multi_turn(record: Record) -> bool:
    has_messages = adapter.first_item_has(structure_in(record.get("user_input")), "content", "type")
    return has_messages and record.keys().isdisjoint({"question", "answer", "response"})


def _read(table: Table) -> Table:
    def case_of(record: Record) -> Rows:
        messages = structure_in(record["user_input"])
        row = {**record, **conversations.last_turn(messages).fields}
        # The calls of all the turns count, as they do for Ragas.
        if steps_with_calls(messages) or not is_nothing(record.get("reference_tool_calls")):
            row["messages"] = messages
        yield row

    # The other cells are as the file has them, so in CSV a number is still a text.
    cases = replace(adapter.rewritten(table, case_of), typed=table.typed)
    adapter.declare_all(cases, ["user_input"], "ignore")
    cases.notes.append(conversations.NOTE)
    return cases


ADAPTERS = (Adapter(SourceFormat.RAGAS, _is_multi_turn, _read),)
