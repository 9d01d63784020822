"""How well one metric follows the ratings of one criterion, over all and answer by answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from ragjury._features.review import FinalLabels
from ragjury._records.metric import Metric
from ragjury._statistics import ranks
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ranks import UNDEFINED, Flags, Groups


@dataclass(frozen=True)
class ScoredAnswer:
    """One answer's score beside its rating."""

    item_id: int
    score: float
    rating: float
    disagrees: bool
    metric_is_kinder: bool


@dataclass(frozen=True, eq=False)
class MetricFit:
    """One metric's scores beside one criterion's ratings, and the statistics of the two.

    `spearman` has the sign of the raw values. `auroc` and `kappa` take a better value of the metric
    to predict a good answer. Resampling is slow, so each is computed when it is first asked for.
    """

    metric: Metric
    labels: FinalLabels
    # These four have an entry for each pair of a score and a rating.
    item_ids: list[int]
    scores: Values
    ratings: Values
    groups: Groups

    @cached_property
    def items(self) -> int:
        return len(set(self.item_ids))

    @cached_property
    def correlation(self) -> float | None:
        """Spearman's rho, signed so that it is above 0 where the two agree on what is better."""
        return ranks.rho(self._goodness, self._rating_goodness)

    @property
    def is_defined(self) -> bool:
        """Whether there is a correlation: with too few items, or constant values, there is none."""
        return self.correlation is not None

    @cached_property
    def spearman(self) -> Estimate:
        return ranks.spearman(self.scores, self.ratings, self.groups)

    @property
    def strength(self) -> Estimate:
        """`correlation` with its interval."""
        if self.metric.higher_is_better == self.labels.metric.higher_is_better:
            return self.spearman
        value, low, high = (None if number is None else -number for number in self.spearman)
        return value, high, low

    @cached_property
    def threshold(self) -> float | None:
        """The metric's value that best separates good answers from bad ones."""
        goodness, is_good, _ = self._good_and_bad
        threshold = ranks.best_threshold(goodness, is_good)
        # Adding 0.0 turns -0.0 into 0.0.
        return None if threshold is None else threshold * _direction(self.metric) + 0.0

    @cached_property
    def auroc(self) -> Estimate:
        return UNDEFINED if self.threshold is None else ranks.auroc(*self._good_and_bad)

    @cached_property
    def kappa(self) -> Estimate:
        return UNDEFINED if self.threshold is None else ranks.kappa(*self._good_and_bad)

    @property
    def middling_items(self) -> int:
        """The number of answers rated in the very middle of the scale: neither good nor bad."""
        return int(np.sum(self._sides == 0))

    def beats(self, other: "MetricFit") -> bool:
        """Whether it follows the ratings clearly better than another, on the answers both score."""
        _, mine, theirs = np.intersect1d(self.item_ids, other.item_ids, return_indices=True)
        return ranks.follows_better(
            self._goodness[mine],
            other._goodness[theirs],
            self._rating_goodness[mine],
            self.groups[mine],
        )

    def scored_answers(self) -> list[ScoredAnswer]:
        """List the answers: the disagreements first, and the widest gap first.

        The gap is between the ranks that the metric and the reviewers give an answer.
        """
        if not self.item_ids:
            return []
        # Above 0 where the metric ranks the answer higher than the reviewers do.
        rank_gaps = ranks.percentile_ranks(self._goodness)
        rank_gaps -= ranks.percentile_ranks(self._rating_goodness)
        if self.threshold is None:
            disagrees = np.abs(rank_gaps) > 0.5
            is_kinder = rank_gaps > 0
        else:
            # They disagree where the metric passes a bad answer, or fails a good one.
            is_kinder = self._goodness > self.threshold * _direction(self.metric)
            disagrees = (self._sides != 0) & (is_kinder != (self._sides > 0))
        widths = np.where(disagrees & ~is_kinder, -rank_gaps, rank_gaps)
        widths = np.where(disagrees, widths, np.abs(widths))
        return [
            ScoredAnswer(
                item_id=self.item_ids[index],
                score=float(self.scores[index]),
                rating=float(self.ratings[index]),
                disagrees=bool(disagrees[index]),
                metric_is_kinder=bool(is_kinder[index]),
            )
            for index in np.lexsort((-widths, ~disagrees))
        ]

    @property
    def _goodness(self) -> Values:
        return self.scores * _direction(self.metric)

    @property
    def _rating_goodness(self) -> Values:
        return self.ratings * _direction(self.labels.metric)

    @property
    def _sides(self) -> Values:
        """For each rating: 1 on the good side of the scale's middle, -1 on the bad, and 0 on it."""
        middle = sum(self.labels.bounds) / 2
        return np.asarray(np.sign(self.ratings - middle) * _direction(self.labels.metric))

    @property
    def _good_and_bad(self) -> tuple[Values, Flags, Groups]:
        """What AUROC and kappa go by. They leave out the ratings in the middle of the scale."""
        is_decided = self._sides != 0
        return self._goodness[is_decided], self._sides[is_decided] > 0, self.groups[is_decided]


class _ReviewerFit(MetricFit):
    """One reviewer against the others. A reviewer needs no threshold to call an answer good."""

    @cached_property
    def threshold(self) -> float | None:
        return None


def _direction(metric: Metric) -> int:
    return 1 if metric.higher_is_better else -1


def fit_metric(
    metric: Metric, by_item: Mapping[int, float], labels: FinalLabels, group_of: Mapping[int, int]
) -> MetricFit:
    """Pair a metric's scores with the final ratings of the same answers."""
    items = [item for item in labels.final if item in by_item]
    return MetricFit(
        metric,
        labels,
        items,
        scores=np.array([by_item[item] for item in items]),
        ratings=np.array([labels.final[item] for item in items]),
        groups=np.array([group_of[item] for item in items], dtype=np.intp),
    )


def fit_one_reviewer(labels: FinalLabels, group_of: Mapping[int, int]) -> MetricFit:
    """Pair each rating with the mean of the other reviewers' ratings of the same answer."""
    items = []
    single_ratings = []
    means_of_others = []
    for item, ratings in labels.by_reviewer.items():
        if len(ratings) < 2:
            continue
        for index, rating in enumerate(ratings):
            items.append(item)
            single_ratings.append(rating)
            means_of_others.append(fmean(ratings[:index] + ratings[index + 1 :]))
    metric = Metric(
        "one reviewer",
        "One reviewer's rating, against the mean of the other reviewers of the same answer.",
        higher_is_better=labels.metric.higher_is_better,
    )
    return _ReviewerFit(
        metric,
        labels,
        items,
        scores=np.array(single_ratings, dtype=np.float64),
        ratings=np.array(means_of_others),
        groups=np.array([group_of[item] for item in items], dtype=np.intp),
    )
