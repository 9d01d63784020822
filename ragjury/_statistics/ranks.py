"""How well a score follows people: Spearman's rho, AUROC, and kappa at a threshold.

Intervals come from resampling `groups`, such as the answers of several runs to one question.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.agreement import FEWEST_ITEMS
from ragjury._statistics.intervals import Estimate, Values, student, wilson

Groups = NDArray[np.intp]
Truths = NDArray[np.bool_]

UNDEFINED: Estimate = (None, None, None)
_RESAMPLES = 200
_CELLS_AT_ONCE = 1_000_000
_FOLDS = 5


def spearman(x: Values, y: Values, groups: Groups) -> Estimate:
    if len(x) < 3 or not (np.ptp(x) and np.ptp(y)):
        return UNDEFINED
    rank_x, rank_y = _ranker(x), _ranker(y)

    def rho(weights: Values) -> Values:
        a, b = rank_x(weights), rank_y(weights)
        ab, aa, bb = ((weights * p * q).sum(axis=1) for p, q in ((a, b), (a, a), (b, b)))
        return np.asarray(ab / np.sqrt(aa * bb))

    return _resampled(rho, groups, -1)


def auroc(x: Values, good: Truths, groups: Groups) -> Estimate:
    """The chance that a good item scores above a bad one."""
    if good.all() or not good.any():
        return UNDEFINED
    rank = _ranker(x)

    def area(weights: Values) -> Values:
        goods, bads = weights @ good, weights @ ~good
        return np.asarray(0.5 + (weights * rank(weights)) @ good / (goods * bads))

    return _resampled(area, groups, 0, int(min(good.sum(), (~good).sum())))


def best_threshold(x: Values, good: Truths) -> float | None:
    """The score from which calling an item good has the highest kappa."""
    distinct, place = np.unique(x, return_inverse=True)
    if len(distinct) < 2 or good.all() or not good.any():
        return None
    passed, rightly = (np.bincount(place, w)[::-1].cumsum()[::-1][1:] for w in (None, 1.0 * good))
    best = int(np.argmax(_kappa(rightly, passed, good.sum(), len(x))))
    return float(distinct[best] + distinct[best + 1]) / 2


def kappa(x: Values, good: Truths, groups: Groups) -> Estimate:
    """Each item is passed or failed by a threshold that was chosen without its group."""
    if best_threshold(x, good) is None:
        return UNDEFINED
    _, groups = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    passed = np.zeros(len(x), dtype=bool)
    for held in (fold == number for number in range(_FOLDS)):
        threshold = best_threshold(x[~held], good[~held])
        passed[held] = (
            good[~held].sum() * 2 > (~held).sum() if threshold is None else x[held] > threshold
        )

    def agreement(weights: Values) -> Values:
        return _kappa(weights @ (passed & good), weights @ passed, weights @ good, weights.sum(1))

    return _resampled(agreement, groups, -1, int(min(good.sum(), (~good).sum())))


def shares_below(x: Values) -> Values:
    """Each item's rank, from 0 to 1."""
    return np.asarray(_ranker(x)(np.ones((1, len(x))))[0] / len(x) + 0.5)


def _kappa(both: Values, passed: Values, good: Values | int, items: Values | int) -> Values:
    by_chance = passed * good / items
    return np.asarray((both - by_chance) / ((passed + good) / 2 - by_chance))


def _ranker(x: Values) -> Callable[[Values], Values]:
    """Gives, for each row of weights, the items' mid-ranks less their mean."""
    order = np.argsort(x, kind="stable")
    _, starts = np.unique(x[order], return_index=True)
    _, place = np.unique(x, return_inverse=True)

    def rank(weights: Values) -> Values:
        tied = np.add.reduceat(weights[:, order], starts, axis=1)
        return np.asarray((tied.cumsum(1) - tied / 2 - tied.sum(1, keepdims=True) / 2)[:, place])

    return rank


def _resampled(
    statistic: Callable[[Values], Values], groups: Groups, least: float, rarer: int | None = None
) -> Estimate:
    """Wilson's interval on the statistic's range, up to 1, with the variance of the resamples."""
    _, groups = np.unique(groups, return_inverse=True)
    size, rng = int(groups.max()) + 1, np.random.default_rng(0)
    value = float(np.clip(statistic(np.ones((1, len(groups))))[0], least, 1))
    if size < FEWEST_ITEMS:
        return value, None, None
    at_once = min(max(_CELLS_AT_ONCE // len(groups), 1), _RESAMPLES)
    # Weights that are never 0 keep every resample defined (Rubin's Bayesian bootstrap).
    draws = np.concatenate(
        [
            statistic(rng.standard_exponential((at_once, size))[:, groups])
            for _ in range(0, _RESAMPLES, at_once)
        ]
    )
    width, few = 1 - least, min(size, max(rarer or size, 2))
    share, variance = (value - least) / width, float(draws.var()) / width**2 * (few + 1) / (few - 1)
    trials = share * (1 - share) / variance if variance > 1e-12 else few
    # A few items of one kind that all tie would show no variance at all.
    low, high = wilson(
        share, min(max(trials, 1), 4 * rarer if rarer else trials + 1), student(size)
    )
    return value, min(least + width * max(low, 0), value), max(least + width * min(high, 1), value)
