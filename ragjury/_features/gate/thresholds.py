"""Checking a run, and its slices, against the thresholds of the acceptance criteria."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.gate import checks
from ragjury._features.gate.checks import (
    MeasuredCriterion,
    Status,
    TagValues,
    UnmeasuredCriterion,
    UnmeasuredReason,
)
from ragjury._features.gate.criteria import GateCriteria, GateCriterion, Threshold
from ragjury._features.results import load_score_vector, slice_members
from ragjury._features.scoring import MetricAvailability, metric_availability
from ragjury._records.case import is_golden
from ragjury._records.metric import Aggregate, Metric, goodness
from ragjury._records.run import Result, RunInfo
from ragjury._store import runs
from ragjury._store.review import labels

# The results of a run, or of a part of it, by metric name.
Results = Mapping[str, Result]

# Of a criterion's alternatives, one that is met decides; else one that may still be met.
_PREFERENCE: tuple[Status, ...] = ("met", "incomplete", "missed")


@dataclass
class ThresholdChecker:
    """Checks criteria on one run. `results` are those of the whole run."""

    workspace: Workspace
    run: RunInfo
    results: Results
    criteria: GateCriteria
    uses_default_criteria: bool

    def check(self, criterion: GateCriterion) -> list[MeasuredCriterion | UnmeasuredCriterion]:
        """Check a criterion on each part of the run that it is about."""
        try:
            parts = self._results_by_part(criterion)
        except InputError as error:
            return [self._unmeasured(criterion, (), checks.UnknownSlice(str(error)))]
        measured = {
            part: self._measure(criterion, part, results) for part, results in parts.items()
        }
        is_measured_somewhere = any(measured.values())

        outcomes: list[MeasuredCriterion | UnmeasuredCriterion] = []
        if is_measured_somewhere and (misspelt := self._misspelt_alternative(criterion)):
            outcomes.append(self._unmeasured(criterion, (), misspelt))
        for part, results in parts.items():
            outcome = measured[part]
            if outcome is None:
                reason = self._why_unmeasured(criterion, results, is_slice=bool(part))
                # Some of a tag's slices may have no case that the metric applies to.
                is_excused = bool(criterion.each) and is_measured_somewhere
                outcomes.append(self._unmeasured(criterion, part, reason, is_excused=is_excused))
            elif outcome.status == "met" and (weakness := self._weak_evidence(outcome, results)):
                outcomes.append(self._unmeasured(criterion, part, weakness))
            else:
                outcomes.append(outcome)
        return outcomes

    def _unmeasured(
        self,
        criterion: GateCriterion,
        part: TagValues,
        reason: UnmeasuredReason,
        *,
        is_excused: bool = False,
    ) -> UnmeasuredCriterion:
        return UnmeasuredCriterion(
            title=criterion.title,
            slice=part,
            reason=reason,
            is_required=not (self.uses_default_criteria or is_excused),
        )

    def _results_by_part(self, criterion: GateCriterion) -> dict[TagValues, Results]:
        """The results of the criterion's metrics in each part of the run that it is about."""
        if not (criterion.slice or criterion.each):
            return {(): self.results}
        with self.workspace.read() as tx:
            outputs = runs.output_array(tx, self.run)
            for tag, value in criterion.slice.items():
                members = slice_members(tx, self.run, tag)
                if value not in members:
                    raise not_found_error(f"value of {tag}", value, members)
                outputs = np.intersect1d(outputs, members[value])
            fixed_slice: TagValues = tuple(criterion.slice.items())
            outputs_by_part = {fixed_slice: outputs}
            if criterion.each:
                outputs_by_part = {
                    (*fixed_slice, (criterion.each, value)): np.intersect1d(outputs, ids)
                    for value, ids in slice_members(tx, self.run, criterion.each).items()
                }
            vectors = {
                name: load_score_vector(tx, self.run, self.results[name].source)
                for name in criterion.metrics
                if name in self.results
            }
        return {
            part: {
                name: Result(scores.source, scores.aggregate(ids))
                for name, scores in vectors.items()
            }
            for part, ids in outputs_by_part.items()
        }

    def _measure(
        self, criterion: GateCriterion, part: TagValues, results: Results
    ) -> MeasuredCriterion | None:
        """The outcome of the criterion's best threshold, or None if none could be measured."""
        outcomes = []
        for threshold in criterion.any_of:
            if any(name not in results for name in threshold.metrics):
                continue
            inputs = [results[name] for name in threshold.metrics]
            if threshold.weights:
                metric, aggregate = _weighted_mean(threshold, inputs)
            else:
                metric, aggregate = inputs[0].metric, inputs[0].aggregate
            status: Status
            if any(self.criteria.is_incomplete(result.aggregate) for result in inputs):
                status = "incomplete"
            elif aggregate.value is None:
                continue
            else:
                status = "met" if threshold.admits(aggregate.value) else "missed"
            outcomes.append(
                MeasuredCriterion(
                    status=status,
                    title=criterion.title,
                    slice=part,
                    threshold=threshold,
                    metric=metric,
                    aggregate=aggregate,
                )
            )
        return min(outcomes, key=lambda outcome: _PREFERENCE.index(outcome.status), default=None)

    def _weak_evidence(
        self, outcome: MeasuredCriterion, results: Results
    ) -> UnmeasuredReason | None:
        """Why a criterion that seems to be met rests on too little, if it does."""
        for name in outcome.threshold.metrics:
            result = results[name]
            scored = result.aggregate.scored
            cases = scored + result.aggregate.skipped
            if result.source.from_labels and scored < cases:
                if scored < checks.MIN_LABELS:
                    return checks.TooFewLabels(name, scored)
                with self.workspace.read() as tx:
                    if labels.has_non_random_labels(tx, self.run.id, result.source):
                        return checks.NonRandomLabels(name)
            # The system is not to blame for the cases that lack golden data.
            elif not _needs_golden(result.metric) and scored < self.criteria.min_coverage * cases:
                return checks.LowCoverage(name, scored, cases)
        return None

    def _misspelt_alternative(self, criterion: GateCriterion) -> checks.MisspeltAlternative | None:
        """Look for a misspelt metric, which would go unnoticed while an alternative is measured."""
        if self.uses_default_criteria:
            return None
        for name in criterion.metrics:
            # Names such as recall@7 and human.tone are open-ended, so they cannot be checked.
            if name in self.results or "@" in name or "." in name:
                continue
            known = list(self._availability)
            if name not in known and get_close_matches(name, known, n=1, cutoff=0.8):
                return checks.MisspeltAlternative(name, known)
        return None

    def _why_unmeasured(
        self, criterion: GateCriterion, results: Results, *, is_slice: bool
    ) -> UnmeasuredReason:
        """Why the first of the criterion's metrics that has no value has none."""
        name = next(
            name
            for name in criterion.metrics
            if name not in results or results[name].aggregate.value is None
        )
        if name in results and (is_slice or not self._availability[name].skips):
            return checks.NoValue(name)
        if name in self._availability:
            return checks.MetricUnavailable(self._availability[name])
        if name.startswith("human."):
            return checks.NotRated(name, [other for other in results if other.startswith("human.")])
        return checks.UnknownMetric(name, list(self._availability))

    @cached_property
    def _availability(self) -> dict[str, MetricAvailability]:
        """Every metric that exists. Listing them loads the evaluators, so it waits until needed."""
        entries = metric_availability(self.workspace, self.run)
        return {entry.metric.name: entry for entry in entries}


def _needs_golden(metric: Metric) -> bool:
    return any(is_golden(column) for column in metric.requires)


def _weighted_mean(threshold: Threshold, inputs: list[Result]) -> tuple[Metric, Aggregate]:
    """The weighted mean of several metrics, each scaled from 0 at its worst to 1 at its best.

    Its interval weighs the ends of the metrics' intervals, so it is too wide unless they all move
    together.
    """
    values: list[float | None] = []
    worst_ends: list[float | None] = []
    best_ends: list[float | None] = []
    for result in inputs:
        metric, aggregate = result.metric, result.aggregate
        if None in metric.bounds:
            raise InputError(f"The criteria weigh {metric.name}, which does not have both bounds.")
        values.append(aggregate.value)
        worst_ends.append(aggregate.low if metric.higher_is_better else aggregate.high)
        best_ends.append(aggregate.high if metric.higher_is_better else aggregate.low)

    def weighted(numbers: list[float | None]) -> float | None:
        terms = []
        for result, number in zip(inputs, numbers, strict=True):
            if number is None:
                return None
            terms.append(threshold.weights[result.metric.name] * goodness(result.metric, number))
        return math.fsum(terms) / sum(threshold.weights.values())

    formula = ", ".join(f"{name} × {weight:g}" for name, weight in threshold.weights.items())
    mean = Metric("the weighted mean", f"Of {formula}, each from 0 at its worst to 1 at its best.")
    return mean, Aggregate(
        weighted(values),
        weighted(worst_ends),
        weighted(best_ends),
        scored=min(result.aggregate.scored for result in inputs),
        skipped=max(result.aggregate.skipped for result in inputs),
        errors=max(result.aggregate.errors for result in inputs),
        pending=max(result.aggregate.pending for result in inputs),
    )
