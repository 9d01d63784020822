"""95% intervals for means and percentiles. `docs/statistics.md` gives their measured coverage."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]
Bounds = tuple[float | None, float | None]
# A value, and the two ends of its interval.
Estimate = tuple[float | None, float | None, float | None]

_TAIL = 0.025
_SUMMED_EXACTLY = 5_000
Z = NormalDist().inv_cdf(1 - _TAIL)


def confidence_interval(values: Values | Sequence[float], reducer: str, bounds: Bounds) -> Estimate:
    """Reduce the values to a mean or a percentile ("p95"), and give its interval."""
    sample = np.asarray(values, dtype=np.float64)
    if not len(sample):
        return None, None, None
    least, greatest = bounds

    interval: tuple[float, float] | None
    if reducer != "mean":
        share = int(reducer[1:]) / 100
        value = float(np.quantile(sample, share))
        interval = _percentile_interval(np.sort(sample), share)
    else:
        value = mean_of(sample)
        if least is None or greatest is None:
            interval = _skewed_mean_interval(sample)
        else:
            width = greatest - least
            low, high = _share_interval((sample - least) / width)
            interval = least + low * width, least + high * width

    if interval is None:
        return value, None, None
    low = max(interval[0], -math.inf if least is None else least)
    high = min(interval[1], math.inf if greatest is None else greatest)
    return value, float(min(low, value)), float(max(high, value))


def mean_of(values: Values) -> float:
    """Without the rounding of a plain sum, so that ten scores of 0.6 average to 0.6."""
    if len(values) <= _SUMMED_EXACTLY:
        return math.fsum(values.tolist()) / len(values)
    rough = values.mean()
    return float(rough + (values - rough).mean())


def likely_bounds(values: Values | Sequence[float], declared: Bounds) -> Bounds:
    """Scores of unknown range that all lie within 0 to 1 are shares, in practice."""
    are_shares = (
        declared == (None, None)
        and np.min(values, initial=0) >= 0
        and np.max(values, initial=0) <= 1
    )
    return (0, 1) if are_shares else declared


def wilson(share: float, trials: float, z: float = Z) -> tuple[float, float]:
    centre = share + z**2 / (2 * trials)
    margin = z * math.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2))
    scale = 1 + z**2 / trials
    return (centre - margin) / scale, (centre + margin) / scale


def share_of(part: int, whole: int) -> Estimate:
    if not whole:
        return None, None, None
    low, high = wilson(part / whole, whole)
    return part / whole, min(max(low, 0), part / whole), max(min(high, 1), part / whole)


def _share_interval(shares: Values) -> tuple[float, float]:
    """Wilson's interval, on the number of yes/no trials that would have the same variance."""
    n, mean = len(shares), float(shares.mean())
    if np.ptp(shares) == 0 or mean in (0, 1) or ((shares == 0) | (shares == 1)).all():
        return wilson(mean, n)
    # A fraction of a yes/no trial is mixed in: a few similar scores do not rule out a rare zero.
    prior = 0.25
    dispersion = (float(shares.var()) * n / (mean * (1 - mean)) + prior) / (n - 1 + prior)
    return wilson(mean, n / min(dispersion, 1), student(n))


def _skewed_mean_interval(sample: Values) -> tuple[float, float] | None:
    """Student's interval, lengthened on the side of a long tail by Hall's transformation."""
    n, mean = len(sample), float(sample.mean())
    if n < 2:
        return None
    deviation = float(sample.std(ddof=1))
    if deviation == 0:
        return mean, mean
    t = student(n)
    shift = float(((z := (sample - mean) / deviation) * z * z).mean()) / (6 * math.sqrt(n))
    below, above = t, t
    if abs(shift) > 1e-9:
        below = max(t, (np.cbrt(1 + 6 * shift * (t - shift)) - 1) / (2 * shift))
        above = max(t, (1 - np.cbrt(1 - 6 * shift * (t + shift))) / (2 * shift))
    error = deviation / math.sqrt(n)
    return mean - below * error, mean + above * error


def _percentile_interval(ordered: Values, share: float) -> tuple[float, float] | None:
    """Between two order statistics, interpolated; this assumes no distribution."""
    if len(ordered) < 2:
        return None
    low = -_upper_end(-ordered[::-1], 1 - share)
    return low, _upper_end(ordered, share)


def _upper_end(ordered: Values, share: float) -> float:
    n = len(ordered)
    # The chance that the true percentile lies above the order statistic of each rank.
    ranks = np.arange(1, n + 1)
    steps = np.log((n + 1 - ranks) / ranks * share / (1 - share))
    beyond = np.exp(n * math.log1p(-share) + steps.cumsum())[::-1].cumsum()[::-1]
    if beyond[-1] <= _TAIL:
        return float(np.interp(-_TAIL, -beyond, ordered))
    # Too few cases to bracket it (under 72 for p95), so continue the tail as an exponential.
    top = max(1, round(math.sqrt(n)))
    scale = float(ordered[-top:].mean() - ordered[-top - 1])
    return float(ordered[-1]) + scale * math.log(beyond[-1] / _TAIL)


def student(n: int) -> float:
    """The multiple of a standard error that makes a 95% interval from n values."""
    if n <= 30:
        from scipy import special

        return float(special.stdtrit(n - 1, 1 - _TAIL))
    # Fisher's expansion is right to five places here, and spares a command SciPy's half second.
    z, df = Z, n - 1
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + terms[0] / df + terms[1] / df**2 + last / df**3
