"""Copying what a comparison or the gate found into the records that a study stores."""

from ragjury._errors import not_found_error
from ragjury._features.compare import MetricDifference
from ragjury._features.gate import GateOutcome, checks
from ragjury._records.metric import Metric
from ragjury._records.study import (
    GateFailure,
    MetricChange,
    MissedThreshold,
    Unchecked,
    UncheckedCause,
)


def metric_change(difference: MetricDifference) -> MetricChange:
    """Return the numbers of one metric's comparison."""
    delta = difference.delta
    return MetricChange(
        metric=_scale_of(difference.metric),
        verdict=difference.verdict,
        base=delta.base if delta else None,
        candidate=delta.candidate if delta else None,
        low=delta.low if delta else None,
        high=delta.high if delta else None,
        p=delta.p if delta else None,
        adjusted_p=difference.adjusted_p if delta else None,
        detectable=difference.min_detectable,
        wins=difference.wins,
        ties=difference.ties,
        losses=difference.losses,
        changed=delta.changed if delta else 0,
        tests=difference.tests,
        units=difference.units,
    )


def gate_failure(gate: GateOutcome) -> GateFailure:
    """Return the checks of a gate that failed."""
    missed = []
    unchecked = []
    for check in gate.failures:
        if isinstance(check, checks.MeasuredCriterion):
            missed.append(_missed_threshold(check))
        elif not isinstance(check, checks.Regression):
            unchecked += _unchecked(check)
    regressions = [metric_change(difference) for difference in gate.regressions]
    return GateFailure(gate.run.name, gate.criteria.max_error_rate, missed, unchecked, regressions)


def _scale_of(metric: Metric) -> Metric:
    """Keep only what it takes to word a metric's values. Its runs have the whole declaration."""
    return Metric(
        metric.name,
        bounds=metric.bounds,
        higher_is_better=bool(metric.higher_is_better),
        unit=metric.unit or "",
    )


def _missed_threshold(check: checks.MeasuredCriterion) -> MissedThreshold:
    return MissedThreshold(
        metric=_scale_of(check.metric),
        aggregate=check.aggregate,
        limit=check.threshold.limit,
        is_minimum=check.threshold.at_least is not None,
        slice=dict(check.slice),
        is_incomplete=check.status == "incomplete",
    )


def _unchecked(check: checks.GateCheck) -> list[Unchecked]:
    match check:
        case checks.UnmeasuredCriterion():
            return [_unmeasured_criterion(check)]
        case checks.UnfinishedScoring():
            return [Unchecked(UncheckedCause.UNFINISHED, list(check.metrics))]
        case checks.NothingMeasured():
            return [Unchecked(UncheckedCause.NOTHING_MEASURED, [])]
        case checks.NotCompared():
            return [Unchecked(UncheckedCause.NOT_COMPARED, list(check.metrics))]
        case checks.UnusableBaseline():
            causes = [
                Unchecked(UncheckedCause.UNFINISHED_BASELINE, list(check.unfinished)),
                Unchecked(UncheckedCause.LOST_CASES, list(check.lost)),
            ]
            return [cause for cause in causes if cause.names]
    raise TypeError(f"A study cannot store a {type(check).__name__}.")


def _unmeasured_criterion(check: checks.UnmeasuredCriterion) -> Unchecked:
    match check.reason:
        case checks.UnknownSlice(message):
            return Unchecked(UncheckedCause.UNKNOWN_NAME, [check.title], message)
        case checks.UnknownMetric(metric, known) | checks.MisspeltAlternative(metric, known):
            error = not_found_error("metric of this run", metric, known)
            return Unchecked(UncheckedCause.UNKNOWN_NAME, [metric], str(error))
        case checks.MetricUnavailable(availability):
            names = [availability.metric.name]
            skips = availability.skips
            if skips is None or skips.reason is None:
                return Unchecked(UncheckedCause.NO_VALUE, names)
            cause = UncheckedCause.ALL_SKIPPED
            return Unchecked(cause, names, skips.reason, count=skips.with_reason, cases=skips.total)
        case checks.NoValue(metric):
            return Unchecked(UncheckedCause.NO_VALUE, [metric])
        case checks.LowCoverage(metric, scored, cases):
            return Unchecked(UncheckedCause.LOW_COVERAGE, [metric], count=scored, cases=cases)
        case checks.NotRated(metric):
            return Unchecked(UncheckedCause.NOT_RATED, [metric])
        case checks.TooFewLabels(metric, labels):
            return Unchecked(UncheckedCause.TOO_FEW_LABELS, [metric], count=labels)
        case checks.NonRandomLabels(metric):
            return Unchecked(UncheckedCause.NON_RANDOM_LABELS, [metric])
