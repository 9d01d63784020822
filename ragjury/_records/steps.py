"""The steps of an agent on one case: its messages, tool calls and retrievals, in order.

They are plain mappings, ready for JSON. Their keys are stored, and evaluators read them.
"""

from collections.abc import Iterable
from typing import Any, Literal, Required, TypedDict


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
