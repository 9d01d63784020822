"""The tool calls in other tools' files: in a logged payload, or as the spans of a trace."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragjury._readers.formats.adapter import first_item_has
from ragjury._readers.literals import structure_in
from ragjury._readers.messages import steps_of_messages
from ragjury._records.steps import Step, calls_in


def steps_with_calls(payload: Any) -> list[Step]:
    """The steps of a payload that is a message, several or an agent's state, if any is a call."""
    value = structure_in(payload)
    if isinstance(value, Mapping):
        lists = (value[key] for key in ("messages", "output") if isinstance(value.get(key), list))
        value = next(lists, [value])
    # A model's reply may also be given as its calls alone, or as the parts of its content.
    key = "tool_calls" if first_item_has(value, "function") else "content"
    for messages in (value, [{"role": "assistant", key: value}]):
        with suppress(ValueError):
            steps = steps_of_messages(messages)
            return steps if calls_in(steps) else []
    return []


def calls_in_reply(payload: Any) -> dict[str, Any]:
    """A row's `tool_calls`, if its reply has any. A state also holds the turns before this one."""
    calls: list[Step] = []
    for step in steps_with_calls(payload):
        if step.get("role") == "user":
            calls = []
        elif step["type"] == "tool_call":
            calls.append(step)
    return {"tool_calls": calls} if calls else {}


def call_of_span(name: Any, given: Any, output: Any, error: Any, **times: Any) -> dict[str, Any]:
    """The call that a tool's span records, from its input and its output."""
    arguments = structure_in(given)
    match arguments:
        case {"args": [], "kwargs": {**named}} | {"type": "tool_call", "args": {**named}}:
            arguments = named
    match structure_in(output):
        case {"type": "tool", "content": content} as message:  # LangChain's `ToolMessage`.
            output, error = content, error or message.get("status") == "error"
    return {
        "name": name or "tool",
        "arguments": arguments,
        "result": output,
        "error": error,
    } | times
