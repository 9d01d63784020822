"""Reading a system's reply, in the shapes that systems use, as an output row."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any, Protocol, TypedDict

from ragjury._records.case import OUTPUT_FIELDS

Row = dict[str, Any]

# The names that systems use for each of our fields, the most trusted first.
_ALIASES = {
    "answer": ("answer", "output", "result", "response", "output_text", "content", "text"),
    "contexts": (
        "contexts",
        "retrieved_contexts",
        "source_documents",
        "documents",
        "passages",
        "context",
        "sources",
    ),
    "context_ids": ("context_ids", "retrieved_context_ids", "doc_ids"),
    "predicted_tool": ("predicted_tool", "tool_used", "tool"),
}
_USAGE_ALIASES = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
}
_KNOWN_FIELDS = (*OUTPUT_FIELDS, "scores", "index_fingerprint")
_DOCUMENT_TEXT_KEYS = ("page_content", "text", "content")


class Question(TypedDict):
    """What a system is given of a case. It has none of the golden answers."""

    id: str
    question: str
    history: list[Any]


class Failed(Exception):
    """The system failed on one question."""


class Unreachable(Failed):
    """A failure that, before any success, means that the system is not there."""


class System(Protocol):
    """A target that has been set up for one round of questions."""

    # It identifies the system's index, if the system tells that.
    index_fingerprint: str | None

    def ask(self, question: Question) -> Row:
        """Get the system's reply to one question. Several threads may call this at once."""

    def close(self) -> None:
        """Release what the system holds."""


class StreamedReply:
    """Gathers a reply that comes in parts, and notes when its first words came."""

    def __init__(self, started_at: float) -> None:
        self.row: Row = {}
        self._started_at = started_at
        self._text_parts = 0

    def add(self, part: Row) -> None:
        """Append a part's text to the answer. Its other fields replace the earlier ones."""
        text = part.get("answer")
        if text:
            self.row.setdefault("first_token_ms", (time.perf_counter() - self._started_at) * 1000)
        for name, value in part.items():
            if value is not None and name != "answer":
                self.row[name] = value
        if text:
            self._text_parts += 1
            so_far = self.row.get("answer", "")
            # Some streams end with the whole answer once more.
            is_repeat = self._text_parts > 2 and text == so_far
            if not is_repeat:
                self.row["answer"] = f"{so_far}{text}"


def as_row(reply: Any) -> Row:
    """Read a text, a pair, a list of documents, a mapping, an object or a LangChain message."""
    if _is_langchain_message(reply):
        return _message_row(reply)
    fields = _reply_fields(reply)
    row = {
        name: value
        for name, value in fields.items()
        if name in _KNOWN_FIELDS or str(name).startswith("predicted_")
    }
    for name, aliases in _ALIASES.items():
        if (value := _first_present(fields, aliases)) is not None:
            row[name] = value
    usage = fields.get("usage")
    if isinstance(usage, Mapping):
        for name, aliases in _USAGE_ALIASES.items():
            row.setdefault(name, _first_present(usage, aliases))

    answer = row.get("answer")
    if "messages" in fields and "answer" not in row:
        # An agent's state ends with its answer.
        answer = fields["messages"][-1]
    if _is_langchain_message(answer) or (isinstance(answer, Mapping) and "role" in answer):
        row |= {name: value for name, value in as_row(answer).items() if value is not None}

    if "contexts" not in fields:
        _correct_guessed_contexts(row, fields)
    if isinstance(row.get("contexts"), list | tuple):
        documents = _documents_row(row.pop("contexts"))
        row = documents | row
    return row


def _is_langchain_message(value: Any) -> bool:
    return hasattr(value, "usage_metadata")


def _message_row(message: Any) -> Row:
    usage = message.usage_metadata or {}
    tool_calls = getattr(message, "tool_calls", None)
    return {
        "input_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
        "answer": str(message.text),
        "predicted_tool": tool_calls[0].get("name") if tool_calls else None,
    }


def _reply_fields(reply: Any) -> Mapping[Any, Any]:
    fields = _attributes(reply)
    if isinstance(fields, tuple) and len(fields) == 2:
        return {"answer": fields[0], "contexts": fields[1]}
    if isinstance(fields, list):
        # The system is a retriever.
        return {"contexts": fields}
    if isinstance(fields, str | int | float):
        return {"answer": fields}
    if not isinstance(fields, Mapping):
        raise Failed(f"It gave back {type(reply).__name__}, where text or a dict was expected.")
    return fields


def _attributes(value: Any) -> Any:
    """Turn a Pydantic model, a dataclass or a named tuple into a dict, and leave the rest."""
    if hasattr(value, "model_fields_set"):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else value


def _first_present(fields: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _correct_guessed_contexts(row: Row, fields: Mapping[str, Any]) -> None:
    """Drop or rename a list that was taken for passages by its name, but is something else."""
    items = row.get("contexts")
    if not (isinstance(items, list) and items):
        return
    if all(type(item) is int for item in items):
        # Ollama's `context` is its tokens.
        del row["contexts"]
    elif "sources" in fields and all(type(item) is str and " " not in item for item in items):
        # Sources without spaces are file names or addresses.
        row.setdefault("context_ids", row.pop("contexts"))


def _documents_row(documents: Any) -> Row:
    """Read retrieved documents as `contexts` and `context_ids`, as far as they have them."""
    pairs = [_text_and_id(document) for document in documents]
    texts = [text for text, _ in pairs]
    ids = [document_id for _, document_id in pairs]
    row: Row = {}
    if None not in texts:
        row["contexts"] = texts
    if any(document_id is not None for document_id in ids):
        # A document with no id keeps its rank, or those after it would move up.
        row["context_ids"] = [
            f"(no id {rank})" if document_id is None else document_id
            for rank, document_id in enumerate(ids, 1)
        ]
    return row


def _text_and_id(document: Any) -> tuple[Any, Any]:
    if type(document) is tuple and document:
        # A search may give each document with its score.
        document = document[0]
    document = _attributes(document)
    if not isinstance(document, Mapping):
        return document, None
    document_id = _first_present(document, ("id", "doc_id"))
    if document_id is None:
        document_id = _first_present(document.get("metadata") or {}, ("id", "doc_id", "source"))
    return _first_present(document, _DOCUMENT_TEXT_KEYS), document_id
