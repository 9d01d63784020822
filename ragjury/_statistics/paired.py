"""The difference between two runs on the same cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.classes import Tally
from ragjury._statistics.intervals import (
    Bounds,
    Estimate,
    Values,
    Z,
    confidence_interval,
    mean_of,
    student,
)

LEVEL = 0.05
_POWER = 0.8
# A run's patterns, and which of them each case has.
Classified = tuple[Tally, NDArray[np.intp]]


@dataclass(frozen=True)
class Delta:
    """Two aggregates, the second less the first with its 95% interval, and the two-sided p."""

    base: float
    candidate: float
    low: float | None
    high: float | None
    p: float
    # The pairs that differ. With none, nothing was tested.
    changed: int

    @property
    def difference(self) -> float:
        return self.candidate - self.base

    def is_significant(self, adjusted_p: float) -> bool:
        has_zero = self.low is None or self.high is None or self.low <= 0 <= self.high
        return adjusted_p < LEVEL and not has_zero

    def min_detectable(self, tests: int) -> float | None:
        """The true difference that these pairs would show four times in five."""
        if self.low is None or self.high is None:
            return None
        quantile = NormalDist().inv_cdf
        needed = quantile(1 - LEVEL / 2 / max(tests, 1)) + quantile(_POWER)
        return needed * (self.high - self.low) / (2 * Z)


def of_means(base: Values, candidate: Values, bounds: Bounds) -> Delta:
    """The paired t-test."""
    from scipy import special

    gaps = deltas_of(base, candidate)
    n, changed, mean = len(gaps), int(np.count_nonzero(gaps)), float(gaps.mean())
    ends = mean_of(base), mean_of(candidate)
    width = math.inf if bounds[0] is None or bounds[1] is None else bounds[1] - bounds[0]
    if n < 2:
        return Delta(*ends, None, None, 1.0, changed)
    if not changed:
        # Only the bounds tell how much a case that was not seen could differ.
        unseen = width * (1 - 0.025 ** (1 / n)) if width < math.inf else 0.0
        return Delta(*ends, -unseen, unseen, 1.0, 0)
    error = float(gaps.std(ddof=1)) / math.sqrt(n)
    p = 2 * float(special.stdtr(n - 1, -abs(mean) / error)) if error else 0.0
    # Half a pair each way as large as the largest, and one tie: Agresti and Min's, for any score.
    centre = mean * n / (n + 2)
    squares = float(gaps @ gaps + np.abs(gaps).max() ** 2) - (n + 2) * centre**2
    margin = student(n + 2) * math.sqrt(max(squares, 0)) / (n + 2)
    low, high = max(min(centre - margin, mean), -width), min(max(centre + margin, mean), width)
    return Delta(*ends, low, high, _at_least_by_signs(p, changed), changed)


def of_percentiles(base: Values, candidate: Values, reducer: str, bounds: Bounds) -> Delta | None:
    first, second = (confidence_interval(side, reducer, bounds) for side in (base, candidate))
    share = int(reducer[1:]) / 100
    if len(base) * min(share, 1 - share) < 1:  # no case is expected beyond it
        first, second = (first[0], None, None), (second[0], None, None)
    # A case moves a percentile by being above it or not.
    together = _correlation(1.0 * (base > (first[0] or 0)), 1.0 * (candidate > (second[0] or 0)))
    changed = int(np.count_nonzero(deltas_of(base, candidate)))
    return _recovered(first, second, together, changed)


def of_classes(base: Classified, candidate: Classified, reducer: str) -> Delta | None:
    estimates, influences = [], []
    for tally, patterns in (base, candidate):
        weights = np.bincount(patterns, minlength=len(tally.patterns)).astype(np.float64)
        if (reduced := tally.reduce(weights, reducer)) is None:
            return None
        estimates.append(tally.estimate(weights, reducer))
        influences.append(reduced.influence[patterns])
    # The two runs number their patterns apart.
    places = {pattern: place for place, pattern in enumerate(base[0].patterns)}
    as_base = np.array([places.get(pattern, -1) for pattern in candidate[0].patterns])
    changed = int(np.count_nonzero(as_base[candidate[1]] != base[1]))
    return _recovered(estimates[0], estimates[1], _correlation(*influences), changed)


def of_samples(first: Estimate, second: Estimate, fewest: int) -> Delta | None:
    """For two runs with no case in common, of which the smaller has `fewest` values."""
    return _recovered(first, second, 0.0, fewest)


def _recovered(first: Estimate, second: Estimate, together: float, changed: int) -> Delta | None:
    """From the two sides' own intervals and their correlation (Zou and Donner's MOVER)."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    if a is None or b is None:
        return None
    if a_low is None or a_high is None or b_low is None or b_high is None:
        return Delta(a, b, None, None, 1.0, changed)

    def joined(x: float, y: float) -> float:
        return math.sqrt(max(x**2 + y**2 - 2 * together * x * y, 0))

    below, above = joined(b - b_low, a_high - a), joined(b_high - b, a - a_low)
    towards_zero = below if b > a else above
    z = Z * abs(b - a) / max(towards_zero, 1e-100)
    p = _at_least_by_signs(math.erfc(z / math.sqrt(2)), changed)
    return Delta(a, b, b - a - below, b - a + above, p, changed)


def deltas_of(base: Values, candidate: Values) -> Values:
    """A difference in the last digits is none."""
    gaps = candidate - base
    gaps[np.abs(gaps) <= 1e-12 * np.abs(candidate)] = 0
    return gaps


def _correlation(first: Values, second: Values) -> float:
    if not (first.std() and second.std()):
        return 0.0
    # The few cases that decide a tail or a rare class can agree by luck.
    deciding = min(np.count_nonzero(side != np.median(side)) for side in (first, second))
    return float(np.corrcoef(first, second)[0, 1] * deciding / (deciding + 1))


def _at_least_by_signs(p: float, changed: int) -> float:
    """However alike, a few differences can all point one way by chance."""
    return min(max(p, math.ldexp(1, 1 - changed)), 1.0)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, raised so that the chance of any false finding among them all stays as it says."""
    adjusted, highest = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[index] = highest = min(max(highest, (len(ps) - rank) * ps[index]), 1.0)
    return adjusted
