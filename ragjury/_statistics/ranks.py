"""How well a score follows people: Spearman's rho, AUROC, and Cohen's kappa at a threshold.

Intervals come from resampling `groups` of items that are not independent, such as the answers of
several runs to one question.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.agreement import MIN_ITEMS_FOR_INTERVAL
from ragjury._statistics.intervals import Estimate, Values, student, wilson

# The number of each item's group.
Groups = NDArray[np.intp]
Flags = NDArray[np.bool_]
# Takes a row of the items' weights per resample, and gives a result per row.
_Weighted = Callable[[Values], Values]

UNDEFINED: Estimate = (None, None, None)
_RESAMPLES = 200
# Resamples are drawn in batches of about this many weights, which bounds the memory.
_WEIGHTS_PER_BATCH = 1_000_000
_FOLDS = 5


def spearman(x: Values, y: Values, groups: Groups) -> Estimate:
    """Compute Spearman's rank correlation. It is undefined if either side is constant."""
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return UNDEFINED
    return _bootstrapped(_weighted_rho(x, y), groups, lowest=-1)


def rho(x: Values, y: Values) -> float | None:
    """Compute Spearman's rank correlation without its interval, which takes far longer."""
    # A single group is not resampled.
    return spearman(x, y, np.zeros(len(x), np.intp))[0]


def follows_better(first: Values, second: Values, y: Values, groups: Groups) -> bool:
    """Test whether `first` correlates more with `y` than `second` does, beyond chance.

    Both are resampled together, and the 95% interval of the difference must lie above 0.
    """
    if rho(first, y) is None or rho(second, y) is None:
        return False
    rho_of_first = _weighted_rho(first, y)
    rho_of_second = _weighted_rho(second, y)
    # Half the difference lies between -1 and 1.
    _, low, _ = _bootstrapped(
        lambda weights: (rho_of_first(weights) - rho_of_second(weights)) / 2, groups, lowest=-1
    )
    return low is not None and low > 0


def _weighted_rho(x: Values, y: Values) -> _Weighted:
    rank_x = _ranker(x)
    rank_y = _ranker(y)

    def correlation(weights: Values) -> Values:
        x_ranks = rank_x(weights)
        y_ranks = rank_y(weights)
        covariance = (weights * x_ranks * y_ranks).sum(axis=1)
        x_variance = (weights * x_ranks * x_ranks).sum(axis=1)
        y_variance = (weights * y_ranks * y_ranks).sum(axis=1)
        return np.asarray(covariance / np.sqrt(x_variance * y_variance))

    return correlation


def auroc(scores: Values, is_good: Flags, groups: Groups) -> Estimate:
    """Compute the area under the ROC curve: the chance that a good item outscores a bad one."""
    if is_good.all() or not is_good.any():
        return UNDEFINED
    rank = _ranker(scores)

    def area(weights: Values) -> Values:
        good = weights @ is_good
        bad = weights @ ~is_good
        return np.asarray(0.5 + (weights * rank(weights)) @ is_good / (good * bad))

    return _bootstrapped(area, groups, lowest=0, minority=_minority_size(is_good))


def best_threshold(scores: Values, is_good: Flags) -> float | None:
    """Find the threshold that gives the highest kappa when the items above it are called good."""
    distinct, positions = np.unique(scores, return_inverse=True)
    if len(distinct) < 2 or is_good.all() or not is_good.any():
        return None

    def count_above_each(counts: Values) -> Values:
        return counts[::-1].cumsum()[::-1][1:]

    passed = count_above_each(np.bincount(positions).astype(np.float64))
    good_and_passed = count_above_each(np.bincount(positions, is_good).astype(np.float64))
    best = int(np.argmax(_kappa(good_and_passed, passed, is_good.sum(), len(scores))))
    return float(distinct[best] + distinct[best + 1]) / 2


def kappa(scores: Values, is_good: Flags, groups: Groups) -> Estimate:
    """Compute Cohen's kappa at the best threshold, cross-validated.

    Each item is passed or failed by a threshold that was chosen without its group.
    """
    if best_threshold(scores, is_good) is None:
        return UNDEFINED
    _, groups = np.unique(groups, return_inverse=True)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    passed = np.zeros(len(scores), dtype=bool)
    for fold in range(_FOLDS):
        is_held_out = folds == fold
        training_labels = is_good[~is_held_out]
        threshold = best_threshold(scores[~is_held_out], training_labels)
        if threshold is None:
            # The other folds teach nothing but their majority.
            passed[is_held_out] = training_labels.sum() * 2 > len(training_labels)
        else:
            passed[is_held_out] = scores[is_held_out] > threshold

    def agreement(weights: Values) -> Values:
        good_and_passed = weights @ (passed & is_good)
        return _kappa(good_and_passed, weights @ passed, weights @ is_good, weights.sum(axis=1))

    return _bootstrapped(agreement, groups, lowest=-1, minority=_minority_size(is_good))


def percentile_ranks(scores: Values) -> Values:
    """Give each score its mid-rank among them all, from 0 to 1."""
    centred_ranks = _ranker(scores)(np.ones((1, len(scores))))[0]
    return np.asarray(centred_ranks / len(scores) + 0.5)


def _minority_size(is_good: Flags) -> int:
    return int(min(is_good.sum(), (~is_good).sum()))


def _kappa(
    good_and_passed: Values, passed: Values, good: Values | int, items: Values | int
) -> Values:
    """Cohen's kappa, from the counts of a two-by-two table."""
    by_chance = passed * good / items
    return np.asarray((good_and_passed - by_chance) / ((passed + good) / 2 - by_chance))


def _ranker(scores: Values) -> _Weighted:
    """Make a function that gives, for each row of weights, the items' mid-ranks less their mean."""
    order = np.argsort(scores, kind="stable")
    _, tie_starts = np.unique(scores[order], return_index=True)
    _, tie_of_item = np.unique(scores, return_inverse=True)

    def rank(weights: Values) -> Values:
        tie_weights = np.add.reduceat(weights[:, order], tie_starts, axis=1)
        mid_ranks = tie_weights.cumsum(axis=1) - tie_weights / 2
        centred = mid_ranks - tie_weights.sum(axis=1, keepdims=True) / 2
        return np.asarray(centred[:, tie_of_item])

    return rank


def _bootstrapped(
    statistic: _Weighted, groups: Groups, lowest: float, minority: int | None = None
) -> Estimate:
    """Compute a statistic that lies between `lowest` and 1, with its interval.

    The interval is Wilson's on that range, for the number of yes/no trials that would have the
    variance of the resamples. `minority` is the size of the smaller class, if there are classes.
    """
    _, groups = np.unique(groups, return_inverse=True)
    group_count = int(groups.max()) + 1
    value = float(np.clip(statistic(np.ones((1, len(groups))))[0], lowest, 1))
    if group_count < MIN_ITEMS_FOR_INTERVAL:
        return value, None, None

    rng = np.random.default_rng(0)
    batch_size = min(max(_WEIGHTS_PER_BATCH // len(groups), 1), _RESAMPLES)
    # Weights that are never 0 keep every resample defined (Rubin's Bayesian bootstrap).
    resampled = np.concatenate(
        [
            statistic(rng.standard_exponential((batch_size, group_count))[:, groups])
            for _ in range(0, _RESAMPLES, batch_size)
        ]
    )
    width = 1 - lowest
    share = (value - lowest) / width
    # The Bayesian bootstrap understates the variance of a small sample.
    size = min(group_count, max(minority or group_count, 2))
    variance = float(resampled.var()) / width**2 * (size + 1) / (size - 1)
    trials = share * (1 - share) / variance if variance > 1e-12 else size
    # A few items of one class that all tie would show no variance at all.
    max_trials = 4 * minority if minority else trials + 1
    low, high = wilson(share, min(max(trials, 1), max_trials), student(group_count))
    low = min(lowest + width * max(low, 0), value)
    high = max(lowest + width * min(high, 1), value)
    return value, low, high
