"""Replacing personal data by placeholders such as [EMAIL]. It needs no model and no database."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ragjury._safety import personal
from ragjury._safety.findings import Finding

# A shorter whole number is a count or a time, whatever its digits.
_LEAST_PERSONAL_NUMBER = 10**11


def masked(value: Any) -> Any:
    """A text, or any nested JSON value with its keys, without the personal data in it."""
    if isinstance(value, str):
        return replaced(value, personal.find(value))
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

    return replaced(text, personal.find(text), placeholder)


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
