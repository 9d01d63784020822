"""The results of the judge workbench."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._api.results.base import Estimate, Measurement, Record, Result


class JudgeList(Result):
    """The named judges. Its frame has a row for each."""

    judges: list[dict[str, Any]]

    _index = "judge"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.judges


class PartAgreement(Record):
    """A version against the labels of one part. `confusion` has labels in rows, by `classes`."""

    labels: int
    judged: int
    errors: int
    too_few_labels: bool
    kappa: Estimate
    true_positive_rate: Estimate
    true_negative_rate: Estimate
    confusion: list[list[int]]


class VersionComparison(Record):
    """A paired test of two versions' kappas on the test part."""

    base: int
    candidate: int
    labels: int
    verdict: str
    base_kappa: float
    candidate_kappa: float
    difference: Estimate
    p: float


class JudgeReport(Result):
    """A judge's version, and its agreement with the labels. Its frame has a row for each part."""

    judge: str
    version: int
    in_force: int
    summary: str
    instructions: str
    model: str
    examples: list[dict[str, Any]]
    versions: list[dict[str, Any]]
    classes: list[Any]
    development: PartAgreement | None
    test: PartAgreement | None
    between_reviewers: Estimate
    looks: int
    comparison: VersionComparison | None
    recommended: int | None
    warnings: list[str]

    _index = "part"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        for name in ("development", "test"):
            if part := self[name]:
                counts = {key: part[key] for key in ("labels", "judged", "errors")}
                rates = {
                    key: part[key]["value"]
                    for key in ("kappa", "true_positive_rate", "true_negative_rate")
                }
                ends = {f"kappa_{end}": part["kappa"][end] for end in ("low", "high")}
                yield {"part": name, **counts, **rates, **ends}


class JudgeDiff(Result):
    """What differs between two versions, and which agrees better on the test part."""

    changes: list[str]
    comparison: VersionComparison | None


class Disagreements(Result):
    """Where a version differs from the development part. Its frame has a row for each item."""

    version: int
    judged: int
    disagreements: list[dict[str, Any]]

    _index = "item"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.disagreements


class Lesson(Result):
    """What came of learning. `improved` means that the `proposed` version won on the test part."""

    summary: str
    improved: bool
    outcome: str
    base: int
    proposed: int | None
    comparison: VersionComparison | None
    notes: list[str]


class JudgeBias(Result):
    """A version's probes for bias. One that could not be made is `None`."""

    summary: str
    length: Estimate | None
    changed_by_order: Estimate | None
    favours_first: Estimate | None
    consistency: Estimate | None


class Preference(Result):
    """The candidate's win rate against the base. Its frame has a row for each judged case."""

    summary: str
    preferred: str | None
    win_rate: Measurement
    wins: int
    ties: int
    losses: int
    flips: int
    cases: list[dict[str, Any]]

    _index = "id"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.cases
