"""Copying what a comparison or the gate found into the records that a study stores."""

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
    )


def gate_failure(gate: GateOutcome) -> GateFailure:
    """Return the checks of a gate that failed."""
    missed = []
    unchecked = []
    for check in gate.failures:
        if isinstance(check, checks.MeasuredCriterion) and check.status == "missed":
            missed.append(_missed_threshold(check))
        elif not isinstance(check, checks.Regression):
            unchecked.append(_unchecked(check))
    regressions = [metric_change(difference) for difference in gate.regressions]
    return GateFailure(missed, unchecked, regressions)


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
        value=check.aggregate.value,
        limit=check.threshold.limit,
        is_minimum=check.threshold.at_least is not None,
        slice=dict(check.slice),
    )


def _unchecked(check: checks.GateCheck) -> Unchecked:
    match check:
        case checks.MeasuredCriterion():
            return Unchecked(UncheckedCause.INCOMPLETE, [check.metric.name])
        case checks.UnfinishedScoring():
            return Unchecked(UncheckedCause.INCOMPLETE, list(check.metrics))
        case checks.UnmeasuredCriterion(reason=checks.UnknownSlice(message)):
            return Unchecked(UncheckedCause.UNKNOWN_SLICE, [check.title], error=message)
        case checks.UnmeasuredCriterion(reason=checks.LowCoverage(metric)):
            return Unchecked(UncheckedCause.LOW_COVERAGE, [metric])
        case checks.UnmeasuredCriterion():
            return Unchecked(UncheckedCause.NO_VALUE, [check.title])
        case checks.NotCompared():
            return Unchecked(UncheckedCause.NO_VALUE, list(check.metrics))
        case checks.UnusableBaseline():
            names = list(dict.fromkeys([*check.unfinished, *check.lost]))
            return Unchecked(UncheckedCause.UNUSABLE_BASELINE, names)
    return Unchecked(UncheckedCause.NO_VALUE, [])
