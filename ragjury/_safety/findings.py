"""What a check finds in a text."""

from collections.abc import Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    """A kind of finding, at code points `start` to `end`. It has no text, so it is safe to log."""

    kind: str
    start: int
    end: int


def merge_overlapping(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings by position. Overlapping ones become one, of the kind that starts first."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if merged and finding.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(finding.end, merged[-1].end))
        else:
            merged.append(finding)
    return merged
