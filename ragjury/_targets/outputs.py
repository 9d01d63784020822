"""Reading a system's reply, in the shapes that systems use, as an output row."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any, Protocol

from ragjury._records.case import OUTPUT_FIELDS

Row = dict[str, Any]

_NAMES = {
    "answer": ("answer", "output", "result", "response", "output_text", "content", "text"),
    "contexts": (
        *("contexts", "retrieved_contexts", "source_documents", "documents", "passages"),
        *("context", "sources"),
    ),
    "context_ids": ("context_ids", "retrieved_context_ids", "doc_ids"),
    "predicted_tool": ("predicted_tool", "tool_used", "tool"),
}
_TEXTS = ("page_content", "text", "content")


class Failed(Exception):
    """The system failed on one question."""


class Unreachable(Failed):
    """A failure that, before any success, means that the system is not there."""


class System(Protocol):
    """`fingerprint` is that of its index, if it has told one."""

    fingerprint: str | None

    def ask(self, question: Mapping[str, Any]) -> Row:
        """`question` has the case's `id`, `question` and `history`, and nothing of the gold."""

    def close(self) -> None: ...


def _fields(value: Any) -> Any:
    """An object's attributes as a mapping."""
    if hasattr(value, "model_fields_set"):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else value


def _first(given: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((given[name] for name in names if given.get(name) is not None), None)


def as_row(reply: Any) -> Row:
    if hasattr(reply, "usage_metadata"):  # a LangChain message
        usage, tools = reply.usage_metadata or {}, getattr(reply, "tool_calls", None) or [{}]
        row = {name: usage.get(name) for name in ("input_tokens", "output_tokens")}
        return row | {"answer": str(reply.text), "predicted_tool": tools[0].get("name")}
    given = _fields(reply)
    if isinstance(given, tuple) and len(given) == 2:
        given = {"answer": given[0], "contexts": given[1]}
    elif isinstance(given, list):  # a retriever
        given = {"contexts": given}
    elif isinstance(given, str | int | float):
        given = {"answer": given}
    if not isinstance(given, Mapping):
        raise Failed(f"It gave back {type(reply).__name__}, where text or a dict was expected.")
    row = {
        name: value
        for name, value in given.items()
        if name in (*OUTPUT_FIELDS, "scores", "index_fingerprint")
        or str(name).startswith("predicted_")
    }
    row |= {
        ours: value for ours, names in _NAMES.items() if (value := _first(given, names)) is not None
    }
    if isinstance(usage := given.get("usage"), Mapping):
        row.setdefault("input_tokens", _first(usage, ("input_tokens", "prompt_tokens")))
        row.setdefault("output_tokens", _first(usage, ("output_tokens", "completion_tokens")))
    answer = (
        row.get("answer") if "messages" not in given or "answer" in row else given["messages"][-1]
    )
    if hasattr(answer, "usage_metadata") or (isinstance(answer, Mapping) and "role" in answer):
        row |= {name: value for name, value in as_row(answer).items() if value is not None}
    listed = row.get("contexts")
    if isinstance(listed, list) and listed and "contexts" not in given:
        if all(type(item) is int for item in listed):  # Ollama's `context` is its tokens
            del row["contexts"]
        elif "sources" in given and all(type(s) is str and " " not in s for s in listed):
            row.setdefault("context_ids", row.pop("contexts"))
    if isinstance(row.get("contexts"), list | tuple):
        row = _documents(row["contexts"]) | {k: v for k, v in row.items() if k != "contexts"}
    return row


def _documents(documents: Any) -> Row:
    texts, ids = [], []
    # A search may give each with its score.
    for document in (_fields(d[0] if type(d) is tuple and d else d) for d in documents):
        if isinstance(document, Mapping):
            texts.append(_first(document, _TEXTS))
            own = _first(document, ("id", "doc_id"))
            ids.append(
                _first(document.get("metadata") or {}, ("id", "doc_id", "source"))
                if own is None
                else own
            )
        else:
            texts.append(document)
            ids.append(None)
    row: Row = {} if None in texts else {"contexts": texts}
    if any(doc is not None for doc in ids):
        # One with no id keeps its place, or those after it would move up.
        row["context_ids"] = [
            f"(no id {n})" if doc is None else doc for n, doc in enumerate(ids, 1)
        ]
    return row


class Stream:
    """Gathers a reply that comes in parts, and notes when the first words came."""

    def __init__(self, began: float) -> None:
        self.row: Row = {}
        self._began, self._parts = began, 0

    def add(self, part: Row) -> None:
        if text := part.get("answer"):
            self.row.setdefault("first_token_ms", (time.perf_counter() - self._began) * 1000)
            # Some streams end with the whole answer once more.
            so_far, self._parts = self.row.get("answer", ""), self._parts + 1
            text = so_far if self._parts > 2 and text == so_far else f"{so_far}{text}"
        self.row |= {k: v for k, v in part.items() if v is not None and k != "answer"}
        self.row |= {"answer": text} if text else {}
