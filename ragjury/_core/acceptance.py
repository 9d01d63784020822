"""The gate: a run against the acceptance criteria, and against a baseline."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from ragjury._core import comparing, inventory, results
from ragjury._core.comparison import Comparison, Difference
from ragjury._core.composite import goodness
from ragjury._core.criteria import Criteria, CriteriaSource, Criterion, Threshold, load_criteria
from ragjury._core.samples import load_sample
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count, quote, some, unknown
from ragjury._records.case import is_golden
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.run import Result, RunInfo
from ragjury._store import labels, runs, streams

Status = Literal["met", "missed", "incomplete"]

_FEWEST_PAIRS = 6
_FEWEST_LABELS = 20


@dataclass(frozen=True)
class Finding:
    """A criterion's outcome, by the threshold that decided it."""

    title: str
    threshold: Threshold
    metric: Metric
    aggregate: Aggregate
    status: Status
    slice: tuple[tuple[str, str], ...] = ()

    @property
    def is_close(self) -> bool:
        """Whether the interval holds the threshold, so that other cases could turn the outcome."""
        found, limit = self.aggregate, self.threshold.limit
        if limit in self.metric.bounds:
            return False
        return found.low is None or found.high is None or found.low < limit < found.high

    def __str__(self) -> str:
        found, name = self.aggregate, self.metric.name
        if self.status == "incomplete":
            return f"{name} has {found.pending:,} pending and {count(found.errors, 'error')}."
        within = f" (95% interval {format_interval(found, self.metric)})" * (found.low is not None)
        value, cases = format_value(found.value, self.metric), found.scored + found.skipped
        part = f" It has a value on {found.scored:,} of {cases:,} cases." * bool(found.skipped)
        return f"{name} is {value}, and should be {self.threshold}{within}.{part}"


class Line(NamedTuple):
    """One outcome in words. "not measured" fails only in the user's own criteria."""

    title: str
    status: str
    fails: bool
    detail: str


@dataclass(frozen=True)
class Assessment:
    """`findings` start with what went wrong."""

    run: RunInfo
    criteria: Criteria
    are_own: bool
    findings: list[Finding]
    not_measured: list[Line]
    # The metrics that have scores pending, or too many errors.
    unfinished: list[str]
    comparison: Comparison | None = None
    # Why the baseline cannot vouch for some metrics.
    gaps: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        return [*self.run.notes, *(self.comparison.warnings if self.comparison else ())]

    @property
    def met(self) -> int:
        return sum(finding.status == "met" for finding in self.findings)

    @property
    def regressions(self) -> list[Difference]:
        tolerance = self.criteria.baseline.tolerance
        return [
            d
            for name, d in (self.comparison.metrics if self.comparison else {}).items()
            if d.verdict == "worse" and d.gap and abs(d.gap.difference) > tolerance.get(name, 0)
        ]

    @property
    def lines(self) -> list[Line]:
        """Those that fail come first."""
        lines = [Line(f.title, f.status, f.status != "met", str(f)) for f in self.findings]
        lines += self.not_measured
        if self.unfinished:
            detail = (
                f"Scores of {some(self.unfinished)} are pending, or over "
                f"{self.criteria.most_errors:.0%} of them are errors. "
                f"`ragjury score {quote(self.run.name, 100)}` finishes and retries them."
            )
            lines.append(Line("Is fully scored", "incomplete", True, detail))
        lines += self._against_the_baseline()
        # Every run has an error rate, so by default that alone shows nothing.
        shown = [f for f in self.findings if self.are_own or f.metric.name != "error_rate"]
        if not (shown or self._compared):
            detail = "No criterion of quality or speed could be measured on this run."
            lines.append(Line("Measures something", "missed", True, detail))
        return sorted(lines, key=lambda line: not line.fails)

    @property
    def _compared(self) -> list[str]:
        metrics = self.comparison.metrics if self.comparison else {}
        asked = self.criteria.baseline.metrics
        return [n for n, d in metrics.items() if d.gap and (n != "error_rate" or n in asked)]

    def _against_the_baseline(self) -> Iterator[Line]:
        if not self.comparison:
            if "baseline" in self.criteria.model_fields_set:
                why = "The criteria have a [baseline], but no baseline run was named."
                yield Line("Is no worse than the baseline", "not measured", True, why)
            return
        title = f"Is no worse than {self.comparison.base.name}"
        for found in self.regressions:
            yield Line(f"{title} on {found.metric.name}", "missed", True, str(found))
        asked = self.criteria.baseline.metrics
        if not self._compared or set(asked) - set(self._compared):
            what = some(sorted(set(asked) - set(self._compared))) or "a metric of quality or speed"
            yield Line(title, "not measured", True, f"No case has a value of {what} in both runs.")
        elif self.gaps:
            yield Line(title, "incomplete", True, " ".join(self.gaps))
        elif not self.regressions:
            found_on = (self.comparison.metrics[name] for name in self._compared)
            sizes = sorted({min(d.apart) if d.apart else d.pairs for d in found_on})
            unit = "pair" if self.comparison.pairs else "case"
            pairs = f"{sizes[0]:,} to " * bool(sizes[1:]) + count(sizes[-1], unit)
            few = f" So few {unit}s could not show one." * (sizes[-1] < _FEWEST_PAIRS)
            tested = count(len(self._compared), "metric")
            yield Line(title, "met", False, f"No significant loss on {tested}, over {pairs}.{few}")

    @property
    def passed(self) -> bool:
        return not any(line.fails for line in self.lines)

    @property
    def title(self) -> str:
        failed = sum(line.fails for line in self.lines)
        checked = sum(line.fails or line.status == "met" for line in self.lines)
        if failed:
            return f"{self.run.name} fails the gate, on {failed} of {count(checked, 'check')}"
        return f"{self.run.name} passes the gate, with {count(checked, 'check')} met"

    def to_dict(self) -> dict[str, Any]:
        numbers = {
            (f.title, str(f)): {"metric": f.metric.name, "slice": dict(f.slice)}
            | {name: getattr(f.aggregate, name) for name in ("value", "low", "high")}
            | {"at_least": f.threshold.at_least, "at_most": f.threshold.at_most}
            for f in self.findings
        }
        none = dict.fromkeys(("metric", "slice", "value", "low", "high", "at_least", "at_most"))
        return {
            "run": self.run.name,
            "passed": self.passed,
            "summary": self.title,
            "checks": [x._asdict() | numbers.get((x.title, x.detail), none) for x in self.lines],
            "warnings": self.warnings,
            "baseline": self.comparison and self.comparison.to_dict(),
        }


def assess(
    workspace: Workspace,
    run: RunInfo,
    source: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> Assessment:
    criteria, are_own = load_criteria(workspace.settings, source)
    whole = results.results(workspace, run)
    if run.is_stream and source is None:
        criteria = _with_tracked(workspace, run, criteria, whole)
    reasons = cache(lambda: {e.metric.name: e.why for e in inventory.inventory(workspace, run)})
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
    assessment = Assessment(run, criteria, are_own, findings, not_measured, unfinished)
    if baseline is None:
        return assessment
    compared = _compare(workspace, baseline, run, criteria)
    gaps = list(_gaps(compared, results.results(workspace, baseline), criteria))
    return replace(assessment, comparison=compared, gaps=gaps)


def _with_tracked(
    workspace: Workspace, run: RunInfo, criteria: Criteria, found: Mapping[str, Result]
) -> Criteria:
    """A stream's own thresholds take the place of others on the same metrics."""
    with workspace.read() as tx:
        stream = streams.named(tx, run.whole_name)
    own = {
        name: Threshold.on(found[name].metric if name in found else Metric(name, ""), limit)
        for name, limit in (stream.settings.tracked if stream else {}).items()
        if limit is not None
    }
    kept = (c for c in criteria.criteria if c.slice or c.each or c.any_of[0].metric not in own)
    added = (Criterion(title=f"Keeps its {name}", any_of=(own[name],)) for name in own)
    return criteria.model_copy(update={"criteria": (*added, *kept)})


def _too_thin(
    workspace: Workspace,
    run: RunInfo,
    finding: Finding,
    found: Mapping[str, Result],
    criteria: Criteria,
) -> str:
    """Why a criterion that seems met rests on too little, if it does."""
    for result in (found[name] for name in finding.threshold.metrics):
        scored, name = result.aggregate.scored, result.metric.name
        cases = scored + result.aggregate.skipped
        if result.source.from_labels and scored < cases:
            if scored < _FEWEST_LABELS:
                return f"{name} has {count(scored, 'label')}; it takes {_FEWEST_LABELS}, or all."
            with workspace.read() as tx:
                if labels.has_picked_items(tx, run.id, result.source):
                    return f"Some cases with {name} were picked, not drawn at random."
        elif (
            not any(map(is_golden, result.metric.needs)) and scored < criteria.least_scored * cases
        ):
            return f"{name} has a value on only {scored:,} of {cases:,} cases."
    return ""


def _typo(
    criterion: Criterion, whole: Mapping[str, Result], reasons: Callable[[], Mapping[str, str]]
) -> str:
    """Among alternatives, a misspelt metric would never be missed."""
    for name in (name for threshold in criterion.any_of for name in threshold.metrics):
        is_plain = name not in whole and not {"@", "."} & set(name)
        if is_plain and name not in reasons() and get_close_matches(name, reasons(), 1, 0.8):
            return str(unknown("metric", name, reasons()))
    return ""


def _gaps(compared: Comparison, base: Mapping[str, Result], criteria: Criteria) -> Iterator[str]:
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
        yield f"The baseline's {some(unfinished, 4)} have scores pending, or too many errors."
    if lost:
        yield f"Too few of the baseline's cases have {some(lost, 4)} in this run too."


def _compare(workspace: Workspace, base: RunInfo, run: RunInfo, criteria: Criteria) -> Comparison:
    own = results.results(workspace, run)
    for name in criteria.baseline.tolerance.keys() - own.keys():
        raise InputError(f"baseline.tolerance: {unknown('metric of this run', name, own)}")
    return comparing.compare(workspace, base, run, metrics=criteria.baseline.metrics)


def _parts(
    workspace: Workspace, run: RunInfo, criterion: Criterion, whole: dict[str, Result]
) -> Iterator[tuple[tuple[tuple[str, str], ...], dict[str, Result]]]:
    """Each part of the run that the criterion is about, and its results there."""
    if not (criterion.slice or criterion.each):
        yield (), whole
        return
    with workspace.read() as tx:
        within, where = runs.output_array(tx, run), tuple(criterion.slice.items())
        for tag, value in where:
            if value not in (members := results.slice_members(tx, run, tag)):
                raise unknown(f"value of {tag}", value, members)
            within = np.intersect1d(within, members[value])
        groups = {where: within}
        if tag := criterion.each or "":
            members = results.slice_members(tx, run, tag)
            groups = {(*where, (tag, v)): np.intersect1d(within, ids) for v, ids in members.items()}
        names = {name for threshold in criterion.any_of for name in threshold.metrics}
        samples = [load_sample(tx, run, whole[name].source) for name in names if name in whole]
    for where, ids in groups.items():
        yield where, {s.source.name: Result(s.source, s.aggregate(ids)) for s in samples}


def _decide(
    criterion: Criterion, found: Mapping[str, Result], most_errors: float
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
    criterion: Criterion, found: Mapping[str, Result], reasons: Mapping[str, str], is_slice: bool
) -> str:
    names = (name for threshold in criterion.any_of for name in threshold.metrics)
    name = next(n for n in names if n not in found or found[n].aggregate.value is None)
    if name in found and (is_slice or not reasons[name]):
        return f"{name} has no value on these cases."
    if name in reasons:
        return f"{name}: {reasons[name]}"
    if name.startswith("human."):
        return f"{name}: Nobody has rated it."
    return str(unknown("metric of this run", name, reasons, "`ragjury score` adds metrics."))
