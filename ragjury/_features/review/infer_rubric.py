"""Working out a rubric from a file of ratings that came without one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ragjury._core.workspace import tidy_name
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.documents import validated
from ragjury._readers.ratings import Rating
from ragjury._readers.table import is_blank
from ragjury._records.rubric import MAX_CHOICES, Rubric


def points_of(scale: str) -> list[int]:
    ends = re.fullmatch(r"\s*(-?\d{1,4})\s*(?:-|to|\.\.)\s*(-?\d{1,4})\s*", scale)
    points = list(range(int(ends[1]), int(ends[2]) + 1)) if ends else []
    if not 2 <= len(points) <= MAX_CHOICES:
        raise InputError(
            f"A scale is written like 1-4, with 2 to {MAX_CHOICES} points; not {short_repr(scale)}."
        )
    return points


def inferred_rubric(
    name: str, cells: Cells, ratings: Sequence[Rating], points: list[int] | None, notes: list[str]
) -> Rubric:
    seen: dict[str, list[str]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for rating in ratings:
        if rating.criterion and not is_blank(rating.value):
            key = spelling.setdefault(rating.criterion.casefold(), rating.criterion)
            seen[key].append(str(rating.value).strip())
    criteria = []
    for criterion, values in seen.items():
        every = {value.casefold(): value for value in reversed(values)}
        words = {key: value for key, value in every.items() if not is_nothing(key)}
        if not words:
            continue
        whole = [
            int(m[1]) for value in words if (m := re.fullmatch(r"(-?\d{1,4})([.,]0+)?", value))
        ]
        fields: dict[str, Any]
        if words.keys() <= {"yes", "no", "true", "false"}:
            fields = {"type": "yes_no"}
        elif all(re.fullmatch(r"""\[(['"].*['"])?\]""", value) for value in words):
            options = {str(o) for value in words.values() for o in _listed(cells, value)}
            fields = {"type": "categories", "options": sorted(options)}
        elif 2 * sum(bool(re.fullmatch(r"-?[\d.,]+", value)) for value in words) >= len(words):
            own = points or points_of(f"{min([1, *whole])}-{max([1 if 0 in whole else 2, *whole])}")
            if not points:
                notes.append(f"Took {criterion} to run from {own[0]} to {own[-1]}; see --scale.")
            fields = {"type": "scale", "anchors": dict.fromkeys(own, "")}
        elif len(every) < 2 or len(every) > MAX_CHOICES or max(map(len, every)) > 100:
            fields = {"type": "comment"}
            notes.append(f"Took {criterion} for free text; --rubric can say otherwise.")
        else:
            # Among words, "none" is one of the answers.
            fields = {
                "type": "category",
                "options": sorted([*words.values(), *filter(None, [every.get("none")])]),
            }
        # Whoever made the file did not have to rate every criterion.
        criteria.append({"name": criterion, "optional": True, **fields})
    where = f"{cells.table.name} does not fit a rubric (give one with --rubric)"
    return validated(
        {"name": f"{tidy_name(name)[:80]} (imported)", "criteria": criteria}, Rubric, where
    )


def _listed(cells: Cells, value: str) -> list[str]:
    try:
        return cells.texts(value) or []
    except ValueError:
        return []  # reading the rating itself reports the row
