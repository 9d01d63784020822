"""What reviewers are asked, and how their answers become numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ragjury._errors import quote, some
from ragjury._records.metric import Metric

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
# A point of a scale, yes or no, one category, several categories, or a comment.
Answer = int | bool | str | list[str]


@dataclass(frozen=True)
class Measure:
    """A number that a criterion yields. Equal `key`s mean the same question on the same scale."""

    key: str
    metric: Metric
    scale: str
    by_majority: bool = False


class Criterion(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    type: Literal["scale", "yes_no", "category", "categories", "comment"]
    question: str = ""
    anchors: dict[int, str] = Field(default_factory=dict)
    options: tuple[Name, ...] = ()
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

    def check(self, answer: Any) -> None:
        """Raise a `ValueError` unless this is an answer to the criterion."""
        fits, expected = {
            "scale": (
                type(answer) is int and answer in self.anchors,
                f"one of {', '.join(map(str, self.points))}",
            ),
            "yes_no": (isinstance(answer, bool), "yes or no"),
            "category": (answer in self.options, f"one of {some(self.options)}"),
            "categories": (
                isinstance(answer, list) and all(item in self.options for item in answer),
                f"any of {some(self.options)}",
            ),
            "comment": (isinstance(answer, str), "text"),
        }[self.type]
        if not fits:
            raise ValueError(f"{self.name} takes {expected}, not {quote(answer)}.")

    def measured(self, answer: Answer) -> list[tuple[Measure, float]]:
        """A scale or a yes/no is one number. Categories are a 0 or 1 for each option."""
        if isinstance(answer, int):
            low, high = (self.points[0], self.points[-1]) if self.type == "scale" else (0, 1)
            scale = f"{low}to{high}" if self.type == "scale" else "yes_no"
            meaning = f"from {low} to {high}" if self.type == "scale" else "as the share of yes"
            return [(self._measure(self.name, scale, meaning, (low, high)), float(answer))]
        chosen = answer if isinstance(answer, list) else [answer]
        return [
            (
                self._measure(f"{self.name}.{option}", self.type, "by majority", (0, 1)),
                float(option in chosen),
            )
            for option in self.options
        ]

    def _measure(self, name: str, scale: str, meaning: str, bounds: tuple[int, int]) -> Measure:
        metric = Metric(
            name,
            f"rating of {name}, {meaning}.",
            bounds=bounds,
            higher_is_better=self.higher_is_better,
            stage="people",
            headline=not self.options,
        )
        return Measure(f"{name} {scale} {self.higher_is_better}", metric, scale, bool(self.options))


class Rubric(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    guidelines: str = ""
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
        known = some(criterion.name for criterion in self.criteria)
        raise ValueError(f"the rubric has no criterion {quote(name)}; it has {known}.")

    def measured(self, answers: Mapping[str, Answer]) -> list[tuple[Measure, float]]:
        return [pair for name, a in answers.items() for pair in self.criterion(name).measured(a)]
