"""Testing one metric on the matched cases of two runs."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._features.compare.result import MetricDifference, Pairing
from ragjury._features.results import ScoreVector, load_score_vector
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import paired
from ragjury._statistics.clusters import Clusters, linked
from ragjury._statistics.intervals import Values
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

# Positions in a `Pairing`.
PairIndices = NDArray[np.intp]


class PairSlice(NamedTuple):
    """Some of the pairs. A run's rows are named where only some repeats of a case belong."""

    pairs: PairIndices
    base_rows: Ids | None = None
    candidate_rows: Ids | None = None


class _Side:
    """One run's scores on the paired cases.

    Attributes:
        rows: The output ids of the attempts at those cases that have a value.
        pairs: The position of each row's case in the pairing.
        means: For each pair, the mean of its rows, or NaN if it has none.
    """

    def __init__(self, vector: ScoreVector, firsts: Ids, only: Ids | None) -> None:
        self.vector = vector
        rows, pairs = firsts, np.arange(len(firsts))
        grouping = vector.grouping
        self.units = grouping.units_of(firsts) if grouping else firsts
        if grouping:
            rows = grouping.output_ids[np.isin(grouping.cases, firsts)]
            rows = rows if only is None else np.intersect1d(rows, only)
            order = np.argsort(firsts)
            pairs = order[np.searchsorted(firsts, grouping.cases_of(rows), sorter=order)]
        values, patterns = vector.at(rows)
        has_value = ~np.isnan(values)
        # A slice copies nothing.
        kept = slice(None) if has_value.all() else has_value
        self.rows, self.pairs = rows[kept], pairs[kept]
        self.values, self.patterns = values[kept], patterns[kept]
        self.means = values
        if grouping:
            self.means = np.full(len(firsts), np.nan)
            if len(self.rows):
                self.means[np.unique(self.pairs)] = Clusters.of(self.pairs).means(self.values)

    def within(self, pairs: PairIndices, units: Ids) -> tuple[NDArray[np.bool_], Clusters]:
        """Which rows are in these pairs, and their clusters, given the unit of every pair."""
        is_in = np.isin(self.pairs, pairs)
        own_pairs = self.pairs[is_in]
        return is_in, Clusters.of(units[own_pairs], 1 / np.bincount(own_pairs)[own_pairs])

    def patterns_of(self, pairs: PairIndices) -> Ids:
        """The pattern of each of these pairs, which have one row with a value each."""
        if len(pairs) == len(self.pairs):
            return self.patterns
        return self.patterns[np.searchsorted(self.pairs, pairs)]

    def extreme_row(self, pair: int, *, highest: bool) -> int:
        """The output id of the attempt at a paired case that has the highest or lowest value."""
        places = np.flatnonzero(self.pairs == pair)
        values = self.values[places]
        return int(self.rows[places[values.argmax() if highest else values.argmin()]])


class PairedScores:
    """One metric's scores in two runs, lined up case by case."""

    def __init__(
        self,
        base: ScoreVector,
        candidate: ScoreVector,
        pairing: Pairing,
        only: tuple[Ids | None, Ids | None] = (None, None),
    ) -> None:
        self.base = base
        self.candidate = candidate
        self.metric = candidate.source.metric
        self._pairing = pairing
        self._base = _Side(base, pairing.base_outputs, only[0])
        self._candidate = _Side(candidate, pairing.candidate_outputs, only[1])
        self._is_complete = ~np.isnan(self._base.means + self._candidate.means)
        is_grouped = bool(base.grouping or candidate.grouping) and pairing.size
        self._units = linked(self._base.units, self._candidate.units) if is_grouped else None

    @property
    def has_unmatched_values(self) -> bool:
        """Whether some case has a value in one run only."""
        return bool((np.isnan(self._base.means) != np.isnan(self._candidate.means)).any())

    def gains(self) -> Values:
        """Each pair's difference, signed so that it is above 0 where the candidate did better."""
        deltas = paired.deltas_of(self._base.means, self._candidate.means)
        return deltas if self.metric.higher_is_better else -deltas

    def means(self, pair: int) -> tuple[float, float]:
        """A case's mean over its repeats, in the base and in the candidate."""
        return float(self._base.means[pair]), float(self._candidate.means[pair])

    def telling_rows(self, pair: int) -> tuple[int, int]:
        """The base's and the candidate's attempt at a case that show its change most clearly."""
        before, after = self.means(pair)
        return (
            self._base.extreme_row(pair, highest=before > after),
            self._candidate.extreme_row(pair, highest=after > before),
        )

    def difference_within(self, pair_slice: PairSlice) -> MetricDifference:
        """Test the difference in one slice."""
        pairs, base_rows, candidate_rows = pair_slice
        if base_rows is None and candidate_rows is None:
            return self.difference(pairs)
        only = base_rows, candidate_rows
        return PairedScores(self.base, self.candidate, self._pairing, only).difference(pairs)

    def difference(self, among: PairIndices | None = None) -> MetricDifference:
        """Test the difference on the pairs that have both values: all of them, or `among` some."""
        if among is None:
            pairs = np.flatnonzero(self._is_complete)
        else:
            pairs = among[self._is_complete[among]]
        if not len(pairs):
            return MetricDifference(self.metric, None)
        deltas = paired.deltas_of(*self._means_of(pairs))
        rises = int(np.count_nonzero(deltas > 0))
        falls = int(np.count_nonzero(deltas < 0))
        checksums = zlib.crc32(deltas.data), zlib.crc32(pairs.data)
        units = self._units
        return MetricDifference(
            self.metric,
            self._delta(pairs) if units is None else self._clustered_delta(pairs, units),
            wins=rises if self.metric.higher_is_better else falls,
            ties=len(deltas) - rises - falls,
            losses=falls if self.metric.higher_is_better else rises,
            signature=hash((self.metric.reducer, checksums, rises, falls)),
            units=len(pairs if units is None else np.unique(units[pairs])),
        )

    def _means_of(self, pairs: PairIndices) -> tuple[Values, Values]:
        """Both runs' means on some pairs, which are in ascending order."""
        kept = slice(None) if len(pairs) == self._pairing.size else pairs
        return self._base.means[kept], self._candidate.means[kept]

    @property
    def _bounds(self) -> tuple[float | None, float | None]:
        return self.base.bounds if self.base.bounds == self.candidate.bounds else (None, None)

    def _delta(self, pairs: PairIndices) -> paired.Delta | None:
        reducer = self.metric.reducer
        if self.metric.counts_classes:
            base_classes, candidate_classes = (
                (side.vector.tally, side.patterns_of(pairs))
                for side in (self._base, self._candidate)
            )
            return paired.of_classes(base_classes, candidate_classes, reducer)
        base, candidate = self._means_of(pairs)
        if reducer == "mean":
            return paired.of_means(base, candidate, self._bounds)
        return paired.of_percentiles(base, candidate, reducer, self._bounds)

    def _clustered_delta(self, pairs: PairIndices, units: Ids) -> paired.Delta | None:
        reducer = self.metric.reducer
        base, candidate = self._base, self._candidate
        if reducer == "mean":
            clusters = Clusters.of(units[pairs])
            return paired.of_means(
                base.means[pairs], candidate.means[pairs], self._bounds, clusters
            )
        in_base, base_clusters = base.within(pairs, units)
        in_candidate, candidate_clusters = candidate.within(pairs, units)
        if self.metric.counts_classes:
            return paired.of_clustered_classes(
                ((self.base.tally, base.patterns[in_base]), base_clusters),
                ((self.candidate.tally, candidate.patterns[in_candidate]), candidate_clusters),
                reducer,
            )
        return paired.of_clustered_percentiles(
            (base.values[in_base], base_clusters),
            (candidate.values[in_candidate], candidate_clusters),
            reducer,
            self._bounds,
        )


def load_paired_scores(
    tx: Transaction,
    base: RunInfo,
    candidate: RunInfo,
    metric: tuple[RunMetric, RunMetric],
    pairing: Pairing,
) -> PairedScores:
    """Load a metric's scores in both runs. `metric` is as the base, then the candidate, has it."""
    base_metric, candidate_metric = metric
    return PairedScores(
        load_score_vector(tx, base, base_metric),
        load_score_vector(tx, candidate, candidate_metric),
        pairing,
    )
