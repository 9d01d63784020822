"""95% confidence intervals for means, shares and percentiles.

`docs/statistics.md` gives their measured coverage.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragjury._records.metric import Aggregate
from ragjury._statistics.clusters import Clusters

Values = NDArray[np.floating[Any]]
# The lowest and the highest value that is possible, or None where there is no limit.
Bounds = tuple[float | None, float | None]
# A value, and the low and the high end of its interval.
Estimate = tuple[float | None, float | None, float | None]

# The chance that the true value lies beyond one end of an interval.
TAIL = 0.025
# The number of standard errors on each side of a normal 95% interval: 1.96.
Z = NormalDist().inv_cdf(1 - TAIL)
_MAX_SUMMED_EXACTLY = 5_000
_MIN_CLUSTERS_IN_TAIL = 5
_MIN_RANKS_REACHED = 1_000


def confidence_interval(
    values: Values | Sequence[float], reducer: str, bounds: Bounds, clusters: Clusters | None = None
) -> Estimate:
    """Reduce values to their "mean" or to a percentile such as "p95", with its interval.

    With `clusters`, a mean weighs the values by their shares, and only clusters are independent.
    """
    sample = np.asarray(values, dtype=np.float64)
    if not len(sample):
        return None, None, None
    if clusters and clusters.are_alike_in_weight and reducer == "mean":
        return confidence_interval(clusters.means(sample), reducer, bounds)
    lowest, highest = bounds

    interval: tuple[float, float] | None
    if reducer != "mean":
        quantile = quantile_of(reducer)
        ordered: Values = np.sort(sample)
        value = float(np.quantile(ordered, quantile))
        if clusters:
            ordered = _thinned(sample, quantile, clusters)
        interval = _percentile_interval(ordered, quantile)
    elif lowest is None or highest is None:
        value = mean_of(sample, clusters)
        interval = _skewed_mean_interval(stand_ins(sample, clusters) if clusters else sample)
    else:
        value = mean_of(sample, clusters)
        width = highest - lowest
        low, high = _bounded_mean_interval((sample - lowest) / width, clusters)
        interval = lowest + low * width, lowest + high * width

    if interval is None:
        return value, None, None
    low, high = interval
    if lowest is not None:
        low = max(low, lowest)
    if highest is not None:
        high = min(high, highest)
    return value, float(min(low, value)), float(max(high, value))


def quantile_of(reducer: str) -> float:
    """Read the quantile in a percentile's name: 0.95 in "p95"."""
    return int(reducer.removeprefix("p")) / 100


def mean_of(values: Values, clusters: Clusters | None = None) -> float:
    """Compute a mean without a plain sum's rounding, so that ten scores of 0.6 average to 0.6."""
    if clusters:
        plain = mean_of(values)
        is_weighted = np.ptp(clusters.shares) > 0 and np.ptp(values) > 0
        return plain + float(clusters.shares @ (values - plain)) if is_weighted else plain
    if len(values) <= _MAX_SUMMED_EXACTLY:
        return math.fsum(values.tolist()) / len(values)
    # A second pass removes the rounding error of the first, and is much faster than `fsum`.
    rough = values.mean()
    return float(rough + (values - rough).mean())


def stand_ins(values: Values, clusters: Clusters) -> Values:
    """Give each cluster one value, such that methods for independent values suit them.

    They are the clusters' means. Where clusters differ in weight, they are spread around the
    overall mean until Student's interval on them is the cluster-robust one.
    """
    means = clusters.means(values)
    if clusters.are_alike_in_weight or not np.ptp(means):
        return means
    mean = mean_of(values, clusters)
    residuals = clusters.weights * (means - mean)
    margin = student(clusters.effective_count) * math.sqrt(clusters.variance_of_mean(values))
    plain_margin = student(clusters.count) * residuals.std(ddof=1) / math.sqrt(clusters.count)
    spread: Values = mean + residuals * (margin / plain_margin)
    return spread


def _thinned(sample: Values, quantile: float, clusters: Clusters) -> Values:
    """As many of the ordered values as tell independently of a percentile, evenly spaced."""
    # What counts is whether a cluster's values lie beyond the percentile together. Far out in a
    # tail, too few clusters would show that.
    count = clusters.effective_count
    tail = min(max(min(quantile, 1 - quantile), _MIN_CLUSTERS_IN_TAIL / count), 0.5)
    is_beyond = sample > np.quantile(sample, tail if quantile < 0.5 else 1 - tail)
    design_effect = clusters.design_effect(clusters.correlation(is_beyond.astype(np.float64)))
    # The design effect is itself estimated from the clusters (Korn and Graubard's adjustment).
    size = max(1, round(len(sample) / design_effect * (Z / student(count)) ** 2))
    return np.sort(sample)[((np.arange(size) + 0.5) * len(sample) / size).astype(np.intp)]


def likely_bounds(values: Values | Sequence[float], declared: Bounds) -> Bounds:
    """Give a metric's bounds. Scores of unknown range that all lie within 0 to 1 are shares."""
    if declared != (None, None):
        return declared
    are_shares = np.min(values, initial=0) >= 0 and np.max(values, initial=0) <= 1
    return (0, 1) if are_shares else declared


def wilson(share: float, trials: float, z: float = Z) -> tuple[float, float]:
    """Compute Wilson's score interval for a share of yes/no trials, at `z` standard errors."""
    centre = share + z**2 / (2 * trials)
    margin = z * math.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2))
    scale = 1 + z**2 / trials
    return (centre - margin) / scale, (centre + margin) / scale


def share_of(part: int, whole: int, *, trials: int | None = None) -> Estimate:
    """Compute the share `part / whole`, with Wilson's interval.

    `trials` is the number of independent ones, where that is less than the whole.
    """
    if not whole:
        return None, None, None
    share = part / whole
    low, high = wilson(share, whole if trials is None else trials)
    return share, min(max(low, 0), share), max(min(high, 1), share)


def share_aggregate(part: int, checked: int, *, skipped: int = 0) -> Aggregate:
    """Aggregate the share of the `checked` cases that something is true of, like a metric."""
    value, low, high = share_of(part, checked)
    return Aggregate(value, low, high, scored=checked, skipped=skipped, errors=0)


def _bounded_mean_interval(shares: Values, clusters: Clusters | None) -> tuple[float, float]:
    """Wilson's interval, on the number of yes/no trials that would have the same variance."""
    n: float = len(shares)
    mean = float(shares.mean())
    sum_of_squares = float(shares.var()) * n
    if clusters:
        n = clusters.effective_count
        mean = min(max(mean_of(shares, clusters), 0), 1)
        sum_of_squares = clusters.variance_of_mean(shares) * n * (n - 1)
        shares = clusters.means(shares)
    are_all_equal = np.ptp(shares) == 0 or mean in (0, 1)
    are_yes_or_no = ((shares == 0) | (shares == 1)).all()
    if are_all_equal or are_yes_or_no:
        return wilson(mean, n)
    # A fraction of a yes/no trial is mixed in: a few similar scores do not rule out a rare zero.
    prior = 0.25
    dispersion = (sum_of_squares / (mean * (1 - mean)) + prior) / (n - 1 + prior)
    return wilson(mean, n / min(dispersion, 1), student(n))


def _skewed_mean_interval(sample: Values) -> tuple[float, float] | None:
    """Student's interval, lengthened on the side of a long tail by Hall's transformation."""
    n = len(sample)
    if n < 2:
        return None
    mean = float(sample.mean())
    deviation = float(sample.std(ddof=1))
    if deviation == 0:
        return mean, mean
    standardised = (sample - mean) / deviation
    # Multiplying is several times faster than NumPy's `** 3`.
    skewness = float((standardised * standardised * standardised).mean())
    shift = skewness / (6 * math.sqrt(n))
    t = student(n)
    errors_below = errors_above = t
    if abs(shift) > 1e-9:
        errors_below = max(t, (np.cbrt(1 + 6 * shift * (t - shift)) - 1) / (2 * shift))
        errors_above = max(t, (1 - np.cbrt(1 - 6 * shift * (t + shift))) / (2 * shift))
    standard_error = deviation / math.sqrt(n)
    return mean - errors_below * standard_error, mean + errors_above * standard_error


def _percentile_interval(ordered: Values, quantile: float) -> tuple[float, float] | None:
    """The interval between two interpolated order statistics, which assumes no distribution."""
    if len(ordered) < 2:
        return None
    # The low end is the high end of the mirrored sample.
    low = -_upper_end(-ordered[::-1], 1 - quantile)
    return low, _upper_end(ordered, quantile)


def _upper_end(ordered: Values, quantile: float) -> float:
    n = len(ordered)
    # Further than this from the percentile's own rank, the chances are too small to count.
    reach = _MIN_RANKS_REACHED + 6 * math.isqrt(n)
    below, last = max(round(n * quantile) - reach, 0), min(round(n * quantile) + reach, n)
    ranks = np.arange(below + 1, last + 1)
    # The binomial chance that just so many of the values lie below the true percentile.
    log_ways = math.lgamma(n + 1) - math.lgamma(below + 1) - math.lgamma(n - below + 1)
    log_first = log_ways + below * math.log(quantile) + (n - below) * math.log1p(-quantile)
    log_ratios = np.log((n + 1 - ranks) / ranks * quantile / (1 - quantile))
    chances = np.exp(log_first + log_ratios.cumsum())
    # The chance that the true percentile lies above the order statistic of each rank.
    chances_above = chances[::-1].cumsum()[::-1]
    if chances_above[-1] <= TAIL:
        # Both are negated because `interp` needs ascending points.
        return float(np.interp(-TAIL, -chances_above, ordered[below:last]))
    # The cases are too few to bracket it (under 72 for p95), so the tail goes on as an exponential.
    tail_size = max(1, round(math.sqrt(n)))
    scale = float(ordered[-tail_size:].mean() - ordered[-tail_size - 1])
    return float(ordered[-1]) + scale * math.log(chances_above[-1] / TAIL)


def student(n: float) -> float:
    """Give Student's t: the standard errors on each side of a 95% interval from n values."""
    degrees = max(n - 1, 1)
    if n <= 30:
        from scipy import special

        return float(special.stdtrit(degrees, 1 - TAIL))
    # Fisher's expansion is right to five places here, and spares a command SciPy's half second.
    first = (Z**3 + Z) / 4
    second = (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    third = (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384
    return Z + first / degrees + second / degrees**2 + third / degrees**3
