"""Checking a run, and its slices, against the thresholds of the acceptance criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from ragjury._features.gate.criteria import GateCriteria, GateCriterion
from ragjury._features.gate.weighted_mean import weighted_mean
from ragjury._features.results import ScoreVector, load_score_vector, slice_members
from ragjury._features.scoring import MetricAvailability, metric_availability
from ragjury._records.case import is_golden
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo
from ragjury._store import runs
from ragjury._store.bulk import Ids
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
    _vectors: dict[str, ScoreVector] = field(default_factory=dict)

    def check(self, criterion: GateCriterion) -> list[MeasuredCriterion | UnmeasuredCriterion]:
        """Check a criterion on each part of the run that it is about."""
        if self._needs_its_stand_in(criterion):
            # Otherwise the stand-in would go on replacing a metric that the run does have.
            if misspelt := self._misspelt_alternative(criterion):
                return [self._unmeasured(criterion, (), misspelt)]
            outcomes = self._check_parts(criterion.by_its_stand_in())
            replaced = criterion.metrics[0]
            rating = f"human.{replaced}"
            unused_rating = rating if rating in self.results else None
            return [
                replace(outcome, stands_in_for=replaced, unused_rating=unused_rating)
                if isinstance(outcome, MeasuredCriterion)
                else outcome
                for outcome in outcomes
            ]
        return self._check_parts(criterion)

    def _needs_its_stand_in(self, criterion: GateCriterion) -> bool:
        """Whether the run was scored with the criterion's stand-in, but with none of its own."""
        if criterion.stand_in is None or any(name in self.results for name in criterion.metrics):
            return False
        stand_ins = [self.results.get(name) for name in criterion.stand_in.metrics]
        # By default no run is held to a lesser metric, such as the F1 of tools' names alone.
        return all(
            result and (result.metric.headline or not self.uses_default_criteria)
            for result in stand_ins
        )

    def _check_parts(
        self, criterion: GateCriterion
    ) -> list[MeasuredCriterion | UnmeasuredCriterion]:
        try:
            outputs_by_part = self._outputs_by_part(criterion)
        except InputError as error:
            return [self._unmeasured(criterion, (), checks.UnknownSlice(str(error)))]
        parts = {part: self._results_on(criterion, ids) for part, ids in outputs_by_part.items()}
        measured = {
            part: self._measure(criterion, part, results, outputs_by_part[part])
            for part, results in parts.items()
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

    def _outputs_by_part(self, criterion: GateCriterion) -> dict[TagValues, Ids | None]:
        """The outputs in each part of the run that a criterion is about. None stands for all."""
        if not (criterion.slice or criterion.each):
            return {(): None}
        with self.workspace.read() as tx:
            outputs = runs.output_array(tx, self.run)
            for tag, value in criterion.slice.items():
                members = slice_members(tx, self.run, tag)
                if value not in members:
                    raise not_found_error(f"value of {tag}", value, members)
                outputs = np.intersect1d(outputs, members[value])
            fixed_slice: TagValues = tuple(criterion.slice.items())
            if not criterion.each:
                return {fixed_slice: outputs}
            in_fixed_slice = set(outputs.tolist())
            return {
                (*fixed_slice, (criterion.each, value)): ids[
                    [output_id in in_fixed_slice for output_id in ids.tolist()]
                ]
                for value, ids in slice_members(tx, self.run, criterion.each).items()
            }

    def _results_on(self, criterion: GateCriterion, output_ids: Ids | None) -> Results:
        """The results of the criterion's metrics on these outputs, or all of the whole run."""
        if output_ids is None:
            return self.results
        return {
            name: Result(self.results[name].source, self._scores(name).aggregate(output_ids))
            for name in criterion.metrics
            if name in self.results
        }

    def _scores(self, name: str) -> ScoreVector:
        if name not in self._vectors:
            with self.workspace.read() as tx:
                self._vectors[name] = load_score_vector(tx, self.run, self.results[name].source)
        return self._vectors[name]

    def _measure(
        self, criterion: GateCriterion, part: TagValues, results: Results, output_ids: Ids | None
    ) -> MeasuredCriterion | None:
        """The outcome of the criterion's best threshold, or None if none could be measured."""
        outcomes = []
        for threshold in criterion.any_of:
            if any(name not in results for name in threshold.metrics):
                continue
            inputs = [results[name] for name in threshold.metrics]
            if threshold.weights:
                vectors = [self._scores(name) for name in threshold.metrics]
                metric, aggregate = weighted_mean(threshold.weights, vectors, output_ids)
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
                    picked_ratings=tuple(
                        name
                        for name in threshold.metrics
                        if self.results[name].rests_on_picked_cases
                        and results[name].aggregate.skipped
                    ),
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
                if result.aggregate.units < checks.MIN_LABELS:
                    return checks.TooFewLabels(name, result.aggregate.units)
                with self.workspace.read() as tx:
                    if labels.has_non_random_labels(tx, self.run.id, result.source):
                        return checks.NonRandomLabels(name)
            # The system is not to blame for the cases that lack golden data.
            elif not _needs_golden(result.metric) and scored < self.criteria.min_coverage * cases:
                return checks.LowCoverage(name, scored, cases)
        # A weighted mean has a value only on the cases that have all its parts.
        fewest = min(results[name].aggregate.scored for name in outcome.threshold.metrics)
        if outcome.aggregate.scored < self.criteria.min_coverage * fewest:
            cases = outcome.aggregate.scored + outcome.aggregate.skipped
            return checks.LowCoverage(outcome.metric.name, outcome.aggregate.scored, cases)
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
        without_value = (
            name
            for name in criterion.metrics
            if name not in results or results[name].aggregate.value is None
        )
        name = next(without_value, None)
        if name is None:  # each part of a weighted mean has values, but on different cases
            return checks.NoValue("the weighted mean")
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
