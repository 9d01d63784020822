"""Comparing traffic from two times, which has no case to pair."""

from collections.abc import Collection, Iterable, Sequence

from ragjury._errors import InputError
from ragjury._features.compare import comparability
from ragjury._features.compare.common import by_value, corrected, shared_metrics, slices_of
from ragjury._features.compare.result import Comparison, MetricDifference
from ragjury._features.results import ScoreVector, load_score_vector, run_metrics
from ragjury._formatting import pluralize, short_repr
from ragjury._records.run import RunInfo
from ragjury._statistics import paired
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction


def are_unpaired(tx: Transaction, base: RunInfo, candidate: RunInfo) -> bool:
    """Traffic at two times is two samples, with nothing to pair."""
    if not (base.is_stream or candidate.is_stream):
        return False
    shared = runs.shared_outputs(tx, base, candidate)
    if shared and base.id == candidate.id:
        raise InputError(
            f"{short_repr(base.name)} and {short_repr(candidate.name)} share "
            f"{pluralize(len(shared), 'record')}. "
            f"Compare windows that do not overlap, such as @14d..7d and @7d."
        )
    # Counters give two streams the same ids for other questions.
    return sum(not is_reworded for *_, is_reworded in shared) < min(base.cases, candidate.cases) / 2


def compare_unpaired(
    tx: Transaction, base: RunInfo, candidate: RunInfo, by: Iterable[str], wanted: Collection[str]
) -> Comparison:
    both = base, candidate
    own = [{m.name: m for m in run_metrics(tx, run)} for run in both]
    shared = shared_metrics(own[0], own[1], wanted)
    samples = {
        name: [load_score_vector(tx, run, metric) for run, metric in zip(both, pair, strict=True)]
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
        *comparability.of_metrics(tx, both, own, shared),
    ]
    changes = comparability.changes(tx, base, candidate, shared)
    metrics = dict(zip(samples, found, strict=True))
    return Comparison(base, candidate, 0, metrics, changes, warnings, slices)


def _unpaired(samples: Sequence[ScoreVector], among: Sequence[Ids | None]) -> MetricDifference:
    a, b = (sample.aggregate(ids) for sample, ids in zip(samples, among, strict=True))
    ends = [(side.value, side.low, side.high) for side in (a, b)]
    gap = paired.of_samples(ends[0], ends[1], min(a.scored, b.scored))
    metric = samples[1].source.metric
    return MetricDifference(metric, gap, signature=hash((a, b)), apart=(a.scored, b.scored))
