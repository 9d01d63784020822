"""A metric's scores on a run's cases, and their aggregate over any part of them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.classes import Tally
from ragjury._statistics.intervals import Bounds, Values, confidence_interval, likely_bounds
from ragjury._store import columns
from ragjury._store.bulk import Ids
from ragjury._store.columns import ERROR, Column
from ragjury._store.database import Transaction

# The kind of a case that is unlabelled, or not yet scored.
_ABSENT = -3


@dataclass(frozen=True)
class ScoreVector:
    source: RunMetric
    cases: int
    column: Column

    @cached_property
    def numbers(self) -> Values:
        """Of the cases that have a value."""
        return self.column.numbers[self.column.kinds >= 0]

    @cached_property
    def values(self) -> dict[int, float]:
        """The same, by output id."""
        ids = self.column.ids[self.column.kinds >= 0]
        return dict(zip(ids.tolist(), self.numbers.tolist(), strict=True))

    @cached_property
    def bounds(self) -> Bounds:
        return likely_bounds(self.numbers, self.source.metric.bounds)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.column.patterns)

    def at(self, output_ids: Ids) -> tuple[Values, Ids]:
        """Their numbers and kinds, as in a `Column`."""
        ids, numbers, kinds, _ = self.column
        if np.array_equal(ids, output_ids):
            return numbers, kinds
        if not len(ids):
            return np.full(len(output_ids), np.nan), np.full(len(output_ids), _ABSENT)
        # A run's ids mostly follow each other, and then need no search.
        is_dense = ids[-1] - ids[0] + 1 == len(ids)
        places = output_ids - ids[0] if is_dense else np.searchsorted(ids, output_ids)
        is_there = ids[places := places.clip(0, len(ids) - 1)] == output_ids
        return np.where(is_there, numbers[places], np.nan), np.where(
            is_there, kinds[places], _ABSENT
        )

    def weights(self, kinds: Ids | None = None) -> Values:
        """How many of these cases, or of all, have each pattern."""
        kinds = self.column.kinds if kinds is None else kinds
        sizes = np.bincount(kinds[kinds >= 0], minlength=len(self.column.patterns))
        return sizes.astype(np.float64)

    def aggregate(self, output_ids: Ids | Collection[int] | None = None) -> Aggregate:
        metric, (_, numbers, kinds, _), cases = self.source.metric, self.column, self.cases
        if output_ids is not None:
            ids = output_ids if isinstance(output_ids, np.ndarray) else list(output_ids)
            (numbers, kinds), cases = self.at(np.asarray(ids, dtype=np.int64)), len(ids)
        scored, errors = numbers[kinds >= 0], int(np.sum(kinds == ERROR))
        pending = 0 if self.source.from_labels else cases - int(np.sum(kinds != _ABSENT))
        return Aggregate(
            *(
                self.tally.estimate(self.weights(kinds), metric.reducer)
                if metric.counts_classes
                else confidence_interval(scored, metric.reducer, self.bounds)
            ),
            scored=len(scored),
            skipped=cases - len(scored) - errors - pending,
            errors=errors,
            pending=pending,
        )


def load_score_vector(tx: Transaction, run: RunInfo, metric: RunMetric) -> ScoreVector:
    return ScoreVector(metric, run.cases, columns.load(tx, run, metric))
