"""Alignment: how well each metric follows each criterion that people rated, and which to track."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ragjury._features.blends import load_cross_fitted
from ragjury._features.meta_eval.metric_fit import MetricFit, fit_metric, fit_one_reviewer
from ragjury._features.meta_eval.rated_runs import RatedRun, rated_runs
from ragjury._features.results import independent_units
from ragjury._features.review import (
    FinalLabels,
    QueueLabels,
    criterion_named,
    final_labels_of,
    is_model_labelled,
)
from ragjury._records.metric import Metric
from ragjury._records.review import NON_RANDOM_SAMPLING, QueuedAnswer
from ragjury._records.run import RunInfo
from ragjury._store import runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import queues

# A yardstick that a metric is held against.
_ANSWER_LENGTH = Metric(
    "answer length", "The number of characters in the answer.", bounds=(0, None)
)

MIN_ITEMS_TO_RECOMMEND = 20
# A metric with a weaker correlation than this is of no use.
_MIN_CORRELATION = 0.2
# One with a weaker correlation than this cannot replace the ratings.
FAIR_CORRELATION = 0.4


class NoRecommendation(Enum):
    """Why no metric is recommended for a criterion."""

    TOO_FEW_RATINGS = auto()
    EQUAL_RATINGS = auto()
    # No metric has values that vary on enough of the rated answers.
    NOTHING_TO_CHECK = auto()
    NONE_GOOD_ENOUGH = auto()


@dataclass(frozen=True)
class CriterionAlignment:
    """Every metric against one criterion, with two yardsticks to judge their figures by."""

    # The labels of the runs that count.
    labels: FinalLabels
    # By metric name, best first.
    fits: dict[str, MetricFit]
    answer_length: MetricFit
    one_reviewer: MetricFit

    @property
    def name(self) -> str:
        return self.labels.name

    @property
    def defined_fits(self) -> list[MetricFit]:
        return [fit for fit in self.fits.values() if fit.is_defined]

    @property
    def candidates(self) -> list[MetricFit]:
        """The fits that rest on enough answers to be recommended, best first."""
        return [fit for fit in self.defined_fits if fit.items >= MIN_ITEMS_TO_RECOMMEND]

    def trusts(self, fit: MetricFit) -> bool:
        """Whether a fit is clearly above 0, usefully strong, and better than answer length."""
        min_correlation = max(_MIN_CORRELATION, abs(self.answer_length.correlation or 0))
        if fit.items < MIN_ITEMS_TO_RECOMMEND or (fit.correlation or 0) <= min_correlation:
            return False
        _, low, _ = fit.strength
        return (low or 0) > 0

    @cached_property
    def best(self) -> MetricFit | None:
        """The one metric to track in place of these ratings, if any is good enough."""
        return next((fit for fit in self.candidates if self.trusts(fit)), None)

    @property
    def runner_up(self) -> MetricFit | None:
        """The strongest other metric, if one is recommended."""
        if self.best is None:
            return None
        return next((fit for fit in self.candidates if fit is not self.best), None)

    @cached_property
    def is_close(self) -> bool:
        """Whether the best metric's lead over the runner-up may be chance."""
        return bool(self.best and self.runner_up and not self.best.beats(self.runner_up))

    @property
    def is_weak(self) -> bool:
        """Whether even the best metric follows the ratings only loosely."""
        return self.best is not None and (self.best.correlation or 0) < FAIR_CORRELATION

    @property
    def why_no_best(self) -> NoRecommendation:
        """What is lacking, where `best` is None."""
        if len(self.labels.final) < MIN_ITEMS_TO_RECOMMEND:
            return NoRecommendation.TOO_FEW_RATINGS
        if len(set(self.labels.final.values())) == 1:
            return NoRecommendation.EQUAL_RATINGS
        if not self.candidates:
            return NoRecommendation.NOTHING_TO_CHECK
        return NoRecommendation.NONE_GOOD_ENOUGH


@dataclass(frozen=True)
class Alignment:
    """Every metric against every criterion that was rated in one queue, on the runs that count."""

    queue: str
    runs: list[RatedRun]
    # In the rubric's order.
    criteria: dict[str, CriterionAlignment]
    # The rated answers of the runs that count, by the queue's item.
    answers: dict[int, QueuedAnswer]
    is_model_labelled: bool
    # The metrics whose version or settings differ between the runs that count.
    inconsistent_metrics: list[str]

    @property
    def counted_runs(self) -> list[str]:
        return [run.name for run in self.runs if run.counts]

    @property
    def has_non_random_items(self) -> bool:
        return any(answer.sampling in NON_RANDOM_SAMPLING for answer in self.answers.values())

    @property
    def best_followed_first(self) -> list[CriterionAlignment]:
        """The criteria by the strength of their recommended metric; those without one last."""

        def strength(criterion: CriterionAlignment) -> tuple[float, bool]:
            correlation = criterion.best.correlation if criterion.best else None
            return correlation or 0, bool(criterion.labels.final)

        return sorted(self.criteria.values(), key=strength, reverse=True)

    def only(self, criterion: str) -> "Alignment":
        """The same alignment, of the one criterion that a name means."""
        labels = {name: aligned.labels for name, aligned in self.criteria.items()}
        name = criterion_named(labels, criterion).name
        return replace(self, criteria={name: self.criteria[name]})


@dataclass
class _ScoredMetric:
    """One metric's scores on the labelled answers, gathered from all of their runs."""

    metric: Metric
    by_item: dict[int, float] = field(default_factory=dict)
    fingerprints: set[str] = field(default_factory=set)


def align_metrics(queue_labels: QueueLabels, chosen_runs: Sequence[RunInfo] = ()) -> Alignment:
    """Measure how well each metric follows each criterion that was rated in a queue.

    Args:
        chosen_runs: The runs whose answers count. The default is all but a run of references.
    """
    criteria = final_labels_of(queue_labels)
    rated_items = {item for labels in criteria.values() for item in labels.final}
    with queue_labels.workspace.read() as tx:
        queued = queues.queued_answers(tx, queue_labels.queue)
        rated = [answer for answer in queued if answer.item_id in rated_items]
        all_runs = rated_runs(tx, rated, chosen_runs)
        counted = {run.name for run in all_runs if run.counts}
        answers = {answer.item_id: answer for answer in rated if answer.run in counted}
        metrics = _load_scores(tx, answers)
        # Several runs' answers to one case are not independent either.
        outputs = [answer.output_id for answer in answers.values()]
        units = independent_units(tx, outputs, [answer.id for answer in answers.values()])
    lengths = {item: float(answer.answer_length or 0) for item, answer in answers.items()}
    groups = dict(zip(answers, units.tolist(), strict=True))

    alignments = {}
    for name, all_labels in criteria.items():
        labels = _labels_on(all_labels, answers)
        fits = [
            fit_metric(scored.metric, scored.by_item, labels, groups)
            for scored in metrics.values()
            if scored.by_item
        ]
        alignments[name] = CriterionAlignment(
            labels,
            fits={fit.metric.name: fit for fit in sorted(fits, key=_best_first)},
            answer_length=fit_metric(_ANSWER_LENGTH, lengths, labels, groups),
            one_reviewer=fit_one_reviewer(labels, groups),
        )
    return Alignment(
        queue=queue_labels.queue.name,
        runs=all_runs,
        criteria=alignments,
        answers=answers,
        is_model_labelled=is_model_labelled(queue_labels),
        inconsistent_metrics=[name for name in metrics if len(metrics[name].fingerprints) > 1],
    )


def _labels_on(labels: FinalLabels, answers: Mapping[int, QueuedAnswer]) -> FinalLabels:
    items = [item for item in labels.final if item in answers]
    return replace(
        labels,
        final={item: labels.final[item] for item in items},
        by_reviewer={item: labels.by_reviewer[item] for item in items},
    )


def _load_scores(tx: Transaction, answers: Mapping[int, QueuedAnswer]) -> dict[str, _ScoredMetric]:
    metrics: dict[str, _ScoredMetric] = {}
    for run in runs.list_runs(tx):
        items = {a.output_id: item for item, a in answers.items() if a.run_id == run.id}
        if not items:
            continue
        for run_metric in scores.list_metrics(tx, run.id):
            # A percentile, or an F1 over classes, has no value of its own on one case.
            if run_metric.metric.reducer != "mean":
                continue
            scored = metrics.setdefault(run_metric.name, _ScoredMetric(run_metric.metric))
            scored.metric = run_metric.metric  # the newest run's definition counts
            scored.fingerprints.add(run_metric.fingerprint)
            values, _ = load_cross_fitted(tx, run, run_metric).at(np.array(list(items)))
            for item, value in zip(items.values(), values.tolist(), strict=True):
                if not math.isnan(value):
                    scored.by_item[item] = value
    return metrics


def _best_first(fit: MetricFit) -> tuple[bool, bool, float]:
    return fit.items < MIN_ITEMS_TO_RECOMMEND, not fit.is_defined, -(fit.correlation or 0)
