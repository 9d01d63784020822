"""Comparing traffic from two times, which has no case to pair."""

from collections.abc import Collection, Iterable, Sequence

from ragjury._errors import InputError, count, quote
from ragjury._features.compare import comparability as unlikeness
from ragjury._features.compare.common import by_value, corrected, shared_metrics, slices_of
from ragjury._features.compare.result import Comparison, Difference
from ragjury._features.results import summary as results
from ragjury._features.results.score_vector import Sample, load_sample
from ragjury._records.run import RunInfo
from ragjury._statistics import paired
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction


def are_apart(tx: Transaction, base: RunInfo, candidate: RunInfo) -> bool:
    """Traffic at two times is two samples, with nothing to pair."""
    if not (base.is_stream or candidate.is_stream):
        return False
    shared = runs.shared_outputs(tx, base, candidate)
    if shared and base.id == candidate.id:
        raise InputError(
            f"{quote(base.name)} and {quote(candidate.name)} share {count(len(shared), 'record')}. "
            f"Compare windows that do not overlap, such as @14d..7d and @7d."
        )
    # Counters give two streams the same ids for other questions.
    return sum(not is_reworded for *_, is_reworded in shared) < min(base.cases, candidate.cases) / 2


def compare_apart(
    tx: Transaction, base: RunInfo, candidate: RunInfo, by: Iterable[str], wanted: Collection[str]
) -> Comparison:
    both = base, candidate
    own = [{m.name: m for m in results.metrics_of(tx, run)} for run in both]
    shared = shared_metrics(own[0], own[1], wanted)
    samples = {
        name: [load_sample(tx, run, metric) for run, metric in zip(both, pair, strict=True)]
        for name, pair in shared.items()
    }
    slices = {}
    for tag in by:
        first, second = (slices_of(tx, run, tag) for run in both)
        slices[tag] = by_value(
            {
                (value, name): _unpaired(pair, (first[value], ids))
                for value, ids in second.items()
                for name, pair in samples.items()
                if value in first
            }
        )
    found = corrected([_unpaired(pair, (None, None)) for pair in samples.values()])
    warnings = [
        "The questions differ too, so a difference may lie in them and not in the system. "
        "`ragjury drift` tells whether they have changed.",
        *unlikeness.of_metrics(tx, both, own, shared),
    ]
    changes = unlikeness.changes(tx, base, candidate, shared)
    metrics = dict(zip(samples, found, strict=True))
    return Comparison(base, candidate, 0, metrics, changes, warnings, slices)


def _unpaired(samples: Sequence[Sample], among: Sequence[Ids | None]) -> Difference:
    a, b = (sample.aggregate(ids) for sample, ids in zip(samples, among, strict=True))
    ends = [(side.value, side.low, side.high) for side in (a, b)]
    gap = paired.of_samples(ends[0], ends[1], min(a.scored, b.scored))
    metric = samples[1].source.metric
    return Difference(metric, gap, signature=hash((a, b)), apart=(a.scored, b.scored))
