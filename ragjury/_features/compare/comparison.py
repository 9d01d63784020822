"""Comparing two runs on every metric that they share.

Runs on the same cases are compared pair by pair. Traffic from two periods has no case to pair, and
is compared as two independent samples.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare.comparability import (
    ComparisonWarning,
    ComparisonWarningKind,
    RunPair,
    SharedMetrics,
    case_warnings,
    load_run_pair,
    metric_warnings,
    one_sided_ratings,
    setting_changes,
)
from ragjury._features.compare.correction import corrected
from ragjury._features.compare.paired_scores import PairSlice, load_paired_scores
from ragjury._features.compare.pairing import (
    pair_by_question,
    pair_cases,
)
from ragjury._features.compare.result import (
    Comparison,
    MetricDifference,
    Pairing,
    SliceDifferences,
)
from ragjury._features.compare.shared_primary import SharedPrimary, shared_primary
from ragjury._features.results import load_grouping, load_score_vector, slice_members
from ragjury._formatting import pluralize, short_repr
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunInfo
from ragjury._statistics import paired
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

# The differences within the slices of one tag, by the tag's value and the metric's name.
_Cells = dict[tuple[str, str], MetricDifference]

_MAX_SLICES = 200


class NothingToPair(InputError):
    """Two runs have no case in common."""


def compare_runs(
    workspace: Workspace,
    base: RunInfo,
    candidate: RunInfo,
    *,
    by: Iterable[str] = (),
    metrics: Collection[str] = (),
    only_primary: bool = False,
    pairing: Pairing | None = None,
) -> Comparison:
    """Test whether the candidate is better or worse than the base, overall and on each metric.

    Args:
        by: Tags whose slices are compared too.
        metrics: Compare only these, and take them as the primary metrics.
        only_primary: Leave out the other metrics, which gives the same verdict sooner.
        pairing: That of an earlier comparison of the same runs, which saves finding it again.
    """
    with workspace.read() as tx:
        if not pairing and not _are_separate_samples(tx, base, candidate):
            pairing = paired_cases(tx, base, candidate)
        run_pair = load_run_pair(tx, base, candidate)
        shared = _metrics_to_compare(run_pair, metrics)
        if metrics:
            primary = SharedPrimary(list(dict.fromkeys(metrics)))
        else:
            primary = shared_primary(tx, workspace.settings, run_pair)
        if only_primary:
            shared = {name: shared[name] for name in primary.names}
        if pairing:
            comparison = _compare_paired(tx, run_pair, shared, primary.names, by, pairing)
        else:
            comparison = _compare_unpaired(tx, run_pair, shared, primary.names, by)
    left_out = [
        ComparisonWarning(ComparisonWarningKind.PRIMARY_LEFT_OUT, names, run.name)
        for run, names in ((base, primary.base_lacks), (candidate, primary.candidate_lacks))
        if names
    ]
    warnings = left_out + comparison.warnings
    return replace(comparison, warnings=warnings, has_long_references=primary.has_long_references)


def _are_separate_samples(tx: Transaction, base: RunInfo, candidate: RunInfo) -> bool:
    """Whether the runs are two samples of traffic, with too few common cases to pair."""
    if not (base.is_stream or candidate.is_stream):
        return False
    shared = runs.shared_outputs(tx, base, candidate)
    if shared and base.id == candidate.id:
        raise InputError(
            f"{short_repr(base.name)} and {short_repr(candidate.name)} share "
            f"{pluralize(len(shared), 'record')}. "
            "Compare windows that do not overlap, such as @14d..7d and @7d."
        )
    # Two streams that number their records have the same ids for different questions.
    same_questions = sum(not is_reworded for *_, is_reworded in shared)
    return same_questions < min(base.distinct_cases, candidate.distinct_cases) / 2


def paired_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    """Match two runs' cases by their ids, or else by their questions. Raises if none match."""
    if base.id == candidate.id:
        raise InputError(f"Name two different runs, not {short_repr(base.name)} twice.")
    pairing = pair_cases(tx, base, candidate)
    if not pairing.size:
        # One file may have had ids, and the other only questions.
        pairing = pair_by_question(tx, base, candidate)
    # A window without records is not an error, and its comparison is simply empty.
    if not pairing.size and base.cases and candidate.cases:
        way_out = " The first is the pinned baseline: pin another, or do without (--no-baseline)."
        raise NothingToPair(
            f"{short_repr(base.name)} and {short_repr(candidate.name)} have no case id in common, "
            f"and no question, so there is nothing to pair.{way_out if base.is_baseline else ''}"
        )
    return pairing


def _metrics_to_compare(run_pair: RunPair, requested: Collection[str]) -> SharedMetrics:
    shared = run_pair.shared_metrics()
    for name in requested:
        if name not in shared:
            raise not_found_error("metric of both runs", name, shared)
    if not shared:
        raise InputError("The runs have no metric in common. `ragjury score RUN` adds metrics.")
    if not requested:
        return shared
    return {name: metric for name, metric in shared.items() if name in requested}


def _compare_paired(
    tx: Transaction,
    run_pair: RunPair,
    shared: SharedMetrics,
    primary: list[str],
    by: Iterable[str],
    pairing: Pairing,
) -> Comparison:
    base, candidate = run_pair.base, run_pair.candidate
    slices = {tag: _paired_slices(tx, base, candidate, pairing, tag) for tag in by}
    differences = {}
    cells: dict[str, _Cells] = {tag: {} for tag in slices}
    with_unmatched_values = []
    one_sided = one_sided_ratings(tx, run_pair, shared)
    for name, metric in shared.items():
        scores = load_paired_scores(tx, base, candidate, metric, pairing)
        differences[name] = scores.difference()
        if scores.has_unmatched_values and not scores.base.source.from_labels:
            with_unmatched_values.append(name)
        for tag, pairs_by_value in slices.items():
            for value, pair_slice in pairs_by_value.items():
                cells[tag][value, name] = scores.difference_within(pair_slice)
        if name in one_sided:
            differences[name] = _untested(differences[name])
            for tag_cells in cells.values():
                tag_cells |= {key: _untested(d) for key, d in tag_cells.items() if key[1] == name}

    warnings = case_warnings(run_pair, pairing.size) + metric_warnings(tx, run_pair, shared)
    if pairing.reworded:
        warnings.append(ComparisonWarning(ComparisonWarningKind.REWORDED, pairing.reworded))
    if pairing.is_by_question and pairing.size:
        warnings.append(ComparisonWarning(ComparisonWarningKind.PAIRED_BY_QUESTION))
    if with_unmatched_values:
        kind = ComparisonWarningKind.UNMATCHED_VALUES
        warnings.append(ComparisonWarning(kind, with_unmatched_values))
    return Comparison(
        base,
        candidate,
        metrics=corrected(differences, primary),
        primary=primary,
        changes=setting_changes(tx, run_pair, shared),
        warnings=warnings,
        slices={tag: _slice_differences(tag_cells, primary) for tag, tag_cells in cells.items()},
        pairing=pairing,
    )


def _untested(difference: MetricDifference) -> MetricDifference:
    """A difference whose cases say nothing of the others, and so has no interval and no verdict."""
    delta = difference.delta and replace(difference.delta, low=None, high=None, p=1.0)
    return replace(difference, delta=delta)


def _paired_slices(
    tx: Transaction, base: RunInfo, candidate: RunInfo, pairing: Pairing, tag: str
) -> dict[str, PairSlice]:
    """The pairs in each slice of a tag. The candidate's tags decide, unless it lacks this one."""
    if tag not in runs.tags(tx, candidate.id) and tag in runs.tags(tx, base.id):
        tagged_run, outputs = base, pairing.base_outputs
    else:
        tagged_run, outputs = candidate, pairing.candidate_outputs
    grouping = load_grouping(tx, tagged_run)
    # Where the repeats of a case differ in the tag, each run is narrowed to its own tagged rows.
    rows_by_run = [
        _slices_of(tx, run, tag) if _varies_within_cases(tx, run, tag) else None
        for run in (base, candidate)
    ]
    slices = {}
    for value, members in _slices_of(tx, tagged_run, tag).items():
        pairs = np.flatnonzero(
            np.isin(outputs, grouping.cases_of(members) if grouping else members)
        )
        if len(pairs):
            base_rows, candidate_rows = (
                rows if rows is None else rows.get(value, members[:0]) for rows in rows_by_run
            )
            slices[value] = PairSlice(pairs, base_rows, candidate_rows)
    return slices


def _varies_within_cases(tx: Transaction, run: RunInfo, tag: str) -> bool:
    """Whether some slice of the tag has only a part of a case's repeats."""
    grouping = load_grouping(tx, run)
    if not (grouping and run.later_repeats and tag in runs.tags(tx, run.id)):
        return False
    return any(
        np.isin(grouping.cases, grouping.cases_of(members)).sum() > len(members)
        for members in _slices_of(tx, run, tag).values()
    )


def _compare_unpaired(
    tx: Transaction, run_pair: RunPair, shared: SharedMetrics, primary: list[str], by: Iterable[str]
) -> Comparison:
    base, candidate = run_pair.base, run_pair.candidate
    slices = {tag: (_slices_of(tx, base, tag), _slices_of(tx, candidate, tag)) for tag in by}
    differences = {}
    cells: dict[str, _Cells] = {tag: {} for tag in slices}
    for name, (base_metric, candidate_metric) in shared.items():
        metric = candidate_metric.metric
        base_scores = load_score_vector(tx, base, base_metric)
        candidate_scores = load_score_vector(tx, candidate, candidate_metric)
        differences[name] = _unpaired_difference(
            metric, base_scores.aggregate(), candidate_scores.aggregate()
        )
        for tag, (base_slices, candidate_slices) in slices.items():
            for value, members in candidate_slices.items():
                if value in base_slices:
                    cells[tag][value, name] = _unpaired_difference(
                        metric,
                        base_scores.aggregate(base_slices[value]),
                        candidate_scores.aggregate(members),
                    )
    return Comparison(
        base,
        candidate,
        metrics=corrected(differences, primary),
        primary=primary,
        changes=setting_changes(tx, run_pair, shared),
        warnings=[
            ComparisonWarning(ComparisonWarningKind.UNPAIRED),
            *metric_warnings(tx, run_pair, shared),
        ],
        slices={tag: _slice_differences(tag_cells, primary) for tag, tag_cells in cells.items()},
    )


def _unpaired_difference(metric: Metric, base: Aggregate, candidate: Aggregate) -> MetricDifference:
    delta = paired.of_samples(
        (base.value, base.low, base.high),
        (candidate.value, candidate.low, candidate.high),
        min(base.units, candidate.units),
    )
    return MetricDifference(
        metric,
        delta,
        signature=hash((base, candidate)),
        unpaired_sizes=(base.scored, candidate.scored),
        units=min(base.units, candidate.units),
    )


def _slices_of(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    members = slice_members(tx, run, tag)
    if len(members) > _MAX_SLICES:
        raise InputError(
            f"The tag {short_repr(tag)} has {len(members):,} values. "
            f"A comparison can be sliced by a tag with at most {_MAX_SLICES}."
        )
    return members


def _slice_differences(cells: _Cells, primary: Collection[str]) -> SliceDifferences:
    """Correct for all of a tag's slices together, and group the differences by slice."""
    by_value: SliceDifferences = {}
    for (value, name), difference in corrected(cells, primary).items():
        by_value.setdefault(value, {})[name] = difference
    return by_value
