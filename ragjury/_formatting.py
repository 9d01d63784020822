"""Small helpers that put values into messages."""

from collections.abc import Iterable
from itertools import islice


def short_repr(value: object, limit: int = 60) -> str:
    """Quote a user's value on one line, cut to `limit`, with control characters escaped."""
    text = str(value)
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return repr(text)


def format_list(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names and count the rest: "'a', 'b' and 3 more"."""
    remaining = iter(names)
    shown = ", ".join(map(short_repr, islice(remaining, limit)))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def pluralize(number: int, noun: str) -> str:
    """A number with its noun: "1 case", "1,200 cases"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
