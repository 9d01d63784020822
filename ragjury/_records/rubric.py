"""What reviewers are asked, and how their answers become numbers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ragjury._formatting import format_list, short_repr
from ragjury._records.metric import Metric

# The judging page has a key for each.
MAX_CHOICES = 20

Words = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]
Name = Annotated[Words, StringConstraints(min_length=1, max_length=100)]
# A point of a scale, yes or no, one category, several categories, or a comment.
Answer = int | bool | str | list[str]


@dataclass(frozen=True)
class Measure:
    """A number that a criterion yields. Equal `key`s mean the same question on the same scale."""

    key: str
    metric: Metric
    by_majority: bool = False


class Criterion(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    type: Literal["scale", "yes_no", "category", "categories", "comment"]
    question: Words = ""
    anchors: dict[int, Words] = Field(default_factory=dict, max_length=MAX_CHOICES)
    options: tuple[Name, ...] = Field(default=(), max_length=MAX_CHOICES)
    higher_is_better: bool = True
    optional: bool = False

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        points = sorted(self.anchors)
        if self.type == "scale":
            if len(points) < 2 or points[-1] - points[0] + 1 != len(points):
                raise ValueError("a scale needs an anchor for each of two or more points in a row")
        elif points:
            raise ValueError("only a scale has anchors")
        if self.type in ("category", "categories"):
            if len({option.casefold() for option in self.options}) < max(2, len(self.options)):
                raise ValueError("categories need two or more options, all different")
        elif self.options:
            raise ValueError("only categories have options")
        return self

    @property
    def points(self) -> list[int]:
        return sorted(self.anchors)

    @property
    def choices(self) -> list[tuple[Answer, str]]:
        """Each answer that can be picked, and its words."""
        if self.type == "yes_no":
            return [(True, "Yes"), (False, "No")]
        return [*sorted(self.anchors.items()), *((option, option) for option in self.options)]

    def check(self, answer: Any) -> None:
        """Raise a `ValueError` unless this is an answer to the criterion."""
        fits, expected = {
            "scale": (
                type(answer) is int and answer in self.anchors,
                f"one of {', '.join(map(str, self.points))}",
            ),
            "yes_no": (isinstance(answer, bool), "yes or no"),
            "category": (answer in self.options, f"one of {format_list(self.options)}"),
            "categories": (
                isinstance(answer, list) and all(item in self.options for item in answer),
                f"any of {format_list(self.options)}",
            ),
            "comment": (isinstance(answer, str), "text"),
        }[self.type]
        if not fits:
            raise ValueError(f"{self.name} takes {expected}, not {short_repr(answer)}.")

    def measured(self, answer: Answer) -> list[tuple[Measure, float]]:
        """A scale or a yes/no is one number. Categories are a 0 or 1 for each option."""
        if isinstance(answer, int):
            low, high = (self.points[0], self.points[-1]) if self.type == "scale" else (0, 1)
            meaning = f"from {low} to {high}" if self.type == "scale" else "as the share of yes"
            return [(self._measure(self.name, meaning, (low, high)), float(answer))]
        chosen = answer if isinstance(answer, list) else [answer]
        return [
            (
                self._measure(f"{self.name}.{option}", f"{option} by majority", (0, 1)),
                float(option in chosen),
            )
            for option in self.options
        ]

    def _measure(self, name: str, meaning: str, bounds: tuple[int, int]) -> Measure:
        metric = Metric(
            name,
            f"answer to “{self.question or self.name}”, {meaning}.",
            unit=f"of {bounds[1]}" if self.type == "scale" else "",
            bounds=bounds,
            higher_is_better=self.higher_is_better,
            stage="people",
            headline=not self.options,
        )
        # Labels given under other words or anchors meant something else, and are not pooled.
        wording = self.model_dump_json(exclude={"optional"})
        key = hashlib.sha256(f"{name} {wording}".encode()).hexdigest()[:32]
        return Measure(key, metric, bool(self.options))


def in_words(answer: Answer) -> str:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return ", ".join(answer) or "none" if isinstance(answer, list) else str(answer)


class Rubric(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    guidelines: Words = ""
    criteria: tuple[Criterion, ...]

    @model_validator(mode="after")
    def _has_distinct_criteria(self) -> Self:
        names = [criterion.name.casefold() for criterion in self.criteria]
        if not names or len(set(names)) < len(names):
            raise ValueError("a rubric needs one or more criteria, each with its own name")
        return self

    def criterion(self, name: str) -> Criterion:
        for criterion in self.criteria:
            if criterion.name.casefold() == name.casefold():
                return criterion
        known = format_list(criterion.name for criterion in self.criteria)
        raise ValueError(f"the rubric has no criterion {short_repr(name)}; it has {known}.")

    def check(self, answers: Mapping[str, Any], *, whole: bool) -> None:
        """Raise a `ValueError` unless these are answers to it; if `whole`, to all that it needs."""
        names = [criterion.name for criterion in self.criteria]
        if strays := [name for name in answers if name not in names]:
            raise ValueError(f"the rubric has no criterion {format_list(strays)}.")
        for criterion in self.criteria:
            if criterion.name in answers:
                criterion.check(answers[criterion.name])
            elif whole and not criterion.optional:
                raise ValueError(f"{criterion.name} has no answer.")

    def measured(self, answers: Mapping[str, Answer]) -> list[tuple[Measure, float]]:
        return [pair for name, a in answers.items() for pair in self.criterion(name).measured(a)]
