"""A run against the acceptance criteria."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ragjury._core.settings import Settings
from ragjury._paths import bundled
from ragjury._readers.documents import read_document
from ragjury._records.run import Result

Status = Literal["met", "missed", "incomplete"]

# Beyond this share of errors, the cases that did get a score say too little about the rest.
_MOST_ERRORS = 0.05


class Threshold(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    metric: str
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.at_least is None) == (self.at_most is None):
            raise ValueError("give either at_least or at_most")
        return self

    @property
    def limit(self) -> float:
        return self.at_least if self.at_least is not None else self.at_most or 0.0

    def admits(self, value: float) -> bool:
        is_within = value > self.limit if self.at_least is not None else value < self.limit
        return is_within or math.isclose(value, self.limit, rel_tol=1e-9)


class Criterion(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    any_of: tuple[Threshold, ...] = Field(min_length=1)


class _CriteriaFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    criteria: tuple[Criterion, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Finding:
    """A criterion's outcome, by the threshold that decided it."""

    title: str
    threshold: Threshold
    result: Result
    status: Status

    @property
    def is_close(self) -> bool:
        """Whether the interval holds the threshold, so that other cases could turn the outcome."""
        found, limit = self.result.aggregate, self.threshold.limit
        if limit in self.result.metric.bounds:
            return False
        return found.low is None or found.high is None or found.low < limit < found.high


@dataclass(frozen=True)
class Assessment:
    """`findings` start with what went wrong."""

    findings: list[Finding]
    not_measured: list[Criterion]

    @property
    def met(self) -> int:
        return sum(finding.status == "met" for finding in self.findings)


def load_criteria(settings: Settings) -> tuple[Criterion, ...]:
    path = settings.criteria or bundled("data", "acceptance.toml")
    return read_document(path, _CriteriaFile).criteria


def assess(criteria: tuple[Criterion, ...], results: Mapping[str, Result]) -> Assessment:
    findings, not_measured = [], []
    for criterion in criteria:
        candidates = [
            Finding(criterion.title, threshold, results[threshold.metric], status)
            for threshold in criterion.any_of
            if threshold.metric in results
            if (status := _status(threshold, results[threshold.metric]))
        ]
        if candidates:
            findings.append(
                min(candidates, key=lambda f: (f.status != "met", f.status == "missed"))
            )
        else:
            not_measured.append(criterion)
    return Assessment(sorted(findings, key=lambda f: f.status == "met"), not_measured)


def _status(threshold: Threshold, result: Result) -> Status | None:
    found = result.aggregate
    if found.pending or found.errors > _MOST_ERRORS * (found.scored + found.errors):
        return "incomplete"
    if found.value is None:
        return None
    return "met" if threshold.admits(found.value) else "missed"
