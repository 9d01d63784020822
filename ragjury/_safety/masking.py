"""Replacing personal data by placeholders such as [EMAIL]. It needs no model and no database."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ragjury._safety import pii
from ragjury._safety.findings import Finding

_PLACEHOLDER = re.compile(rf"\[({'|'.join(pii.KINDS)})\]")
# A shorter whole number is a count or a time, whatever its digits.
_LEAST_PERSONAL_NUMBER = 10**11
_NUMBERS = ("logprob", "top_logprobs")


def masked(value: Any) -> Any:
    """A text, or any nested JSON value with its keys, without the personal data in it."""
    if isinstance(value, str):
        return replaced(value, pii.find(value))
    if isinstance(value, Mapping):
        return {
            masked_id(key) if isinstance(key, str) else key: masked(inner)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [masked(inner) for inner in value]
    if isinstance(value, int) and _LEAST_PERSONAL_NUMBER <= value < 10**19:
        text = masked(str(value))
        return value if text == str(value) else text
    return value


def masked_id(text: str) -> str:
    """With a hash in each placeholder, so that different ids stay different and equal ones pair."""

    def placeholder(found: Finding) -> str:
        mark = hashlib.sha256(text[found.start : found.end].encode()).hexdigest()[:11]
        return f"[{found.kind}:h{mark}]"

    return replaced(text, pii.find(text), placeholder)


def placeholders(text: str) -> list[Finding]:
    return [Finding(found[1], *found.span()) for found in _PLACEHOLDER.finditer(text)]


def replaced(
    text: str,
    findings: Iterable[Finding],
    placeholder: Callable[[Finding], str] = lambda found: f"[{found.kind}]",
) -> str:
    """`findings` are in order, and do not overlap."""
    pieces, end = [], 0
    for found in findings:
        pieces += [text[end : found.start], placeholder(found)]
        end = found.end
    return "".join([*pieces, text[end:]])


def masked_row(half: Mapping[str, Any]) -> dict[str, Any]:
    """The golden or the output half of a case, which still pairs and scores as it did."""
    safe: dict[str, Any] = masked(half)
    if "id" in half:
        safe["id"] = masked_id(half["id"])
    if half.get("context_ids"):
        safe["context_ids"] = [masked_id(passage_id) for passage_id in half["context_ids"]]
    if half.get("logprobs"):
        safe["logprobs"] = _without_tokens(half["logprobs"])
    return safe


def _without_tokens(value: Any) -> Any:
    """Token by token, an answer's personal data would pass unseen. Only the numbers are needed."""
    if isinstance(value, Mapping) and not value.keys() & _NUMBERS:
        value = list(value.values())  # alternatives, by their tokens
    if isinstance(value, Mapping):
        return {key: _without_tokens(value[key]) for key in _NUMBERS if key in value}
    if isinstance(value, list):
        return [_without_tokens(inner) for inner in value]
    return None if isinstance(value, str) else value


def masked_note(note: str) -> str:
    """A note may quote a value cut short, and half an address would not be recognised."""
    return str(masked(re.sub(r"[^'\"]{1,40}…(?=['\"])", "…", note)))
