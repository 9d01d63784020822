"""What one parameter does to one metric, across the runs on a dataset."""

import math
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace
from ragjury._features.compare import ComparisonWarningKind, Leaderboard, MetricDifference
from ragjury._features.experiments import parameters
from ragjury._features.experiments.listing import verdict_against
from ragjury._features.experiments.pareto import systems
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo

# Each takes a comparison.
_MAX_NEIGHBOURS = 12
# With one of these, a difference need not be the parameter's doing.
_OTHER_CAUSES = (
    ComparisonWarningKind.DIFFERENT_DATASET_VERSIONS,
    ComparisonWarningKind.DIFFERENT_METRIC_SETTINGS,
)

Measured = tuple[RunInfo, Result]


@dataclass(frozen=True)
class Neighbour:
    """A run that differs from the best in one parameter alone, and how it fares against it."""

    run: RunInfo
    result: Result
    difference: MetricDifference | None


@dataclass(frozen=True)
class Effect:
    """A metric against a parameter.

    Attributes:
        points: The runs that have both, in the order of the parameter.
        others: The other parameters in which those runs differ.
        series: The same runs, by their values of the `others`.
    """

    metric: Metric
    parameter: str
    points: list[Measured]
    others: list[str]
    series: dict[tuple[str, ...], list[Measured]]
    best: Measured
    neighbours: list[Neighbour]
    untested_neighbours: int

    @property
    def runs(self) -> list[RunInfo]:
        return [run for run, _ in self.points]

    @property
    def is_numeric(self) -> bool:
        """Whether every value of the parameter is a number."""
        return all(parameters.is_number(run.parameters[self.parameter]) for run, _ in self.points)


def parameter_effect(
    workspace: Workspace, leaderboard: Leaderboard, metric: str, parameter: str
) -> Effect | None:
    """Line the runs up by a parameter. It is `None` if no run has both it and the metric."""
    points = [(run, r) for run, r in systems(leaderboard, metric) if parameter in run.parameters]
    if not points:
        return None
    points.sort(key=lambda point: parameters.sort_key(point[0], parameter))
    others = [
        n for n in parameters.varying_parameters([run for run, _ in points]) if n != parameter
    ]

    def other_values(run: RunInfo) -> tuple[str, ...]:
        return tuple(parameters.parameter_text(run, name) for name in others)

    series: dict[tuple[str, ...], list[Measured]] = {}
    for run, result in points:
        series.setdefault(other_values(run), []).append((run, result))

    declared = leaderboard.metrics[metric]
    sign = -1 if declared.higher_is_better else 1

    def rank(point: Measured) -> float:
        return sign * (point[1].aggregate.value or 0)

    best_run, _ = best = min(points, key=rank)
    best_value = parameters.parameter_text(best_run, parameter)
    rivals = [
        (run, result)
        for run, result in sorted(series[other_values(best_run)], key=rank)
        if parameters.parameter_text(run, parameter) != best_value
    ]
    # The closest show how sure the best is, and the worst whether the parameter matters at all.
    tested = (
        rivals if len(rivals) <= _MAX_NEIGHBOURS else [*rivals[: _MAX_NEIGHBOURS - 1], rivals[-1]]
    )
    pairs = math.comb(len(rivals) + 1, 2)
    neighbours = [
        Neighbour(run, result, _difference(workspace, best_run, run, metric, pairs))
        for run, result in tested
    ]
    untested = len(rivals) - len(tested)
    return Effect(declared, parameter, points, others, series, best, neighbours, untested)


def _difference(
    workspace: Workspace, best: RunInfo, rival: RunInfo, metric: str, pairs: int
) -> MetricDifference | None:
    """Test a rival against the best, with Bonferroni's correction for all pairs of the runs.

    The best was picked by its score, so any two of the runs could have come to be tested.
    """
    comparison = verdict_against(workspace, best, rival, [metric])
    if comparison is None or any(warning.kind in _OTHER_CAUSES for warning in comparison.warnings):
        return None
    difference = comparison.metrics[metric]
    return replace(difference, adjusted_p=min(difference.adjusted_p * pairs, 1), tests=pairs)
