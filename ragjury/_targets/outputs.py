"""Reading a system's reply, in the shapes that systems use, as an output row."""

from collections.abc import Mapping
from typing import Any

from ragjury._records.case import OUTPUT_FIELDS
from ragjury._targets import chat
from ragjury._targets.documents import documents_row
from ragjury._targets.objects import attributes, plain
from ragjury._targets.system import Failed, Question, Row

ANSWER_KEYS = (
    *("answer", "output", "result", "response", "output_text", "content", "text"),
    *("generation", "final_answer"),
)
# The names that systems use for each of our fields, the most trusted first.
_ALIASES = {
    "answer": ANSWER_KEYS,
    "contexts": (
        *("contexts", "retrieved_contexts", "source_documents", "source_nodes", "documents"),
        *("passages", "context", "sources"),
    ),
    "context_ids": ("context_ids", "retrieved_context_ids", "doc_ids"),
    "predicted_tool": ("predicted_tool", "tool_used", "tool"),
}
# Under these names, anything but a list is a tag, such as a count of the steps.
LIST_FIELDS = ("messages", "tool_calls", "steps")
# RagJury numbers the repeats itself.
_SINGLE_FIELDS = {*OUTPUT_FIELDS, "scores", "index_fingerprint"} - {"repeat", *LIST_FIELDS}


def as_row(reply: Any, question: Question) -> Row:
    """Read a text, a pair, a list of documents, a mapping, an object or a chat model's reply.

    Under "tags" are the fields that RagJury has no name for, as they came.
    """
    if chat.is_langchain_reply(reply):
        return chat.langchain_reply_row(reply)
    fields = dict(_reply_fields(reply))
    row = _take_known_fields(fields, question)
    if chat.is_completion(fields):
        row |= _filled(chat.completion_row(fields))
        fields = {name: fields[name] for name in fields if name not in chat.COMPLETION_KEYS}

    answer = row.get("answer")
    if hasattr(answer, "blocks"):
        # LlamaIndex's message has its text in a property.
        row["answer"] = getattr(answer, "content", None) or ""
    elif chat.is_langchain_reply(answer) or _has_role(answer):
        of_answer = as_row(answer, question)
        of_answer.pop("tags", None)
        # The last message's calls and tokens are not those of the whole turn.
        is_alone = not row.keys() & {"messages", "steps"}
        row = (_filled(of_answer) if is_alone else {}) | _filled(row)
        row["answer"] = of_answer.get("answer") or ""
    if "messages" in row:
        of_turn = chat.turn_row(row.pop("messages"), question)
        row = _filled(of_turn) | _filled(row)

    # A chain hands back what it was given, beside what it made.
    given = (question.text, question.history)
    extras = {
        name: value
        for name, value in fields.items()
        if not (isinstance(value, str | list) and value in given)
    }
    if tags := extras | row.pop("tags", {}):
        row["tags"] = tags
    return row


def is_known_key(key: str) -> bool:
    """Whether a key of a reply is read as one of RagJury's fields."""
    is_alias = any(key in aliases for aliases in _ALIASES.values())
    return is_alias or key in _SINGLE_FIELDS or key.startswith("predicted_")


def _has_role(value: Any) -> bool:
    fields = attributes(value)
    return isinstance(fields, Mapping) and "role" in fields


def _filled(row: Row) -> Row:
    return {name: value for name, value in row.items() if value is not None}


def _reply_fields(reply: Any) -> Mapping[Any, Any]:
    if hasattr(reply, "source_nodes") and hasattr(reply, "response"):
        # The rest of LlamaIndex's response repeats its nodes.
        return {"answer": reply.response, "contexts": reply.source_nodes}
    fields = attributes(reply)
    if isinstance(fields, tuple) and len(fields) == 2:
        return {"answer": fields[0], "contexts": fields[1]}
    if isinstance(fields, list):
        is_conversation = bool(fields) and all(map(chat.is_message, fields))
        # Any other list is a retriever's.
        return {"messages" if is_conversation else "contexts": fields}
    if isinstance(fields, str | int | float):
        return {"answer": fields}
    if not isinstance(fields, Mapping):
        raise Failed(f"It gave back {type(reply).__name__}, where text or a dict was expected.")
    return fields


def _take_known_fields(fields: dict[Any, Any], question: Question) -> Row:
    """Move the fields that RagJury has a name for out of a reply, and into a row."""
    row: Row = {}
    for name, aliases in _ALIASES.items():
        alias = next((alias for alias in aliases if fields.get(alias) is not None), None)
        if alias is not None and name == "contexts":
            row |= _passages_row(alias, fields.pop(alias), question)
        elif alias is not None:
            row[name] = fields.pop(alias)
    for name in list(fields):
        if name in _SINGLE_FIELDS or str(name).startswith("predicted_"):
            row.setdefault(name, fields.pop(name))
        elif name in LIST_FIELDS and isinstance(fields[name], list | tuple):
            items = list(fields.pop(name))
            row[name] = items if name == "messages" else plain(items)
    for name, count in chat.tokens_in(fields.pop("usage", None)).items():
        if row.get(name) is None:
            row[name] = count
    if isinstance(fields.get("tags"), Mapping):
        row["tags"] = dict(fields.pop("tags"))
    return row


def _passages_row(name: str, items: Any, question: Question) -> Row:
    """Read the passages, unless their name is a guess and they are something else."""
    if not isinstance(items, list | tuple):
        return {"contexts": items}
    if items and name != "contexts" and all(type(item) is int for item in items):
        # Ollama's `context` is its tokens.
        return {}
    if items and name == "sources" and all(type(i) is str and " " not in i for i in items):
        # Sources without spaces are file names or addresses.
        return {"context_ids": items}
    return documents_row(items, question)
