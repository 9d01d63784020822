"""The attributes and the span events of OpenTelemetry's semantic conventions for generative AI.

Messages have been recorded in four ways: as JSON in `gen_ai.input.messages`, which is today's, as
an event for each message, as JSON in `gen_ai.prompt`, and as `gen_ai.prompt.0.role` and so on.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._readers.formats.tracing.spans import Kind, Span, items_under, payload_of
from ragjury._records.corpus import users_own_id

OPERATION = "gen_ai.operation.name"
# The attributes of spans and of events that are read.
ATTRIBUTES = (
    r"gen_ai\.(operation\.name|conversation\.id|(request|response)\.model|(in|out)put\.messages"
    r"|usage\.(input|output|prompt|completion)_tokens|(prompt|completion)(\.\d+\..*)?"
    r"|tool\.(name|call\.(id|arguments|result))|retrieval\.(query\.text|documents))"
)
EVENT_PREFIX = "gen_ai."
_KINDS = {
    "chat": Kind.MODEL,
    "generate_content": Kind.MODEL,
    "text_completion": Kind.MODEL,
    "execute_tool": Kind.TOOL,
    "retrieval": Kind.RETRIEVAL,
    "embeddings": Kind.EMBEDDING,
    "invoke_agent": Kind.CHAIN,
    "invoke_workflow": Kind.CHAIN,
}
_ROLES_OF_EVENTS = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}

Event = tuple[str, Mapping[str, Any]]


def describe(span: Span, attributes: Mapping[str, Any], events: Sequence[Event]) -> None:
    """Fill in what the `gen_ai` attributes and events say about a span."""
    for _, of_event in events:
        attributes = {**of_event, **attributes}
    span.conversation_id = attributes.get("gen_ai.conversation.id") or span.conversation_id
    span.prompt = _messages(attributes, "input", "prompt", "user") or [
        _event_message(_ROLES_OF_EVENTS[name], fields)
        for name, fields in events
        if name in _ROLES_OF_EVENTS
    ]
    choices = _messages(attributes, "output", "completion", "assistant") or [
        _event_message("assistant", fields) for name, fields in events if name == "gen_ai.choice"
    ]
    span.kind = _kind(attributes, has_reply=bool(choices)) or span.kind
    # A model's further messages are other choices, and an agent's are the rest of its turn.
    span.reply = choices[:1] if span.kind is Kind.MODEL else choices

    if span.kind is Kind.MODEL:
        span.model = _first(attributes, "response.model", "request.model")
        span.count_tokens(
            _first(attributes, "usage.input_tokens", "usage.prompt_tokens"),
            _first(attributes, "usage.output_tokens", "usage.completion_tokens"),
        )
    elif span.kind is Kind.TOOL:
        span.tool = _first(attributes, "tool.name")
        span.call_id = _first(attributes, "tool.call.id")
        span.input = payload_of(_first(attributes, "tool.call.arguments"))
        span.take_result(_first(attributes, "tool.call.result"), {})
        span.prompt, span.reply = [], []
    elif span.kind is Kind.RETRIEVAL:
        span.input = _first(attributes, "retrieval.query.text")
        documents = payload_of(_first(attributes, "retrieval.documents"))
        span.documents = list(map(_document, documents if isinstance(documents, list) else ()))


def _first(attributes: Mapping[str, Any], *names: str) -> Any:
    values = (attributes.get(f"gen_ai.{name}") for name in names)
    return next((value for value in values if value is not None), None)


def _kind(attributes: Mapping[str, Any], *, has_reply: bool) -> Kind | None:
    if OPERATION in attributes:
        return _KINDS.get(str(attributes[OPERATION]))
    # The first conventions had no name for the operation. Only embeddings have texts with no role.
    if "gen_ai.tool.name" in attributes:
        return Kind.TOOL
    if "gen_ai.prompt.0.content" in attributes and "gen_ai.prompt.0.role" not in attributes:
        return Kind.MODEL if has_reply else Kind.EMBEDDING
    return Kind.MODEL if has_reply or "gen_ai.request.model" in attributes else None


def _messages(attributes: Mapping[str, Any], side: str, old_name: str, role: str) -> list[Any]:
    value = payload_of(_first(attributes, f"{side}.messages", old_name))
    if isinstance(value, list):
        return [payload_of(message) for message in value]
    if value is not None:
        return [value if isinstance(value, Mapping) else {"role": role, "content": value}]
    return [
        {"role": role, **fields, "tool_calls": list(map(_call, items_under(fields, "tool_calls")))}
        for fields in items_under(attributes, f"gen_ai.{old_name}")
    ]


def _call(fields: Mapping[str, Any]) -> dict[str, Any]:
    call = {name.removeprefix("function."): value for name, value in fields.items()}
    return call | {"function": payload_of(call.get("function"))}


def _event_message(role: str, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """A message from an event, which has its fields as attributes, or as JSON in one of them."""
    fields = {name: payload_of(value) for name, value in attributes.items()}
    for wrapper in ("gen_ai.event.content", "message"):
        inner = fields.pop(wrapper, None)
        if inner is not None:
            fields |= inner if isinstance(inner, Mapping) else {"content": inner}
    return fields | {"role": role, "tool_call_id": fields.get("id")}


def _document(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        return {"content": fields}
    metadata = fields.get("metadata")
    own_id = users_own_id(fields.get("id"), metadata if isinstance(metadata, Mapping) else {})
    return {"id": own_id, "content": fields.get("content", fields.get("text"))}
