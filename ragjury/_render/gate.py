"""The gate's outcome in words: its sentences, JSON, terminal table, JUnit XML and Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from rich.console import RenderableType

from ragjury._errors import not_found_error
from ragjury._features.compare import Comparison
from ragjury._features.gate import GateOutcome, checks
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.metric import digits_against, format_against, format_interval
from ragjury._render.compare import (
    comparison_document,
    comparison_summary,
    comparison_title,
    comparison_warnings,
    difference_summary,
    relative_change,
    verdict_document,
)
from ragjury._render.console import note_lines, plain, table
from ragjury._render.golden.datasets import withdrawn_notes
from ragjury._render.repeats import run_size
from ragjury._render.runs import picked_notes
from ragjury._render.scoring import explain_availability

_MAX_NAMES = 4

_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# An underscore inside a word, as in token_f1, is no markup.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~$&#]|(?<!\w)_+|_+(?!\w)")
# The places where an invisible character stops a host from making a mention or a link.
_INSIDE_AUTOLINK = re.compile(r"(?<=@)(?=[A-Za-z])|(?<=:)(?=//)|(?<=www)(?=\.)")
_ZERO_WIDTH_SPACE = "\u200b"


# One check


def check_title(outcome: GateOutcome, check: checks.GateCheck) -> str:
    """Name what a check requires of the run."""
    baseline = outcome.comparison.base.name if outcome.comparison else "the baseline"
    match check:
        case checks.UnmeasuredCriterion(reason=checks.MisspeltAlternative()):
            return f"{check.title}, in part"
        case checks.MeasuredCriterion() | checks.UnmeasuredCriterion():
            conditions = " and ".join(f"{tag} is {value}" for tag, value in check.slice)
            return f"{check.title}, where {conditions}" if conditions else check.title
        case checks.UnfinishedScoring():
            return "Is fully scored"
        case checks.NothingMeasured():
            return "Measures something"
        case checks.Regression():
            return f"Is no worse than {baseline} on {check.difference.metric.name}"
        case _:
            return f"Is no worse than {baseline}"


def check_detail(outcome: GateOutcome, check: checks.GateCheck) -> str:
    """Say what a check found, without repeating a metric that is its title."""
    match check:
        case checks.UnmeasuredCriterion(reason=checks.MetricUnavailable(availability)) if (
            check.title == availability.metric.name
        ):
            return explain_availability(availability)
    return explain_check(check, outcome.run.name, outcome.criteria.max_error_rate)


def explain_check(check: checks.GateCheck, run_name: str, max_error_rate: float) -> str:
    """Say what a check found, for a caller that no longer has the gate's whole outcome."""
    match check:
        case checks.MeasuredCriterion():
            return _measurement(check)
        case checks.UnmeasuredCriterion():
            return _why_unmeasured(check.reason)
        case checks.UnfinishedScoring():
            return (
                f"Scores of {format_list(check.metrics)} are pending, or over "
                f"{max_error_rate:.0%} of them are errors. "
                f"`ragjury score {short_repr(run_name, 100)}` finishes and retries them."
            )
        case checks.NothingMeasured():
            return "No criterion of quality or speed could be measured on this run."
        case checks.BaselineNotNamed():
            return "The criteria have a [baseline], but no baseline run was named."
        case checks.Regression():
            return _regression(check)
        case checks.NotCompared():
            metrics = format_list(check.metrics) or "a metric of quality or speed"
            return f"No case has a value of {metrics} in both runs."
        case checks.UnusableBaseline():
            return _why_unusable(check)
        case checks.NoRegression():
            return _no_regression(check)
    raise TypeError(f"{type(check).__name__} has no wording.")


def _measurement(check: checks.MeasuredCriterion) -> str:
    metric, aggregate = check.metric, check.aggregate
    if check.status == "incomplete":
        errors = pluralize(aggregate.errors, "error")
        return f"{metric.name} has {aggregate.pending:,} pending and {errors}."
    value = format_against(aggregate.value, check.threshold.limit, metric)
    text = f"{metric.name} is {value}, and should be {check.threshold}"
    if aggregate.low is not None:
        text += f" (95% interval {format_interval(aggregate, metric)})"
    if aggregate.skipped:
        cases = aggregate.scored + aggregate.skipped
        rows = "attempts" if aggregate.distinct_cases < aggregate.scored else "cases"
        text += f". It has a value on {aggregate.scored:,} of {cases:,} {rows}"
    if check.picked_ratings:
        text += ". Cases were picked for rating, so this figure is not the run's"
    return f"{text}. {stand_in_note(check)}".rstrip()


def stand_in_note(check: checks.MeasuredCriterion) -> str:
    """Say which metric the check's own replaces, if it replaces one."""
    if not check.stands_in_for:
        return ""
    if check.unused_rating:
        return (
            f"It stands in for the computed {check.stands_in_for}, which this run lacks. "
            f"People's rating, {check.unused_rating}, does not count towards this threshold."
        )
    return f"It stands in for {check.stands_in_for}, which was not scored."


def _regression(check: checks.Regression) -> str:
    difference = check.difference
    assert difference.delta
    summary = difference_summary(difference)
    if check.tolerance:
        loss = format_against(abs(difference.delta.difference), check.tolerance, difference.metric)
        return f"{summary} The loss of {loss} is over the tolerance of {check.tolerance:,.12g}."
    if check.relative_tolerance and difference.relative_change:
        percent, allowed = 100 * abs(difference.relative_change), 100 * check.relative_tolerance
        loss = digits_against(percent, allowed, f"{percent:,.0f}")
        return f"{summary} The change of {loss}% is over the tolerance of {allowed:g}%."
    return summary


def _why_unmeasured(reason: checks.UnmeasuredReason) -> str:
    match reason:
        case checks.UnknownSlice(message):
            return message
        case checks.UnknownMetric(metric, known):
            advice = "`ragjury score` adds metrics."
            return str(not_found_error("metric of this run", metric, known, advice))
        case checks.MisspeltAlternative(metric, known):
            return str(not_found_error("metric", metric, known))
        case checks.MetricUnavailable(availability):
            return f"{availability.metric.name}: {explain_availability(availability)}"
        case checks.NoValue(metric):
            return f"{metric} has no value on these cases."
        case checks.NotRated(metric, rated):
            if rated:
                return f"People have rated {format_list(rated, _MAX_NAMES)}, but not {metric}."
            return f"Nobody has rated this run's answers on {metric}."
        case checks.TooFewLabels(metric, labels):
            return (
                f"{metric} needs at least {checks.MIN_LABELS} labels, or a label on every case; "
                f"it has {labels}."
            )
        case checks.NonRandomLabels(metric):
            return f"Some cases with {metric} were picked, not drawn at random."
        case checks.LowCoverage(metric, scored, cases):
            return f"{metric} has a value on only {scored:,} of {cases:,} cases."


def _why_unusable(check: checks.UnusableBaseline) -> str:
    sentences = []
    if check.unfinished:
        metrics = format_list(check.unfinished, _MAX_NAMES)
        sentences.append(f"The baseline has pending scores or too many errors on {metrics}.")
    if check.lost:
        metrics = format_list(check.lost, _MAX_NAMES)
        sentences.append(f"Too few of the baseline's cases have {metrics} in this run too.")
    return " ".join(sentences)


def _no_regression(check: checks.NoRegression) -> str:
    smallest, largest = check.sample_sizes[0], check.sample_sizes[-1]
    is_paired = check.compared[0].unpaired_sizes is None
    cases = pluralize(largest, "paired case" if is_paired else "case")
    if smallest < largest:
        cases = f"{smallest:,} to {cases}"
    metrics = pluralize(len(check.compared), "metric")
    if check.has_too_few_cases:
        return f"Compared {metrics}. Only {cases}: too few to detect a regression."
    if not check.tolerated:
        return f"No significant loss on {metrics}, over {cases}."
    losses = [f"{d.metric.name} {relative_change(d)}" for d in check.tolerated]
    return f"Compared {metrics}, over {cases}. Worse, but within tolerance: {', '.join(losses)}."


# The whole outcome


def gate_title(outcome: GateOutcome) -> str:
    """Say in one line whether the run passes."""
    gate = f"the gate against {outcome.comparison.base.name}" if outcome.comparison else "the gate"
    decided = sum(check.fails or check.status == "met" for check in outcome.checks)
    total = pluralize(decided, "check")
    if not outcome.passed:
        return f"{outcome.run.name} fails {gate}, on {len(outcome.failures)} of {total}"
    if not outcome.checks_quality:
        return f"{outcome.run.name} passes {gate}, but its quality was not checked"
    return f"{outcome.run.name} passes {gate}, with {total} met"


def gate_scope(outcome: GateOutcome) -> str:
    """Say what the gate checked, on how many cases, and what it could not."""
    run = outcome.run
    whose = "default" if outcome.uses_default_criteria else "chosen"
    measured = len(outcome.measured)
    total = pluralize(measured + len(outcome.unmeasured), f"{whose} threshold")
    cases = f"{run_size(run)} of {run.dataset}"
    if not outcome.unmeasured and not measured:
        against = "only against the baseline" if outcome.comparison else "against nothing"
        return f"No threshold is set, so the run, of {cases}, was checked {against}."
    if not outcome.unmeasured:
        return f"Checked {total} on {cases}."
    return f"Checked {measured:,} of the {total} on {cases}; the rest could not be measured."


def gate_summary(outcome: GateOutcome) -> str:
    """Name what fails, and then say what was checked."""
    failing = list(dict.fromkeys(_short_name(outcome, check) for check in outcome.failures))
    if not failing:
        return gate_scope(outcome)
    shown = "; ".join(failing[:_MAX_NAMES])
    if len(failing) > _MAX_NAMES:
        shown += f"; and {len(failing) - _MAX_NAMES} more"
    return f"It fails on: {shown}. {gate_scope(outcome)}"


def _short_name(outcome: GateOutcome, check: checks.GateCheck) -> str:
    match check:
        case checks.Regression():
            return f"{check.difference.metric.name} against the baseline"
        case checks.UnfinishedScoring():
            return "unfinished scoring"
        case checks.NothingMeasured():
            return "having no measurement"
        case checks.MeasuredCriterion() | checks.UnmeasuredCriterion():
            return check_title(outcome, check)
        case _:
            return "the comparison with the baseline"


def why_both_hold(outcome: GateOutcome, comparison: Comparison) -> str:
    """Explain a run that is better yet fails, or worse yet passes. It is empty for any other."""
    if outcome.passed and comparison.verdict == "worse":
        if outcome.comparison:
            return "It passes the gate all the same, because the baseline's rules allow that loss."
        return "It passes the gate all the same, because with no baseline only thresholds count."
    if outcome.passed or comparison.verdict != "better":
        return ""
    reasons = []
    if missed := [check.metric.name for check in outcome.measured if check.status == "missed"]:
        reasons.append(
            f"misses the threshold on {format_list(list(dict.fromkeys(missed)), _MAX_NAMES)}"
        )
    if lost := [difference.metric.name for difference in outcome.regressions]:
        reasons.append(f"is worse on {format_list(lost, _MAX_NAMES)}")
    reason = ", and ".join(reasons) or "lacks the scores for some check"
    return (
        "It is better and still fails the gate, because the verdict only compares the primary "
        f"metrics, while the gate also counts that it {reason}."
    )


def _baseline_verdict(outcome: GateOutcome, comparison: Comparison) -> str:
    """Give the verdict against the baseline, with its reasons and its caveats."""
    verdict = f"{comparison_title(comparison)}. {comparison_summary(comparison)}"
    return f"{verdict} {why_both_hold(outcome, comparison)}".rstrip()


def gate_warnings(outcome: GateOutcome) -> list[str]:
    """List the reasons to doubt the golden set, the ratings or the comparison with the baseline."""
    doubts = comparison_warnings(outcome.comparison) if outcome.comparison else []
    picked = picked_notes(name for check in outcome.measured for name in check.picked_ratings)
    return [*withdrawn_notes(outcome.run), *picked, *doubts]


def gate_failure_message(outcome: GateOutcome) -> str:
    """List every failure, for the message of a failed assertion."""
    lines = [f"{gate_title(outcome)}:"]
    for check in outcome.failures:
        lines.append(f"- {check_title(outcome, check)}: {check_detail(outcome, check)}")
    return "\n".join(lines)


def gate_document(outcome: GateOutcome) -> dict[str, Any]:
    """Build the JSON of `ragjury gate`."""
    return {
        "run": outcome.run.name,
        "passed": outcome.passed,
        "summary": gate_title(outcome),
        "scope": gate_scope(outcome),
        "checks": [_check_document(outcome, check) for check in outcome.checks],
        "warnings": gate_warnings(outcome),
        "notes": list(outcome.run.notes),
        "baseline": _baseline_document(outcome),
    }


def _baseline_document(outcome: GateOutcome) -> dict[str, Any] | None:
    """The metrics that the gate compared, under the verdict that `compare` gives."""
    if not (outcome.comparison and outcome.full_comparison):
        return None
    return comparison_document(outcome.comparison) | verdict_document(outcome.full_comparison)


def _check_document(outcome: GateOutcome, check: checks.GateCheck) -> dict[str, Any]:
    measured = check if isinstance(check, checks.MeasuredCriterion) else None
    return {
        "title": check_title(outcome, check),
        "status": check.status,
        "fails": check.fails,
        "detail": check_detail(outcome, check),
        "metric": measured.metric.name if measured else None,
        "slice": dict(measured.slice) if measured else None,
        "value": measured.aggregate.value if measured else None,
        "low": measured.aggregate.low if measured else None,
        "high": measured.aggregate.high if measured else None,
        "at_least": measured.threshold.at_least if measured else None,
        "at_most": measured.threshold.at_most if measured else None,
    }


def gate_tables(outcome: GateOutcome) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury gate`."""
    yield plain(gate_title(outcome), "bold green" if outcome.passed else "bold red")
    yield plain(gate_scope(outcome))
    if outcome.full_comparison:
        yield plain(_baseline_verdict(outcome, outcome.full_comparison))
    rows = [
        [
            check.status.upper() if check.fails else check.status,
            check_title(outcome, check),
            check_detail(outcome, check),
        ]
        for check in outcome.checks
    ]
    yield table(["Outcome", "Check", "Detail"], [], rows)
    yield from note_lines(gate_warnings(outcome), "Warning")
    for note in outcome.run.notes:
        yield plain(f"Note from the import: {note}", "dim")


# Files for CI systems


def gate_junit(outcome: GateOutcome) -> str:
    """Write the outcome as JUnit XML, with one test per check.

    A default criterion that was not measured is a skipped test.
    """
    totals = {
        "tests": str(len(outcome.checks)),
        "skipped": str(sum(_is_skipped(check) for check in outcome.checks)),
        "errors": "0",
        "failures": str(len(outcome.failures)),
    }
    suites = ElementTree.Element("testsuites", totals)
    suite_name = f"RagJury: {outcome.run.name}"
    suite = ElementTree.SubElement(suites, "testsuite", {"name": suite_name, **totals})
    for check in outcome.checks:
        title = check_title(outcome, check)
        detail = check_detail(outcome, check)
        test = ElementTree.SubElement(suite, "testcase", name=title, classname="ragjury.gate")
        if check.fails:
            result = ElementTree.SubElement(test, "failure", message=detail)
        elif _is_skipped(check):
            result = ElementTree.SubElement(test, "skipped", message=detail)
        else:
            result = ElementTree.SubElement(test, "system-out")
        result.text = detail
    ElementTree.SubElement(suite, "system-out").text = "\n".join(gate_warnings(outcome))
    ElementTree.indent(suites)
    xml = _ILLEGAL_IN_XML.sub("\ufffd", ElementTree.tostring(suites, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _is_skipped(check: checks.GateCheck) -> bool:
    return check.status != "met" and not check.fails


def gate_markdown(outcome: GateOutcome, notes: Iterable[str] = ()) -> str:
    """Write the outcome as Markdown, for a pull request or a job's summary."""
    rows = ["| Outcome | Check | Detail |", "|---|---|---|"]
    for check in outcome.checks:
        title = _as_markdown_text(check_title(outcome, check))
        detail = _as_markdown_text(check_detail(outcome, check))
        rows.append(f"| {_icon(check)} {check.status} | {title} | {detail} |")
    lead = gate_scope(outcome)
    if outcome.full_comparison:
        lead += f" {_baseline_verdict(outcome, outcome.full_comparison)}"
    blocks = [
        f"## {_as_markdown_text(gate_title(outcome))}",
        _as_markdown_text(lead),
        "\n".join(rows),
    ]
    blocks += [f"> {_as_markdown_text(warning)}" for warning in [*gate_warnings(outcome), *notes]]
    return "\n\n".join(blocks) + "\n"


def _icon(check: checks.GateCheck) -> str:
    if check.fails:
        return "❌"
    return "➖" if _is_skipped(check) else "✅"


def _as_markdown_text(text: str) -> str:
    """Escape text, so that it has no markup and none of the links and mentions that hosts make."""

    def escape(syntax: re.Match[str]) -> str:
        return "".join(f"\\{character}" for character in syntax[0])

    one_line = " ".join(text.split())
    return _INSIDE_AUTOLINK.sub(_ZERO_WIDTH_SPACE, _MARKDOWN_SYNTAX.sub(escape, one_line))
