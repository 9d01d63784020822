"""Rubrics: what reviewers are asked, and how their answers become numbers."""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ragjury._formatting import format_list, short_repr
from ragjury._records.metric import Metric

# The annotation page has a key for each choice.
MAX_CHOICES = 20
MAX_NAME_LENGTH = 100

Words = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]
Name = Annotated[Words, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
# A point of a scale, yes or no, one category, several categories, or a comment.
Answer = int | bool | str | list[str]


@dataclass(frozen=True)
class Measure:
    """A number that a criterion yields. Equal keys mean the same question on the same scale."""

    key: str
    metric: Metric
    # What is measured, as words that can follow "The judge's": answer to “Is it right?”, ...
    phrase: str
    # Whether the reviewers' values are combined by their majority, rather than by their mean.
    by_majority: bool = False


class Criterion(BaseModel):
    """One question of a rubric, with the answers that it takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: Name
    type: Literal["scale", "yes_no", "category", "categories", "comment"]
    question: Words = ""
    anchors: dict[int, Words] = Field(default_factory=dict, max_length=MAX_CHOICES)
    options: tuple[Name, ...] = Field(default=(), max_length=MAX_CHOICES)
    higher_is_better: bool = True
    optional: bool = False

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        points = self.points
        if self.type == "scale":
            if len(points) < 2 or points[-1] - points[0] + 1 != len(points):
                raise ValueError("a scale needs an anchor for each of two or more points in a row")
        elif points:
            raise ValueError("only a scale has anchors")

        if self.type in ("category", "categories"):
            distinct = {option.casefold() for option in self.options}
            if len(distinct) < 2 or len(distinct) < len(self.options):
                raise ValueError("categories need two or more options, all different")
        elif self.options:
            raise ValueError("only categories have options")
        return self

    @property
    def points(self) -> list[int]:
        """The points of a scale, from the lowest. Other types have none."""
        return sorted(self.anchors)

    @property
    def choices(self) -> list[tuple[Answer, str]]:
        """Each answer that can be picked, with the text that is shown for it."""
        if self.type == "yes_no":
            return [(True, "Yes"), (False, "No")]
        if self.type == "scale":
            return [(point, self.anchors[point]) for point in self.points]
        return [(option, option) for option in self.options]

    @property
    def measures(self) -> list[Measure]:
        """The numbers that it yields, which are the same for every answer. A comment has none."""
        return [measure for answer, _ in self.choices[:1] for measure, _ in self.measured(answer)]

    def check(self, answer: Any) -> None:
        """Raise a `ValueError` unless this is an answer to the criterion."""
        if self.type == "scale":
            # Not `isinstance`, which would take True for the point 1.
            fits = type(answer) is int and answer in self.anchors
            expected = f"one of {', '.join(map(str, self.points))}"
        elif self.type == "yes_no":
            fits = isinstance(answer, bool)
            expected = "yes or no"
        elif self.type == "category":
            fits = answer in self.options
            expected = f"one of {format_list(self.options)}"
        elif self.type == "categories":
            fits = isinstance(answer, list) and all(option in self.options for option in answer)
            expected = f"any of {format_list(self.options)}"
        else:
            fits = isinstance(answer, str)
            expected = "text"
        if not fits:
            raise ValueError(f"{self.name} takes {expected}, not {short_repr(answer)}.")

    def measured(self, answer: Answer) -> list[tuple[Measure, float]]:
        """An answer as numbers: one for a scale or a yes/no, and a 0 or 1 for each category."""
        if isinstance(answer, int):
            if self.type == "scale":
                low, high = self.points[0], self.points[-1]
                measure = self._measure(self.name, f"from {low} to {high}", (low, high))
            else:
                measure = self._measure(self.name, "as the share of yes", (0, 1))
            return [(measure, float(answer))]

        chosen = answer if isinstance(answer, list) else [answer]
        values = []
        for option in self.options:
            measure = self._measure(f"{self.name}.{option}", option, (0, 1))
            values.append((measure, float(option in chosen)))
        return values

    def _measure(self, name: str, how_counted: str, bounds: tuple[int, int]) -> Measure:
        phrase = f"answer to “{self.question or self.name}”, {how_counted}"
        by_majority = bool(self.options)
        metric = Metric(
            name,
            f"{phrase} by majority." if by_majority else f"{phrase}.",
            unit=f"of {bounds[1]}" if self.type == "scale" else "",
            bounds=bounds,
            higher_is_better=self.higher_is_better,
            stage="people",
            headline=not self.options,
        )
        # Labels given under other words or anchors meant something else, and are not pooled.
        wording = self.model_dump_json(exclude={"optional"})
        key = hashlib.sha256(f"{name} {wording}".encode()).hexdigest()[:32]
        return Measure(key, metric, phrase, by_majority)


def _is_blank(answer: Answer) -> bool:
    """Whether an answer is a text of nothing but white space and invisible characters."""
    return isinstance(answer, str) and all(
        character.isspace() or unicodedata.category(character) in ("Cc", "Cf")
        for character in answer
    )


def in_words(answer: Answer) -> str:
    """An answer to a criterion as text."""
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if isinstance(answer, list):
        return ", ".join(answer) or "none"
    return str(answer)


class Rubric(BaseModel):
    """The criteria that reviewers answer for each item, and the guidelines that they follow."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: Name
    guidelines: Words = ""
    criteria: tuple[Criterion, ...]

    @model_validator(mode="after")
    def _has_distinct_criteria(self) -> Self:
        names = [criterion.name.casefold() for criterion in self.criteria]
        if not names:
            raise ValueError("a rubric needs one or more criteria")
        if shared := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two criteria are named {short_repr(shared[0])}")
        return self

    def criterion(self, name: str) -> Criterion:
        """The criterion of this name, in upper or lower case. Raises a `ValueError` if none."""
        for criterion in self.criteria:
            if criterion.name.casefold() == name.casefold():
                return criterion
        names = format_list(criterion.name for criterion in self.criteria)
        raise ValueError(f"the rubric has no criterion {short_repr(name)}; it has {names}.")

    @property
    def comment_criteria(self) -> list[str]:
        """The names of the criteria that take free text."""
        return [criterion.name for criterion in self.criteria if criterion.type == "comment"]

    def without_comments(self, answers: Mapping[str, Any]) -> dict[str, Any]:
        """A label's answers, but for those that are free text."""
        free_text = self.comment_criteria
        return {name: answer for name, answer in answers.items() if name not in free_text}

    def check(self, answers: Mapping[str, Any], *, whole: bool) -> None:
        """Raise a `ValueError` unless these are answers to the rubric.

        With `whole`, every criterion that is not optional must have an answer that is not blank.
        """
        names = [criterion.name for criterion in self.criteria]
        if unknown := [name for name in answers if name not in names]:
            raise ValueError(f"the rubric has no criterion {format_list(unknown)}.")
        for criterion in self.criteria:
            is_required = whole and not criterion.optional
            if criterion.name in answers:
                criterion.check(answers[criterion.name])
                if is_required and _is_blank(answers[criterion.name]):
                    raise ValueError(f"{criterion.name} needs an answer that is not blank.")
            elif is_required:
                raise ValueError(f"{criterion.name} has no answer.")

    def measured(self, answers: Mapping[str, Answer]) -> list[tuple[Measure, float]]:
        """A label's answers as numbers."""
        values = []
        for name, answer in answers.items():
            values += self.criterion(name).measured(answer)
        return values
