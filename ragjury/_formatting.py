"""Small helpers that put values into messages."""

from collections.abc import Iterable


def short_repr(value: object, limit: int = 60) -> str:
    """Quote a user's value on one line, cut to `limit`, with control characters escaped."""
    text = str(value)
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return repr(text)


def format_list(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names and count the rest: "'a', 'b' and 3 more"."""
    all_names = list(names)
    shown = ", ".join(short_repr(name) for name in all_names[:limit])
    if len(all_names) <= limit:
        return shown
    return f"{shown} and {len(all_names) - limit:,} more"


def pluralize(number: int, noun: str) -> str:
    """A number with its noun: "1 case", "1,200 cases"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
