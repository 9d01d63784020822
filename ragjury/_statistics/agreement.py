"""How well raters agree: Krippendorff's alpha, Cohen's kappa and the raw share."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np

from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import Estimate, Values

# The level of measurement. "sets" are compared by Jaccard distance, so that overlapping choices
# agree in part.
Level = Literal["nominal", "ordinal", "sets"]

# Resampling fewer items than this would feign certainty, so they get no interval.
MIN_ITEMS_FOR_INTERVAL = 10
_RESAMPLES = 1_000


def krippendorff_alpha(
    units: Sequence[Sequence[Any]], level: Level, clusters: Clusters | None = None
) -> Estimate:
    """Compute Krippendorff's alpha, with a 95% interval from resampling the items.

    A unit is one item's ratings. Alpha is undefined if no item has two ratings, or if all of the
    ratings are the same. With the units' `clusters`, those are resampled whole.
    """
    pairable = [Counter(unit) for unit in units if len(unit) > 1]
    distinct = {value for unit in pairable for value in unit}
    if len(distinct) < 2:
        return None, None, None
    values = sorted(distinct, key=sorted if level == "sets" else None)
    # A row per item, of how often it got each value. Equal rows become one weighted pattern, which
    # makes resampling cheap.
    table = np.array([[unit[value] for value in values] for unit in pairable], dtype=float)
    patterns, pattern_of_item, frequencies = np.unique(
        table, axis=0, return_inverse=True, return_counts=True
    )

    def disagreement_within(distances: Values) -> Values:
        pair_distances = ((patterns @ distances) * patterns).sum(axis=1)
        return np.asarray(pair_distances / (patterns.sum(axis=1) - 1))

    fixed_distances = _jaccard_distances(values) if level == "sets" else 1 - np.eye(len(values))
    fixed_disagreement = disagreement_within(fixed_distances)

    def alpha(weights: Values) -> float:
        totals = weights @ patterns
        if level == "ordinal":
            # Only ordinal distances depend on the sample.
            mid_ranks = np.cumsum(totals) - totals / 2
            distances = np.subtract.outer(mid_ranks, mid_ranks) ** 2
            disagreement = disagreement_within(distances)
        else:
            distances = fixed_distances
            disagreement = fixed_disagreement
        by_chance = totals @ distances @ totals / (totals.sum() - 1)
        return float(1 - weights @ disagreement / by_chance) if by_chance else 0.0

    value = alpha(frequencies.astype(float))
    # Resampling items that all agree would feign certainty too.
    if (clusters.count if clusters else len(pairable)) < MIN_ITEMS_FOR_INTERVAL or value == 1:
        return value, None, None
    rng = np.random.default_rng(0)
    if clusters:
        cluster_of_item = clusters.numbers[[len(unit) > 1 for unit in units]]
        chances = np.full(clusters.count, 1 / clusters.count)
        draws = (rng.multinomial(clusters.count, chances) for _ in range(_RESAMPLES))
        resamples = np.array(
            [np.bincount(pattern_of_item, draw[cluster_of_item]) for draw in draws]
        )
    else:
        resamples = rng.multinomial(len(table), frequencies / len(table), _RESAMPLES)
    low, high = np.quantile([alpha(weights) for weights in resamples], [0.025, 0.975])
    return value, min(float(low), value), max(float(high), value)


def _jaccard_distances(sets: Sequence[frozenset[str]]) -> Values:
    options = frozenset().union(*sets)
    membership = np.array([[option in chosen for option in options] for chosen in sets], float)
    intersections = membership @ membership.T
    sizes = intersections.diagonal()
    unions = np.add.outer(sizes, sizes) - intersections
    return np.asarray((unions - intersections) / np.maximum(unions, 1))


def cohen_kappa(pairs: Sequence[tuple[Any, Any]], *, quadratic: bool = False) -> float | None:
    """Compute Cohen's kappa of two raters. `quadratic` gives part credit for a near miss."""

    def distance(first: Any, second: Any) -> float:
        return float((first - second) ** 2 if quadratic else first != second)

    first_counts = Counter(first for first, _ in pairs)
    second_counts = Counter(second for _, second in pairs)
    by_chance = sum(
        distance(first, second) * first_count * second_count
        for first, first_count in first_counts.items()
        for second, second_count in second_counts.items()
    )
    if not by_chance:
        return None
    observed = sum(distance(first, second) for first, second in pairs)
    return 1 - len(pairs) * observed / by_chance


def raw_agreement(units: Sequence[Sequence[Any]]) -> float | None:
    """Compute the share of the pairs of ratings of the same item that are equal."""
    are_equal = [first == second for unit in units for first, second in combinations(unit, 2)]
    return sum(are_equal) / len(are_equal) if are_equal else None
