"""Every metric beside one run: its result, or why it has none."""

from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.results import load_results
from ragjury._features.scoring.composite import HOW_TO_WEIGH
from ragjury._features.scoring.registry import BoundMetric, list_all_metrics
from ragjury._records.metric import STAGES, Metric
from ragjury._records.run import Result, RunInfo
from ragjury._store import scores


@dataclass(frozen=True)
class MetricAvailability:
    """`why` explains a metric that is absent, or the commonest skip of one that is there."""

    metric: Metric
    result: Result | None
    why: str
    could_be_scored: bool = False


def metric_availability(workspace: Workspace, run: RunInfo) -> list[MetricAvailability]:
    """By stage, with the run's own metrics first in each."""
    found = load_results(workspace, run)
    entries = [MetricAvailability(r.metric, r, why_skipped(workspace, r)) for r in found.values()]
    examples = ["expected_X"] * (not any(name.startswith("expected_") for name in run.columns))
    for offer in list_all_metrics(workspace.settings, [*run.columns, *examples]):
        if offer.metric.name not in found:
            entries.append(_absent(offer, run))
    return sorted(entries, key=lambda entry: STAGES.index(entry.metric.stage))


def why_skipped(workspace: Workspace, result: Result) -> str:
    if not result.aggregate.skipped:
        return ""
    if result.source.from_labels:
        return "Nobody has labelled the others."
    with workspace.read() as tx:
        if sole := scores.sole_reason(tx, result.source.id, "skipped"):
            return sole
        reason, times = scores.commonest_reason(tx, result.source.id, "skipped")
    return reason if times == result.aggregate.skipped else f"On {times:,} of them: {reason}"


def _absent(offer: BoundMetric, run: RunInfo) -> MetricAvailability:
    if missing := [column for column in offer.metric.needs if column not in run.columns]:
        return MetricAvailability(
            offer.metric, None, f"The data has no {' and no '.join(missing)}."
        )
    if offer.is_composite and not offer.settings["weights"]:
        return MetricAvailability(offer.metric, None, HOW_TO_WEIGH)
    why = "It needs a judge, and was not asked for." if offer.is_judged else "It was not asked for."
    return MetricAvailability(offer.metric, None, why, could_be_scored=True)
