"""A metric's scores on a run's cases, and their aggregate over any part of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragjury._features.results.grouping import Grouping, load_grouping
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.classes import Tally
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import (
    Bounds,
    Estimate,
    Values,
    confidence_interval,
    likely_bounds,
)
from ragjury._store import columns
from ragjury._store.bulk import Ids
from ragjury._store.columns import ERROR, ScoreColumn
from ragjury._store.database import Transaction

# Beside the kinds of a `ScoreColumn`: a case that is unlabelled, or not yet scored.
_ABSENT = -3
# Among parts of this many outputs, looking for equal ones costs more than it saves.
_LARGE_PART = 1_000


@dataclass(frozen=True)
class ScoreVector:
    """One metric's scores on a run of `cases` cases, as arrays."""

    source: RunMetric
    cases: int
    column: ScoreColumn
    grouping: Grouping | None = None

    @property
    def metric(self) -> Metric:
        """The metric's declaration."""
        return self.source.metric

    @cached_property
    def numbers(self) -> Values:
        """The values, of the cases that have one."""
        has_value = self.column.kinds >= 0
        return self.column.numbers if has_value.all() else self.column.numbers[has_value]

    @cached_property
    def values(self) -> dict[int, float]:
        """The values by output id, of the cases that have one."""
        ids = self.column.ids[self.column.kinds >= 0]
        return dict(zip(ids.tolist(), self.numbers.tolist(), strict=True))

    @property
    def errors(self) -> int:
        """The number of cases on which the metric itself failed."""
        return int(np.sum(self.column.kinds == ERROR))

    @cached_property
    def bounds(self) -> Bounds:
        """The declared bounds; or 0 and 1, if there are none and the values look like shares."""
        return likely_bounds(self.numbers, self.metric.bounds)

    @cached_property
    def tally(self) -> Tally:
        """The counts of classes in each pattern, for a metric that counts classes."""
        return Tally.of(self.column.patterns)

    def at(self, output_ids: Ids) -> tuple[Values, Ids]:
        """The numbers and the kinds of these outputs, as in a `ScoreColumn`."""
        ids, numbers, kinds, _ = self.column
        if np.array_equal(ids, output_ids):
            return numbers, kinds
        if not len(ids):
            return np.full(len(output_ids), np.nan), np.full(len(output_ids), _ABSENT)
        # A run's ids mostly follow each other, and then need no search.
        is_dense = ids[-1] - ids[0] + 1 == len(ids)
        indexes = output_ids - ids[0] if is_dense else np.searchsorted(ids, output_ids)
        indexes = indexes.clip(0, len(ids) - 1)
        is_present = ids[indexes] == output_ids
        return (
            np.where(is_present, numbers[indexes], np.nan),
            np.where(is_present, kinds[indexes], _ABSENT),
        )

    def weights(self, kinds: Ids | None = None) -> Values:
        """Count the cases that have each pattern, among those of these kinds or among all."""
        if kinds is None:
            kinds = self.column.kinds
        counts = np.bincount(kinds[kinds >= 0], minlength=len(self.column.patterns))
        return counts.astype(np.float64)

    def aggregate(self, output_ids: Ids | Collection[int] | None = None) -> Aggregate:
        """The metric's value and 95% interval over these outputs, or over the whole run."""
        if output_ids is None:
            ids, numbers, kinds, _ = self.column
            cases = self.cases
        else:
            listed = output_ids if isinstance(output_ids, np.ndarray) else list(output_ids)
            ids = np.asarray(listed, dtype=np.int64)
            numbers, kinds = self.at(ids)
            cases = len(ids)
        values = numbers[kinds >= 0]
        errors = int(np.sum(kinds == ERROR))
        # A case that nobody has labelled counts as skipped, since no job will label it.
        pending = 0 if self.source.from_labels else cases - int(np.sum(kinds != _ABSENT))
        clusters = None
        distinct_cases = len(values)
        if self.grouping and len(values):
            clusters = self.grouping.clusters(ids[kinds >= 0])
            distinct_cases = self.grouping.count_cases(ids[kinds >= 0])
        return Aggregate(
            *self._estimate(values, kinds[kinds >= 0], clusters),
            scored=len(values),
            skipped=cases - len(values) - errors - pending,
            errors=errors,
            pending=pending,
            distinct_cases=distinct_cases,
            units=clusters.count if clusters else distinct_cases,
        )

    def aggregates(self, parts: Sequence[Ids]) -> list[Aggregate]:
        """The `aggregate` of each part. Small parts often have equal scores, and then share one."""
        sizes = [len(part) for part in parts]
        if sum(sizes) >= _LARGE_PART * len(parts):
            return list(map(self.aggregate, parts))
        output_ids = np.concatenate(parts)
        starts = np.cumsum([0, *sizes[:-1]])
        # All that an aggregate depends on, with a row for each output.
        facts = list(self.at(output_ids))
        if self.grouping:
            for groups in (self.grouping.cases_of(output_ids), self.grouping.units_of(output_ids)):
                facts.append(groups - groups[np.repeat(starts, sizes)])
        rows = np.column_stack(facts)
        by_facts: dict[bytes, Aggregate] = {}
        aggregates = []
        for part, start in zip(parts, starts.tolist(), strict=True):
            key = rows[start : start + len(part)].tobytes()
            if key not in by_facts:
                by_facts[key] = self.aggregate(part)
            aggregates.append(by_facts[key])
        return aggregates

    def _estimate(self, values: Values, patterns: Ids, clusters: Clusters | None) -> Estimate:
        reducer = self.metric.reducer
        if clusters and clusters.count == len(values):
            clusters = None
        if not self.metric.counts_classes:
            return confidence_interval(values, reducer, self.bounds, clusters)
        if clusters:
            return self.tally.clustered_estimate(patterns, clusters, reducer)
        return self.tally.estimate(self.weights(patterns), reducer)


def load_score_vector(tx: Transaction, run: RunInfo, metric: RunMetric) -> ScoreVector:
    """Load one metric's scores on a run."""
    column = columns.load(tx, run, metric)
    # A stream may have gained scored records since `run` was read.
    return ScoreVector(metric, max(run.cases, len(column.ids)), column, load_grouping(tx, run))
