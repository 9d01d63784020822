"""Alignment: how well each metric follows each criterion that people rated, and which to track."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from ragjury._features.results import load_score_vector
from ragjury._features.review import FinalLabels, QueueLabels, final_labels_of, is_model_labelled
from ragjury._records.metric import Metric
from ragjury._records.review import NON_RANDOM_SAMPLING, QueuedAnswer
from ragjury._statistics import ranks
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ranks import UNDEFINED
from ragjury._store import runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import queues

# Two yardsticks that a metric is held against.
_ANSWER_LENGTH = Metric(
    "answer length", "The number of characters in the answer.", bounds=(0, None)
)
_ONE_REVIEWER = Metric(
    "one reviewer",
    "One reviewer's rating, against the mean of the other reviewers of the same answer.",
)

_MAX_RECOMMENDATIONS = 3
_MIN_ITEMS_TO_RECOMMEND = 20
# A metric with a weaker correlation than this is of no use.
_MIN_CORRELATION = 0.2
# Two metrics that correlate more than this say the same, so only one of them is recommended.
_REDUNDANT_CORRELATION = 0.9


@dataclass(frozen=True)
class MetricFit:
    """How well one metric follows one criterion.

    `spearman` has the sign of the raw values. `auroc` and `kappa` take a better value of the metric
    to predict a good answer.
    """

    metric: Metric
    items: int
    spearman: Estimate
    auroc: Estimate = UNDEFINED
    kappa: Estimate = UNDEFINED
    # The metric's value that best separates good answers from bad ones.
    threshold: float | None = None
    # 1 if a rise in the metric should go with a rise in the rating; otherwise -1.
    sign: int = 1

    @property
    def strength(self) -> Estimate:
        """Spearman's rho, signed so that it is above 0 where the two agree on what is better."""
        if self.sign > 0:
            return self.spearman
        value, low, high = (None if number is None else -number for number in self.spearman)
        return value, high, low

    @property
    def is_defined(self) -> bool:
        """Whether there is a correlation: with too few items, or constant values, there is none."""
        return self.spearman[0] is not None


@dataclass(frozen=True)
class CriterionAlignment:
    """Every metric against one criterion, with two yardsticks to judge their figures by."""

    labels: FinalLabels
    # By metric name, best first.
    fits: dict[str, MetricFit]
    answer_length: MetricFit
    one_reviewer: MetricFit

    @property
    def defined_fits(self) -> list[MetricFit]:
        return [fit for fit in self.fits.values() if fit.is_defined]

    @property
    def trusted(self) -> list[MetricFit]:
        """The fits that are clearly above 0, usefully strong, and better than answer length."""
        min_correlation = max(_MIN_CORRELATION, abs(self.answer_length.spearman[0] or 0))
        trusted = []
        for fit in self.fits.values():
            value, low, _ = fit.strength
            is_strong = (low or 0) > 0 and (value or 0) > min_correlation
            if is_strong and fit.items >= _MIN_ITEMS_TO_RECOMMEND:
                trusted.append(fit)
        return trusted


@dataclass(frozen=True)
class Recommendation:
    """A metric that is worth tracking in place of people's ratings of a criterion."""

    criterion: str
    fit: MetricFit


@dataclass(frozen=True)
class Disagreement:
    """An answer that a metric and the reviewers put far apart."""

    answer: QueuedAnswer
    score: float
    rating: float
    metric_is_kinder: bool


@dataclass(frozen=True)
class Alignment:
    """Every metric against every criterion that was rated in one queue."""

    queue: str
    criteria: dict[str, CriterionAlignment]
    # The labelled answers, by the queue's item.
    answers: dict[int, QueuedAnswer]
    # Their scores: by metric name, then by item.
    scores: dict[str, dict[int, float]]
    is_model_labelled: bool
    # The metrics whose version or settings differ between the rated runs.
    inconsistent_metrics: list[str]

    @property
    def has_non_random_items(self) -> bool:
        return any(answer.sampling in NON_RANDOM_SAMPLING for answer in self.answers.values())

    @property
    def has_few_ratings(self) -> bool:
        """Whether every criterion has too few ratings to tell the metrics apart."""
        sizes = (len(criterion.labels.final) for criterion in self.criteria.values())
        return all(size < 2 * _MIN_ITEMS_TO_RECOMMEND for size in sizes)

    @cached_property
    def recommended(self) -> list[Recommendation]:
        """The metrics to track: each criterion's best, then the runners-up that add something."""
        ranked = [
            (rank, Recommendation(name, fit))
            for name, criterion in self.criteria.items()
            for rank, fit in enumerate(criterion.trusted)
        ]
        ranked.sort(key=lambda entry: (entry[0], -(entry[1].fit.strength[0] or 0)))
        recommended: list[Recommendation] = []
        for _, candidate in ranked:
            if len(recommended) == _MAX_RECOMMENDATIONS:
                break
            if not any(self._say_the_same(candidate.fit, other.fit) for other in recommended):
                recommended.append(candidate)
        return recommended

    def _say_the_same(self, first: MetricFit, second: MetricFit) -> bool:
        first_scores = self.scores[first.metric.name]
        second_scores = self.scores[second.metric.name]
        items = [item for item in first_scores if item in second_scores]
        # No interval is needed, and a single group saves the resampling.
        one_group = np.zeros(len(items), np.intp)
        correlation, _, _ = ranks.spearman(
            _values_at(first_scores, items), _values_at(second_scores, items), one_group
        )
        return abs(correlation or 0) > _REDUNDANT_CORRELATION

    def disagreements(self, criterion: str, metric: str) -> list[Disagreement]:
        """List the answers on which a metric and the reviewers disagree, the widest gap first.

        The gap is between the ranks that the two give the answer among the others.
        """
        labels = self.criteria[criterion].labels
        fit = self.criteria[criterion].fits[metric]
        metric_scores = self.scores[metric]
        items = [item for item in labels.final if item in metric_scores]
        if len(items) < 2:
            return []
        goodness = _values_at(metric_scores, items) * _direction(fit.metric)
        ratings = _values_at(labels.final, items)
        rating_goodness = ratings * _direction(labels.metric)
        # Above 0 where the metric ranks the answer higher than the reviewers do.
        rank_gaps = ranks.percentile_ranks(goodness) - ranks.percentile_ranks(rating_goodness)

        if fit.threshold is None:
            disagrees = np.abs(rank_gaps) > 0.5
            is_kinder = rank_gaps > 0
            widths = np.abs(rank_gaps)
        else:
            # They disagree where the metric passes a bad answer, or fails a good one.
            passes = goodness > fit.threshold * _direction(fit.metric)
            sides = _sides_of_scale(labels, ratings)
            disagrees = (sides != 0) & (passes != (sides > 0))
            is_kinder = passes
            widths = 1 + np.where(passes, rank_gaps, -rank_gaps)
        return [
            Disagreement(
                answer=self.answers[items[index]],
                score=metric_scores[items[index]],
                rating=float(ratings[index]),
                metric_is_kinder=bool(is_kinder[index]),
            )
            for index in np.argsort(-widths, kind="stable")
            if disagrees[index]
        ]


@dataclass
class _ScoredMetric:
    """One metric's scores on the labelled answers, gathered from all of their runs."""

    metric: Metric
    by_item: dict[int, float] = field(default_factory=dict)
    fingerprints: set[str] = field(default_factory=set)


def align_metrics(queue_labels: QueueLabels) -> Alignment:
    """Measure how well each metric follows each criterion that was rated in a queue."""
    criteria = final_labels_of(queue_labels)
    with queue_labels.workspace.read() as tx:
        answers = {
            answer.item_id: answer
            for answer in queues.queued_answers(tx, queue_labels.queue)
            if answer.item_id in queue_labels.by_item
        }
        metrics = _load_scores(tx, answers)
    lengths = {item: float(answer.answer_length or 0) for item, answer in answers.items()}
    # Several runs' answers to one case are not independent, so they are resampled as a group.
    case_numbers: dict[str, int] = {}
    groups = {
        item: case_numbers.setdefault(answer.id, len(case_numbers))
        for item, answer in answers.items()
    }

    alignments = {}
    for name, labels in criteria.items():
        fits = [
            _fit(scored.metric, scored.by_item, labels, groups)
            for scored in metrics.values()
            if scored.by_item
        ]
        alignments[name] = CriterionAlignment(
            labels,
            fits={fit.metric.name: fit for fit in sorted(fits, key=_best_first)},
            answer_length=_fit(_ANSWER_LENGTH, lengths, labels, groups),
            one_reviewer=_fit_one_reviewer(labels, groups),
        )
    return Alignment(
        queue=queue_labels.queue.name,
        criteria=alignments,
        answers=answers,
        scores={name: scored.by_item for name, scored in metrics.items()},
        is_model_labelled=is_model_labelled(queue_labels),
        inconsistent_metrics=[name for name in metrics if len(metrics[name].fingerprints) > 1],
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
            values, _ = load_score_vector(tx, run, run_metric).at(np.array(list(items)))
            for item, value in zip(items.values(), values.tolist(), strict=True):
                if not math.isnan(value):
                    scored.by_item[item] = value
    return metrics


def _best_first(fit: MetricFit) -> tuple[bool, bool, float]:
    return fit.items < _MIN_ITEMS_TO_RECOMMEND, not fit.is_defined, -(fit.strength[0] or 0)


def _values_at(by_item: Mapping[int, float], items: list[int]) -> Values:
    return np.array([by_item[item] for item in items])


def _direction(metric: Metric) -> int:
    return 1 if metric.higher_is_better else -1


def _sides_of_scale(labels: FinalLabels, ratings: Values) -> Values:
    """For each rating: 1 on the good side of the scale's middle, -1 on the bad, and 0 on it."""
    middle = sum(labels.bounds) / 2
    return np.asarray(np.sign(ratings - middle) * _direction(labels.metric))


def _fit(
    metric: Metric, by_item: Mapping[int, float], labels: FinalLabels, group_of: Mapping[int, int]
) -> MetricFit:
    items = [item for item in labels.final if item in by_item]
    values = _values_at(by_item, items)
    ratings = _values_at(labels.final, items)
    groups = np.array([group_of[item] for item in items], dtype=np.intp)
    spearman = ranks.spearman(values, ratings, groups)
    sign = _direction(metric) * _direction(labels.metric)

    # A rating in the middle of the scale is neither good nor bad, so AUROC and kappa leave it out.
    sides = _sides_of_scale(labels, ratings)
    is_decided = sides != 0
    goodness = values[is_decided] * _direction(metric)
    is_good = sides[is_decided] > 0
    threshold = ranks.best_threshold(goodness, is_good)
    if threshold is None:
        return MetricFit(metric, len(items), spearman, sign=sign)
    return MetricFit(
        metric,
        len(items),
        spearman,
        auroc=ranks.auroc(goodness, is_good, groups[is_decided]),
        kappa=ranks.kappa(goodness, is_good, groups[is_decided]),
        # Adding 0.0 turns -0.0 into 0.0.
        threshold=threshold * _direction(metric) + 0.0,
        sign=sign,
    )


def _fit_one_reviewer(labels: FinalLabels, group_of: Mapping[int, int]) -> MetricFit:
    """Correlate each rating with the mean of the other reviewers' ratings of the same answer."""
    rated_twice = {
        item: ratings for item, ratings in labels.by_reviewer.items() if len(ratings) > 1
    }
    single_ratings = []
    means_of_others = []
    groups = []
    for item, ratings in rated_twice.items():
        for index, rating in enumerate(ratings):
            single_ratings.append(rating)
            means_of_others.append(fmean(ratings[:index] + ratings[index + 1 :]))
            groups.append(group_of[item])
    spearman = ranks.spearman(
        np.array(single_ratings, dtype=np.float64),
        np.array(means_of_others),
        np.array(groups, dtype=np.intp),
    )
    return MetricFit(_ONE_REVIEWER, len(rated_twice), spearman)
