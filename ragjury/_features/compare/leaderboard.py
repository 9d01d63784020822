"""The leaderboard: the runs on one dataset, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    PrimaryMetrics,
    choose_primary,
    load_data_shape,
    results_by_run,
)
from ragjury._records.metric import MAX_PRIMARY_METRICS, STAGES, WORD_SIGNALS, Metric
from ragjury._records.run import Result, RunInfo

# With fewer values than this, a metric says too little about a run.
_MIN_SCORED = 20
_NEARLY_ALWAYS = 0.9
_MAX_COLUMNS = MAX_PRIMARY_METRICS + 1


class LeaderboardWarningKind(Enum):
    """A reason why a leaderboard's runs may not be comparable."""

    DIFFERENT_DATASET_VERSIONS = auto()
    DIFFERENT_CASE_COUNTS = auto()
    DIFFERENT_METRIC_SETTINGS = auto()
    ANSWERS_EQUAL_REFERENCES = auto()
    PENDING_SCORES = auto()


@dataclass(frozen=True)
class LeaderboardWarning:
    """A reason to doubt a leaderboard, and the names of the runs or metrics that it concerns."""

    kind: LeaderboardWarningKind
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Leaderboard:
    """The runs on one dataset, oldest first, and their results by run name and metric name."""

    runs: Sequence[RunInfo]
    results: dict[str, dict[str, Result]]
    # Those of the run that the leaderboard was built for.
    primary: PrimaryMetrics
    # The names of the runs whose answers are the references themselves.
    reference_runs: Sequence[str]
    # Those of them whose references are long. A perfect system may well give short ones verbatim.
    copied_runs: Sequence[str]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that have a value in some run, by name and in the order of their stages."""
        measured = {
            name: result.metric
            for run in reversed(self.runs)
            for name, result in self.results[run.name].items()
            if result.aggregate.value is not None
        }
        by_stage = sorted(measured.values(), key=lambda metric: STAGES.index(metric.stage))
        return {metric.name: metric for metric in by_stage}

    @property
    def default_metric(self) -> str | None:
        """The metric to rank by: the first primary one, preferring one that every run has."""
        preferred = [self.primary.first, *self.primary.lead(self.metrics)]
        measured = [name for name in preferred if name and name in self.metrics]
        in_every_run = [
            name
            for name in measured
            if name in self.primary.names and len(self.measured(name)) == len(self.runs)
        ]
        return next(iter(in_every_run or measured), None)

    def columns(self, ranked_by: str) -> list[Metric]:
        """The ranking metric and the primary ones, and then people's ratings as they fit."""
        metrics = self.metrics
        rated = [m.name for m in metrics.values() if m.stage == "people" and m.headline]
        names = dict.fromkeys([ranked_by, *self.primary.names, *rated])
        return [metrics[name] for name in names if name in metrics][:_MAX_COLUMNS]

    def measured(self, metric: str) -> list[tuple[RunInfo, Result]]:
        """The runs that have a value of this metric, each with its result, oldest first."""
        measured = []
        for run in self.runs:
            result = self.results[run.name].get(metric)
            if result and result.aggregate.value is not None:
                measured.append((run, result))
        return measured

    def left_out(self, metric: str) -> Sequence[str]:
        """The names of the runs that take no rank, since they are copies and not systems."""
        has_system = any(run.name not in self.copied_runs for run, _ in self.measured(metric))
        return self.copied_runs if has_system else []

    def ranked(self, metric: str) -> list[tuple[RunInfo, Result]]:
        """The systems that have a value of this metric: best first, and newest among equals."""
        sign = -1 if self.metrics[metric].higher_is_better else 1
        left_out = self.left_out(metric)
        newest_first = [
            (run, result)
            for run, result in reversed(self.measured(metric))
            if run.name not in left_out
        ]
        return sorted(newest_first, key=lambda entry: sign * (entry[1].aggregate.value or 0))

    def warnings(self) -> list[LeaderboardWarning]:
        """List the reasons why these runs may not be comparable."""
        warnings = []
        if len({run.version_id for run in self.runs}) > 1:
            warnings.append(LeaderboardWarning(LeaderboardWarningKind.DIFFERENT_DATASET_VERSIONS))
        elif len({run.distinct_cases for run in self.runs}) > 1:
            warnings.append(LeaderboardWarning(LeaderboardWarningKind.DIFFERENT_CASE_COUNTS))
        changed = [name for name in self.metrics if self._has_different_settings(name)]
        unfinished = [run.name for run in self.runs if self._has_pending_scores(run)]
        for kind, names in (
            (LeaderboardWarningKind.DIFFERENT_METRIC_SETTINGS, changed),
            (LeaderboardWarningKind.ANSWERS_EQUAL_REFERENCES, self.reference_runs),
            (LeaderboardWarningKind.PENDING_SCORES, unfinished),
        ):
            if names:
                warnings.append(LeaderboardWarning(kind, names))
        return warnings

    def _has_different_settings(self, metric: str) -> bool:
        return len({result.source.fingerprint for _, result in self.measured(metric)}) > 1

    def _has_pending_scores(self, run: RunInfo) -> bool:
        return any(result.aggregate.pending for result in self.results[run.name].values())


def build_leaderboard(
    workspace: Workspace, run: RunInfo, *, with_archived: bool = False
) -> Leaderboard:
    """Build the leaderboard of the runs on this run's dataset. A stream is alone on its own.

    The run itself is on it even if it is archived.
    """
    others = [] if run.is_stream else workspace.runs(with_archived=with_archived)
    peers = [other for other in others if other.dataset == run.dataset and other.id != run.id]
    peers = sorted([*peers, run], key=lambda peer: peer.id)
    with workspace.read() as tx:
        results = results_by_run(tx, peers)
        primary = choose_primary(tx, workspace.settings, run, results[run.name])
        shapes = {
            peer.name: load_data_shape(tx, peer)
            for peer in peers
            if _nearly_always_matches(results[peer.name])
        }
    reference_runs = [name for name, shape in shapes.items() if shape.gives_references]
    copied_runs = [name for name in reference_runs if shapes[name].has_long_references]
    return Leaderboard(peers, results, primary, reference_runs, copied_runs)


def _nearly_always_matches(results: Mapping[str, Result]) -> bool:
    """Whether a run's scores suggest that it copies the references, before its cases are read."""
    return any(
        result.aggregate.scored >= _MIN_SCORED and (result.aggregate.value or 0) > _NEARLY_ALWAYS
        for result in results.values()
        if result.metric.signal in WORD_SIGNALS
    )
