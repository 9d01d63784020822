"""Making an estimate of people's rating, and choosing its queue, criterion and metric.

The Runs page, `review estimate` and the report all take their defaults from here.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.blends import load_cross_fitted
from ragjury._features.meta_eval.alignment import Alignment, align_metrics
from ragjury._features.meta_eval.ppi import ChoiceReason, MetricChoice, PpiEstimate
from ragjury._features.meta_eval.sample import (
    Sample,
    favours_sample,
    queued_answers_of,
    random_sample,
    require_all_asked,
)
from ragjury._features.meta_eval.unit_sample import UnitSample
from ragjury._features.results import ScoreVector, load_grouping, load_results
from ragjury._features.review import (
    FinalLabels,
    QueueLabels,
    criterion_named,
    final_labels_of,
    has_non_random_items,
    is_model_labelled,
    load_queue_labels,
    queue_named,
)
from ragjury._formatting import short_repr
from ragjury._records.review import Queue
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import Values
from ragjury._statistics.ppi import Correction, correct, is_atypical
from ragjury._store.review import queues, reused, slots

# The default precision as a share of the criterion's scale, and the one for a run too small for it.
_FINE_PRECISION = 0.05
_COARSE_PRECISION = 0.1


@dataclass(frozen=True)
class _Scores:
    """A metric on the labelled units and on all of the run's, with its mean for a missing value."""

    name: str
    of_sample: Values
    of_run: Values
    unscored_cases: int = 0
    # Whether it was computed mainly for the labelled cases. It then says little of the others.
    favours_sample: bool = False


class Estimator:
    """Estimates the mean ratings of one run from the labels of one queue."""

    def __init__(self, queue_labels: QueueLabels, run: RunInfo) -> None:
        self.queue = queue_labels.queue
        self.run = run
        self.is_model_labelled = is_model_labelled(queue_labels)
        self._queue_labels = queue_labels
        self._workspace = queue_labels.workspace
        self._results = load_results(self._workspace, run)
        self._vectors: dict[str, ScoreVector] = {}
        self._estimates: dict[tuple[str, str | None, float | None], PpiEstimate] = {}
        with self._workspace.read() as tx:
            self.queued = queued_answers_of(tx, self.queue, run)
            self._closed_ids = slots.closed_items(tx, self.queue)
            self.grouping = load_grouping(tx, run)
            sources = reused.sources(tx, self.queue)
            self._unasked_ids = set(sources.values()) - reused.asked_items(tx, self.queue)
        # Where both answers were given labels all the same, as by an import, each keeps its own.
        labelled = {key for key, item in queue_labels.by_item.items() if item.labels}
        self.queued = [
            answer._replace(source_id=None)
            if {answer.item_id, answer.source_id} <= labelled
            else answer
            for answer in self.queued
        ]
        self.criteria = {
            name: _with_reused(labels, sources)
            for name, labels in final_labels_of(queue_labels).items()
        }

    @property
    def metrics(self) -> list[str]:
        """The run's computed metrics that have a value of their own on a case."""
        return [
            name
            for name, result in self._results.items()
            if result.aggregate.scored
            and not result.source.from_labels
            and result.metric.reducer == "mean"
        ]

    @cached_property
    def default_estimates(self) -> list[PpiEstimate]:
        """Estimate each criterion whose labels allow it, starting with the best followed."""
        estimates = []
        for criterion in self._criteria_in_order:
            with suppress(InputError):
                estimates.append(self.estimate(criterion))
        return estimates

    @property
    def default_criterion(self) -> str:
        """The criterion to start on."""
        if self.default_estimates:
            return self.default_estimates[0].criterion
        return self._criteria_in_order[0]

    def estimate(
        self, criterion: str, metric: str | None = None, precision: float | None = None
    ) -> PpiEstimate:
        """Estimate the mean rating of a criterion, with this metric or else the best aligned one.

        Raises:
            InputError: The labels are not a random sample of the run.
        """
        # Finding the default criterion has made the estimate that is usually asked for next.
        key = criterion, metric, precision
        if key not in self._estimates:
            self._estimates[key] = self._estimate(*key)
        return self._estimates[key]

    def _estimate(self, criterion: str, metric: str | None, precision: float | None) -> PpiEstimate:
        labels = criterion_named(self.criteria, criterion)
        if precision is not None and not 0 < precision < math.inf:
            raise InputError("The precision is half the interval's width, and must be above 0.")
        require_all_asked(self.queue, self.queued, self._unasked_ids)
        rows = random_sample(self.queue, self.run, self.queued, labels, self._closed_ids)
        sample = UnitSample(rows, self.grouping, self.run.cases)
        names = self.metrics if metric is None else [metric]
        considered = {name: self._scores(name, sample) for name in names}
        usable = {name: scores for name, scores in considered.items() if _may_help(scores)}
        if rows.has_imported_labels:
            self.require_typical(labels, names)

        if metric is None:
            choice = self._choose_metric(labels, set(usable))
        else:
            choice = MetricChoice(ChoiceReason.NAMED, metric)
        # A constant metric gets no weight, which leaves the labels alone.
        constant = _Scores("", np.zeros(len(sample.labels)), np.zeros(sample.units))
        chosen = considered.get(choice.metric or "", constant)
        used = usable.get(chosen.name, constant)
        rivals = [scores.of_sample for scores in usable.values() if scores is not used]
        correction = correct(
            sample.labels,
            used.of_sample,
            sample.weights,
            used.of_run,
            labels.bounds,
            rivals,
            sample.sizes,
        )

        drawn = [answer for answer in self.queued if answer.probability is not None]
        labelled = sum(answer.item_id in labels.final for answer in self.queued)
        by_item = self._queue_labels.by_item
        unlabelled = [answer.labelled_on for answer in drawn if answer.item_id not in labels.final]
        is_exact = len(rows.labels) == self.run.cases
        return PpiEstimate(
            queue=self.queue,
            run=self.run,
            criterion=labels.name,
            rating=labels.metric,
            choice=choice,
            correction=correction,
            labels=len(rows.labels),
            precision=default_precision(correction, labels) if precision is None else precision,
            waiting=sum(
                item_id not in by_item and item_id not in self._closed_ids for item_id in unlabelled
            ),
            skipped=sum(
                item_id in self._closed_ids or (item_id in by_item and bool(by_item[item_id].skips))
                for item_id in unlabelled
            ),
            reused_labels=sum(
                answer.source_id is not None and answer.item_id in labels.final
                for answer in self.queued
            ),
            unused_labels=labelled - len(rows.labels),
            unscored_cases=used.unscored_cases,
            metric_favours_sample=chosen.favours_sample,
            mean_of_all_queues=None if is_exact else self._mean_of_all_queues(labels),
            uses_imported_labels=rows.has_imported_labels,
            has_non_random_items=has_non_random_items(self.queue),
            is_model_labelled=self.is_model_labelled,
        )

    def require_typical(self, labels: FinalLabels, metrics: Sequence[str]) -> None:
        """Raise an `InputError` if these metrics show that imported labels are no random sample."""
        # Reused labels come first, so there the answers that still wait for theirs count too.
        has_reused = any(answer.source_id for answer in self.queued)
        output_ids = [
            answer.output_id
            for answer in self.queued
            if answer.sampling == "imported" or answer.probability is not None
            if has_reused or answer.item_id in labels.final
        ]
        if not output_ids:
            return
        ones = np.ones(len(output_ids))
        rows = Sample(np.array(output_ids), ones, ones, has_imported_labels=True)
        sample = UnitSample(rows, self.grouping, self.run.cases)
        for scores in (self._scores(name, sample) for name in metrics):
            if _may_help(scores):
                self._check_is_typical(scores)

    @cached_property
    def _alignment(self) -> Alignment:
        """The queue's default alignment; or this run's own, if the default leaves it out."""
        alignment = align_metrics(self._queue_labels)
        if any(run.name == self.run.whole_name and not run.counts for run in alignment.runs):
            return align_metrics(self._queue_labels, [self._workspace.run(self.run.whole_name)])
        return alignment

    @property
    def _criteria_in_order(self) -> list[str]:
        return [criterion.name for criterion in self._alignment.best_followed_first]

    def _choose_metric(self, labels: FinalLabels, usable: set[str]) -> MetricChoice:
        """Choose the metric that Alignment recommends, or else the best aligned that is usable."""
        aligned = self._alignment.criteria[labels.name]
        best = aligned.best
        recommended = best.metric.name if best else None
        in_order = [best, *aligned.defined_fits] if best else aligned.defined_fits
        for fit in in_order:
            if fit.metric.name not in usable or (fit.correlation or 0) <= 0:
                continue
            if best is None:
                reason = ChoiceReason.CLOSEST
            else:
                reason = ChoiceReason.RECOMMENDED if fit is best else ChoiceReason.NEXT_BEST
            runs = tuple(self._alignment.counted_runs)
            return MetricChoice(
                reason, fit.metric.name, fit.spearman[0], fit.items, runs, recommended
            )
        return MetricChoice(ChoiceReason.NO_METRIC, recommended=recommended)

    def vector(self, name: str) -> ScoreVector:
        """The run's scores on a computed metric, as an estimate may use them."""
        if name not in self._vectors:
            computed = [
                key for key, result in self._results.items() if not result.source.from_labels
            ]
            if name not in computed:
                what = f"computed metric of {short_repr(self.run.name)}"
                raise not_found_error(what, name, computed)
            with self._workspace.read() as tx:
                self._vectors[name] = load_cross_fitted(tx, self.run, self._results[name].source)
        return self._vectors[name]

    def _scores(self, name: str, sample: UnitSample) -> _Scores:
        vector = self.vector(name)
        if not len(vector.numbers):
            run_name = short_repr(self.run.name)
            raise InputError(f"{name} has no value on {run_name}. Choose another metric.")
        of_rows, _ = vector.at(sample.rows.output_ids)
        unscored_cases = vector.cases - len(vector.numbers)

        share_of_run = len(vector.numbers) / vector.cases
        is_scored = (~np.isnan(of_rows)).astype(np.float64)
        return _Scores(
            name,
            *sample.scores(vector),
            unscored_cases=unscored_cases,
            favours_sample=favours_sample(
                is_scored, sample.rows.weights, share_of_run, vector.cases, len(sample.labels)
            ),
        )

    def _check_is_typical(self, scores: _Scores) -> None:
        if is_atypical(scores.of_sample, scores.of_run):
            raise InputError(
                f"The imported ratings of {short_repr(self.queue.name)} are not a random sample: "
                f"{scores.name} averages {scores.of_sample.mean():.3g} on their cases, and "
                f"{scores.of_run.mean():.3g} on the run. No estimate can generalise from them."
            )

    def _mean_of_all_queues(self, labels: FinalLabels) -> float | None:
        result = self._results.get(labels.metric.name)
        if result is None or result.aggregate.scored < self.run.cases:
            return None
        return result.aggregate.value


def _may_help(scores: _Scores) -> bool:
    return bool(np.ptp(scores.of_run)) and not scores.favours_sample


def _with_reused(labels: FinalLabels, sources: Mapping[int, int]) -> FinalLabels:
    """The final labels, with those that carry over to an item that has none of its own."""
    carried = {item: labels.final[at] for item, at in sources.items() if at in labels.final}
    return replace(labels, final=carried | labels.final)


def default_precision(correction: Correction | None, labels: FinalLabels) -> float:
    """The half-width to aim for: a fine one, unless the run is too small for it."""
    lowest, highest = labels.bounds
    fine = round(_FINE_PRECISION * (highest - lowest), 6)
    coarse = round(_COARSE_PRECISION * (highest - lowest), 6)
    return fine if correction and correction.labels_for(fine) else coarse


def queues_with_ratings(workspace: Workspace, run: RunInfo) -> list[Queue]:
    """List the queues that have rated a run's answers, those that sampled it at random first."""
    with workspace.read() as tx:
        labelled = [queue_named(tx, name) for name in queues.names_with_labels_on(tx, run.id)]
    return [queue for queue in labelled if queue.mode == "answers"]


def default_estimator(workspace: Workspace, run: RunInfo) -> Estimator | None:
    """Choose the queue to estimate a run from; None if nobody has rated the run.

    It is the first whose labels are a random sample of the run, or else the first of all.
    """
    first = None
    for queue in queues_with_ratings(workspace, run):
        try:
            estimator = Estimator(load_queue_labels(workspace, queue.name), run)
        except InputError:  # none of the queue's labels counts any more
            continue
        if estimator.default_estimates:
            return estimator
        first = first or estimator
    return first


def default_estimates(workspace: Workspace, run: RunInfo) -> list[PpiEstimate]:
    """Estimate each criterion of the default queue with its default metric."""
    estimator = default_estimator(workspace, run)
    return estimator.default_estimates if estimator else []
