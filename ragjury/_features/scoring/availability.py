"""Every metric beside one run: its result, or why it has none."""

from dataclasses import dataclass
from enum import Enum, auto

from ragjury._core.workspace import Workspace
from ragjury._features.results import load_results
from ragjury._features.scoring.registry import BoundMetric, list_all_metrics
from ragjury._records.metric import STAGES, Metric
from ragjury._records.run import Result, RunInfo
from ragjury._store import scores


class Absence(Enum):
    """Why a run does not have a metric."""

    MISSING_COLUMNS = auto()
    NO_WEIGHTS = auto()
    NEEDS_JUDGE = auto()
    NOT_ASKED_FOR = auto()


@dataclass(frozen=True)
class Skips:
    """The cases that a metric skipped, and the reason that most of them have.

    `reason` is the one that the evaluator stored. It is `None` for a metric of people's labels,
    which skips the cases that nobody has labelled.
    """

    total: int
    reason: str | None
    with_reason: int


@dataclass(frozen=True)
class MetricAvailability:
    """One metric beside a run: its `result` and `skips` if it was scored, or else its `absence`."""

    metric: Metric
    result: Result | None = None
    skips: Skips | None = None
    absence: Absence | None = None
    missing_columns: tuple[str, ...] = ()

    @property
    def could_be_scored(self) -> bool:
        """Whether the metric is absent only because it was not asked for."""
        return self.absence in (Absence.NEEDS_JUDGE, Absence.NOT_ASKED_FOR)


def metric_availability(workspace: Workspace, run: RunInfo) -> list[MetricAvailability]:
    """List every metric by stage, with the run's own metrics first in each."""
    results = load_results(workspace, run)
    entries = [
        MetricAvailability(result.metric, result, commonest_skip(workspace, result))
        for result in results.values()
    ]
    columns = list(run.columns)
    if not any(column.startswith("expected_") for column in columns):
        # The label metrics are named after a column, so an example one shows that they exist.
        columns.append("expected_X")
    for bound_metric in list_all_metrics(workspace.settings, columns):
        if bound_metric.metric.name not in results:
            entries.append(_absent(bound_metric, run))
    return sorted(entries, key=lambda entry: STAGES.index(entry.metric.stage))


def commonest_skip(workspace: Workspace, result: Result) -> Skips | None:
    """Find why a metric most often skipped a case. Return `None` if it skipped none."""
    total = result.aggregate.skipped
    if not total:
        return None
    if result.source.from_labels:
        return Skips(total, None, total)
    with workspace.read() as tx:
        if reason := scores.sole_reason(tx, result.source.id, "skipped"):
            return Skips(total, reason, total)
        reason, count = scores.commonest_reason(tx, result.source.id, "skipped")
    return Skips(total, reason, count)


def _absent(bound_metric: BoundMetric, run: RunInfo) -> MetricAvailability:
    metric = bound_metric.metric
    missing = tuple(column for column in metric.requires if column not in run.columns)
    if missing:
        absence = Absence.MISSING_COLUMNS
    elif bound_metric.is_composite and not bound_metric.settings["weights"]:
        absence = Absence.NO_WEIGHTS
    elif bound_metric.is_judged:
        absence = Absence.NEEDS_JUDGE
    else:
        absence = Absence.NOT_ASKED_FOR
    return MetricAvailability(metric, absence=absence, missing_columns=missing)
