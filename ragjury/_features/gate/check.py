"""The gate: a run against the acceptance criteria, and against a baseline."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Comparison, compare_runs
from ragjury._features.gate.criteria import (
    CriteriaSource,
    GateCriteria,
    GateCriterion,
    Threshold,
    load_criteria,
)
from ragjury._features.gate.result import Finding, GateOutcome, Line, Status
from ragjury._features.results import load_results, load_score_vector, slice_members
from ragjury._features.scoring import metric_availability
from ragjury._formatting import format_list, pluralize
from ragjury._records.case import is_golden
from ragjury._records.metric import Aggregate, Metric, goodness
from ragjury._records.run import Result, RunInfo
from ragjury._store import labels, runs, streams

_FEWEST_LABELS = 20


def check_gate(
    workspace: Workspace,
    run: RunInfo,
    source: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> GateOutcome:
    criteria, are_own = load_criteria(workspace.settings, source)
    whole = load_results(workspace, run)
    if run.is_stream and source is None:
        criteria = _with_tracked(workspace, run, criteria, whole)
    reasons = cache(lambda: {e.metric.name: e.why for e in metric_availability(workspace, run)})
    findings, not_measured = [], []

    def lacks(title: str, why: str, *, fails: bool = are_own) -> None:
        not_measured.append(Line(title, "not measured", fails, why))

    for criterion in criteria.criteria:
        try:
            parts = list(_parts(workspace, run, criterion, whole))
        except InputError as error:
            lacks(criterion.title, str(error))
            continue
        decided = [_decide(criterion, found, criteria.most_errors) for _, found in parts]
        if are_own and any(decided) and (typo := _typo(criterion, whole, reasons)):
            lacks(f"{criterion.title}, in part", typo)
        for (where, found), finding in zip(parts, decided, strict=True):
            place = " and ".join(f"{tag} is {value}" for tag, value in where)
            title = f"{criterion.title}, where {place}" if place else criterion.title
            if finding is None:
                why = _why_not(criterion, found, reasons(), bool(where))
                # Of a tag's slices, some may have no case that a metric applies to.
                lacks(title, why, fails=are_own and not (criterion.each and any(decided)))
            elif finding.status == "met" and (
                thin := _too_thin(workspace, run, finding, found, criteria)
            ):
                lacks(title, thin)
            else:
                findings.append(replace(finding, title=title, slice=where))
    unfinished = [n for n, r in whole.items() if _is_incomplete(r.aggregate, criteria.most_errors)]
    findings.sort(key=lambda finding: finding.status == "met")
    assessment = GateOutcome(run, criteria, are_own, findings, not_measured, unfinished)
    if baseline is None:
        return assessment
    compared = _compare(workspace, baseline, run, criteria)
    gaps = list(_gaps(compared, load_results(workspace, baseline), criteria))
    return replace(assessment, comparison=compared, gaps=gaps)


def _with_tracked(
    workspace: Workspace, run: RunInfo, criteria: GateCriteria, found: Mapping[str, Result]
) -> GateCriteria:
    """A stream's own thresholds take the place of others on the same metrics."""
    with workspace.read() as tx:
        stream = streams.named(tx, run.whole_name)
    own = {
        name: Threshold.on(found[name].metric if name in found else Metric(name, ""), limit)
        for name, limit in (stream.settings.tracked if stream else {}).items()
        if limit is not None
    }
    kept = (c for c in criteria.criteria if c.slice or c.each or c.any_of[0].metric not in own)
    added = (GateCriterion(title=f"Keeps its {name}", any_of=(own[name],)) for name in own)
    return criteria.model_copy(update={"criteria": (*added, *kept)})


def _too_thin(
    workspace: Workspace,
    run: RunInfo,
    finding: Finding,
    found: Mapping[str, Result],
    criteria: GateCriteria,
) -> str:
    """Why a criterion that seems met rests on too little, if it does."""
    for result in (found[name] for name in finding.threshold.metrics):
        scored, name = result.aggregate.scored, result.metric.name
        cases = scored + result.aggregate.skipped
        if result.source.from_labels and scored < cases:
            if scored < _FEWEST_LABELS:
                return (
                    f"{name} has {pluralize(scored, 'label')}; it takes {_FEWEST_LABELS}, or all."
                )
            with workspace.read() as tx:
                if labels.has_non_random_labels(tx, run.id, result.source):
                    return f"Some cases with {name} were picked, not drawn at random."
        elif (
            not any(map(is_golden, result.metric.needs)) and scored < criteria.least_scored * cases
        ):
            return f"{name} has a value on only {scored:,} of {cases:,} cases."
    return ""


def _typo(
    criterion: GateCriterion, whole: Mapping[str, Result], reasons: Callable[[], Mapping[str, str]]
) -> str:
    """Among alternatives, a misspelt metric would never be missed."""
    for name in (name for threshold in criterion.any_of for name in threshold.metrics):
        is_plain = name not in whole and not {"@", "."} & set(name)
        if is_plain and name not in reasons() and get_close_matches(name, reasons(), 1, 0.8):
            return str(not_found_error("metric", name, reasons()))
    return ""


def _gaps(
    compared: Comparison, base: Mapping[str, Result], criteria: GateCriteria
) -> Iterator[str]:
    """A run must not pass by no longer giving what the baseline was measured on."""
    asked, lost, unfinished = criteria.baseline.metrics, [], []
    for name, result in base.items():
        if result.source.from_labels or (asked and name not in asked):
            continue
        if found := compared.metrics.get(name):
            unfinished += [name] * _is_incomplete(result.aggregate, criteria.most_errors)
            scale = compared.base.cases / compared.candidate.cases
            kept = found.apart[1] * scale if found.apart else found.pairs
            lost += [name] * (kept < criteria.least_scored * result.aggregate.scored)
        elif result.aggregate.scored and not name.startswith("imported."):
            lost += [name] * (not set(result.metric.needs) <= set(compared.candidate.columns))
    if unfinished:
        yield (
            f"The baseline's {format_list(unfinished, 4)} have scores pending, or too many errors."
        )
    if lost:
        yield f"Too few of the baseline's cases have {format_list(lost, 4)} in this run too."


def _compare(
    workspace: Workspace, base: RunInfo, run: RunInfo, criteria: GateCriteria
) -> Comparison:
    own = load_results(workspace, run)
    for name in criteria.baseline.tolerance.keys() - own.keys():
        raise InputError(f"baseline.tolerance: {not_found_error('metric of this run', name, own)}")
    return compare_runs(workspace, base, run, metrics=criteria.baseline.metrics)


def _parts(
    workspace: Workspace, run: RunInfo, criterion: GateCriterion, whole: dict[str, Result]
) -> Iterator[tuple[tuple[tuple[str, str], ...], dict[str, Result]]]:
    """Each part of the run that the criterion is about, and its results there."""
    if not (criterion.slice or criterion.each):
        yield (), whole
        return
    with workspace.read() as tx:
        within, where = runs.output_array(tx, run), tuple(criterion.slice.items())
        for tag, value in where:
            if value not in (members := slice_members(tx, run, tag)):
                raise not_found_error(f"value of {tag}", value, members)
            within = np.intersect1d(within, members[value])
        groups = {where: within}
        if tag := criterion.each or "":
            members = slice_members(tx, run, tag)
            groups = {(*where, (tag, v)): np.intersect1d(within, ids) for v, ids in members.items()}
        names = {name for threshold in criterion.any_of for name in threshold.metrics}
        samples = [
            load_score_vector(tx, run, whole[name].source) for name in names if name in whole
        ]
    for where, ids in groups.items():
        yield where, {s.source.name: Result(s.source, s.aggregate(ids)) for s in samples}


def _decide(
    criterion: GateCriterion, found: Mapping[str, Result], most_errors: float
) -> Finding | None:
    candidates = []
    for threshold in criterion.any_of:
        if not all(name in found for name in threshold.metrics):
            continue
        parts = [found[name] for name in threshold.metrics]
        metric, aggregate = (
            _weighted(threshold, parts)
            if threshold.weights
            else (parts[0].metric, parts[0].aggregate)
        )
        if any(_is_incomplete(part.aggregate, most_errors) for part in parts):
            candidates.append(Finding("", threshold, metric, aggregate, "incomplete"))
        elif aggregate.value is not None:
            status: Status = "met" if threshold.admits(aggregate.value) else "missed"
            candidates.append(Finding("", threshold, metric, aggregate, status))
    return min(candidates, key=lambda f: (f.status != "met", f.status == "missed"), default=None)


def _is_incomplete(found: Aggregate, most_errors: float) -> bool:
    return bool(found.pending or found.errors > most_errors * (found.scored + found.errors))


def _weighted(threshold: Threshold, parts: list[Result]) -> tuple[Metric, Aggregate]:
    """The interval weighs the parts' ends, so it is too wide unless they move as one."""
    for part in parts:
        if None in part.metric.bounds:
            raise InputError(
                f"The criteria weigh {part.metric.name}, which does not have both bounds."
            )
    total = sum(threshold.weights.values())

    def mean(end: int) -> float | None:
        shares = []
        for part in parts:
            found = part.aggregate
            ends = found.low, found.value, found.high
            if (value := ends[end if part.metric.higher_is_better else 2 - end]) is None:
                return None
            shares.append(threshold.weights[part.metric.name] * goodness(part.metric, value))
        return math.fsum(shares) / total

    names = ", ".join(f"{name} × {weight:g}" for name, weight in threshold.weights.items())
    counts = {
        name: pick(getattr(part.aggregate, name) for part in parts)
        for name, pick in (("scored", min), ("skipped", max), ("errors", max), ("pending", max))
    }
    metric = Metric("the weighted mean", f"Of {names}, each from 0 at its worst to 1.")
    return metric, Aggregate(mean(1), mean(0), mean(2), **counts)


def _why_not(
    criterion: GateCriterion,
    found: Mapping[str, Result],
    reasons: Mapping[str, str],
    is_slice: bool,
) -> str:
    names = (name for threshold in criterion.any_of for name in threshold.metrics)
    name = next(n for n in names if n not in found or found[n].aggregate.value is None)
    if name in found and (is_slice or not reasons[name]):
        return f"{name} has no value on these cases."
    if name in reasons:
        return f"{name}: {reasons[name]}"
    if name.startswith("human."):
        rated = [other for other in found if other.startswith("human.")]
        return (
            f"{name}: Nobody has rated it."
            + f" People have rated {format_list(rated, 4)}." * bool(rated)
        )
    return str(
        not_found_error("metric of this run", name, reasons, "`ragjury score` adds metrics.")
    )
