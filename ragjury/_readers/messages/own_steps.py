"""Reading steps in RagJury's own form, as an export has them."""

from collections.abc import Mapping
from typing import Any, cast

from ragjury._formatting import short_repr
from ragjury._readers.messages.calls import step_of_call
from ragjury._readers.messages.values import amount_at, as_text
from ragjury._records.steps import Step

_TEXT_KEYS = {"message": ("role", "content"), "tool_call": (), "retrieval": ("query",)}
_AMOUNT_KEYS = ("start_ms", "duration_ms", "input_tokens", "output_tokens")


def steps_as_written(value: Any) -> list[Step]:
    """The steps that a list spells. Nothing is inferred, not even an error from a result."""
    if not isinstance(value, list):
        raise ValueError(f"{short_repr(value)} is not a list of steps.")
    return [_step(item) for item in value]


def _step(item: Any) -> Step:
    kind = str(item.get("type")) if isinstance(item, Mapping) else None
    if kind not in _TEXT_KEYS:
        raise ValueError(
            f"the step {short_repr(item)} needs the type message, tool_call or retrieval."
        )
    step: dict[str, Any] = dict(step_of_call(item)) if kind == "tool_call" else {"type": kind}
    step.pop("error", None)
    for key in (*_TEXT_KEYS[kind], "model"):
        if item.get(key) is not None:
            step[key] = as_text(item[key])
    if kind == "message" and not step.keys() >= {"role", "content"}:
        raise ValueError(f"the message {short_repr(item)} needs a role and a content.")
    for key in ("contexts", "context_ids") if kind == "retrieval" else ():
        if (texts := item.get(key)) is not None:
            step[key] = [as_text(text) for text in (texts if isinstance(texts, list) else [texts])]
    if item.get("error"):
        step["error"] = as_text(item["error"])
    step |= {key: amount for key in _AMOUNT_KEYS if (amount := amount_at(item, key)) is not None}
    return cast(Step, step)
