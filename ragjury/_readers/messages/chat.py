"""Reading a conversation message by message, with each result put on the call that it answers."""

from collections.abc import Iterator, Mapping
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers import payloads
from ragjury._readers.messages.calls import add_result, add_times, call_id_of, step_of_call
from ragjury._readers.messages.values import amount_at, as_text, first_of, mapping_at, text_of_part
from ragjury._readers.messages.waiting import WaitingCalls
from ragjury._records.steps import Step

Message = Mapping[str, Any]

_OTHER_ROLES = {"developer": "system", "tool": "tool", "function": "tool", "ipython": "tool"}
_CONTENT_KEYS = ("content", "parts", "blocks", "text", "message", "value")
_CALL_TYPES = (
    *("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call"),
    *("function_call", "custom_tool_call", "mcp_call", "server_tool_call"),
)
_RESULT_ENDINGS = ("tool_result", "tool-result", "_call_output", "tool_call_response")
_RESULT_KEYS = ("content", "output", "result", "tool_result", "response")
# Gemini's and Bedrock's parts have no type, but one key that says what they are.
_CALL_PARTS = ("functionCall", "function_call", "toolUse")
_RESULT_PARTS = ("functionResponse", "function_response", "toolResult")
_ANSWERED_ID_KEYS = ("tool_call_id", "toolCallId", "call_id", "tool_use_id", "toolUseId")
# Items of OpenAI's Responses and of LangGraph that are nothing said and nothing done.
_SILENT_TYPES = ("reasoning", "item_reference", "mcp_list_tools", "compaction", "remove")
_MEDIA = ("image", "audio", "video", "file", "document")
_UNNAMED_TOOL = "unknown"


def steps_of_messages(messages: Any) -> list[Step]:
    """The steps of a conversation: a message for each text, and a step for each tool call.

    A model's tokens and time are on the first step of its message, so that they add up.
    """
    if not isinstance(messages, list | tuple):
        raise ValueError(f"{short_repr(messages)} is not a list of messages.")
    conversation = _Conversation()
    for message in messages:
        steps_before = len(conversation.steps)
        conversation.read(_unwrapped(message))
    # An empty reply at the end is the answer. Left out, it would make an earlier one the answer.
    is_silent = bool(messages) and len(conversation.steps) == steps_before
    if is_silent and _role_of(_unwrapped(messages[-1])) == "assistant":
        conversation.steps.append(Step(type="message", role="assistant", content=""))
    return conversation.steps


class _Conversation:
    """The steps so far, and the calls among them that wait for their results."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._waiting = WaitingCalls()

    def read(self, message: Message) -> None:
        """Add the steps of one message, or of one item of OpenAI's Responses."""
        role, kind = _role_of(message), str(message.get("type"))
        first_new = len(self.steps)
        if mapping_at(message, "function"):
            raise ValueError(f"{short_repr(message)} is a tool call, and not a message.")
        if role == "tool":
            self._read_results(message)
        elif role is not None:
            self._read_said(message, role)
            _add_usage(self.steps[first_new:], message)
        elif kind in _CALL_TYPES:
            self._add_call(message)
        elif kind.endswith(_RESULT_ENDINGS):
            self._add_result(message, first_of(message, _RESULT_KEYS))
        elif kind.endswith("_call"):
            self._add_call(_built_in_call(message))
        elif kind not in _SILENT_TYPES:
            raise ValueError(f"the message {short_repr(message)} has no role that is known.")

    def _read_said(self, message: Message, role: str) -> None:
        self._waiting.end_turn()
        # DeepEval lists the calls that led to a turn's text, where others list those that follow.
        for call in _as_list(first_of(message, ("tools_called", "toolsCalled"))):
            self._add_call(call)
        listed = list(_listed_calls(message))
        texts: list[str] = []
        for part in _parts_of(message):
            if (result := _result_in(part)) is not None:
                self._add_result(result, first_of(result, _RESULT_KEYS))
            elif not _is_call(part):
                texts += filter(None, [text_of_part(part) or _placeholder(part)])
            # LangChain lists a call in `tool_calls` and also leaves the provider's part for it.
            elif not _is_among(part, listed):
                self._add_text(role, texts)
                texts = []
                self._add_call(part)
        refusal = message.get("refusal") or mapping_at(message, "additional_kwargs").get("refusal")
        self._add_text(role, [*texts, refusal] if isinstance(refusal, str) else texts)
        for call in listed:
            self._add_call(call)

    def _read_results(self, message: Message) -> None:
        content = first_of(message, (*_CONTENT_KEYS, *_RESULT_KEYS))
        results = list(filter(None, map(_result_in, content))) if isinstance(content, list) else []
        message = {**mapping_at(message, "additional_kwargs"), **message}
        for result in results:
            self._add_result({**message, **result}, first_of(result, _RESULT_KEYS))
        if not results:
            self._add_result(message, content)

    def _add_text(self, role: str, texts: list[str]) -> None:
        if (content := as_text("\n".join(texts))).strip():
            self.steps.append(Step(type="message", role=role, content=content))

    def _add_call(self, call: Any) -> None:
        step = step_of_call(call)
        self.steps.append(step)
        if "result" not in step:
            self._waiting.add(step, call_id_of(call))

    def _add_result(self, record: Message, content: Any) -> None:
        name = first_of(record, ("name", "tool_name", "toolName"))
        call_id = first_of(record, _ANSWERED_ID_KEYS)
        if call_id is None and _role_of(record) is None:
            call_id = record.get("id")
        step = self._waiting.take(None if call_id is None else str(call_id), name)
        if step is None:
            step = step_of_call(name or _UNNAMED_TOOL)
            self.steps.append(step)
        add_result(step, "" if content is None else content, record)
        add_times(step, record)


def _unwrapped(message: Any) -> Message:
    """A message without the envelope that LangChain or a completion puts around it."""
    match message:
        case [str(role), str() | list() as content]:
            return {"role": role, "content": content}
        case {"lc": int(), "id": [*_, str(class_name)], "kwargs": {**fields}}:
            return _unwrapped({"type": class_name} | fields)
        case {"type": str(kind), "data": {**fields}}:
            return _unwrapped({"type": kind} | fields)
        case {"choices": [{"message": {**fields}}, *_]}:
            return _unwrapped({key: message.get(key) for key in ("usage", "model")} | fields)
        case {}:
            return {key: value for key, value in message.items() if value is not None}
    raise ValueError(f"{short_repr(message)} is not a message with a role and a content.")


def _role_of(message: Message) -> str | None:
    speaker = str(first_of(message, ("role", "type"))).removesuffix("Chunk")
    other_role = _OTHER_ROLES.get(speaker.casefold().removesuffix("message"))
    return other_role or payloads.role_of({"role": speaker}) or payloads.role_of(message)


def _parts_of(message: Message) -> list[Any]:
    content = first_of(message, _CONTENT_KEYS)
    if content is None or isinstance(content, list):
        return content or []
    is_part = isinstance(content, Mapping) and ("type" in content or text_of_part(content))
    return [content if is_part else as_text(content)]


def _listed_calls(message: Message) -> Iterator[Any]:
    """The calls that a message has beside its content."""
    keys = ("tool_calls", "toolCalls", "function_call")
    # LangChain keeps the provider's own form of the same calls in `additional_kwargs`.
    for record in (message, mapping_at(message, "additional_kwargs")):
        calls: Any = next((record[key] for key in keys if record.get(key)), [])
        invalid = record.get("invalid_tool_calls") or []
        if calls or invalid:
            yield from _as_list(calls)
            yield from map(_named, _as_list(invalid))
            return


def _as_list(value: Any) -> list[Any]:
    if not value:
        return []
    return value if isinstance(value, list) else [value]


def _named(invalid_call: Any) -> Any:
    """A call that LangChain could not parse, which may lack even its name."""
    if isinstance(invalid_call, Mapping) and not invalid_call.get("name"):
        return {**invalid_call, "name": _UNNAMED_TOOL}
    return invalid_call


def _is_call(part: Any) -> bool:
    if not isinstance(part, Mapping):
        return False
    kind = first_of(part, ("type", "block_type"))
    return kind in _CALL_TYPES or bool(mapping_at(part, *_CALL_PARTS))


def _is_among(part: Message, listed: list[Any]) -> bool:
    call_id = call_id_of(part)
    return any(call_id is None or call_id == call_id_of(call) for call in listed)


def _result_in(part: Any) -> Message | None:
    if not isinstance(part, Mapping):
        return None
    if str(part.get("type")).endswith(_RESULT_ENDINGS):
        return {key: value for key, value in part.items() if value is not None}
    return mapping_at(part, *_RESULT_PARTS) or None


def _placeholder(part: Any) -> str | None:
    """A word for a picture or a file, whose data is not kept."""
    kind = str(part.get("type")) if isinstance(part, Mapping) else ""
    return next((f"[{medium}]" for medium in _MEDIA if medium in kind), None)


def _built_in_call(item: Message) -> Message:
    """A call of one of OpenAI's own tools, such as the item `file_search_call`."""
    return {
        **item,
        "name": item["type"].removesuffix("_call"),
        "arguments": mapping_at(item, "action")
        or {key: item[key] for key in ("queries", "code") if key in item},
        "result": first_of(item, ("results", "outputs")),
    }


def _add_usage(steps: list[Step], message: Message) -> None:
    if not steps:
        return
    metadata = mapping_at(message, "response_metadata", "metadata")
    usage = mapping_at({**metadata, **message}, "usage_metadata", "usage", "token_usage") or message
    if (tokens := amount_at(usage, "input_tokens", "prompt_tokens")) is not None:
        steps[0]["input_tokens"] = tokens
    if (tokens := amount_at(usage, "output_tokens", "completion_tokens")) is not None:
        steps[0]["output_tokens"] = tokens
    add_times(steps[0], message)
    if model := first_of({**metadata, **message}, ("model", "model_name")):
        for step in steps:
            step["model"] = as_text(model)
