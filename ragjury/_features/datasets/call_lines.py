"""Expected tool calls as a person types them: a line for each, with its name and its arguments."""

import json
import re
from collections.abc import Iterable

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._records.case import Case, GoldenRow
from ragjury._records.steps import ToolCall

_LINE = re.compile(r'(?P<name>[^{"]*)(?P<arguments>.*)', re.DOTALL)


def write_call(call: ToolCall) -> str:
    """A call on one line, such as `search {"city": "Oslo"}`."""
    if "arguments" not in call:
        return call["name"]
    return f"{call['name']} {json.dumps(call['arguments'], ensure_ascii=False)}"


def expected_call_lines(case: GoldenRow) -> list[str] | None:
    """A line for each call that a case expects, or `None` if it says nothing about calls."""
    calls = Case(**case).expected_calls
    return None if calls is None else [write_call(call) for call in calls]


def read_calls(lines: Iterable[str]) -> list[ToolCall]:
    """The calls that `write_call` wrote. Empty lines are skipped."""
    return [_read_call(line.strip()) for line in lines if line.strip()]


def _read_call(line: str) -> ToolCall:
    match = _LINE.fullmatch(line)
    assert match is not None
    if not (name := match["name"].strip()):
        raise InputError(f"{short_repr(line)} should begin with the name of a tool.")
    if not match["arguments"]:
        return ToolCall(name=name)
    try:
        return ToolCall(name=name, arguments=json.loads(match["arguments"]))
    except (ValueError, RecursionError):
        raise InputError(
            f'The arguments of {short_repr(name)} are not JSON. Write it as: {name} {{"key": 1}}'
        ) from None
