"""What the gate found, in numbers and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ragjury._features.compare import Comparison, MetricDifference
from ragjury._features.gate.criteria import GateCriteria, Threshold
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.run import RunInfo

Status = Literal["met", "missed", "incomplete"]

_FEWEST_PAIRS = 6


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
            return f"{name} has {found.pending:,} pending and {pluralize(found.errors, 'error')}."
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
class GateOutcome:
    """`findings` start with what went wrong."""

    run: RunInfo
    criteria: GateCriteria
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
    def regressions(self) -> list[MetricDifference]:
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
                f"Scores of {format_list(self.unfinished)} are pending, or over "
                f"{self.criteria.most_errors:.0%} of them are errors. "
                f"`ragjury score {short_repr(self.run.name, 100)}` finishes and retries them."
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
            what = (
                format_list(sorted(set(asked) - set(self._compared)))
                or "a metric of quality or speed"
            )
            yield Line(title, "not measured", True, f"No case has a value of {what} in both runs.")
        elif self.gaps:
            yield Line(title, "incomplete", True, " ".join(self.gaps))
        elif not self.regressions:
            found_on = (self.comparison.metrics[name] for name in self._compared)
            sizes = sorted({min(d.apart) if d.apart else d.pairs for d in found_on})
            unit = "pair" if self.comparison.pairs else "case"
            pairs = f"{sizes[0]:,} to " * bool(sizes[1:]) + pluralize(sizes[-1], unit)
            few = f" So few {unit}s could not show one." * (sizes[-1] < _FEWEST_PAIRS)
            tested = pluralize(len(self._compared), "metric")
            yield Line(title, "met", False, f"No significant loss on {tested}, over {pairs}.{few}")

    @property
    def passed(self) -> bool:
        return not any(line.fails for line in self.lines)

    @property
    def title(self) -> str:
        failed = sum(line.fails for line in self.lines)
        checked = sum(line.fails or line.status == "met" for line in self.lines)
        if failed:
            return f"{self.run.name} fails the gate, on {failed} of {pluralize(checked, 'check')}"
        return f"{self.run.name} passes the gate, with {pluralize(checked, 'check')} met"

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
