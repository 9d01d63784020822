"""Is the candidate better than the base? Case by case, with a verdict that allows for chance."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ragjury._core import results, unlikeness
from ragjury._core.comparison import Comparison, Difference
from ragjury._core.samples import Sample, load_sample
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, quote, some, unknown
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import paired
from ragjury._statistics.intervals import Values
from ragjury._store import runs
from ragjury._store.database import Transaction

Places = NDArray[np.intp]
MOST_SLICES = 200


@dataclass(frozen=True)
class Pairing:
    """The cases that two runs share, by id, and their outputs in each."""

    ids: list[str]
    outputs: tuple[list[int], list[int]]
    # The ids under which the two runs were asked different things.
    reworded: list[str]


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
        return np.array(
            [
                list(map(sample.values.get, outputs))
                for sample, outputs in zip(self.samples, self.pairing.outputs, strict=True)
            ],
            dtype=np.float64,
        )

    def gains(self) -> Values:
        """Above 0 where the candidate did better."""
        return paired.gaps_of(*self.values) * (1 if self.metric.higher_is_better else -1)

    def difference(self, among: Places | None = None) -> Difference:
        has_both = ~np.isnan(self.values.sum(axis=0))
        places = np.flatnonzero(has_both) if among is None else among[has_both[among]]
        if not len(places):
            return Difference(self.metric, None)
        base, candidate = self.values[:, places]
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
        signature = hash((reducer, gains.tobytes(), places.tobytes()))
        return Difference(
            self.metric, gap, wins, len(gains) - up - down, losses, signature=signature
        )

    def _classified(self, side: int, places: Places) -> paired.Classified:
        sample, outputs = self.samples[side], self.pairing.outputs[side]
        return sample.tally, np.array([sample.pattern_of[outputs[p]] for p in places.tolist()])


def compare(
    workspace: Workspace,
    base: RunInfo,
    candidate: RunInfo,
    *,
    by: Iterable[str] = (),
    metrics: Collection[str] = (),
) -> Comparison:
    """`metrics` narrows it to those, which leaves fewer comparisons to correct for."""
    with workspace.read() as tx:
        pairing = pair_cases(tx, base, candidate)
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
        warnings = unlikeness.warnings(tx, (base, candidate), own, shared, len(pairing.ids))
    if pairing.reworded:
        warnings.append(f"The runs ask different questions under the ids {some(pairing.reworded)}.")
    if lopsided:
        warnings.append(
            f"Some cases have a value of {some(lopsided, 4)} in one run only, and are left out."
        )
    slices: dict[str, dict[str, dict[str, Difference]]] = {tag: {} for tag in sliced}
    for tag, cells in sliced.items():
        for (value, name), difference in zip(cells, _corrected(cells.values()), strict=True):
            slices[tag].setdefault(value, {})[name] = difference
    corrected = dict(zip(found, _corrected(found.values()), strict=True))
    return Comparison(base, candidate, len(pairing.ids), corrected, changes, warnings, slices)


def pair_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    if base.id == candidate.id:
        raise InputError(f"Name two different runs, not {quote(base.name)} twice.")
    rows = runs.shared_outputs(tx, base, candidate)
    if not rows:
        raise InputError(
            f"{quote(base.name)} and {quote(candidate.name)} have no case id in common, "
            "so there is nothing to pair."
        )
    ids, first, second, reworded = ([row[n] for row in rows] for n in range(4))
    return Pairing(
        ids, (first, second), [i for i, is_so in zip(ids, reworded, strict=True) if is_so]
    )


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
    members = results.slice_members(tx, (base, candidate)[side], tag)
    if len(members) > MOST_SLICES:
        raise InputError(
            f"{quote(tag)} has {len(members):,} values; at most {MOST_SLICES} compare."
        )
    place_of = {output_id: place for place, output_id in enumerate(pairing.outputs[side])}
    places = {v: [place_of[o] for o in ids if o in place_of] for v, ids in members.items()}
    return {value: np.array(found) for value, found in places.items() if found}


def _corrected(differences: Collection[Difference]) -> list[Difference]:
    """Holm's correction. A metric that did not move, or moved as another did, adds no test."""
    ps = {d.signature: d.gap.p for d in differences if d.gap and d.gap.changed}
    adjusted = dict(zip(ps, paired.holm(list(ps.values())), strict=True))
    return [
        replace(d, adjusted_p=adjusted.get(d.signature, 1.0), tests=max(len(ps), 1))
        for d in differences
    ]
