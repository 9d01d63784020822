"""Inferring a rubric from a file of ratings that came without one."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from ragjury._core.workspace import tidy_name
from ragjury._errors import InputError
from ragjury._features.review.rubrics import rubric_templates, validated_rubric
from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.ratings import (
    HOW_TO_FIT_A_SCALE,
    Rating,
    RatingSheet,
    Use,
    point_in,
    scale_in,
)
from ragjury._readers.remedies import MappingError
from ragjury._readers.table import is_blank
from ragjury._records.rubric import MAX_CHOICES, Criterion, Rubric

_SCALE = re.compile(r"\s*(-?\d{1,4})\s*(?:-|to|\.\.)\s*(-?\d{1,4})\s*")
_NUMBER = re.compile(r"-?[\d.,]+")
_WHOLE_NUMBER = re.compile(r"(-?\d{1,4})([.,]0+)?")
_LIST_OF_TEXTS = re.compile(r"""\[(['"].*['"])?\]""")
_YES_NO_WORDS = {"yes", "no", "true", "false", "y", "n"}
_MAX_OPTION_LENGTH = 100
# This leaves room in a rubric's name for " (imported)".
_MAX_NAME_LENGTH = 80


def parse_scale(scale: str) -> list[int]:
    """The points of a scale that is written like `1-4`."""
    ends = _SCALE.fullmatch(scale)
    points = list(range(int(ends[1]), int(ends[2]) + 1)) if ends else []
    if not 2 <= len(points) <= MAX_CHOICES:
        raise InputError(
            f"A scale is written like 1-4, with 2 to {MAX_CHOICES} points; not {short_repr(scale)}."
        )
    return points


def infer_rubric(
    queue_name: str,
    sheet: RatingSheet,
    cells: Cells,
    ratings: Sequence[Rating],
    points: list[int] | None,
) -> tuple[Rubric, list[Criterion]]:
    """A rubric with a criterion for each that the ratings have values for, and the guessed ones.

    `points` is the scale of every numeric criterion. Without it, a scale has the ends that its
    header states, or else spans its values.
    """
    columns = {(rating.criterion or "").casefold(): rating.column for rating in ratings}
    criteria = []
    guessed = set()
    for name, values in _values_by_criterion(ratings).items():
        column = columns[name.casefold()]
        stated_type, stated_points = sheet.types.get(column), points or scale_in(column)
        definition: dict[str, Any] | None = {"type": "comment"}
        if stated_type != "comment":
            definition = _infer_criterion(cells, values, stated_points)
        if definition is None:
            continue
        if definition["type"] == "scale" and len(definition["anchors"]) > MAX_CHOICES:
            raise _too_wide_error(sheet, name, ratings, list(definition["anchors"]))
        is_one_choice = len(set(values)) == 1 and len(values[0]) < _MAX_NAME_LENGTH
        if stated_type == "category" and definition["type"] == "comment" and is_one_choice:
            definition = {"type": "category", "options": [values[0], f"not {values[0]}"]}
            guessed.add(name)
        if definition["type"] == "category" and all(map(point_in, values)):
            guessed.add(name)
        has_open_ends = definition["type"] == "scale" and not stated_points
        if has_open_ends or (definition["type"] == "comment" and stated_type != "comment"):
            guessed.add(name)
        # Whoever made the file did not have to rate every criterion.
        criteria.append({"name": name, "optional": True, **definition})
    if not criteria and any(rating.wrong_steps for rating in ratings):
        # Steps can be marked without a rating, but a queue needs a rubric.
        return rubric_templates()["quick_rating"], []
    content = {
        "name": f"{tidy_name(queue_name)[:_MAX_NAME_LENGTH]} (imported)",
        "criteria": criteria,
    }
    try:
        rubric = validated_rubric(content, f"{cells.table.name} does not fit a rubric")
    except InputError as error:
        raise MappingError(str(error), advice="--rubric gives one.") from None
    return rubric, [criterion for criterion in rubric.criteria if criterion.name in guessed]


def _too_wide_error(
    sheet: RatingSheet, name: str, ratings: Sequence[Rating], points: list[int]
) -> MappingError:
    of_criterion = (one for one in ratings if (one.criterion or "").casefold() == name.casefold())
    columns = dict.fromkeys(rating.column for rating in of_criterion)
    remedies = []
    if len(columns) < len(sheet.rating_columns) and not sheet.holder_of("criterion"):
        uses = {column: sheet.uses[column] for column in columns}
        comments = {column: Use("comment", use.run, use.reviewer) for column, use in uses.items()}
        remedies.append(sheet.remedy("To keep it as a comment", comments))
    return MappingError(
        f"{sheet.table.name}, column {format_list(columns)}: {name} would need a scale from "
        f"{points[0]} to {points[-1]}. {HOW_TO_FIT_A_SCALE}",
        remedies,
    )


def _values_by_criterion(ratings: Sequence[Rating]) -> dict[str, list[str]]:
    """The values that are not blank, under the first spelling of each criterion's name."""
    values = defaultdict(list)
    first_spellings: dict[str, str] = {}
    for rating in ratings:
        if rating.criterion and not is_blank(rating.value):
            name = first_spellings.setdefault(rating.criterion.casefold(), rating.criterion)
            values[name].append(str(rating.value).strip())
    return values


def _infer_criterion(
    cells: Cells, values: list[str], points: list[int] | None
) -> dict[str, Any] | None:
    """The type of a criterion with its anchors or options; None if no value is an answer."""
    # Both map a distinct value in lower case to its first spelling.
    distinct = {value.casefold(): value for value in reversed(values)}
    answers = {folded: value for folded, value in distinct.items() if not is_nothing(folded)}
    if not answers:
        return None

    if answers.keys() <= _YES_NO_WORDS:
        return {"type": "yes_no"}

    if all(_LIST_OF_TEXTS.fullmatch(folded) for folded in answers):
        listed = {str(option) for value in answers.values() for option in _read_list(cells, value)}
        if not 2 <= len(listed) <= MAX_CHOICES:
            return {"type": "comment"}
        return {"type": "categories", "options": sorted(listed)}

    # "2 - login" may be a numbered category, so such values are points only on a stated scale.
    if points and all(map(point_in, answers)):
        return {"type": "scale", "anchors": dict.fromkeys(points, "")}

    numbers = [folded for folded in answers if _NUMBER.fullmatch(folded)]
    if len(numbers) >= len(answers) / 2:
        points = points or _points_spanning(numbers)
        return {"type": "scale", "anchors": dict.fromkeys(points, "")}

    if not 2 <= len(distinct) <= MAX_CHOICES or max(map(len, distinct)) > _MAX_OPTION_LENGTH:
        return {"type": "comment"}

    options = list(answers.values())
    # Among words, "none" is one of the answers, not the lack of one.
    if "none" in distinct:
        options.append(distinct["none"])
    return {"type": "category", "options": sorted(options)}


def _points_spanning(numbers: Collection[str]) -> list[int]:
    """The smallest scale that holds the whole numbers, and at least 0 and 1, or else 1 and 2."""
    whole = [int(match[1]) for number in numbers if (match := _WHOLE_NUMBER.fullmatch(number))]
    whole += [0, 1] if 0 in whole else [1, 2]
    return list(range(min(whole), max(whole) + 1))


def _read_list(cells: Cells, value: str) -> list[str]:
    try:
        return cells.texts(value) or []
    except ValueError:
        # The fault is reported later, with its row, when the rating itself is read.
        return []
