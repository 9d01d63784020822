"""The steps of an agent on one case: its messages, tool calls and retrievals, in order.

They are plain mappings, ready for JSON. Their keys are stored, and evaluators read them.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

_MAX_TRANSCRIPT_LENGTH = 40_000
_MAX_TRANSCRIPT_STEPS = 100
_MAX_NAME_LENGTH = 100
# The columns of a file that hold steps or calls, whose arguments differ from call to call.
STEP_COLUMNS = ("steps", "tool_calls", "expected_tools")
# These say how a step was taken, and nothing of what was done. They can tell which system took it.
INCIDENTAL_KEYS = ("model", "start_ms", "duration_ms", "input_tokens", "output_tokens")


def part_name(column: str, number: int) -> str:
    """The column of a workbook in which one of the `STEP_COLUMNS` goes on, from part 2."""
    return f"{column} (part {number})"


class ToolCall(TypedDict, total=False):
    """A call of a tool. Without `arguments`, they were not recorded or any are right.

    The arguments are a mapping, or the model's own text where that is not a JSON object.
    """

    name: Required[str]
    arguments: Any


class Step(TypedDict, total=False):
    """One thing that happened on a case. A key is absent where its value was not recorded.

    Attributes:
        type: Which of the keys below it has. Any step may have times, tokens and an error.
        role: Who wrote a message: "system", "user" or "assistant".
        content: The text of a message.
        name: The tool that was called.
        arguments: What the tool was called with, as in a `ToolCall`.
        result: What the tool returned, as text.
        query: What a retrieval searched for.
        contexts: The texts that it found, best first.
        context_ids: Their ids.
        error: Why the step failed.
        start_ms: When it began, in milliseconds from the start of the case.
        duration_ms: How long it took.
        model: The model that wrote the message or chose the call.
        input_tokens: The tokens that the model read for it.
        output_tokens: The tokens that the model wrote for it.
    """

    type: Required[Literal["message", "tool_call", "retrieval"]]
    role: str
    content: str
    name: str
    arguments: Any
    result: str
    query: str
    contexts: list[str]
    context_ids: list[str]
    error: str
    start_ms: float
    duration_ms: float
    model: str
    input_tokens: float
    output_tokens: float


def is_message_object(value: Any) -> bool:
    """Whether a value is a library's own message or tool call, such as OpenAI's or LangChain's."""
    if not hasattr(value, "model_dump") or hasattr(value, "page_content"):
        return False
    return any(hasattr(value, name) for name in ("role", "type", "args", "input_parameters"))


def calls_in(steps: Iterable[Step]) -> list[ToolCall]:
    """The tool calls among some steps, without their results."""
    calls = []
    for step in steps:
        if step["type"] == "tool_call":
            call = ToolCall(name=step["name"])
            if "arguments" in step:
                call["arguments"] = step["arguments"]
            calls.append(call)
    return calls


def text_of(step: Step) -> str:
    """The text that a span in a step counts its offsets in: a message, a result or the passages."""
    if step["type"] == "retrieval":
        return "\n\n".join(step.get("contexts", ()))
    return step.get("content", "") if step["type"] == "message" else step.get("result", "")


def has_results(steps: Iterable[Step]) -> bool:
    """Whether any call or retrieval among the steps records what it gave the agent."""
    return any("result" in step or step.get("contexts") for step in steps)


def transcript_of(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """The steps as a judge reads them: numbered, without times and tokens, and of bounded size.

    Of very many steps the middle ones are left out, and the longest texts lose their middles until
    all fit. The keys and the marks enter the judge's cache keys.
    """
    half = _MAX_TRANSCRIPT_STEPS // 2
    numbers = list(range(1, len(steps) + 1))
    left_out = numbers[half:-half]
    del numbers[half:-half]
    parts = [_parts(steps[number - 1]) for number in numbers]
    limit = _longest_that_fits([len(_text(value)) for part in parts for value in part.values()])
    entries = [
        {"step": number, **_heading(steps[number - 1])}
        | {key: _cut(value, limit) for key, value in part.items()}
        for number, part in zip(numbers, parts, strict=True)
    ]
    if left_out:
        entries.insert(half, {"left_out": f"steps {left_out[0]} to {left_out[-1]}"})
    return entries


def _heading(step: Step) -> dict[str, Any]:
    if step["type"] == "tool_call":
        return {"tool": _cut(step["name"], _MAX_NAME_LENGTH)}
    return {"role": step.get("role", "")} if step["type"] == "message" else {}


def _parts(step: Step) -> dict[str, Any]:
    """The values of a step that may be long."""
    parts: dict[str, Any]
    if step["type"] == "tool_call":
        parts = {"arguments": step.get("arguments"), "result": step.get("result")}
    elif step["type"] == "retrieval":
        found = text_of(step) or ", ".join(step.get("context_ids", ()))
        parts = {"searched_for": step.get("query"), "found": found}
    else:
        parts = {"message": step.get("content")}
    if "error" in step:
        parts["error"] = step["error"]
        if step["error"] == step.get("result"):
            del parts["result"]
    return {key: value for key, value in parts.items() if value is not None}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _longest_that_fits(lengths: list[int]) -> int:
    """The greatest length to which all the texts can be cut, so that they fit together."""

    def total(limit: int) -> int:
        return sum(min(length, limit) for length in lengths)

    return bisect_right(range(_MAX_TRANSCRIPT_LENGTH + 1), _MAX_TRANSCRIPT_LENGTH, key=total) - 1


def _cut(value: Any, limit: int) -> Any:
    text = _text(value)
    if len(text) <= limit:
        return value
    tail = limit // 4
    return f"{text[: limit - tail]}[… {len(text) - limit:,} characters cut …]{text[-tail:]}"


def passages_found(retrievals: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The `contexts` and `context_ids` of some retrievals, without what an earlier one found."""
    found = [step for step in retrievals if step.get("contexts") or step.get("context_ids")]
    if not found:
        return {"contexts": []} if retrievals else {}
    names = [name for name in ("contexts", "context_ids") if all(name in step for step in found)]
    passages: list[tuple[Any, ...]] = []
    earlier: set[str] = set()
    for step in found:
        ranked = list(zip(*(step[name] for name in names), strict=True))
        passages += [passage for passage in ranked if str(passage) not in earlier]
        earlier.update(map(str, ranked))
    return {name: [passage[place] for passage in passages] for place, name in enumerate(names)}
