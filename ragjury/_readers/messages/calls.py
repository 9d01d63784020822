"""Reading a tool call, and what the tool returned."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.messages.values import (
    amount_at,
    as_json,
    as_text,
    first_of,
    mapping_at,
    text_of_part,
)
from ragjury._records.steps import Step

_WRAPPERS = (
    *("function", "custom", "function_call", "functionCall", "tool_call", "toolUse"),
    "tool_use",
)
_NAME_KEYS = ("name", "tool_name", "toolName", "tool", "function")
_ARGUMENT_KEYS = (
    *("arguments", "args", "input", "input_parameters", "inputParameters", "parameters"),
    *("tool_input", "tool_kwargs", "tool_args", "kwargs", "params", "inputs", "argument"),
    *("expected_arguments", "expected_args"),
)
_RESULT_KEYS = ("result", "output", "tool_output", "observation", "response")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_FAILED = ("error", "failed", "failure")
# "Error: no seats", or an exception as Python prints it. "Error 404 means…" may be a found text.
_ERROR_TEXT = re.compile(
    r"\s*(?:(?:\w*(?:Error|Exception)|ERROR|error)(?::\s|\(['\"])"
    r"|Error (?:executing|invoking|calling) tool|Traceback \(most recent call last\))"
)
_NO_REASON = "The tool failed."


def steps_of_calls(value: Any) -> list[Step]:
    """The steps of a list of tool calls, or of one. A call may be a tool's name alone."""
    return [step_of_call(call) for call in (value if isinstance(value, list | tuple) else [value])]


def step_of_call(call: Any) -> Step:
    """The step of one call, with its result and its times if it has them."""
    fields = _unwrapped(call) if isinstance(call, Mapping) else {"name": call}
    name = first_of(fields, _NAME_KEYS)
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"the tool call {short_repr(call)} has no name.")
    step = Step(type="tool_call", name=as_text(name).strip())
    if (arguments := first_of(fields, _ARGUMENT_KEYS)) is not None:
        step["arguments"] = arguments_of(arguments)
    add_result(step, first_of(fields, _RESULT_KEYS), fields)
    add_times(step, fields)
    return step


def is_call(value: Any) -> bool:
    """Whether a value is an object that is meant as a call, even one that lacks its name."""
    if not isinstance(value, Mapping):
        return False
    return first_of(_unwrapped(value), (*_NAME_KEYS, *_ARGUMENT_KEYS)) is not None


def unread_keys(call: Any) -> list[str]:
    """The keys of a call without arguments that mean nothing known, and so may hold them."""
    fields = _unwrapped(call) if isinstance(call, Mapping) else {}
    if first_of(fields, _ARGUMENT_KEYS) is not None:
        return []
    known = (*_NAME_KEYS, *_RESULT_KEYS, *_ID_KEYS, "type", "description", "reasoning")
    return [key for key in fields if key not in known]


def call_id_of(call: Any) -> str | None:
    """The id by which a call and its result know each other."""
    call_id = first_of(_unwrapped(call), _ID_KEYS) if isinstance(call, Mapping) else None
    return None if call_id in (None, "") else str(call_id)


def _unwrapped(call: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: value for key, value in call.items() if value is not None}
    inner = mapping_at(fields, *_WRAPPERS)
    if not inner:
        return fields
    return {key: value for key, value in fields.items() if value is not inner} | _unwrapped(inner)


def arguments_of(value: Any) -> Any:
    """A call's arguments as a mapping, or as text if they are not a JSON object."""
    if isinstance(value, str):
        # Some servers send no text at all for a tool without parameters.
        parsed = _object_in(value) if value.strip() else {}
        return as_text(value) if parsed is None else as_json(parsed)
    return as_json(value) if isinstance(value, Mapping) else as_text(value)


def add_result(step: Step, result: Any, record: Mapping[str, Any]) -> None:
    """Give a call's step what the tool returned, as text, and its error if it failed.

    It failed if the `record` around the result says so, if the result begins as an exception's
    message does, or if the result is an object with an `error`.
    """
    if result is not None:
        step["result"] = _result_text(result)
    text = step.get("result", "")
    inside = (_object_in(text) or {}).get("error") if '"error"' in text else None
    stated = record.get("error") or inside
    is_marked = first_of(record, ("is_error", "isError")) is True
    has_failed = is_marked or str(record.get("status")).casefold() in _FAILED
    if stated and stated is not True:
        step["error"] = _reason(stated)
    elif stated or has_failed or _ERROR_TEXT.match(text):
        step["error"] = text.strip() or _NO_REASON


def add_times(step: Step, record: Mapping[str, Any]) -> None:
    """Give a step the times that its record states."""
    if (start := amount_at(record, "start_ms")) is not None:
        step["start_ms"] = start
    if (duration := amount_at(record, "duration_ms", "latency_ms")) is not None:
        step["duration_ms"] = duration


def _reason(error: Any) -> str:
    message = error.get("message") if isinstance(error, Mapping) else None
    return as_text(message or error)


def _result_text(result: Any) -> str:
    if isinstance(result, list) and result and not any(isinstance(part, str) for part in result):
        texts = [text for part in result if (text := text_of_part(part)) is not None]
        if len(texts) == len(result):
            return as_text("\n".join(texts))
    return as_text(result)


def _object_in(text: str) -> dict[str, Any] | None:
    if not text.lstrip().startswith("{"):
        return None
    try:
        parsed: dict[str, Any] = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return parsed
