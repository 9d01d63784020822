"""What paired and unpaired comparisons both do."""

from collections.abc import Collection
from dataclasses import replace

from ragjury._errors import InputError, not_found_error
from ragjury._features.compare.result import MetricDifference
from ragjury._features.results import slice_members
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import paired
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

_MOST_SLICES = 200


def shared_metrics(
    first: dict[str, RunMetric], second: dict[str, RunMetric], wanted: Collection[str]
) -> dict[str, tuple[RunMetric, RunMetric]]:
    both = {
        name: (first[name], metric)
        for name, metric in second.items()
        if name in first and first[name].metric.reducer == metric.metric.reducer
    }
    for name in wanted:
        if name not in both:
            raise not_found_error("metric of both runs", name, both)
    if not both:
        raise InputError("The runs have no metric in common. `ragjury score RUN` adds metrics.")
    return {name: pair for name, pair in both.items() if name in wanted or not wanted}


def slices_of(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    members = slice_members(tx, run, tag)
    if len(members) > _MOST_SLICES:
        raise InputError(
            f"{short_repr(tag)} has {len(members):,} values; at most {_MOST_SLICES} compare."
        )
    return members


def corrected(differences: Collection[MetricDifference]) -> list[MetricDifference]:
    """Holm's correction. A metric that did not move, or moved as another did, adds no test."""
    ps = {d.signature: d.gap.p for d in differences if d.gap and d.gap.changed}
    adjusted = dict(zip(ps, paired.holm(list(ps.values())), strict=True))
    return [
        replace(d, adjusted_p=adjusted.get(d.signature, 1.0), tests=max(len(ps), 1))
        for d in differences
    ]


def by_value(
    cells: dict[tuple[str, str], MetricDifference],
) -> dict[str, dict[str, MetricDifference]]:
    nested: dict[str, dict[str, MetricDifference]] = {}
    for (value, name), difference in zip(cells, corrected(cells.values()), strict=True):
        nested.setdefault(value, {})[name] = difference
    return nested
