"""A span, in terms that every convention for attributes shares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ragjury._readers.formats.adapter import decoded_json
from ragjury._readers.messages import steps_of_messages
from ragjury._readers.messages.calls import add_result
from ragjury._records.steps import Step


class Kind(Enum):
    """What a span did."""

    # A chain, an agent or a workflow, which is made of other spans.
    CHAIN = auto()
    MODEL = auto()
    TOOL = auto()
    RETRIEVAL = auto()
    RERANKING = auto()
    EMBEDDING = auto()
    OTHER = auto()


@dataclass
class Span:
    """One operation of a trace. Its times are in nanoseconds, and 0 where they are unknown.

    Attributes:
        input: What it was given, and `output` what it returned. JSON has been decoded.
        prompt: The chat messages that it was given, and `reply` those that it wrote.
        outcome: A tool's `result` and `error`, as a step has them.
        documents: The `id` and the `content` of each that it found, as far as they are recorded.
    """

    id: str
    parent_id: str
    start: int
    end: int
    error: str | None
    # Whether the SDK dropped some of its attributes, as it does past the first 128.
    is_cut_short: bool
    kind: Kind = Kind.OTHER
    input: Any = None
    output: Any = None
    prompt: list[Any] = field(default_factory=list)
    reply: list[Any] = field(default_factory=list)
    model: Any = None
    tokens: dict[str, int] = field(default_factory=dict)
    tool: str | None = None
    call_id: Any = None
    outcome: dict[str, Any] = field(default_factory=dict)
    documents: list[dict[str, Any]] = field(default_factory=list)
    conversation_id: Any = None

    def take_result(self, result: Any, record: Mapping[str, Any]) -> None:
        """Take what a tool returned. The `record` around that may say that it failed."""
        step = Step(type="tool_call")
        add_result(step, result, record)
        self.outcome = dict(step)

    def count_tokens(self, input_tokens: Any, output_tokens: Any) -> None:
        """Take the token counts that are recorded."""
        counts = {"input_tokens": input_tokens, "output_tokens": output_tokens}
        self.tokens = {name: int(count) for name, count in counts.items() if count is not None}


def attributes_of(holder: Mapping[str, Any], key: str = "attributes") -> dict[str, Any]:
    """The attributes of one of OTLP's spans or events, without the wrappers of their values."""
    return {item["key"]: _value(item.get("value")) for item in holder.get(key, ())}


def _value(wrapped: Mapping[str, Any] | None) -> Any:
    match wrapped or {}:
        case {"arrayValue": array}:
            return [_value(item) for item in array.get("values", ())]
        case {"kvlistValue": pairs}:
            return attributes_of(pairs, "values")
        case other:
            return next(iter(other.values()), None)


def payload_of(value: Any) -> Any:
    """An attribute's value, decoded if it is a JSON object or list."""
    is_json = isinstance(value, str) and value.startswith(("{", "["))
    return decoded_json(value) if is_json else value


def items_under(attributes: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The objects of a list that was flattened into attributes such as `PREFIX.0.role`."""
    items: dict[int, dict[str, Any]] = {}
    start = f"{prefix}."
    for name, value in attributes.items():
        if name.startswith(start):
            index, _, key = name.removeprefix(start).partition(".")
            if index.isdecimal():
                items.setdefault(int(index), {})[key] = value
    return [items[index] for index in sorted(items)]


def readable_steps(messages: Iterable[Any]) -> list[Step]:
    """The steps of some messages, or none if they are no messages."""
    try:
        return steps_of_messages(list(messages))
    except ValueError:
        return []
