"""The results about streams and databases."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ragjury._api.results.base import Result
from ragjury._records.diagnosis import Diagnosis
from ragjury._render.console import Document
from ragjury._render.db_health import diagnosis_document
from ragjury._render.notebook import as_html

if TYPE_CHECKING:
    from pandas import DataFrame


class StreamToken(Result):
    """A stream's new token. It is a secret, so printing the result does not show it."""

    stream: str
    token: str


class StreamList(Result):
    """Streams with their settings. Its frame has a row for each."""

    streams: list[dict[str, Any]]

    _index = "stream"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.streams


class StreamSummary(Result):
    """A stream's metrics, traffic and feedback over time. Its frame has a row per period."""

    stream: str
    summary: str
    health: str
    missed: list[str]
    whole: dict[str, Any]
    periods: list[dict[str, Any]]
    notes: list[str]

    _index = "start"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        for period in self.periods:
            values = {name: metric["value"] for name, metric in period["metrics"].items()}
            yield values | {key: cell for key, cell in period.items() if key != "metrics"}


class ProblemReports(Result):
    """Users' problem reports on a stream. Its frame has a row for each."""

    reports: list[dict[str, Any]]

    _index = "report"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.reports


class Erasure(Result):
    """What erasing some records removed, or with `erased` false, what it would remove.

    `complete` is false if some records could not be searched for the user, for lack of their key.
    """

    erased: bool
    complete: bool
    records: int
    streams: dict[str, int]
    passages: int
    shared_passages: int
    feedback: int
    labels: int
    comments: int
    cached_replies: int
    golden_cases: dict[str, int]
    runs: dict[str, int]
    judges: list[str]
    unsearchable: int | None
    remains: str | None
    summary: str
    out_of_reach: list[str]


class Drift(Result):
    """Whether two sets of questions differ beyond chance. Its frame has a row per topic."""

    base: str
    current: str
    drifted: bool
    p: float
    distance: float
    topics: list[dict[str, Any]]
    summary: str
    notes: list[str]

    _index = "name"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.topics


class RowCounts(Result):
    """Each table's number of rows, by the table's name. Its frame has a row for each."""

    _index = "table"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return ({"table": table, "rows": rows} for table, rows in self.items())


class ChecksSetup(Result):
    """What is saved to be checked on a database, in the shape of a checks file.

    `replaced` is the set-up that it has just taken the place of, so that a mistake can be undone.
    """

    database: str
    setup: dict[str, Any]
    replaced: dict[str, Any] | None


class CopyEstimate(Result):
    """What trying a fix would copy, and to which server. Its frame has a row for each table."""

    server: str
    rows: int
    bytes: int
    tables: list[dict[str, Any]]

    _index = "name"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.tables


class FixTrial(Result):
    """A fix that was tried on a copy. Its frame has a row per query, before and after."""

    check: str
    subject: str
    fix: str
    proven: bool
    outcome: str
    summary: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    queries: list[dict[str, Any]]
    side_effects: list[dict[str, Any]]

    _index = ("query", "when")

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return (
            {"query": query["name"], "when": when}
            | {key: query[when][key] for key in ("p50", "p95", "examined")}
            for query in self.queries
            for when in ("before", "after")
            if query[when]
        )


class DiagnosisResult(Diagnosis):
    """A `Diagnosis` that can be shown, and turned into JSON or a frame."""

    def to_dict(self) -> dict[str, Any]:
        """Build the document that `ragjury diagnose --json` prints."""
        return dict(self._document)

    def to_frame(self) -> "DataFrame":
        """Tabulate the checks."""
        from pandas import DataFrame

        return DataFrame(map(asdict, self.checks))

    @property
    def _document(self) -> Document:
        return diagnosis_document(self)

    def _repr_html_(self) -> str:
        return as_html(self._document.everything)
