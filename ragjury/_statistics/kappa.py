"""Cohen's kappa with its interval, and a paired test of two raters against a third.

Ratings are the numbers of classes, from 0. Those of one group, such as one question, are not
independent, so whole groups are resampled and permuted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragjury._statistics.agreement import MIN_ITEMS_FOR_INTERVAL
from ragjury._statistics.intervals import TAIL, Estimate, Values

_RESAMPLES = 2_000
_PERMUTATIONS = 10_000
# So many imaginary ratings are spread evenly over the confusion matrix. Without them, a few
# ratings that all agree would give an interval of no width.
_PRIOR_RATINGS = 1


@dataclass(frozen=True)
class KappaDifference:
    """Two raters' kappas with the same reference, and the interval and p-value of their gap."""

    base: float
    candidate: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Ratings:
    """The reference's class and the group of each item. `is_ordinal` gives quadratic weights."""

    reference: Sequence[int]
    groups: Sequence[str]
    classes: int
    is_ordinal: bool

    def confusion(self, rated: Sequence[int]) -> list[list[int]]:
        """Count the items by the reference's class, in rows, and by the rater's, in columns."""
        counts = self._tables(rated).sum(axis=0).reshape(self.classes, self.classes)
        return [[int(count) for count in row] for row in counts]

    def kappa(self, rated: Sequence[int]) -> Estimate:
        """Compute a rater's kappa, with a 95% interval from the Bayesian bootstrap.

        It is undefined if the reference has one class only, and has no interval on few groups.
        """
        if len(set(self.reference)) < 2:
            return None, None, None
        tables = self._tables(rated)
        value = float(self._kappas(tables.sum(axis=0)))
        if len(tables) < MIN_ITEMS_FOR_INTERVAL:
            return value, None, None
        generator = np.random.default_rng(0)
        cells = self.classes**2
        prior = generator.gamma(_PRIOR_RATINGS / cells, size=(_RESAMPLES, cells))
        kappas = self._kappas(_resampled(tables, generator) + prior)
        low, high = np.quantile(kappas, [TAIL, 1 - TAIL])
        return value, min(float(low), value), max(float(high), value)

    def difference(self, base: Sequence[int], candidate: Sequence[int]) -> KappaDifference:
        """Test two raters' kappas, two-sided, by swapping their ratings within random groups."""
        # The random draws must not depend on which of the two is called the base.
        if list(base) > list(candidate):
            other = self.difference(candidate, base)
            return KappaDifference(other.candidate, other.base, -other.high, -other.low, other.p)
        of_base, of_candidate = self._tables(base), self._tables(candidate)
        base_total, candidate_total = of_base.sum(axis=0), of_candidate.sum(axis=0)
        base_kappa, candidate_kappa = self._kappas(base_total), self._kappas(candidate_total)
        observed = float(candidate_kappa - base_kappa)

        generator = np.random.default_rng(0)
        changes, counts = np.unique(of_candidate - of_base, axis=0, return_counts=True)
        swapped = generator.binomial(counts, 0.5, (_PERMUTATIONS, len(counts))) @ changes
        by_chance = self._kappas(candidate_total - swapped) - self._kappas(base_total + swapped)
        as_large = np.count_nonzero(np.abs(by_chance) >= abs(observed) - 1e-12)

        first, second = np.hsplit(_resampled(np.hstack([of_base, of_candidate]), generator), 2)
        low, high = np.quantile(self._kappas(second) - self._kappas(first), [TAIL, 1 - TAIL])
        return KappaDifference(
            base=float(base_kappa),
            candidate=float(candidate_kappa),
            low=min(float(low), observed),
            high=max(float(high), observed),
            p=(1 + int(as_large)) / (1 + _PERMUTATIONS),
        )

    def _tables(self, rated: Sequence[int]) -> Values:
        """A row per group, which holds its confusion matrix."""
        names, group_numbers = np.unique(np.array(self.groups, dtype=object), return_inverse=True)
        cells = np.array(self.reference, np.intp) * self.classes + np.array(rated, np.intp)
        tables = np.zeros((len(names), self.classes**2))
        np.add.at(tables, (group_numbers, cells), 1)
        return tables

    def _kappas(self, tables: Values) -> Values:
        """The kappa of each flat confusion matrix. It is 0 where it would be undefined."""
        matrices = tables.reshape(*tables.shape[:-1], self.classes, self.classes)
        steps = np.subtract.outer(range(self.classes), range(self.classes))
        distances = steps**2 if self.is_ordinal else steps != 0
        observed = (matrices * distances).sum(axis=(-2, -1)) * tables.sum(axis=-1)
        by_chance = ((matrices.sum(axis=-1) @ distances) * matrices.sum(axis=-2)).sum(axis=-1)
        ratio = np.divide(observed, by_chance, out=np.ones_like(observed), where=by_chance > 0)
        return np.asarray(1 - ratio)


def _resampled(tables: Values, generator: np.random.Generator) -> Values:
    """Sum the groups' tables with random weights. Equal tables are weighted together, for speed."""
    patterns, counts = np.unique(tables, axis=0, return_counts=True)
    return np.asarray(generator.gamma(counts, size=(_RESAMPLES, len(counts))) @ patterns)
