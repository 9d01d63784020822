"""A metric's scores on a run's cases, and their aggregate over any part of them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.classes import Pattern, Tally
from ragjury._statistics.intervals import Bounds, Values, estimate, likely_bounds
from ragjury._store import scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class Sample:
    """By output id. A case without an entry is unlabelled, or not yet scored."""

    source: RunMetric
    cases: int
    # Values, or the status where there is none.
    entries: dict[int, float | str]
    # Where the metric counts classes: what can happen to them, and which of that did in each case.
    patterns: list[Pattern] = field(default_factory=list)
    pattern_of: dict[int, int] = field(default_factory=dict)

    @cached_property
    def values(self) -> dict[int, float]:
        if str not in set(map(type, self.entries.values())):
            return cast("dict[int, float]", self.entries)
        return {key: entry for key, entry in self.entries.items() if not isinstance(entry, str)}

    @cached_property
    def bounds(self) -> Bounds:
        return likely_bounds(list(self.values.values()), self.source.metric.bounds)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.patterns)

    def weights(self, output_ids: Collection[int]) -> Values:
        """How many of these scored cases have each pattern."""
        places = np.fromiter(map(self.pattern_of.__getitem__, output_ids), np.intp)
        return np.bincount(places, minlength=len(self.patterns)).astype(np.float64)

    def aggregate(self, output_ids: Collection[int] | None = None) -> Aggregate:
        metric, values = self.source.metric, self.values
        present = [o for o in output_ids or () if o in self.entries]
        present, cases = (
            (list(self.entries), self.cases) if output_ids is None else (present, len(output_ids))
        )
        scored = [o for o in present if o in values]
        errors = sum(self.entries[o] == "error" for o in present if o not in values)
        pending = 0 if self.source.from_labels else cases - len(present)
        return Aggregate(
            *(
                self.tally.estimate(self.weights(scored), metric.reducer)
                if metric.counts_classes
                else estimate([values[o] for o in scored], metric.reducer, self.bounds)
            ),
            scored=len(scored),
            skipped=cases - len(scored) - errors - pending,
            errors=errors,
            pending=pending,
        )


def load_sample(tx: Transaction, run: RunInfo, metric: RunMetric) -> Sample:
    entries = scores.values(tx, run, metric)
    if not metric.metric.counts_classes:
        return Sample(metric, run.cases, entries)
    grouped = scores.by_claims(tx, metric.id)
    patterns = [tuple((claim.text, claim.verdict) for claim in claims) for claims, _ in grouped]
    pattern_of = {o: place for place, (_, output_ids) in enumerate(grouped) for o in output_ids}
    return Sample(metric, run.cases, entries, patterns, pattern_of)
