"""How well raters agree."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np

from ragjury._statistics.intervals import Estimate, Values

# "sets" are compared by Jaccard distance, so that overlapping choices agree in part.
Level = Literal["nominal", "ordinal", "sets"]

_RESAMPLES = 1_000
FEWEST_ITEMS = 10


def krippendorff_alpha(units: Sequence[Sequence[Any]], level: Level) -> Estimate:
    """Alpha, with a 95% interval from resampling the items. A unit is one item's ratings.

    It is undefined where no item has two ratings, or all the ratings are the same.
    """
    pairable = [Counter(unit) for unit in units if len(unit) > 1]
    distinct = {value for unit in pairable for value in unit}
    if len(distinct) < 2:
        return None, None, None
    values = sorted(distinct, key=sorted if level == "sets" else None)
    # Items with the same ratings are one pattern, which makes resampling cheap.
    table = np.array([[unit[value] for value in values] for unit in pairable], dtype=float)
    patterns, weights = np.unique(table, axis=0, return_counts=True)
    fixed = _jaccard(values) if level == "sets" else 1 - np.eye(len(values))

    def disagreement(distances: Values) -> Values:
        return np.asarray(
            ((patterns @ distances) * patterns).sum(axis=1) / (patterns.sum(axis=1) - 1)
        )

    fixed_within = disagreement(fixed)

    def alpha(weights: Values) -> float:
        totals, distances, within = weights @ patterns, fixed, fixed_within
        if level == "ordinal":  # the only distances that depend on the sample
            ranks = np.cumsum(totals) - totals / 2
            distances = np.subtract.outer(ranks, ranks) ** 2
            within = disagreement(distances)
        by_chance = totals @ distances @ totals / (totals.sum() - 1)
        return float(1 - weights @ within / by_chance) if by_chance else 0.0

    value = alpha(weights.astype(float))
    # Resampling a few items, or items that all agree, would feign certainty.
    if len(pairable) < FEWEST_ITEMS or value == 1:
        return value, None, None
    draws = np.random.default_rng(0).multinomial(len(table), weights / len(table), _RESAMPLES)
    low, high = np.quantile([alpha(draw) for draw in draws], [0.025, 0.975])
    return value, min(float(low), value), max(float(high), value)


def _jaccard(sets: Sequence[frozenset[str]]) -> Values:
    options = frozenset().union(*sets)
    members = np.array([[o in chosen for o in options] for chosen in sets], float)
    both = members @ members.T
    either = np.add.outer(both.diagonal(), both.diagonal()) - both
    return np.asarray((either - both) / np.maximum(either, 1))


def cohen_kappa(pairs: Sequence[tuple[Any, Any]], *, quadratic: bool = False) -> float | None:
    """Two raters' agreement beyond chance. `quadratic` gives part credit for a near miss."""

    def distance(a: Any, b: Any) -> float:
        return float((a - b) ** 2 if quadratic else a != b)

    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(distance(a, b) * m * n for a, m in firsts.items() for b, n in seconds.items())
    return (
        1 - len(pairs) * sum(distance(*pair) for pair in pairs) / by_chance if by_chance else None
    )


def raw_agreement(units: Sequence[Sequence[Any]]) -> float | None:
    """The share of the pairs of ratings on one item that are equal."""
    equal = [a == b for unit in units for a, b in combinations(unit, 2)]
    return sum(equal) / len(equal) if equal else None
