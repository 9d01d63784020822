"""Values that come in clusters, such as a case's repeats or a conversation's turns.

The values of a cluster tend to be alike, so the variance of a mean comes from the differences
between whole clusters: the cluster-robust variance, with Bell and McCaffrey's correction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]
Labels = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Clusters:
    """The cluster of each of some values, numbered from 0, and each value's share of a mean."""

    numbers: Labels
    shares: Values

    @classmethod
    def of(cls, labels: Labels, weights: Values | None = None) -> Self:
        """Cluster the values that have the same label. Without `weights`, all count alike."""
        _, numbers = np.unique(labels, return_inverse=True)
        weights = np.ones(len(numbers)) if weights is None else weights
        return cls(numbers, weights / weights.sum())

    @cached_property
    def weights(self) -> Values:
        """Each cluster's share of a mean."""
        return self.sums(np.ones(len(self.numbers)))

    @property
    def count(self) -> int:
        return len(self.weights)

    @property
    def are_alike_in_weight(self) -> bool:
        return bool(np.ptp(self.weights) < 1e-9 * self.weights.max())

    @property
    def effective_count(self) -> float:
        """The number of equal clusters that would tell as much as these: Kish's effective size."""
        return self.count if self.are_alike_in_weight else 1 / float(self.weights @ self.weights)

    def sums(self, values: Values) -> Values:
        """Each cluster's part of the mean of the values."""
        return np.bincount(self.numbers, self.shares * values).astype(np.float64)

    def means(self, values: Values) -> Values:
        """The mean of each cluster."""
        # Rounding must not turn five scores of 1 into 0.999…, which is no longer a yes or a no.
        firsts = values[np.unique(self.numbers, return_index=True)[1]]
        return firsts + self.sums(values - firsts[self.numbers]) / self.weights

    def variance_of_mean(self, values: Values) -> float:
        """The cluster-robust variance of the values' mean. One cluster alone shows none."""
        if self.count < 2:
            return 0.0
        residuals = self.sums(values - float(self.shares @ values))
        return float((residuals**2 / (1 - self.weights)).sum())

    def standard_error(self, values: Values) -> float | None:
        """The standard error of the values' mean, if there are two clusters or more."""
        return math.sqrt(self.variance_of_mean(values)) if self.count > 1 else None

    def correlation(self, values: Values) -> float:
        """The intraclass correlation, from 0 to 1. It is 1 where the values cannot show it."""
        variance = float(values.var())
        sizes = np.bincount(self.numbers)
        pairs = float(sizes @ (sizes - 1))
        if not variance or not pairs or self.count < 2:
            return 1.0
        deviations = values - values.mean()
        sums = np.bincount(self.numbers, deviations)
        covariance = float(sums @ sums - deviations @ deviations) / pairs
        return min(max(covariance / variance, 0), 1)

    def design_effect(self, correlation: float) -> float:
        """How many of the values tell as much as an independent one, at this correlation."""
        sizes = np.bincount(self.numbers)
        return 1 + (float(sizes @ sizes) / len(self.numbers) - 1) * correlation


def clusters_if_any(labels: Sequence[int]) -> Clusters | None:
    """Cluster some values by their labels, unless each has a label of its own."""
    return Clusters.of(np.array(labels)) if len(set(labels)) < len(labels) else None


def first_places(labels: Labels) -> NDArray[np.intp]:
    """For each value, the position of the first value that has its label."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[numbers]


def linked(labels: Labels, other_labels: Labels) -> NDArray[np.intp]:
    """For each value, the position of the first that it reaches through labels of either kind."""
    firsts, other_firsts = first_places(labels), first_places(other_labels)
    # Mostly, each cluster of one kind lies within one of the other.
    for outer, inner in ((firsts, other_firsts), (other_firsts, firsts)):
        if np.array_equal(outer[inner], outer):
            return outer
    from scipy.sparse import coo_array, csgraph

    size = len(labels)
    ends = np.tile(np.arange(size), 2), np.concatenate([firsts, other_firsts])
    _, components = csgraph.connected_components(coo_array((np.ones(2 * size), ends), (size, size)))
    return first_places(components)
