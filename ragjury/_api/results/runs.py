"""The results that describe runs, their files and their metrics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ragjury._api.results.base import Measurement, Record, Result, named_rows
from ragjury._api.results.verdicts import Difference
from ragjury._records.run import flattened

if TYPE_CHECKING:
    from pandas import DataFrame


class RunSummary(Result):
    """A run's metrics, as `ragjury show` gives them. Its frame has a row per metric."""

    run: str
    cases: int
    distinct_cases: int
    parameters: dict[str, Any]
    note: str
    archived: bool
    is_baseline: bool
    primary: list[str]
    metrics: dict[str, Measurement]
    slices: dict[str, Any]
    repeats: dict[str, Any]
    provenance: dict[str, Any]
    notes: list[str]

    _index = "metric"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return named_rows("metric", self["metrics"])


class RunChange(Result):
    """What renaming, archiving, describing or deleting a run has left of it."""

    run: str
    parameters: dict[str, Any]
    note: str
    archived: bool
    is_baseline: bool


class Archiving(Result):
    """The runs that were archived, or brought back."""

    runs: list[str]
    archived: bool

    _index = "run"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return ({"run": name, "archived": self.archived} for name in self.runs)


class ListedRun(Record):
    """One run of a list. Its `verdict` is against its dataset's baseline, if one is pinned."""

    run: str
    dataset: str
    created: str
    cases: int
    distinct_cases: int
    parameters: dict[str, Any]
    note: str
    archived: bool
    is_baseline: bool
    commit: str | None
    uncommitted_changes: bool | None
    primary: list[str]
    metrics: dict[str, Measurement]
    verdict: str | None


class RunList(Result):
    """The stored runs, oldest first. Its frame is that of `list_runs`."""

    runs: list[ListedRun]

    _index = "run"

    def to_frame(self) -> "DataFrame":
        """Tabulate the runs, as `list_runs` does."""
        from pandas import to_datetime

        frame = super().to_frame().reindex(columns=None if self["runs"] else _RUN_COLUMNS)
        return frame.assign(created=to_datetime(frame["created"], utc=True))

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return _experiment_rows(self["runs"], _RUN_COLUMNS)


_RUN_COLUMNS = (
    "verdict",
    "note",
    "dataset",
    "cases",
    "created",
    "commit",
    "uncommitted_changes",
    "is_baseline",
    "archived",
)


def _experiment_rows(
    runs: Sequence[Mapping[str, Any]], other_columns: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Flatten runs: the parameters, each metric with its interval, and then the other columns."""
    parameters = [dict(flattened(run["parameters"])) for run in runs]
    parameter_names = dict.fromkeys(name for of_run in parameters for name in of_run)
    metric_names = dict.fromkeys(name for run in runs for name in run["metrics"])
    for run, of_run in zip(runs, parameters, strict=True):
        others = {name: run[name] for name in other_columns}
        measured = {}
        for name in metric_names:
            key = f"metrics.{name}" if name == "run" or name in others else name
            for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high")):
                number = run["metrics"].get(name, {}).get(part)
                measured[key + suffix] = float("nan") if number is None else number
        taken = {"run", *others, *measured}
        own = {
            f"parameters.{name}" if name in taken else name: of_run.get(name)
            for name in parameter_names
        }
        yield {"run": run["run"], **own, **measured, **others}


class ParetoRun(Record):
    """A run's quality and cost."""

    run: str
    on_front: bool
    parameters: dict[str, Any]
    metrics: dict[str, Measurement]


class ParetoFront(Result):
    """Quality against cost. Its frame has a row per run, the cheapest first.

    `best` is the run of the highest quality. `choice` is the cheapest run on the front that is not
    clearly worse than it, and `loss` is the paired difference between the two.
    """

    dataset: str
    quality: str
    cost: str
    summary: str
    best: str
    choice: str
    loss: Difference | None
    front: list[str]
    runs: list[ParetoRun]
    warnings: list[str]

    _index = "run"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return _experiment_rows(self["runs"], ["on_front"])


class SideBySide(Result):
    """Several runs' answers and scores. Its frame has a row per case, and two columns per run."""

    runs: list[str]
    metric: str
    differing: Literal["score", "answer"] | None
    shared: int
    summary: str
    cases: list[dict[str, Any]]

    _index = "id"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        for case in self["cases"]:
            row = {"id": case["id"], "question": case["question"]}
            for run, output in case["runs"].items():
                row |= {
                    f"{run}: answer": output["answer"],
                    f"{run}: {self.metric}": output["score"],
                }
            yield row


class Export(Result):
    """A file that was written. Its other keys say what it holds."""

    file: str


class Preview(Result):
    """How files would be read. Its frame has a row per column of each file."""

    files: list[dict[str, Any]]
    cases: int
    distinct_cases: int
    first_cases: list[dict[str, Any]]
    metrics: list[str]
    notes: list[str]
    warnings: list[dict[str, Any]]
    error: str | None

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return (
            {"file": file["file"], **column} for file in self.files for column in file["columns"]
        )


class MappingList(Result):
    """The saved column mappings. Its frame has a row for each."""

    mappings: list[dict[str, Any]]

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.mappings


class MetricList(Result):
    """The metrics that can be asked for, by name. Its frame has a row for each."""

    metrics: dict[str, dict[str, Any]]

    _index = "metric"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return named_rows("metric", self.metrics)
