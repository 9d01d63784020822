"""Paths into a cell, such as `input.query`. They also lead into a text that holds JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ragjury._readers.literals import structure_in
from ragjury._readers.table import plain_name

_MAX_DEPTH = 4


def steps_of(path: str) -> list[str]:
    """A path's keys and positions. `messages[0].content` is the same as `messages.0.content`."""
    return re.sub(r"\[(-?\d+)\]", r".\1", path.replace("[*]", "").replace("[]", "")).split(".")


def value_at(value: Any, steps: Sequence[str]) -> Any:
    """What a path leads to, or `None`. A key applied to a list is applied to each of its items."""
    if not steps:
        return value
    value = structure_in(value)
    if isinstance(value, Mapping):
        # A key may hold dots itself, so the longest that fits is taken.
        for length in range(len(steps), 0, -1):
            key = _key_in(value, ".".join(steps[:length]))
            if key is not None:
                return value_at(value[key], steps[length:])
        return None
    if not isinstance(value, list):
        return None
    if re.fullmatch(r"-?\d{1,9}", steps[0]):
        position = int(steps[0])
        is_inside = -len(value) <= position < len(value)
        return value_at(value[position], steps[1:]) if is_inside else None
    found = [value_at(item, steps) for item in value]
    return found if any(item is not None for item in found) else None


def _key_in(mapping: Mapping[Any, Any], name: str) -> Any:
    if name in mapping:
        return name
    plain = plain_name(name)
    return next((key for key in mapping if plain_name(str(key)) == plain), None)


def paths_in(value: Any, prefix: str, depth: int = 0) -> Iterator[str]:
    """The path of each text, number and list inside a value, beginning with `prefix`."""
    value = structure_in(value) if depth < _MAX_DEPTH else None
    if isinstance(value, list):
        for item in value[:1]:
            yield from paths_in(item, prefix, depth + 1)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            path = f"{prefix}.{key}"
            if not isinstance(item, Mapping):
                yield path
            yield from paths_in(item, path, depth + 1)
