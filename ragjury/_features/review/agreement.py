"""Inter-annotator agreement in a queue, and each reviewer's pace and leniency.

The fields of the result classes are keys of `review agreement --json`.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median
from typing import Any, Literal

from ragjury._features.review.adjudication import QueueLabels, comparable
from ragjury._features.review.controls.accuracy import ControlReport, measure_accuracy
from ragjury._features.review.item_units import unit_by_item
from ragjury._features.review.win_rate import WinRate, measure_win_rates
from ragjury._records.review import Label
from ragjury._records.rubric import Answer, Criterion
from ragjury._statistics.agreement import (
    MIN_ITEMS_FOR_INTERVAL,
    Level,
    cohen_kappa,
    krippendorff_alpha,
    raw_agreement,
)
from ragjury._statistics.clusters import clusters_if_any
from ragjury._statistics.intervals import confidence_interval

# Krippendorff's own limits for relying on data, and for drawing tentative conclusions.
RELIABLE_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667

Grade = Literal["undefined", "too early", "weak", "tentative", "reliable"]

# The level of measurement of each type of criterion that is not nominal.
_LEVELS: dict[str, Level] = {"scale": "ordinal", "categories": "sets"}


@dataclass(frozen=True)
class ReviewerPair:
    """The agreement of two reviewers on the items that both labelled."""

    first: str
    second: str
    items: int
    # Cohen's kappa, and for a scale also with quadratic weights.
    kappa: float | None
    weighted_kappa: float | None
    # The share of the items on which they gave the same answer.
    raw: float | None


@dataclass(frozen=True)
class Leniency:
    """How much better a reviewer rates than the others on the same items, in the scale's points."""

    value: float | None
    low: float | None
    high: float | None
    items: int

    @property
    def is_clear(self) -> bool:
        """Whether there are enough items, and the interval excludes 0."""
        includes_zero = (self.low or 0) <= 0 <= (self.high or 0)
        return self.items >= MIN_ITEMS_FOR_INTERVAL and not includes_zero


@dataclass(frozen=True)
class CriterionAgreement:
    """The agreement on one criterion: Krippendorff's alpha with its 95% interval, and more."""

    alpha: float | None
    low: float | None
    high: float | None
    level: Level
    # The items that two or more reviewers answered.
    items: int
    reviewers: int
    # The share of equal pairs among the answers to one item.
    raw: float | None
    pairs: list[ReviewerPair]
    # By reviewer, for a scale or a yes/no.
    leniency: dict[str, Leniency]

    @property
    def grade(self) -> Grade:
        """How far the labels can be relied on, by Krippendorff's limits."""
        if self.alpha is None:
            return "undefined"
        if self.items < MIN_ITEMS_FOR_INTERVAL:
            return "too early"
        if self.alpha >= RELIABLE_ALPHA:
            return "reliable"
        return "tentative" if self.alpha >= TENTATIVE_ALPHA else "weak"

    @property
    def is_grade_uncertain(self) -> bool:
        """Whether alpha's interval reaches into another grade."""
        if self.low is None or self.high is None:
            return False
        return any(self.low < limit < self.high for limit in (RELIABLE_ALPHA, TENTATIVE_ALPHA))


@dataclass(frozen=True)
class ReviewerStats:
    """How much one reviewer did in a queue, and how quickly."""

    labels: int
    skips: int
    median_seconds: float | None


@dataclass(frozen=True)
class AgreementReport:
    """The agreement in one queue. `criteria` and `win_rates` are by the criterion's name."""

    queue: str
    criteria: dict[str, CriterionAgreement]
    reviewers: dict[str, ReviewerStats]
    win_rates: dict[str, WinRate]
    open_disputes: int
    controls: ControlReport

    @property
    def grades(self) -> dict[str, Grade]:
        """The grades of the criteria that have enough overlap for one."""
        return {
            name: agreement.grade
            for name, agreement in self.criteria.items()
            if agreement.grade not in ("undefined", "too early")
        }

    @property
    def kappas(self) -> dict[tuple[str, str], dict[str, ReviewerPair]]:
        """The pairs of reviewers, by their two names and then by criterion."""
        by_names: dict[tuple[str, str], dict[str, ReviewerPair]] = {}
        for criterion, agreement in self.criteria.items():
            for pair in agreement.pairs:
                by_names.setdefault((pair.first, pair.second), {})[criterion] = pair
        return by_names

    def leniency_of(self, reviewer: str) -> dict[str, Leniency]:
        """A reviewer's leniency, by criterion."""
        return {
            criterion: agreement.leniency[reviewer]
            for criterion, agreement in self.criteria.items()
            if reviewer in agreement.leniency
        }


def measure_agreement(queue_labels: QueueLabels) -> AgreementReport:
    """Measure how far a queue's reviewers agree. Adjudications do not count towards that."""
    units = unit_by_item(queue_labels)
    return AgreementReport(
        queue=queue_labels.queue.name,
        criteria={
            criterion.name: _criterion_agreement(queue_labels, criterion, units)
            for criterion in queue_labels.criteria
        },
        reviewers=_reviewer_stats(queue_labels),
        win_rates=measure_win_rates(queue_labels, units),
        open_disputes=sum(queue_labels.is_open(item) for item in queue_labels.by_item.values()),
        controls=measure_accuracy(queue_labels.workspace, queue_labels.queue),
    )


def _reviewer_stats(queue_labels: QueueLabels) -> dict[str, ReviewerStats]:
    by_reviewer: dict[str, list[Label]] = defaultdict(list)
    for item in queue_labels.by_item.values():
        for stored in item.labels + item.skips:
            by_reviewer[stored.signature].append(stored.label)

    stats = {}
    for reviewer, labels_and_skips in sorted(by_reviewer.items()):
        labels = [label for label in labels_and_skips if label.state == "given"]
        seconds = [label.duration_ms / 1000 for label in labels if label.duration_ms is not None]
        stats[reviewer] = ReviewerStats(
            labels=len(labels),
            skips=len(labels_and_skips) - len(labels),
            median_seconds=median(seconds) if seconds else None,
        )
    return stats


def _criterion_agreement(
    queue_labels: QueueLabels, criterion: Criterion, unit_by_item: dict[int, int]
) -> CriterionAgreement:
    by_item = {item_id: item.answers(criterion) for item_id, item in queue_labels.by_item.items()}
    overlapping = [answers for answers in by_item.values() if len(answers) > 1]
    units = [unit_by_item[item_id] for item_id, answers in by_item.items() if len(answers) > 1]
    ratings = [[comparable(answer) for answer in answers.values()] for answers in overlapping]
    level = _LEVELS.get(criterion.type, "nominal")
    alpha, low, high = krippendorff_alpha(ratings, level, clusters_if_any(units))
    return CriterionAgreement(
        alpha=alpha,
        low=low,
        high=high,
        level=level,
        items=len(ratings),
        reviewers=len({reviewer for answers in by_item.values() for reviewer in answers}),
        raw=raw_agreement(ratings),
        pairs=_reviewer_pairs(overlapping, is_scale=criterion.type == "scale"),
        leniency=_leniency(overlapping, units, criterion),
    )


def _reviewer_pairs(overlapping: list[dict[str, Answer]], *, is_scale: bool) -> list[ReviewerPair]:
    answers_by_pair = defaultdict(list)
    for answers in overlapping:
        for first, second in combinations(sorted(answers), 2):
            both_answers = (comparable(answers[first]), comparable(answers[second]))
            answers_by_pair[first, second].append(both_answers)
    return [
        ReviewerPair(
            first=first,
            second=second,
            items=len(answer_pairs),
            kappa=cohen_kappa(answer_pairs),
            weighted_kappa=cohen_kappa(answer_pairs, quadratic=True) if is_scale else None,
            raw=raw_agreement(answer_pairs),
        )
        for (first, second), answer_pairs in sorted(answers_by_pair.items())
    ]


def _leniency(
    overlapping: list[dict[str, Any]], units: list[int], criterion: Criterion
) -> dict[str, Leniency]:
    if criterion.type not in ("scale", "yes_no"):
        return {}
    direction = 1 if criterion.higher_is_better else -1
    deltas_by_reviewer = defaultdict(list)
    units_by_reviewer = defaultdict(list)
    for answers, unit in zip(overlapping, units, strict=True):
        for reviewer, answer in answers.items():
            others_mean = fmean(value for other, value in answers.items() if other != reviewer)
            deltas_by_reviewer[reviewer].append(direction * (answer - others_mean))
            units_by_reviewer[reviewer].append(unit)
    leniency = {}
    for reviewer, deltas in sorted(deltas_by_reviewer.items()):
        clusters = clusters_if_any(units_by_reviewer[reviewer])
        estimate = confidence_interval(deltas, "mean", (None, None), clusters)
        leniency[reviewer] = Leniency(*estimate, items=len(deltas))
    return leniency
