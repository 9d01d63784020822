"""Holm's correction for multiple tests, within each family of metrics.

The primary metrics are a family of their own, so that a gain on one of them is not lost among
dozens of metrics that the verdict does not rest on.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from ragjury._features.compare.result import Family, MetricDifference, family_of
from ragjury._statistics import paired

Key = TypeVar("Key")


def corrected(
    differences: Mapping[Key, MetricDifference], primary: Collection[str]
) -> dict[Key, MetricDifference]:
    """Give each difference its p-value after correcting for the others of its family."""
    by_key: dict[Key, MetricDifference] = {}
    for family in Family:
        members = {
            key: difference
            for key, difference in differences.items()
            if family_of(difference.metric, primary) is family
        }
        by_key |= _holm_corrected(members)
    return {key: by_key[key] for key in differences}


def _holm_corrected(differences: Mapping[Key, MetricDifference]) -> dict[Key, MetricDifference]:
    """Correct one family, counting only the tests that could give a false finding.

    A metric that moved just like another adds no test. Nor does one that moved on too few cases
    to be significant whatever their signs, which is Tarone's modification.
    """
    p_values = {
        difference.signature: difference.delta.p
        for difference in differences.values()
        if difference.delta and difference.delta.could_be_significant
    }
    adjusted = dict(zip(p_values, paired.holm(list(p_values.values())), strict=True))
    tests = max(len(p_values), 1)

    def adjusted_p(difference: MetricDifference) -> float:
        if difference.delta is None:
            return 1.0
        return adjusted.get(difference.signature, min(difference.delta.p * tests, 1.0))

    return {
        key: replace(difference, adjusted_p=adjusted_p(difference), tests=tests)
        for key, difference in differences.items()
    }
