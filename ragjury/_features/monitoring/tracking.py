"""The metrics that monitoring follows, and how a value stands against its threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from ragjury._features.gate import GateCriteria, Threshold, checks
from ragjury._records.case import is_golden
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunMetric
from ragjury._records.stream import StreamInfo

_TRACKED_ROLES = ("correctness", "faithfulness", "safety", "resource")
_MAX_TRACKED_BY_DEFAULT = 3


class ThresholdStatus(StrEnum):
    """How a tracked metric stands against its threshold in one period."""

    NO_VALUE = "no_value"
    NO_THRESHOLD = "no_threshold"
    MET = "met"
    # The value meets the threshold, but too many of the period's records have no score.
    TOO_FEW_SCORES = "too_few_scores"
    # The value misses the threshold, but part of its confidence interval meets it.
    NARROWLY_MISSED = "narrowly_missed"
    CLEARLY_MISSED = "clearly_missed"


@dataclass(frozen=True)
class TrackedMetric:
    """A metric that monitoring follows, with its threshold if it has one."""

    metric: Metric
    threshold: Threshold | None
    # They say how many records must have a score, as they do in the gate.
    criteria: GateCriteria
    from_labels: bool = False

    def is_missed(self, aggregate: Aggregate, *, clearly: bool = False) -> bool:
        """Whether the value misses the threshold. With `clearly`, its whole interval must."""
        value = aggregate.value
        if clearly:
            value = aggregate.high if self.metric.higher_is_better else aggregate.low
        if self.threshold is None or value is None:
            return False
        return not self.threshold.admits(value)

    def status(self, aggregate: Aggregate) -> ThresholdStatus:
        """Classify one period's value."""
        if aggregate.value is None:
            return ThresholdStatus.NO_VALUE
        if self.threshold is None:
            return ThresholdStatus.NO_THRESHOLD
        if self.is_missed(aggregate, clearly=True):
            return ThresholdStatus.CLEARLY_MISSED
        if self.is_missed(aggregate):
            return ThresholdStatus.NARROWLY_MISSED
        if self._has_too_few_scores(aggregate):
            return ThresholdStatus.TOO_FEW_SCORES
        return ThresholdStatus.MET

    def _has_too_few_scores(self, aggregate: Aggregate) -> bool:
        # A busy stream always has a few records pending, so these share the errors' allowance.
        unscored = aggregate.errors + aggregate.pending
        if unscored > self.criteria.max_error_rate * (aggregate.scored + unscored):
            return True
        if aggregate.scored >= self.criteria.min_coverage * (aggregate.scored + aggregate.skipped):
            return False
        # Only some records ever get a label or a reference, so there a sample is enough.
        is_sampled = self.from_labels or any(map(is_golden, self.metric.requires))
        return not (is_sampled and aggregate.scored >= checks.MIN_LABELS)


def choose_tracked(
    stream: StreamInfo, scored_metrics: Mapping[str, RunMetric], criteria: GateCriteria
) -> tuple[list[TrackedMetric], list[str]]:
    """Pair each tracked metric with the stream's threshold, or else the acceptance criteria's.

    Also returns the names of the tracked metrics that have a threshold, but were never scored.
    """
    limits = stream.settings.tracked or dict.fromkeys(_default_tracked(scored_metrics))
    gate_thresholds = _whole_run_thresholds(criteria)
    tracked = []
    never_scored = []
    for name, limit in limits.items():
        if stored := scored_metrics.get(name):
            metric = stored.metric
            threshold = gate_thresholds.get(name) if limit is None else Threshold.on(metric, limit)
            tracked.append(TrackedMetric(metric, threshold, criteria, stored.from_labels))
        elif limit is not None or name in gate_thresholds:
            never_scored.append(name)
    return tracked, never_scored


def _default_tracked(scored_metrics: Mapping[str, RunMetric]) -> list[str]:
    """Choose the monitored metrics of the tracked roles by priority, and then any others."""
    monitored = [
        stored.metric
        for stored in scored_metrics.values()
        if stored.metric.role in _TRACKED_ROLES and stored.metric.monitored
    ]
    preferred = [metric.name for metric in sorted(monitored, key=lambda metric: -metric.priority)]
    others = [name for name in scored_metrics if name not in preferred]
    return (preferred + others)[:_MAX_TRACKED_BY_DEFAULT]


def _whole_run_thresholds(criteria: GateCriteria) -> dict[str, Threshold]:
    """Return the acceptance criteria's thresholds on a whole run, by metric."""
    return {
        threshold.metric: threshold
        for criterion in criteria.criteria
        if not (criterion.slice or criterion.each)
        for threshold in criterion.any_of
    }
