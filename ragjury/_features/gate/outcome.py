"""Running all of the gate's checks on a run, and deciding whether it passes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Comparison, MetricDifference, compare_runs
from ragjury._features.gate.baseline import check_baseline, compared_metrics
from ragjury._features.gate.checks import (
    BaselineNotNamed,
    GateCheck,
    MeasuredCriterion,
    NothingMeasured,
    Regression,
    UnfinishedScoring,
    UnmeasuredCriterion,
)
from ragjury._features.gate.criteria import (
    CriteriaSource,
    GateCriteria,
    GateCriterion,
    Threshold,
    load_criteria,
)
from ragjury._features.gate.thresholds import ThresholdChecker
from ragjury._features.results import load_results
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo
from ragjury._store import streams

# It is the same as the default threshold on an agent's calls.
_DEFAULT_SUCCESS_RATE = 0.85


@dataclass(frozen=True)
class GateOutcome:
    """Everything that the gate checked on a run."""

    run: RunInfo
    criteria: GateCriteria
    uses_default_criteria: bool
    # The criteria that are not met come first.
    measured: list[MeasuredCriterion]
    unmeasured: list[UnmeasuredCriterion]
    # The checks of the run as a whole, and those against the baseline.
    other_checks: list[GateCheck]
    # Of the metrics that the baseline's rules are about. None if no baseline was named.
    comparison: Comparison | None
    # Of every metric. It has the verdict that `compare` gives, whichever metrics the rules name.
    full_comparison: Comparison | None = None

    @property
    def checks(self) -> list[GateCheck]:
        """All of the checks, with those that fail first."""
        every_check = [*self.measured, *self.unmeasured, *self.other_checks]
        return sorted(every_check, key=lambda check: not check.fails)

    @property
    def failures(self) -> list[GateCheck]:
        return [check for check in self.checks if check.fails]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def checks_quality(self) -> bool:
        """Whether anything but speed, cost and the system's failures was checked."""
        metrics = [check.metric for check in self.measured]
        if self.comparison:
            metrics += [difference.metric for difference in self.comparison.tested]
        return any(metric.role != "resource" for metric in metrics)

    def threshold_on(self, metric: str) -> MeasuredCriterion | None:
        """The check of the whole run that this metric decided, and a missed one if there is one."""
        on_metric = (c for c in self.measured if c.threshold.metric == metric and not c.slice)
        return next(on_metric, None)

    def measured_apart_from(self, metrics: Iterable[str]) -> list[MeasuredCriterion]:
        """The measured criteria, without the `threshold_on` each of these metrics."""
        left_out = [self.threshold_on(metric) for metric in metrics]
        return [check for check in self.measured if check not in left_out]

    @property
    def regressions(self) -> list[MetricDifference]:
        """The metrics that are worse than in the baseline, by more than their tolerance."""
        return [check.difference for check in self.other_checks if isinstance(check, Regression)]


def check_gate(
    workspace: Workspace,
    run: RunInfo,
    source: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> GateOutcome:
    """Check a run against the acceptance criteria in `source`, and against a baseline if named."""
    criteria, are_users_criteria = load_criteria(workspace.settings, source)
    uses_defaults = not are_users_criteria
    results = load_results(workspace, run)
    if uses_defaults:
        criteria = _with_outcome(criteria, results)
    if run.is_stream and source is None:
        criteria = _with_stream_thresholds(workspace, run, criteria, results)

    checker = ThresholdChecker(workspace, run, results, criteria, uses_defaults)
    outcomes = [outcome for criterion in criteria.criteria for outcome in checker.check(criterion)]
    measured = [outcome for outcome in outcomes if isinstance(outcome, MeasuredCriterion)]
    measured.sort(key=lambda outcome: outcome.status == "met")
    unmeasured = [outcome for outcome in outcomes if isinstance(outcome, UnmeasuredCriterion)]

    other_checks: list[GateCheck] = []
    unfinished = [name for name in results if criteria.is_incomplete(results[name].aggregate)]
    if unfinished:
        other_checks.append(UnfinishedScoring(metrics=unfinished))

    comparison = full_comparison = None
    if baseline is not None:
        _check_tolerance_names(criteria, results)
        comparison = full_comparison = compare_runs(workspace, baseline, run)
        if names := criteria.baseline.metrics:
            pairing = full_comparison.pairing
            comparison = compare_runs(workspace, baseline, run, metrics=names, pairing=pairing)
        other_checks += check_baseline(comparison, load_results(workspace, baseline), criteria)
    elif criteria.has_baseline_rules:
        other_checks.append(BaselineNotNamed())

    # Every run has an error rate, so under the default criteria that alone is no evidence.
    has_measured = any(not uses_defaults or m.metric.signal != "errors" for m in measured)
    has_compared = comparison is not None and compared_metrics(comparison, criteria.baseline)
    if not (has_measured or has_compared):
        other_checks.append(NothingMeasured())
    return GateOutcome(
        run,
        criteria,
        uses_defaults,
        measured,
        unmeasured,
        other_checks,
        comparison,
        full_comparison,
    )


def _check_tolerance_names(criteria: GateCriteria, results: Mapping[str, Result]) -> None:
    for name in criteria.baseline.tolerance:
        if name not in results:
            error = not_found_error("metric of this run", name, results)
            raise InputError(f"baseline.tolerance: {error}")


def _with_outcome(criteria: GateCriteria, results: Mapping[str, Result]) -> GateCriteria:
    """Check an agent's outcome instead of its calls, since other calls may reach the goal too."""
    signals = {name: result.metric.signal for name, result in results.items()}
    outcomes = [
        name
        for name, result in results.items()
        if signals[name] == "outcome" and 0 <= (result.aggregate.value or 0) <= 1
    ]
    if not outcomes:
        return criteria
    kept = [
        criterion.model_copy(update={"stand_in": None})
        if criterion.stand_in and signals.get(criterion.stand_in.metrics[0]) == "tool_calls"
        else criterion
        for criterion in criteria.criteria
    ]
    threshold = Threshold.on(results[outcomes[0]].metric, _DEFAULT_SUCCESS_RATE)
    of_outcome = GateCriterion(title=outcomes[0], any_of=(threshold,))
    return criteria.model_copy(update={"criteria": (of_outcome, *kept)})


def _with_stream_thresholds(
    workspace: Workspace, run: RunInfo, criteria: GateCriteria, results: Mapping[str, Result]
) -> GateCriteria:
    """Add a stream's own thresholds, which replace the criteria on the same metrics."""
    with workspace.read() as tx:
        stream = streams.named(tx, run.whole_name)
    tracked = stream.settings.tracked if stream else {}
    added = {}
    for name, limit in tracked.items():
        if limit is not None:
            metric = results[name].metric if name in results else Metric(name, "")
            threshold = Threshold.on(metric, limit)
            added[name] = GateCriterion(title=name, any_of=(threshold,))
    kept = [
        criterion
        for criterion in criteria.criteria
        if criterion.slice or criterion.each or criterion.any_of[0].metric not in added
    ]
    for index, criterion in enumerate(kept):
        if criterion.stand_in and criterion.stand_in.metric in added:
            kept[index] = criterion.model_copy(update={"stand_in": None})
    return criteria.model_copy(update={"criteria": (*added.values(), *kept)})
