"""Dataset versions and their differences, in words and as terminal tables."""

import json
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from rich.console import RenderableType

from ragjury._features.datasets import (
    CaseDifference,
    DifferenceCounts,
    Publication,
    count_differences,
)
from ragjury._formatting import short_repr
from ragjury._records.dataset import Version
from ragjury._render.console import table

_MAX_VALUE_WIDTH = 70


def version_to_dict(version: Version) -> dict[str, Any]:
    """The keys by which a command's JSON names a version."""
    return {"dataset": version.dataset, "version": version.number, "cases": version.cases}


def versions_table(versions: Sequence[Version]) -> RenderableType:
    """Each version with its author, note and size."""
    rows = [
        [version.reference, version.author or "", version.note, version.cases]
        for version in versions
    ]
    return table(["Version", "By", "Note"], ["Cases"], rows)


def publication_notes(publication: Publication) -> list[str]:
    """What reading a golden file turned up, and how its cases differ from the version before."""
    notes = list(publication.reader_notes)
    if publication.is_unchanged:
        notes.append("The cases are those of the newest version; nothing changed.")
    elif previous := publication.previous:
        notes.append(f"Against version {previous.number}: {_describe_counts(publication.counts)}.")
    return notes


def summarise_differences(differences: Sequence[CaseDifference]) -> str:
    """How many cases were added, changed and removed."""
    return _describe_counts(count_differences(differences))


def _describe_counts(counts: DifferenceCounts) -> str:
    return f"{counts.added:,} added, {counts.changed:,} changed, {counts.removed:,} removed"


def difference_table(differences: Sequence[CaseDifference]) -> RenderableType:
    """Each case that differs, with what changed in it and who changed it."""
    rows = [
        [
            difference.id,
            difference.kind,
            _what_differs(difference),
            "\n".join(f"{change.author} {change.action}" for change in difference.changes),
        ]
        for difference in differences
    ]
    return table(["Case", "Change", "What", "Who"], [], rows)


def _what_differs(difference: CaseDifference) -> str:
    if difference.kind != "changed":
        return short_repr(difference.question or "")
    return "\n".join(
        f"{column}: {_short_value(before)} -> {_short_value(after)}"
        for column, (before, after) in difference.fields.items()
    )


def _short_value(value: object) -> str:
    if value is None:
        return "nothing"
    return shorten(json.dumps(value, ensure_ascii=False), _MAX_VALUE_WIDTH, placeholder=" …")
