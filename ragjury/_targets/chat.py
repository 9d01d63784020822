"""Reading a chat model's reply: OpenAI's completions, and LangChain's messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ragjury._targets.documents import documents_row, langchain_documents
from ragjury._targets.objects import attributes, first_present, plain
from ragjury._targets.system import Question, Row

# The keys of every completion, which say nothing about the system that sent it.
COMPLETION_KEYS = frozenset(
    {"id", "object", "created", "choices", "system_fingerprint", "service_tier", "obfuscation"}
)
# The key of a row under which a streamed part has the pieces of its tool calls.
CALL_PIECES = "tool_call_pieces"
_USAGE_ALIASES = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
}
TOKEN_FIELDS = tuple(_USAGE_ALIASES)
_ROLES = ("system", "developer", "user", "human", "assistant", "ai", "model", "tool", "function")
# With these, a model did not end its reply by itself.
_EARLY_ENDINGS = ("length", "content_filter")


def tokens_in(usage: Any) -> Row:
    """The token counts in a reply's `usage`."""
    usage = attributes(usage)
    if not isinstance(usage, Mapping):
        return {}
    counts = {name: first_present(usage, aliases) for name, aliases in _USAGE_ALIASES.items()}
    return {name: count for name, count in counts.items() if count is not None}


def is_completion(fields: Mapping[str, Any]) -> bool:
    """Whether a reply is an OpenAI-style chat completion, or a streamed part of one."""
    choices = fields.get("choices")
    if not isinstance(choices, list):
        return False
    if not choices:
        return "usage" in fields or "object" in fields
    choice = attributes(choices[0])
    return isinstance(choice, Mapping) and bool({"message", "delta", "finish_reason"} & {*choice})


def completion_row(fields: Mapping[str, Any]) -> Row:
    """Read the first choice of a completion."""
    # With several choices, each streamed part says which one it belongs to.
    choice: Row = next((c for c in plain(fields["choices"]) if not c.get("index")), {})
    message = choice.get("message") or choice.get("delta") or {}
    if not isinstance(message, Mapping):
        return {"answer": message}
    row = _text_row(message.get("content"), message.get("refusal"))
    if choice.get("finish_reason") in _EARLY_ENDINGS:
        row["tags"] = row.get("tags", {}) | {"finish_reason": choice["finish_reason"]}
    calls = message.get("tool_calls") or []
    if choice.get("message"):
        return row | {"tool_calls": calls}
    pieces = [{**call, **(call.get("function") or {})} for call in calls]
    return row | {CALL_PIECES: pieces}


def is_message(value: Any) -> bool:
    """Whether a value is a chat message, in LangChain's form or with a role."""
    fields = attributes(value)
    has_role = isinstance(fields, Mapping) and fields.get("role") in _ROLES
    return has_role or hasattr(value, "response_metadata")


def is_langchain_reply(value: Any) -> bool:
    """Whether a value is one of LangChain's `AIMessage`s, or a streamed part of one."""
    return hasattr(value, "usage_metadata") and hasattr(value, "additional_kwargs")


def langchain_reply_row(message: Any) -> Row:
    """Read an `AIMessage`. Its calls have their ids, and include those with broken arguments."""
    row = _text_row(str(message.text), message.additional_kwargs.get("refusal"))
    row |= tokens_in(message.usage_metadata)
    if model := message.response_metadata.get("model_name"):
        row["model"] = model
    if hasattr(message, "tool_call_chunks"):
        return row | {CALL_PIECES: list(map(_with_arguments, message.tool_call_chunks))}
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    return row | {"tool_calls": list(map(_with_arguments, calls))}


def _with_arguments(call: Mapping[str, Any]) -> Row:
    kept = {key: call[key] for key in ("id", "index", "name") if call.get(key) is not None}
    return kept | {"arguments": plain(call.get("args"))}


def _text_row(content: Any, refusal: Any) -> Row:
    if refusal:
        return {"answer": f"{content or ''}{refusal}", "tags": {"refusal": True}}
    return {"answer": _text_of(content)}


def _text_of(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    return "".join(part["text"] for part in parts if isinstance(part.get("text"), str))


def joined_calls(pieces: Iterable[Mapping[str, Any]]) -> list[Row]:
    """Put streamed tool calls together. The pieces of parallel calls are told by their index."""
    calls: list[Row] = []
    by_index: dict[Any, Row] = {}
    for piece in pieces:
        call = by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none, and send each one whole.
        is_another = call is not None and bool(piece.get("name")) and _begins_a_call(piece, call)
        if call is None or is_another:
            call = by_index[piece.get("index")] = {"id": None, "name": "", "arguments": ""}
            calls.append(call)
        call["id"] = piece.get("id") or call["id"]
        call["name"] = piece.get("name") or call["name"]
        arguments = piece.get("arguments") or ""
        if not isinstance(arguments, str):
            call["arguments"] = arguments
        elif isinstance(call["arguments"], str):
            call["arguments"] += arguments
    return calls


def _begins_a_call(piece: Mapping[str, Any], so_far: Row) -> bool:
    if piece.get("id") and so_far["id"]:
        return bool(piece["id"] != so_far["id"])
    return piece.get("index") is None


def turn_row(messages: Sequence[Any], question: Question) -> Row:
    """Read the messages that a system returned, which may begin with the history it was given."""
    rows = [_as_openai_message(message) for message in messages]
    said = {
        position: _text_of(message.get("content"))
        for position, message in enumerate(rows)
        if isinstance(message, Mapping) and message.get("role") == "user"
    }
    asked_at = [position for position, text in said.items() if text == question.text]
    # The system may have put the question into a template.
    start = max(asked_at or (said if question.history else ()), default=0)
    row: Row = {"messages": rows[start:]}
    if rows and isinstance(rows[-1], Mapping) and rows[-1].get("role") in ("assistant", "tool"):
        # An agent's state ends with its answer.
        row["answer"] = _text_row(rows[-1].get("content"), rows[-1].get("refusal"))["answer"]
    documents = []
    for message in messages[start:]:
        # A tool hands its documents to the application as an artifact.
        documents += langchain_documents(getattr(message, "artifact", None))
        if is_langchain_reply(message):
            for name, count in tokens_in(message.usage_metadata).items():
                row[name] = row.get(name, 0) + count
    return row | (documents_row(documents, question) if documents else {})


def _as_openai_message(message: Any) -> Any:
    if is_langchain_reply(message):
        row = langchain_reply_row(message)
        return {
            "role": "assistant",
            "content": row["answer"],
            "tool_calls": row.get("tool_calls") or joined_calls(row.get(CALL_PIECES, ())),
            "model": row.get("model"),
            "usage": tokens_in(message.usage_metadata),
        }
    if not hasattr(message, "response_metadata"):
        return plain(message)
    role = {"human": "user"}.get(message.type, getattr(message, "role", message.type))
    of_tool = {key: getattr(message, key, None) for key in ("tool_call_id", "name", "status")}
    return {"role": role, "content": str(message.text), **of_tool}
