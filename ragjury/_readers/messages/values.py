"""Picking values out of logged objects, in a form that can be stored."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._records.storable import normalised

_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MAX_DEPTH = 60
# Sums of smaller counts still fit into a float.
_MAX_AMOUNT = 1e100


def first_of(record: Mapping[str, Any], keys: Iterable[str]) -> Any:
    """The value under the first of the keys that has one. Parquet fills the others with null."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def mapping_at(record: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """The object under the first of the keys that has one, or an empty one."""
    return next((record[key] for key in keys if isinstance(record.get(key), Mapping)), {})


def amount_at(record: Mapping[str, Any], *keys: str) -> float | None:
    """The count or the time under the first of the keys that has a value, if it is a number."""
    value = first_of(record, keys)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < _MAX_AMOUNT else None


def as_json(value: Any, depth: int = 0) -> Any:
    """The value with only what JSON and the databases hold. Anything else becomes its text."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} levels deep.")
    if isinstance(value, Mapping):
        return {normalised(str(key)): as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, depth + 1) for item in value]
    if isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return normalised(str(value))


def as_text(value: Any) -> str:
    """A text as it is, and any other value as JSON."""
    plain = as_json(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def text_of_part(part: Any) -> str | None:
    """The text of one part of a message's content, unless it is a picture, a call or the like."""
    if isinstance(part, str):
        return part
    if not isinstance(part, Mapping) or part.get("thought"):
        return None
    kind = first_of(part, ("type", "block_type"))
    if kind is None:
        # Gemini's and Bedrock's parts have no type. A tool's record with a `text` has more keys.
        has_only_text = [key for key, value in part.items() if value is not None] == ["text"]
        text = part["text"] if has_only_text else None
    else:
        text = first_of(part, ("text", "refusal", "content")) if kind in _TEXT_PARTS else None
    return text if isinstance(text, str) else None
