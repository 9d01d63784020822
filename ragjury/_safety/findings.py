"""What a check finds in a text."""

from collections.abc import Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    """Code points `start` to `end`. It holds no text, so that it is safe to log."""

    kind: str
    start: int
    end: int


def apart(findings: Iterable[Finding]) -> list[Finding]:
    """In the text's order. Those that overlap become one, of the kind that starts first."""
    merged: list[Finding] = []
    for found in sorted(findings, key=lambda found: (found.start, -found.end)):
        if merged and found.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(found.end, merged[-1].end))
        else:
            merged.append(found)
    return merged
