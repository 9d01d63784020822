"""Small helpers that put values into messages."""

from collections.abc import Iterable


def short_repr(value: object, limit: int = 60) -> str:
    """Show a user's value inside a message, on one line and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def format_list(names: Iterable[object], limit: int = 8) -> str:
    """List the first few names and count the rest."""
    listed = list(names)
    shown = ", ".join(short_repr(name) for name in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit:,} more"


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
