"""Checking that a run is no worse than a baseline."""

from collections.abc import Mapping

from ragjury._features.compare import Comparison, MetricDifference
from ragjury._features.gate import checks
from ragjury._features.gate.criteria import BaselineRules, GateCriteria
from ragjury._records.run import Result


def check_baseline(
    comparison: Comparison, baseline_results: Mapping[str, Result], criteria: GateCriteria
) -> list[checks.GateCheck]:
    """List the regressions, and whether the comparison was full enough to rule out others."""
    rules = criteria.baseline
    regressions: list[checks.GateCheck] = [
        checks.Regression(difference=difference)
        for difference in comparison.metrics.values()
        if _is_regression(difference, rules)
    ]
    compared = compared_metrics(comparison, rules)
    missing = sorted(set(rules.metrics) - {difference.metric.name for difference in compared})
    if missing or not compared:
        return [*regressions, checks.NotCompared(metrics=missing)]
    if unusable := _unusable_baseline(comparison, baseline_results, criteria):
        return [*regressions, unusable]
    return regressions or [checks.NoRegression(compared=compared)]


def compared_metrics(comparison: Comparison, rules: BaselineRules) -> list[MetricDifference]:
    """List the metrics whose comparison is evidence about the run.

    Every run has an error rate, so that alone is no evidence unless the rules ask for it.
    """
    return [
        difference
        for difference in comparison.tested
        if difference.metric.name != "error_rate" or "error_rate" in rules.metrics
    ]


def _is_regression(difference: MetricDifference, rules: BaselineRules) -> bool:
    if difference.verdict != "worse" or difference.delta is None:
        return False
    return abs(difference.delta.difference) > rules.tolerance.get(difference.metric.name, 0)


def _unusable_baseline(
    comparison: Comparison, baseline_results: Mapping[str, Result], criteria: GateCriteria
) -> checks.UnusableBaseline | None:
    """Find what the comparison leaves out, so that no run passes by no longer giving an output."""
    requested = criteria.baseline.metrics
    unfinished = []
    lost = []
    for name, result in baseline_results.items():
        if result.source.from_labels or (requested and name not in requested):
            continue
        if difference := comparison.metrics.get(name):
            if criteria.is_incomplete(result.aggregate):
                unfinished.append(name)
            covered = _baseline_cases_covered(comparison, difference)
            if covered < criteria.min_coverage * result.aggregate.scored:
                lost.append(name)
        elif result.aggregate.scored and not name.startswith("imported."):
            has_the_inputs = set(result.metric.requires) <= set(comparison.candidate.columns)
            if not has_the_inputs:
                lost.append(name)
    if not (unfinished or lost):
        return None
    return checks.UnusableBaseline(unfinished=unfinished, lost=lost)


def _baseline_cases_covered(comparison: Comparison, difference: MetricDifference) -> float:
    """How many of the baseline's cases have a value in the run too."""
    if not difference.unpaired_sizes:
        return difference.pairs
    # Samples of traffic share no case, so the run's count is scaled to the baseline's size.
    _, scored_in_run = difference.unpaired_sizes
    return scored_in_run * (comparison.base.cases / comparison.candidate.cases)
