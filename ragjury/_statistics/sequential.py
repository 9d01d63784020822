"""A test that may stop early, at planned looks, with O'Brien and Fleming's (1979) boundaries."""

import math
from statistics import NormalDist

from ragjury._statistics.intervals import Estimate, Z

LOOKS = 4
# The last boundary, in standard errors, that leaves four equally spaced looks a level of 5% in all.
_LAST_BOUNDARY = 2.024
_POWER = 0.8


def planned_looks(size: int) -> list[int]:
    """The sizes of the sample at which the test is made."""
    return [math.ceil(size * look / LOOKS) for look in range(1, LOOKS + 1)]


def boundary(size: int, final_size: int) -> float:
    """How many standard errors a difference must be from 0 at a look. Early looks ask for more."""
    return _LAST_BOUNDARY * math.sqrt(final_size / size)


def direction(estimate: Estimate, differing: int, standard_errors: float = Z) -> int:
    """1 or -1 if a difference is so many standard errors above or below 0, and otherwise 0.

    Args:
        estimate: The difference with its 95% interval, which gives its standard error.
        differing: The number of pairs that differ. A few can all point one way by chance.
    """
    value, low, high = estimate
    if not value or low is None or high is None:
        return 0
    if 0.5**differing > NormalDist().cdf(-standard_errors):
        return 0
    margin = (value - low if value > 0 else high - value) * standard_errors / Z
    return int(math.copysign(1, value)) if abs(value) > margin else 0


def size_to_detect(effect: float) -> float:
    """The pairs that give a verdict four times in five, if their mean is so many deviations."""
    return ((_LAST_BOUNDARY + NormalDist().inv_cdf(_POWER)) / effect) ** 2 if effect else math.inf
