"""The results that say whether a run is better, whether it passes, and where it fails."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ragjury._api.results.base import Estimate, Measurement, Record, Result, named_rows
from ragjury._api.results.comments import RunComments
from ragjury._render.console import describe_replaced
from ragjury._render.notebook import as_html

if TYPE_CHECKING:
    from pandas import DataFrame

# These test a dict's truth to learn whether it is empty, and offer no hook to tell them otherwise.
_MODULES_THAT_TEST_FOR_EMPTY = ("json.encoder", "simplejson.encoder", "pandas.core.series")


class Difference(Record):
    """How one metric differs between two runs: the candidate's value less the base's."""

    base: float | None
    candidate: float | None
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    adjusted_p: float | None
    pairs: int
    wins: int
    ties: int
    losses: int
    verdict: Literal["better", "worse", "inconclusive"]
    detectable: float | None
    summary: str


class SettingChange(Record):
    """A setting that differs between two runs. Its value is `None` in a run that lacks it."""

    setting: str
    base: str | None
    candidate: str | None


class Comparison(Result):
    """The verdict on one run against another. Its frame has a row per metric."""

    base: str
    candidate: str
    changes: list[SettingChange]
    verdict: Literal["better", "worse", "mixed", "inconclusive"]
    summary: str
    primary: list[str]
    pairs: int
    metrics: dict[str, Difference]
    slices: dict[str, Any]
    warnings: list[str]

    _index = "metric"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        rows = named_rows("metric", self["metrics"])
        return sorted(
            (row | {"primary": row["metric"] in self.primary} for row in rows),
            key=lambda row: not row["primary"],
        )


class GateCheck(Estimate):
    """One check of the gate. The figures are there if it is a threshold that was measured."""

    title: str
    status: str
    fails: bool
    detail: str
    metric: str | None
    at_least: float | None
    at_most: float | None


class GateResult(Result):
    """Whether a run passes. It is true exactly when it does. Its frame has a row per check."""

    run: str
    passed: bool
    summary: str
    scope: str
    checks: list[GateCheck]
    baseline: Comparison | None
    warnings: list[str]
    notes: list[str]

    def __bool__(self) -> bool:
        # Without this exception, `json.dump` would write the result of a failed gate as `{}`.
        caller = sys._getframe(1).f_globals.get("__name__")
        if caller in _MODULES_THAT_TEST_FOR_EMPTY:
            return len(self) > 0
        return bool(self.get("passed"))

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.checks


class FailureCause(Estimate):
    """The cases that fail for one cause, and their share of those that were checked."""

    cases: int
    distinct_cases: int
    ids: list[str]
    tools: dict[str, int]


class Failures(Result):
    """A run's failing cases. Its frame has a row per cause."""

    run: str
    summary: str
    checked: int
    failing: int
    causes: dict[str, FailureCause]
    comments: RunComments
    weak_slices: list[dict[str, Any]]
    advice: list[str]
    notes: list[str]

    _index = "cause"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return named_rows("cause", self["causes"])


class SafetyReport(Result):
    """What the safety checks flagged in a run. Its frame has a row per flagged case."""

    run: str
    summary: str
    cases: int
    screened: int
    checks: dict[str, Measurement]
    flagged: list[dict[str, Any]]
    notes: list[str]

    _index = "id"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.flagged


class _ReportPaths(NamedTuple):
    html: Path
    json: Path


class ReportFiles(_ReportPaths):
    """The two files of a report. `replaced` has those that were there before."""

    replaced: Sequence[Path] = ()

    def to_frame(self) -> "DataFrame":
        """Tabulate the files."""
        from pandas import DataFrame

        return DataFrame({"path": list(self)}, index=list(self._fields))

    def _lines(self) -> list[str]:
        replaced = (describe_replaced(str(path)) for path in self.replaced)
        return [f"Wrote {self.html} and {self.json}.", *replaced]

    def _repr_html_(self) -> str:
        return as_html(self._lines())


class Study(Result):
    """A study's rounds and its outcome. Its frame has a row per round."""

    study: str
    state: Literal["running", "interrupted", "done"]
    summary: str
    gain: bool
    parameters: dict[str, Any]
    final: dict[str, Any] | None
    rounds: list[dict[str, Any]]
    notes: list[str]

    _index = "number"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.rounds
