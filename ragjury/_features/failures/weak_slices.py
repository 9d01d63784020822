"""The slices of a run whose cases fail significantly more often than the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._features.failures.causes import FailureCause
from ragjury._features.failures.classifier import CAUSES
from ragjury._features.results import Grouping, share_of_rows, slice_members
from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.paired import LEVEL, holm
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

_MAX_TAG_VALUES = 200
_MIN_SLICE_SIZE = 5


@dataclass(frozen=True)
class WeakSlice:
    """A slice whose cases fail significantly more often than the others.

    `rate` is the share of its cases that fail, and `rest` that of all the other cases.
    """

    tag: str
    value: str
    rate: Aggregate
    rest: float
    adjusted_p: float
    commonest: FailureCause


class _Slice(NamedTuple):
    tag: str
    value: str
    rows: int
    # Its checked rows, as positions among all that were checked.
    members: NDArray[np.intp]


def find_weak_slices(
    tx: Transaction, run: RunInfo, checked_ids: Ids, outcomes: Ids, grouping: Grouping | None
) -> tuple[list[WeakSlice], int]:
    """Return the weak slices, the clearest first, and the number of slices that were tested.

    Each is tested against all the other cases: Fisher's exact test, with Holm's correction.
    """
    is_failing = outcomes >= 0
    # If no case fails, or all do, then no slice can differ.
    if is_failing.all() or not is_failing.any():
        return [], 0
    units = None if grouping is None else grouping.units_of(checked_ids)
    slices = list(_testable_slices(tx, run, checked_ids, units))
    if not slices:
        return [], 0

    weak = []
    for part, adjusted_p in zip(slices, holm(_p_values(slices, is_failing, units)), strict=True):
        if adjusted_p < LEVEL:
            failing = part.members[is_failing[part.members]]
            skipped = part.rows - len(part.members)
            rate = share_of_rows(
                grouping, checked_ids[failing], checked_ids[part.members], skipped=skipped
            )
            others = np.delete(checked_ids, part.members)
            weights = None if grouping is None else grouping.case_weights(others)
            others_fail = np.delete(is_failing, part.members).astype(float)
            rest = float(np.average(others_fail, weights=weights))
            commonest = CAUSES[int(np.bincount(outcomes[failing]).argmax())]
            weak.append(WeakSlice(part.tag, part.value, rate, rest, adjusted_p, commonest))
    return sorted(weak, key=lambda weak_slice: weak_slice.adjusted_p), len(slices)


def _testable_slices(
    tx: Transaction, run: RunInfo, checked_ids: Ids, units: Ids | None
) -> Iterator[_Slice]:
    """The slices that have enough independent units, and leave some cases to compare with."""
    seen = set()
    for tag, value_count in runs.common_tags(tx, run).items():
        if value_count > _MAX_TAG_VALUES:
            continue
        for value, output_ids in slice_members(tx, run, tag).items():
            members = np.flatnonzero(np.isin(checked_ids, output_ids))
            size = len(members if units is None else np.unique(units[members]))
            if size < _MIN_SLICE_SIZE or len(members) == len(checked_ids):
                continue
            # Two tags that pick out the same cases are one finding.
            if members.tobytes() not in seen:
                seen.add(members.tobytes())
                yield _Slice(tag, value, len(output_ids), members)


def _p_values(slices: list[_Slice], is_failing: NDArray[np.bool], units: Ids | None) -> list[float]:
    """Fisher's one-sided p of each slice.

    Rows of one unit are not independent, so counts are divided by their design effect, as Rao and
    Scott do.
    """
    from scipy.stats import hypergeom

    correlation = 0.0 if units is None else Clusters.of(units).correlation(is_failing.astype(float))

    def failing_and_all(members: NDArray[np.intp]) -> tuple[int, int]:
        effect = 1 if units is None else Clusters.of(units[members]).design_effect(correlation)
        return round(int(is_failing[members].sum()) / effect), round(len(members) / effect)

    everyone = np.arange(len(is_failing))
    failing, size = np.transpose([failing_and_all(part.members) for part in slices])
    rest_failing, rest_size = np.transpose(
        [failing_and_all(np.delete(everyone, part.members)) for part in slices]
    )
    p_values: list[float] = hypergeom.sf(
        failing - 1, size + rest_size, failing + rest_failing, size
    ).tolist()
    return p_values
