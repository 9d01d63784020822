"""The difference between two runs' aggregates, with its interval and p-value; Holm's correction."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.classes import Tally
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import (
    TAIL,
    Bounds,
    Estimate,
    Values,
    Z,
    confidence_interval,
    mean_of,
    quantile_of,
    stand_ins,
    student,
)

# The significance level of every test.
LEVEL = 0.05
_POWER = 0.8
# A run's tally of classes, and the index of each case's pattern in it.
Classified = tuple[Tally, NDArray[np.intp]]
# A run's values, and their clusters.
Clustered = tuple[Values, Clusters]


@dataclass(frozen=True)
class Delta:
    """Two aggregates, with the 95% interval and the two-sided p-value of their difference."""

    base: float
    candidate: float
    low: float | None
    high: float | None
    p: float
    # The number of pairs, or of clusters of them, that differ. With none, nothing was tested.
    changed: int

    @property
    def difference(self) -> float:
        return self.candidate - self.base

    @property
    def could_be_significant(self) -> bool:
        """Whether enough pairs differ for the p-value to get under the level at all."""
        return _with_sign_test_floor(0.0, self.changed) < LEVEL

    def is_significant(self, adjusted_p: float) -> bool:
        """Whether the corrected p-value is under the level, and the interval excludes 0 too."""
        if self.low is None or self.high is None:
            return False
        return adjusted_p < LEVEL and not self.low <= 0 <= self.high

    def min_detectable(self, tests: int) -> float | None:
        """The minimum detectable difference at 80% power, after correcting for so many tests."""
        if self.low is None or self.high is None:
            return None
        quantile = NormalDist().inv_cdf
        standard_errors = quantile(1 - LEVEL / 2 / max(tests, 1)) + quantile(_POWER)
        return standard_errors * (self.high - self.low) / (2 * Z)


def of_means(
    base: Values, candidate: Values, bounds: Bounds, clusters: Clusters | None = None
) -> Delta:
    """Compare two means of the same cases, by the paired t-test on them or on their clusters."""
    from scipy import special

    deltas = deltas_of(base, candidate)
    changed = int(np.count_nonzero(deltas))
    if clusters:
        changed = int(np.count_nonzero(deltas_of(clusters.means(base), clusters.means(candidate))))
        deltas = stand_ins(deltas, clusters)
    n = len(deltas)
    base_mean = mean_of(base)
    candidate_mean = mean_of(candidate)
    lowest, highest = bounds
    max_delta = math.inf if lowest is None or highest is None else highest - lowest
    if n < 2:
        return Delta(base_mean, candidate_mean, None, None, p=1.0, changed=changed)
    if not changed:
        # Only the bounds tell how much a case that was not seen could differ.
        unseen = max_delta * (1 - TAIL ** (1 / n)) if max_delta < math.inf else 0.0
        return Delta(base_mean, candidate_mean, -unseen, unseen, p=1.0, changed=0)

    mean_delta = float(deltas.mean())
    standard_error = float(deltas.std(ddof=1)) / math.sqrt(n)
    p = 0.0
    if standard_error:
        p = 2 * float(special.stdtr(n - 1, -abs(mean_delta) / standard_error))
    low, high = _agresti_min_interval(deltas)
    return Delta(
        base_mean,
        candidate_mean,
        low=max(min(low, mean_delta), -max_delta),
        high=min(max(high, mean_delta), max_delta),
        p=_with_sign_test_floor(p, changed),
        changed=changed,
    )


def _agresti_min_interval(deltas: Values) -> tuple[float, float]:
    """The interval of a mean difference with the Agresti–Min adjustment, extended to any score.

    It adds two imaginary pairs: one tie, and half a pair each way as large as the largest seen.
    """
    n = len(deltas) + 2
    centre = float(deltas.mean()) * len(deltas) / n
    sum_of_squares = float(deltas @ deltas + np.abs(deltas).max() ** 2) - n * centre**2
    margin = student(n) * math.sqrt(max(sum_of_squares, 0)) / n
    return centre - margin, centre + margin


def of_percentiles(base: Values, candidate: Values, reducer: str, bounds: Bounds) -> Delta | None:
    """Compare a percentile, such as "p95", of two runs on the same cases."""
    base_estimate = confidence_interval(base, reducer, bounds)
    candidate_estimate = confidence_interval(candidate, reducer, bounds)
    base_value, candidate_value = base_estimate[0], candidate_estimate[0]
    if base_value is None or candidate_value is None:
        return None
    changed = int(np.count_nonzero(deltas_of(base, candidate)))
    quantile = quantile_of(reducer)
    cases_expected_beyond = len(base) * min(quantile, 1 - quantile)
    if cases_expected_beyond < 1:
        return Delta(base_value, candidate_value, None, None, p=1.0, changed=changed)
    # A case moves a percentile only by being above it or not.
    correlation = _correlation(
        (base > base_value).astype(np.float64), (candidate > candidate_value).astype(np.float64)
    )
    return _mover(base_estimate, candidate_estimate, correlation, changed)


def of_classes(base: Classified, candidate: Classified, reducer: str) -> Delta | None:
    """Compare precision, recall or F1 of two runs on the same cases."""
    estimates = []
    influences = []
    for tally, patterns in (base, candidate):
        weights = np.bincount(patterns, minlength=len(tally.patterns)).astype(np.float64)
        reduced = tally.reduce(weights, reducer)
        if reduced is None:
            return None
        estimates.append(tally.estimate(weights, reducer))
        influences.append(reduced.influence[patterns])
    base_estimate, candidate_estimate = estimates
    changed = _count_changed_patterns(base, candidate)
    return _mover(base_estimate, candidate_estimate, _correlation(*influences), changed)


def of_clustered_percentiles(
    base: Clustered, candidate: Clustered, reducer: str, bounds: Bounds
) -> Delta | None:
    """Compare a percentile of two runs that have the same clusters, of any sizes."""
    quantile = quantile_of(reducer)
    estimates = []
    shares_above = []
    for values, clusters in (base, candidate):
        estimates.append(confidence_interval(values, reducer, bounds, clusters))
        shares_above.append(
            clusters.means((values > np.quantile(values, quantile)).astype(np.float64))
        )
    means = (clusters.means(values) for values, clusters in (base, candidate))
    changed = int(np.count_nonzero(deltas_of(*means)))
    if base[1].count * min(quantile, 1 - quantile) < 1:
        estimates = [(value, None, None) for value, _, _ in estimates]
    return _mover(estimates[0], estimates[1], _correlation(*shares_above), changed)


def of_clustered_classes(
    base: tuple[Classified, Clusters], candidate: tuple[Classified, Clusters], reducer: str
) -> Delta | None:
    """Compare precision, recall or F1 of two runs that have the same clusters."""
    estimates = []
    influences = []
    marks = []
    for (tally, patterns), clusters in (base, candidate):
        reduced = tally.reduce(tally.clustered_weights(patterns, clusters), reducer)
        if reduced is None:
            return None
        estimates.append(tally.clustered_estimate(patterns, clusters, reducer))
        influences.append(clusters.sums(reduced.influence[patterns]))
        # A number for each pattern, the same in both runs, shows which clusters' mix has changed.
        numbers = np.array(
            [zlib.crc32(repr(pattern).encode()) for pattern in tally.patterns], float
        )
        marks.append(clusters.means(numbers[patterns]))
    changed = int(np.count_nonzero(deltas_of(*marks)))
    return _mover(estimates[0], estimates[1], _correlation(*influences), changed)


def _count_changed_patterns(base: Classified, candidate: Classified) -> int:
    base_tally, base_patterns = base
    candidate_tally, candidate_patterns = candidate
    # Each run numbers its patterns in its own way, so the candidate's are renumbered first.
    base_numbers = {pattern: number for number, pattern in enumerate(base_tally.patterns)}
    renumbered = np.array([base_numbers.get(pattern, -1) for pattern in candidate_tally.patterns])
    return int(np.count_nonzero(renumbered[candidate_patterns] != base_patterns))


def of_samples(base: Estimate, candidate: Estimate, smaller_size: int) -> Delta | None:
    """Compare two independent samples, the smaller of which has `smaller_size` values."""
    return _mover(base, candidate, correlation=0.0, changed=smaller_size)


def _mover(base: Estimate, candidate: Estimate, correlation: float, changed: int) -> Delta | None:
    """Build a difference's interval from the two sides' own intervals and their correlation.

    This is the method of variance estimates recovery (MOVER), by Zou and Donner.
    """
    before, before_low, before_high = base
    after, after_low, after_high = candidate
    if before is None or after is None:
        return None
    if before_low is None or before_high is None or after_low is None or after_high is None:
        return Delta(before, after, None, None, p=1.0, changed=changed)

    def combined(x: float, y: float) -> float:
        return math.sqrt(max(x**2 + y**2 - 2 * correlation * x * y, 0))

    difference = after - before
    margin_below = combined(after - after_low, before_high - before)
    margin_above = combined(after_high - after, before - before_low)
    margin_towards_zero = margin_below if difference > 0 else margin_above
    z = Z * abs(difference) / max(margin_towards_zero, 1e-100)
    p = _with_sign_test_floor(math.erfc(z / math.sqrt(2)), changed)
    return Delta(before, after, difference - margin_below, difference + margin_above, p, changed)


def deltas_of(base: Values, candidate: Values) -> Values:
    """Subtract the base from the candidate. A difference in the last digits counts as none."""
    deltas = candidate - base
    deltas[np.abs(deltas) <= 1e-12 * np.abs(candidate)] = 0
    return deltas


def _correlation(first: Values, second: Values) -> float:
    """Pearson's correlation, shrunk towards 0 where only a few cases decide it."""
    if not first.std() or not second.std():
        return 0.0
    # The few cases that decide a tail or a rare class can agree by luck.
    deciding = min(np.count_nonzero(side != np.median(side)) for side in (first, second))
    return float(np.corrcoef(first, second)[0, 1] * deciding / (deciding + 1))


def _with_sign_test_floor(p: float, changed: int) -> float:
    """Raise a p-value to the smallest that a sign test on so many differences could give.

    However alike they are, a few differences can all point the same way by chance.
    """
    all_one_way = math.ldexp(1, 1 - changed)  # 2 × (1/2) ** changed
    return min(max(p, all_one_way), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction, which bounds the chance of any false finding among several tests."""
    adjusted = [1.0] * len(p_values)
    smallest_first = sorted(range(len(p_values)), key=lambda index: p_values[index])
    running_max = 0.0
    for rank, index in enumerate(smallest_first):
        running_max = max(running_max, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(running_max, 1.0)
    return adjusted
