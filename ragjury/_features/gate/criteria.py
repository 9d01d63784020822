"""Acceptance criteria, as a file gives them."""

import math
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ragjury._core.settings import Settings
from ragjury._paths import bundled
from ragjury._readers.documents import read_document, validated
from ragjury._records.metric import Metric

# TOML has `answerable = false` and `level = 2`, where a slice has text.
_SliceValue = Annotated[
    str,
    BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool | int) else v),
]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Threshold(_Strict):
    """On one `metric`, or on the mean of several by their `weights`."""

    metric: str = ""
    weights: dict[str, Annotated[float, Field(gt=0, le=1e9)]] = Field(default_factory=dict)
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_one_of_each(self) -> Self:
        if bool(self.metric) == bool(self.weights):
            raise ValueError("give either a metric or weights")
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give either at_least or at_most")
        return self

    @classmethod
    def on(cls, metric: Metric, limit: float) -> Self:
        side = "at_least" if metric.higher_is_better else "at_most"
        return cls.model_validate({"metric": metric.name, side: limit})

    @property
    def metrics(self) -> list[str]:
        return list(self.weights or [self.metric])

    @property
    def limit(self) -> float:
        return self.at_least if self.at_least is not None else self.at_most or 0.0

    def admits(self, value: float) -> bool:
        is_within = value > self.limit if self.at_least is not None else value < self.limit
        return is_within or math.isclose(value, self.limit, rel_tol=1e-9)

    def __str__(self) -> str:
        return f"at {'most' if self.at_least is None else 'least'} {self.limit:,g}"


class GateCriterion(_Strict):
    """Met where any threshold is: on the whole run, on one `slice`, or on `each` of a tag's."""

    title: str
    any_of: tuple[Threshold, ...] = Field(min_length=1)
    slice: dict[str, _SliceValue] = Field(default_factory=dict)
    each: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_short(cls, given: Any) -> Any:
        """One threshold may stand in the criterion itself, and the title may be left out."""
        if not isinstance(given, dict):
            return given
        own = {key: value for key, value in given.items() if key in Threshold.model_fields}
        whole = {key: value for key, value in given.items() if key not in own}
        if own and "any_of" in whole:
            raise ValueError(f"{next(iter(own))} belongs inside any_of")
        thresholds = whole.setdefault("any_of", [own])
        listed = thresholds if isinstance(thresholds, list | tuple) else []
        names = (t.get("metric", "weighted mean") for t in listed if isinstance(t, dict))
        return {"title": " or ".join(map(str, names))} | whole


class BaselineRules(_Strict):
    # Those that must not get worse. The default is all that both runs have.
    metrics: tuple[str, ...] = ()
    # By metric, a loss that is too small to matter.
    tolerance: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)


class GateCriteria(_Strict):
    criteria: tuple[GateCriterion, ...] = ()
    baseline: BaselineRules = BaselineRules()
    # Beyond this share of errors, the cases that did get a score say too little about the rest.
    most_errors: float = Field(default=0.05, ge=0, lt=1)
    # The share of the cases that must have a value, where only the system decides whether they do.
    least_scored: float = Field(default=0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.criteria and "baseline" not in self.model_fields_set:
            raise ValueError("give at least one of [[criteria]], or a [baseline]")
        return self


CriteriaSource = str | os.PathLike[str] | dict[str, Any] | list[dict[str, Any]] | None


def load_criteria(settings: Settings, given: CriteriaSource = None) -> tuple[GateCriteria, bool]:
    """The criteria, and whether they are the user's own."""
    if isinstance(given, dict | list):
        content = given if isinstance(given, dict) else {"criteria": given}
        return validated(content, GateCriteria, "criteria"), True
    own = settings.criteria if given is None else Path(given).expanduser()
    return read_document(own or bundled("data", "acceptance.toml"), GateCriteria), own is not None
