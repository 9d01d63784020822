"""The weighted mean that a threshold with `weights` is about.

It is the composite of those weights: each case's weighted mean, on the cases that have every part.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ragjury._errors import InputError
from ragjury._features.results import ScoreVector
from ragjury._features.scoring import weighted_terms
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunMetric
from ragjury._store.bulk import Ids
from ragjury._store.columns import ScoreColumn

_NAME = "the weighted mean"


def weighted_mean(
    weights: Mapping[str, float], parts: Sequence[ScoreVector], output_ids: Ids | None
) -> tuple[Metric, Aggregate]:
    """The weighted mean of some metrics over these outputs, or over the whole run."""
    for part in parts:
        if None in part.metric.bounds:
            raise InputError(
                f"The criteria weigh {part.metric.name}, which does not have both bounds."
            )
    formula = ", ".join(f"{name} × {weight:g}" for name, weight in weights.items())
    description = f"Of {formula}, each from 0 at its worst to 1 at its best."
    aggregates = {part.metric: part.aggregate(output_ids) for part in parts}

    scored_ids = (part.column.ids[part.column.kinds >= 0] for part in parts)
    complete_ids = reduce(np.intersect1d, scored_ids)
    has_composite = len(complete_ids) and all(part.metric.reducer == "mean" for part in parts)
    if not has_composite:
        metric = Metric(_NAME, f"{description} No case has a value of its own.")
        return metric, _of_aggregates(weights, aggregates)

    metric = Metric(_NAME, description)
    terms = weighted_terms(weights, {part.metric: part.at(complete_ids)[0] for part in parts})
    numbers = np.minimum(np.sum(list(terms.values()), axis=0), 1)
    column = ScoreColumn(complete_ids, numbers, np.zeros(len(numbers), dtype=np.int64), [])
    # As labels do, this column lacks the cases that have no value, so they count as skipped.
    source = RunMetric(id=0, metric=metric, fingerprint="", from_labels=True)
    composite = ScoreVector(source, parts[0].cases, column, parts[0].grouping).aggregate(output_ids)
    errors = max(aggregate.errors for aggregate in aggregates.values())
    pending = max(aggregate.pending for aggregate in aggregates.values())
    skipped = max(composite.skipped - errors - pending, 0)
    return metric, replace(composite, skipped=skipped, errors=errors, pending=pending)


def _of_aggregates(
    weights: Mapping[str, float], aggregates: Mapping[Metric, Aggregate]
) -> Aggregate:
    """Weigh the metrics' own values, where there is no composite: for F1 over classes, say.

    The interval weighs the ends of the metrics' intervals, so it is too wide unless they all move
    together.
    """

    def weighted(numbers: Mapping[Metric, float | None]) -> float | None:
        known = {metric: number for metric, number in numbers.items() if number is not None}
        if len(known) < len(numbers):
            return None
        return math.fsum(weighted_terms(weights, known).values())

    worst_ends = {m: a.low if m.higher_is_better else a.high for m, a in aggregates.items()}
    best_ends = {m: a.high if m.higher_is_better else a.low for m, a in aggregates.items()}
    return Aggregate(
        weighted({metric: aggregate.value for metric, aggregate in aggregates.items()}),
        weighted(worst_ends),
        weighted(best_ends),
        scored=min(aggregate.scored for aggregate in aggregates.values()),
        skipped=max(aggregate.skipped for aggregate in aggregates.values()),
        errors=max(aggregate.errors for aggregate in aggregates.values()),
        pending=max(aggregate.pending for aggregate in aggregates.values()),
        distinct_cases=min(aggregate.distinct_cases for aggregate in aggregates.values()),
        units=min(aggregate.units for aggregate in aggregates.values()),
    )
