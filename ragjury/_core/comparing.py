"""Is the candidate better than the base? Case by case, with a verdict that allows for chance."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ragjury._core import results, unlikeness
from ragjury._core.comparison import Comparison, Difference, Pairing
from ragjury._core.samples import Sample, load_sample
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count, quote, some, unknown
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import paired
from ragjury._statistics.intervals import Values
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

Places = NDArray[np.intp]
MOST_SLICES = 200


@dataclass(frozen=True)
class Paired:
    """One metric's scores on the shared cases. A missing value is NaN."""

    samples: tuple[Sample, Sample]
    pairing: Pairing

    @property
    def metric(self) -> Metric:
        return self.samples[1].source.metric

    @cached_property
    def values(self) -> Values:
        return np.array([numbers for numbers, _ in self._sides])

    @cached_property
    def _sides(self) -> list[tuple[Values, Ids]]:
        return [s.at(ids) for s, ids in zip(self.samples, self.pairing.outputs, strict=True)]

    @cached_property
    def _has_both(self) -> NDArray[np.bool]:
        return np.asarray(~np.isnan(self.values[0] + self.values[1]))

    def gains(self) -> Values:
        """Above 0 where the candidate did better."""
        return paired.gaps_of(*self.values) * (1 if self.metric.higher_is_better else -1)

    def difference(self, among: Places | None = None) -> Difference:
        has_both = self._has_both
        places = np.flatnonzero(has_both) if among is None else among[has_both[among]]
        if not len(places):
            return Difference(self.metric, None)
        base, candidate = (side[places] for side in self.values)
        gains, reducer = paired.gaps_of(base, candidate), self.metric.reducer
        bounds = self.samples[0].bounds
        bounds = bounds if bounds == self.samples[1].bounds else (None, None)
        if self.metric.counts_classes:
            gap = paired.of_classes(
                self._classified(0, places), self._classified(1, places), reducer
            )
        elif reducer == "mean":
            gap = paired.of_means(base, candidate, bounds)
        else:
            gap = paired.of_percentiles(base, candidate, reducer, bounds)
        up, down = int((gains > 0).sum()), int((gains < 0).sum())
        wins, losses = (up, down) if self.metric.higher_is_better else (down, up)
        signature = hash((reducer, zlib.crc32(gains.data), zlib.crc32(places.data), up, down))
        return Difference(
            self.metric, gap, wins, len(gains) - up - down, losses, signature=signature
        )

    def _classified(self, side: int, places: Places) -> paired.Classified:
        return self.samples[side].tally, self._sides[side][1][places]


def compare(
    workspace: Workspace,
    base: RunInfo,
    candidate: RunInfo,
    *,
    by: Iterable[str] = (),
    metrics: Collection[str] = (),
    pairing: Pairing | None = None,
) -> Comparison:
    """`metrics` narrows it to those, which leaves fewer comparisons to correct for.

    The `pairing` of an earlier comparison of these runs saves finding it again.
    """
    with workspace.read() as tx:
        if not pairing and _are_apart(tx, base, candidate):
            return _compare_apart(tx, base, candidate, by, metrics)
        pairing = pairing or pair_cases(tx, base, candidate)
        own = [{m.name: m for m in results.metrics_of(tx, run)} for run in (base, candidate)]
        shared = _shared_metrics(own[0], own[1], metrics)
        members = {tag: _slices(tx, base, candidate, pairing, tag) for tag in by}
        found: dict[str, Difference] = {}
        sliced: dict[str, dict[tuple[str, str], Difference]] = {tag: {} for tag in members}
        lopsided = []
        for name, (first, second) in shared.items():
            scores = Paired(
                (load_sample(tx, base, first), load_sample(tx, candidate, second)), pairing
            )
            found[name] = scores.difference()
            lacks = np.isnan(scores.values)
            lopsided += [name] * bool((lacks[0] != lacks[1]).any() and not first.from_labels)
            for tag, parts in members.items():
                sliced[tag] |= {(v, name): scores.difference(places) for v, places in parts.items()}
        changes = unlikeness.changes(tx, base, candidate, shared)
        warnings = unlikeness.warnings(
            tx, (base, candidate), own, shared, pairs := len(pairing.outputs[0])
        )
    if pairing.reworded:
        warnings.append(f"The runs ask different questions under the ids {some(pairing.reworded)}.")
    if lopsided:
        warnings.append(
            f"Some cases have a value of {some(lopsided, 4)} in one run only, and are left out."
        )
    corrected = dict(zip(found, _corrected(found.values()), strict=True))
    slices = {tag: _by_value(cells) for tag, cells in sliced.items()}
    return Comparison(base, candidate, pairs, corrected, changes, warnings, slices, pairing)


def _by_value(cells: dict[tuple[str, str], Difference]) -> dict[str, dict[str, Difference]]:
    nested: dict[str, dict[str, Difference]] = {}
    for (value, name), difference in zip(cells, _corrected(cells.values()), strict=True):
        nested.setdefault(value, {})[name] = difference
    return nested


def _are_apart(tx: Transaction, base: RunInfo, candidate: RunInfo) -> bool:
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


def _compare_apart(
    tx: Transaction, base: RunInfo, candidate: RunInfo, by: Iterable[str], wanted: Collection[str]
) -> Comparison:
    both = base, candidate
    own = [{m.name: m for m in results.metrics_of(tx, run)} for run in both]
    shared = _shared_metrics(own[0], own[1], wanted)
    samples = {
        name: [load_sample(tx, run, metric) for run, metric in zip(both, pair, strict=True)]
        for name, pair in shared.items()
    }
    slices = {}
    for tag in by:
        first, second = (_members(tx, run, tag) for run in both)
        slices[tag] = _by_value(
            {
                (value, name): _unpaired(pair, (first[value], ids))
                for value, ids in second.items()
                for name, pair in samples.items()
                if value in first
            }
        )
    found = _corrected([_unpaired(pair, (None, None)) for pair in samples.values()])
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


def pair_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    if base.id == candidate.id:
        raise InputError(f"Name two different runs, not {quote(base.name)} twice.")
    # Mostly the cases themselves are the same, and then their ids need not be looked up.
    if len((same := runs.same_cases(tx, base, candidate))[0]) == min(base.cases, candidate.cases):
        return Pairing(same, [])
    rows = runs.shared_outputs(tx, base, candidate)
    if not rows:
        raise InputError(
            f"{quote(base.name)} and {quote(candidate.name)} have no case id in common, "
            "so there is nothing to pair."
        )
    first, second = (np.array([row[n] for row in rows]) for n in (1, 2))
    return Pairing((first, second), [key for key, *_, is_reworded in rows if is_reworded])


def _shared_metrics(
    first: dict[str, RunMetric], second: dict[str, RunMetric], wanted: Collection[str]
) -> dict[str, tuple[RunMetric, RunMetric]]:
    both = {
        name: (first[name], metric)
        for name, metric in second.items()
        if name in first and first[name].metric.reducer == metric.metric.reducer
    }
    for name in wanted:
        if name not in both:
            raise unknown("metric of both runs", name, both)
    if not both:
        raise InputError("The runs have no metric in common. `ragjury score RUN` adds metrics.")
    return {name: pair for name, pair in both.items() if name in wanted or not wanted}


def _slices(
    tx: Transaction, base: RunInfo, candidate: RunInfo, pairing: Pairing, tag: str
) -> dict[str, Places]:
    """By the candidate's tags; or by the base's, if only that has the tag."""
    side = int(tag in runs.tags(tx, candidate.id) or tag not in runs.tags(tx, base.id))
    members = _members(tx, (base, candidate)[side], tag)
    places = {v: np.flatnonzero(np.isin(pairing.outputs[side], ids)) for v, ids in members.items()}
    return {value: found for value, found in places.items() if len(found)}


def _members(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    members = results.slice_members(tx, run, tag)
    if len(members) > MOST_SLICES:
        raise InputError(
            f"{quote(tag)} has {len(members):,} values; at most {MOST_SLICES} compare."
        )
    return members


def _corrected(differences: Collection[Difference]) -> list[Difference]:
    """Holm's correction. A metric that did not move, or moved as another did, adds no test."""
    ps = {d.signature: d.gap.p for d in differences if d.gap and d.gap.changed}
    adjusted = dict(zip(ps, paired.holm(list(ps.values())), strict=True))
    return [
        replace(d, adjusted_p=adjusted.get(d.signature, 1.0), tests=max(len(ps), 1))
        for d in differences
    ]
