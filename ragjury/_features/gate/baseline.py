"""Checking that a run is no worse than a baseline."""

import math
from collections.abc import Mapping

from ragjury._features.compare import Comparison, Family, MetricDifference
from ragjury._features.gate import checks
from ragjury._features.gate.criteria import BaselineRules, GateCriteria
from ragjury._records.run import Result


def check_baseline(
    comparison: Comparison, baseline_results: Mapping[str, Result], criteria: GateCriteria
) -> list[checks.GateCheck]:
    """List the regressions, and whether the comparison was full enough to rule out others."""
    rules = criteria.baseline
    regressions: list[checks.GateCheck] = [
        regression
        for family in Family
        for difference in comparison.family(family)
        if (regression := _regression(difference, rules))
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
        if difference.metric.signal != "errors" or difference.metric.name in rules.metrics
    ]


def _regression(difference: MetricDifference, rules: BaselineRules) -> checks.Regression | None:
    """The regression on a metric, if it is significantly worse by more than its tolerance."""
    metric, delta = difference.metric, difference.delta
    if difference.verdict != "worse" or delta is None:
        return None
    if metric.name in rules.tolerance:
        allowed = rules.tolerance[metric.name]
        regression = checks.Regression(difference=difference, tolerance=allowed)
    elif metric.is_price:
        share = rules.resource_tolerance
        allowed = share * abs(delta.base)
        regression = checks.Regression(difference=difference, relative_tolerance=share)
    else:
        return checks.Regression(difference=difference)
    loss = abs(delta.difference)
    return regression if loss > allowed and not math.isclose(loss, allowed) else None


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
            if covered < criteria.min_coverage * result.aggregate.distinct_cases:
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
    return scored_in_run * (comparison.base.distinct_cases / comparison.candidate.cases)
