"""Reading metrics by their declared role, whoever wrote them."""

from collections.abc import Iterable

from ragjury._records.metric import Metric, Role, Score, goodness
from ragjury._records.run import RunMetric


def metrics_with_role(metrics: Iterable[RunMetric], role: Role) -> list[RunMetric]:
    """The metrics that have the role, the highest priority first."""
    matching = [stored for stored in metrics if stored.metric.role == role]
    return sorted(matching, key=lambda stored: -stored.metric.priority)


def value_passes(metric: Metric, value: float) -> bool | None:
    """Whether a value reaches the metric's pass mark; `None` without one, or without bounds."""
    if metric.pass_mark is None or None in metric.bounds:
        return None
    return goodness(metric, value) >= metric.pass_mark


def is_flagged(metric: Metric, score: Score) -> bool:
    """Whether a safety metric flags a case: by its value, or by its spans with no pass mark."""
    if metric.role != "safety" or score.value is None:
        return False
    if metric.pass_mark is None:
        return bool(score.spans)
    if None in metric.bounds:
        # A count has no worst value to scale it by, so anything but its best is a finding.
        return score.value != metric.best_value
    return not value_passes(metric, score.value)
