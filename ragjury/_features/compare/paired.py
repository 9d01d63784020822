"""Is the candidate better than the base? Case by case, with a verdict that allows for chance."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import comparability
from ragjury._features.compare.common import by_value, corrected, shared_metrics, slices_of
from ragjury._features.compare.result import Comparison, MetricDifference, Pairing
from ragjury._features.compare.unpaired import are_unpaired, compare_unpaired
from ragjury._features.results import ScoreVector, load_score_vector, run_metrics
from ragjury._formatting import format_list, short_repr
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._statistics import paired
from ragjury._statistics.intervals import Values
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Paired:
    """One metric's scores on the shared cases. A missing value is NaN."""

    samples: tuple[ScoreVector, ScoreVector]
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
        return paired.deltas_of(*self.values) * (1 if self.metric.higher_is_better else -1)

    def difference(self, among: Places | None = None) -> MetricDifference:
        has_both = self._has_both
        places = np.flatnonzero(has_both) if among is None else among[has_both[among]]
        if not len(places):
            return MetricDifference(self.metric, None)
        base, candidate = (side[places] for side in self.values)
        gains, reducer = paired.deltas_of(base, candidate), self.metric.reducer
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
        return MetricDifference(
            self.metric, gap, wins, len(gains) - up - down, losses, signature=signature
        )

    def _classified(self, side: int, places: Places) -> paired.Classified:
        return self.samples[side].tally, self._sides[side][1][places]


def compare_runs(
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
        if not pairing and are_unpaired(tx, base, candidate):
            return compare_unpaired(tx, base, candidate, by, metrics)
        pairing = pairing or pair_cases(tx, base, candidate)
        own = [{m.name: m for m in run_metrics(tx, run)} for run in (base, candidate)]
        shared = shared_metrics(own[0], own[1], metrics)
        members = {tag: _slices(tx, base, candidate, pairing, tag) for tag in by}
        found: dict[str, MetricDifference] = {}
        sliced: dict[str, dict[tuple[str, str], MetricDifference]] = {tag: {} for tag in members}
        lopsided = []
        for name, (first, second) in shared.items():
            scores = Paired(
                (load_score_vector(tx, base, first), load_score_vector(tx, candidate, second)),
                pairing,
            )
            found[name] = scores.difference()
            lacks = np.isnan(scores.values)
            lopsided += [name] * bool((lacks[0] != lacks[1]).any() and not first.from_labels)
            for tag, parts in members.items():
                sliced[tag] |= {(v, name): scores.difference(places) for v, places in parts.items()}
        changes = comparability.changes(tx, base, candidate, shared)
        warnings = comparability.warnings(
            tx, (base, candidate), own, shared, pairs := len(pairing.outputs[0])
        )
    if pairing.reworded:
        warnings.append(
            f"The runs ask different questions under the ids {format_list(pairing.reworded)}."
        )
    if lopsided:
        warnings.append(
            f"Some cases have a value of {format_list(lopsided, 4)} in one run only, "
            "and are left out."
        )
    adjusted = dict(zip(found, corrected(found.values()), strict=True))
    slices = {tag: by_value(cells) for tag, cells in sliced.items()}
    return Comparison(base, candidate, pairs, adjusted, changes, warnings, slices, pairing)


def pair_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    if base.id == candidate.id:
        raise InputError(f"Name two different runs, not {short_repr(base.name)} twice.")
    # Mostly the cases themselves are the same, and then their ids need not be looked up.
    if len((same := runs.same_cases(tx, base, candidate))[0]) == min(base.cases, candidate.cases):
        return Pairing(same, [])
    rows = runs.shared_outputs(tx, base, candidate)
    if not rows:
        raise InputError(
            f"{short_repr(base.name)} and {short_repr(candidate.name)} have no case id in common, "
            "so there is nothing to pair."
        )
    first, second = (np.array([row[n] for row in rows]) for n in (1, 2))
    return Pairing((first, second), [key for key, *_, is_reworded in rows if is_reworded])


def _slices(
    tx: Transaction, base: RunInfo, candidate: RunInfo, pairing: Pairing, tag: str
) -> dict[str, Places]:
    """By the candidate's tags; or by the base's, if only that has the tag."""
    side = int(tag in runs.tags(tx, candidate.id) or tag not in runs.tags(tx, base.id))
    members = slices_of(tx, (base, candidate)[side], tag)
    places = {v: np.flatnonzero(np.isin(pairing.outputs[side], ids)) for v, ids in members.items()}
    return {value: found for value, found in places.items() if len(found)}
