"""Acceptance criteria: the schema of a criteria file, and where it is loaded from."""

import math
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from ragjury._core.settings import Settings
from ragjury._paths import bundled
from ragjury._readers.documents import StrictModel, read_document, validated
from ragjury._records.metric import Aggregate, Metric

# A file, a dict of the same shape, a list of criteria, or None for the configured ones.
CriteriaSource = str | os.PathLike[str] | dict[str, Any] | list[dict[str, Any]] | None


def _as_tag_value(value: Any) -> Any:
    """A tag's values are text, but TOML lets one write `answerable = false` or `level = 2`."""
    return str(value).lower() if isinstance(value, bool | int) else value


class Threshold(StrictModel):
    """A limit on one `metric`, or on the mean of several metrics by their `weights`."""

    metric: str = ""
    weights: dict[str, Annotated[float, Field(gt=0, le=1e9)]] = Field(default_factory=dict)
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_one_measure_and_one_limit(self) -> Self:
        if bool(self.metric) == bool(self.weights):
            raise ValueError("give either a metric or weights")
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give either at_least or at_most")
        return self

    @classmethod
    def on(cls, metric: Metric, limit: float) -> Self:
        """Make the threshold that a metric meets by being at least as good as `limit`."""
        if metric.higher_is_better:
            return cls(metric=metric.name, at_least=limit)
        return cls(metric=metric.name, at_most=limit)

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that it reads."""
        return list(self.weights) if self.weights else [self.metric]

    @property
    def limit(self) -> float:
        if self.at_least is not None:
            return self.at_least
        return self.at_most or 0.0

    def admits(self, value: float) -> bool:
        """Whether a value meets the threshold. One that is equal but for rounding does."""
        if math.isclose(value, self.limit, rel_tol=1e-9):
            return True
        return value > self.limit if self.at_least is not None else value < self.limit

    def __str__(self) -> str:
        side = "at most" if self.at_least is None else "at least"
        return f"{side} {self.limit:,.12g}"


class GateCriterion(StrictModel):
    """A requirement that is met if any of its thresholds is.

    It applies to the whole run, to one `slice`, or to `each` of the slices of a tag. Its `stand_in`
    is checked instead on a run that was not scored with any of its metrics.
    """

    title: str
    any_of: tuple[Threshold, ...] = Field(min_length=1)
    slice: dict[str, Annotated[str, BeforeValidator(_as_tag_value)]] = Field(default_factory=dict)
    each: str | None = None
    stand_in: Threshold | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, content: Any) -> Any:
        """Allow a single threshold's keys in the criterion itself, and a missing title."""
        if not isinstance(content, dict):
            return content
        inline = {key: value for key, value in content.items() if key in Threshold.model_fields}
        criterion = {key: value for key, value in content.items() if key not in inline}
        if inline and "any_of" in criterion:
            raise ValueError(f"{next(iter(inline))} belongs inside any_of")
        criterion.setdefault("any_of", [inline])
        criterion.setdefault("title", _default_title(criterion["any_of"]))
        return criterion

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that its thresholds read."""
        names = (name for threshold in self.any_of for name in threshold.metrics)
        return list(dict.fromkeys(names))

    def by_its_stand_in(self) -> Self:
        """The same criterion, with its stand-in as the only threshold."""
        assert self.stand_in
        title = self.title
        if title == _default_title([threshold.model_dump() for threshold in self.any_of]):
            title = _default_title([self.stand_in.model_dump()])
        return self.model_copy(update={"title": title, "any_of": (self.stand_in,)})


def _default_title(thresholds: Any) -> str:
    """The names of the thresholds' metrics. The thresholds have not been validated yet."""
    if not isinstance(thresholds, list | tuple):
        return ""
    return " or ".join(
        str(threshold.get("metric") or "weighted mean")
        for threshold in thresholds
        if isinstance(threshold, dict)
    )


class BaselineRules(StrictModel):
    """What may not get worse than in a baseline run."""

    # The metrics to compare. The default is all that both runs have.
    metrics: tuple[str, ...] = ()
    # By metric, a loss that is too small to matter.
    tolerance: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    # The share by which time, tokens or cost may rise, where `tolerance` does not name the metric.
    resource_tolerance: float = Field(default=0.2, ge=0)


class GateCriteria(StrictModel):
    """All that a criteria file says."""

    criteria: tuple[GateCriterion, ...] = ()
    baseline: BaselineRules = BaselineRules()
    # Beyond this share of errors, the cases that did get a score say too little about the rest.
    max_error_rate: float = Field(
        default=0.05, ge=0, lt=1, validation_alias=AliasChoices("max_error_rate", "most_errors")
    )
    # The share of the cases that must have a value, where only the system decides whether they do.
    min_coverage: float = Field(
        default=0.5, ge=0, le=1, validation_alias=AliasChoices("min_coverage", "least_scored")
    )

    @model_validator(mode="after")
    def _requires_something(self) -> Self:
        if not self.criteria and not self.has_baseline_rules:
            raise ValueError("give at least one of [[criteria]], or a [baseline]")
        return self

    @property
    def has_baseline_rules(self) -> bool:
        """Whether the file has a [baseline] table, even an empty one."""
        return "baseline" in self.model_fields_set

    def is_incomplete(self, aggregate: Aggregate) -> bool:
        """Whether a metric has pending scores, or more errors than `max_error_rate` allows."""
        attempted = aggregate.scored + aggregate.errors
        return aggregate.pending != 0 or aggregate.errors > self.max_error_rate * attempted


def load_criteria(settings: Settings, source: CriteriaSource = None) -> tuple[GateCriteria, bool]:
    """Load the criteria, and tell whether they are the user's own and not the built-in ones."""
    if isinstance(source, list):
        source = {"criteria": source}
    if isinstance(source, dict):
        return validated(source, GateCriteria, "criteria"), True
    path = settings.criteria if source is None else Path(source).expanduser()
    if path is None:
        return read_document(bundled("data", "acceptance.toml"), GateCriteria), False
    return read_document(path, GateCriteria), True
