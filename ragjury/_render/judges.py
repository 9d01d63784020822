"""The judge workbench in words: a judge's agreement, its versions, its bias and its lessons."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ragjury._features.judges import (
    ENOUGH_LABELS,
    ENOUGH_PER_CLASS,
    Bias,
    Check,
    JudgeReport,
    Lesson,
    Outcome,
    Part,
    PartAgreement,
    Preference,
    Probe,
    Spent,
    VersionComparison,
)
from ragjury._formatting import format_list, pluralize
from ragjury._records.judge import JudgeVersion, NamedJudge, Origin
from ragjury._records.rubric import Criterion, in_words
from ragjury._render.console import with_interval
from ragjury._statistics.agreement import MIN_ITEMS_FOR_INTERVAL
from ragjury._statistics.intervals import Estimate

NOT_CHECKED = "not checked against people"
NOT_BOTH_TESTED = "The two have not both been measured on the test part."
ORIGINS = {
    Origin.WRITTEN: "written",
    Origin.EXAMPLE: "an example was added",
    Origin.LEARNED: "learned from the labels",
    Origin.RECORDED: "recorded",
}
WORK = {
    "development": "A measurement on the development part",
    "test": "A measurement on the test part",
    "learn": "Learning from the labels",
    "bias": "A check for bias",
    "pairwise": "A comparison of two runs",
}
# From so many looks on, one of the versions may well have won by chance.
_MANY_LOOKS = 5
_MIN_CONSISTENCY = 0.9
_MAX_CHANGED_BY_ORDER = 0.1


def percent(estimate: Estimate) -> str:
    """A share with its interval, as in "82% (70 to 90%)"."""
    value, low, high = estimate
    if value is None:
        return "–"
    return f"{value:.0%}" if low is None else f"{value:.0%} ({100 * low:.0f} to {high:.0%})"


def kappa_name(criterion: Criterion) -> str:
    return "weighted kappa" if criterion.type == "scale" else "kappa"


def class_names(criterion: Criterion) -> list[str]:
    """The headers of a confusion matrix."""
    return [in_words(answer) for answer, _ in criterion.choices]


def positive_meaning(criterion: Criterion) -> str:
    """Say what the true positive and true negative rates count."""
    names = class_names(criterion)
    if criterion.type == "scale":
        return f"Positive means {criterion.points[(len(names) + 1) // 2]} or more."
    if len(names) == 2:
        return f"Positive means “{names[0]}”."
    return "With more than two categories, each has its own rate in the confusion matrix."


def raters(report: JudgeReport) -> str:
    return "a model's labels" if report.labels and report.labels.is_model_labelled else "people"


def report_heading(report: JudgeReport) -> tuple[str, str]:
    """Say how well a version agrees with the labels: a title, and the sentences below it."""
    judge, version = report.judge, report.version
    subject = f"Version {version.number} of {judge.name}"
    state = (
        "It is in force"
        if version.number == judge.number_in_force
        else f"Version {judge.number_in_force} is in force"
    )
    question = version.definition.question or judge.criterion.name
    lead = f"{state}. It asks {version.definition.model} “{question}”."
    if version.origin is Origin.RECORDED:
        lead += " Its replies are recorded: a model wrote them in advance, for the demo."
    for part in (Part.TEST, Part.DEVELOPMENT):
        agreement = report.parts.get(part)
        if agreement and agreement.kappa[0] is not None:
            figure = f"{kappa_name(judge.criterion)} of {with_interval(agreement.kappa)}"
            where = f"on {pluralize(agreement.judged, 'label')} of the {part} part"
            where += f"; it failed on {agreement.errors:,} more" if agreement.errors else ""
            return f"{subject} has a {figure} with {raters(report)}", f"That is {where}. {lead}"
    return f"{subject} is {NOT_CHECKED}", lead


def comparison_text(comparison: VersionComparison) -> str:
    """Say whether one version beats another on the test part."""
    kappas = comparison.kappas
    outcome = {
        "better": "beats",
        "worse": "is worse than",
        "inconclusive": "is not shown to be better or worse than",
    }[comparison.verdict]
    p = "p < 0.001" if kappas.p < 0.001 else f"p = {kappas.p:.3f}"
    labels = pluralize(comparison.labels, "label")
    if comparison.questions < comparison.labels:
        labels += f" of {comparison.questions:,} questions or conversations"
    # Resampling a few questions would feign certainty.
    has_interval = comparison.questions >= MIN_ITEMS_FOR_INTERVAL
    interval = f"difference {kappas.low:+.2f} to {kappas.high:+.2f}, " if has_interval else ""
    failures = ""
    if comparison.base_failures:
        cases = pluralize(comparison.base_failures, "case")
        failures += f" Left out {cases} on which version {comparison.base} failed."
    if comparison.candidate_failures:
        cases = pluralize(comparison.candidate_failures, "failed case")
        failures += f" Version {comparison.candidate}'s {cases} count as the worst verdict."
    return (
        f"Version {comparison.candidate} {outcome} version {comparison.base} on the test part: "
        f"kappa {kappas.candidate:.2f} against {kappas.base:.2f} on the same "
        f"{labels} ({interval}{p} by a paired permutation test).{failures}"
    )


def looks_text(looks: int) -> str:
    """Say how often the test part has been looked at."""
    times = {0: "has not been looked at yet", 1: "has been looked at once"}
    return f"The test part {times.get(looks, f'has been looked at {looks} times')}."


def reviewers_text(report: JudgeReport) -> str:
    """Say how well the reviewers agree with each other."""
    if report.between_reviewers[0] is None:
        return "Too few items have two labels to tell how well the reviewers agree with each other."
    return (
        f"The reviewers agree with each other at a {kappa_name(report.judge.criterion)} of "
        f"{with_interval(report.between_reviewers)}, on {pluralize(report.overlap, 'item')}."
    )


def report_warnings(report: JudgeReport) -> Iterator[str]:
    """Word the reasons to doubt a report's figures."""
    labels = report.labels
    if labels is None:
        yield "This judge has no queue, so no labels can measure it."
        return
    if labels.is_model_labelled:
        yield f"The queue is model-labelled, so this judge is {NOT_CHECKED}."
    if labels.has_non_random_items:
        yield "Some cases were not drawn at random, so agreement on a whole run may differ."
    for part, agreement in report.parts.items():
        yield from _part_warnings(part, agreement)
    if labels.tied:
        tied = pluralize(labels.tied, "item")
        yield f"Left out {tied} on which the reviewers are tied, until that is adjudicated."
    if report.looks >= _MANY_LOOKS:
        yield (
            f"After {report.looks} looks, a version may have won on the test part by chance. "
            "Confirm it on new labels."
        )


def _part_warnings(part: Part, agreement: PartAgreement) -> Iterator[str]:
    if agreement.questions < ENOUGH_LABELS:
        yield (
            f"Too few labels: those of the {part} part cover {agreement.questions} questions or "
            f"conversations, and a useful interval needs about {ENOUGH_LABELS}."
        )
    elif agreement.judged and agreement.rarest < ENOUGH_PER_CLASS:
        yield (
            f"Too few labels: the rarer answer has {agreement.rarest} in the {part} part, and "
            f"needs about {ENOUGH_PER_CLASS}."
        )
    if agreement.errors:
        yield (
            f"The judge failed on {pluralize(agreement.errors, 'case')} of the {part} part, which "
            f"the figures leave out. {agreement.commonest_error}"
        )
    if agreement.unjudged and agreement.unjudged < agreement.labels:
        yield f"It has not judged {pluralize(agreement.unjudged, 'case')} of the {part} part."


def check_text(check: Check) -> str:
    """Say how well a judged metric agrees with people, in words that can follow its name."""
    version = f"version {check.version}, " if check.judge else ""
    if check.estimate[0] is None:
        return f"{version}{NOT_CHECKED}"
    figure = with_interval(check.estimate)
    if check.against:
        text = f"rank correlation {figure} with {check.against}"
        text += f", on {check.labels:,} cases of {check.run}"
    elif check.is_model_labelled:
        text = f"{version}{NOT_CHECKED}; kappa {figure} with {check.labels:,} labels by a model"
    else:
        text = f"{version}kappa {figure} with people, on {check.labels:,} held-out labels"
    if check.has_too_few_labels:
        text += ", which are too few"
    return f"{text}; it failed on {check.failures:,} more" if check.failures else text


def check_notes(checks: Mapping[str, Check]) -> list[str]:
    """Say how well each judged metric agrees with people. Those that read alike share a note."""
    by_text: dict[str, list[str]] = {}
    for name, check in checks.items():
        by_text.setdefault(check_text(check), []).append(name)
    return [f"{', '.join(names)}: {text}." for text, names in by_text.items()]


def both_runs_check_notes(base: Mapping[str, Check], candidate: Mapping[str, Check]) -> list[str]:
    """Add to `check_notes` what a comparison's base was judged by, where that is another judge."""
    other = {name: check for name, check in base.items() if candidate.get(name, check) != check}
    return [f"In the base, {note}" for note in check_notes(other)]


def in_sample_notes(checks: Iterable[Mapping[str, Check]]) -> list[str]:
    """Warn that a figure over all of a queue's labels flatters a judge that was fitted to some."""
    named = {name: check for of_run in checks for name, check in of_run.items() if check.judge}
    warning = "A named judge may have learnt from these labels, so go by its test part."
    return [" ".join([warning, *check_notes(named)])] if named else []


def work_note(spent: Spent) -> str:
    """Say what some work took, and whether its budget stopped it."""
    stopped = " It stopped at the budget; repeat it to resume." if spent.is_over_budget else ""
    return f"The judge: {spent.usage}.{stopped}"


def lesson_text(lesson: Lesson) -> str:
    """Say what came of learning from the labels."""
    compared = comparison_text(lesson.comparison) if lesson.comparison else ""
    tried = pluralize(lesson.candidates, "candidate")
    base, proposed = f"version {lesson.base}", f"version {lesson.proposed}"
    match lesson.outcome:
        case Outcome.IMPROVED if not lesson.is_base_in_force:
            return f"Improved on {base}, which is not the one in force. {compared}"
        case Outcome.IMPROVED:
            return f"Improved: {proposed} is recommended. {compared}"
        case Outcome.NOT_CONFIRMED:
            cause = f"{proposed} is not recommended. {compared}"
        case Outcome.NO_CANDIDATE:
            cause = f"of {tried}, none did better than {base} on the development part."
            cause += " The test part was not looked at."
        case Outcome.NO_DISAGREEMENT:
            cause = f"{base} agrees with every label of the development part."
        case Outcome.OVER_BUDGET:
            purpose = f"to test {proposed}" if lesson.proposed else "to try a candidate"
            cause = (
                f"the budget was too small {purpose}. With a larger one, no reply is paid twice."
            )
            return f"Not finished: {cause}"
    return f"Not improved: {cause}"


def lesson_notes(lesson: Lesson) -> list[str]:
    """Say what else happened while learning."""
    notes = []
    if lesson.was_cut_short and lesson.outcome is not Outcome.OVER_BUDGET:
        notes.append("The search ended early, to keep enough of the budget for the test.")
    if lesson.failed_rewrites:
        rounds = pluralize(len(lesson.failed_rewrites), "round")
        notes.append(f"In {rounds} the model wrote no instructions. {lesson.failed_rewrites[0]}")
    return [*notes, work_note(Spent(lesson.usage))]


class Finding(NamedTuple):
    """One probe for bias. `is_problem` is `None` unless its interval settles that."""

    name: str
    figure: str
    meaning: str
    is_problem: bool | None = None


def bias_findings(bias: Bias) -> list[Finding]:
    """Word each probe, also those that could not be made."""
    order = "the two answers" if bias.judge.mode == "pairs" else "the passages"
    position = "Not measured. It applies to pairs, and to cases with several passages."
    findings = [
        _length_finding(bias.length),
        _share_finding(
            "Position",
            bias.changed_by_order,
            f"verdicts change when {order} are shown in the reverse order",
            position,
            acceptable=(0, _MAX_CHANGED_BY_ORDER),
        ),
        _share_finding(
            "Consistency",
            bias.consistency,
            "verdicts are the same when it is asked again",
            "Not measured.",
            acceptable=(_MIN_CONSISTENCY, 1),
        ),
    ]
    if bias.favours_first:
        what = "flips lean to the answer that is shown first"
        findings.insert(2, _share_finding("First place", bias.favours_first, what, "", (0.5, 0.5)))
    return findings


def _length_finding(probe: Probe | None) -> Finding:
    if probe is None:
        return Finding("Length", "–", "Not measured. It applies to a scale, a yes/no and pairs.")
    _, low, high = probe.estimate
    if low is None or high is None:
        if probe.estimate[0] is None:
            return Finding("Length", "–", "Its errors, or the lengths, vary too little to tell.")
        return Finding("Length", "–", "There are too few questions or conversations to tell.")
    leaning = "No clear leaning"
    if low > 0 or high < 0:
        leaning = f"It favours {'long' if low > 0 else 'short'} texts more than the labels do"
    meaning = (
        f"{leaning}. This is the rank correlation of length with how far its verdict is above the "
        f"label, on {pluralize(probe.cases, 'case')}."
    )
    return Finding("Length", with_interval(probe.estimate), meaning, (low > 0 or high < 0) or None)


def _share_finding(
    name: str, probe: Probe | None, what: str, absent: str, acceptable: tuple[float, float]
) -> Finding:
    if probe is None:
        return Finding(name, "–", absent)
    value, low, high = (number or 0 for number in probe.estimate)
    lowest, highest = acceptable
    is_problem = None
    if high < lowest or low > highest:
        is_problem = True
    elif lowest <= low and high <= highest:
        is_problem = False
    meaning = f"{round(value * probe.cases):,} of {probe.cases:,} {what}."
    return Finding(name, percent(probe.estimate), meaning, is_problem)


def bias_title(findings: Sequence[Finding]) -> str:
    """Sum the probes up."""
    if problems := [finding.name.lower() for finding in findings if finding.is_problem]:
        return f"There is a problem with {', '.join(problems)}"
    measured = [finding.name.lower() for finding in findings if finding.figure != "–"]
    return (
        f"No clear problem with {', '.join(measured)}" if measured else "Bias has not been measured"
    )


def preference_heading(preference: Preference) -> tuple[str, str]:
    """Say which of two runs a pairwise judge prefers: a title, and the sentences below it."""
    win_rate = preference.win_rate
    rate, runs = win_rate.rate, format_list([win_rate.first, win_rate.second])
    causes = [v.reasoning for v in preference.verdicts.values() if v.answer is None]
    failed = f" It failed on {pluralize(rate.errors, 'pair')}. {causes[0]}" if causes else ""
    if not rate.scored:
        return f"The judge has no verdict on {runs}", failed.strip()
    preferred = win_rate.preferred_run
    title = (
        f"The judge prefers {preferred}" if preferred else "The judge prefers neither run clearly"
    )
    left = f" {pluralize(rate.skipped, 'more pair')} went unjudged." if rate.skipped else ""
    return title, (
        f"{win_rate.first} has a win rate of {percent((rate.value, rate.low, rate.high))} against "
        f"{win_rate.second}: {win_rate.wins:,} won, {win_rate.ties:,} tied and {win_rate.losses:,} "
        f"lost. A tie counts as half, and {preference.flips:,} of them flipped with the order."
        f"{failed}{left}"
    )


def as_lines(judge: NamedJudge, version: JudgeVersion) -> list[str]:
    """A version's definition as lines, for comparing it with another's."""
    definition = version.definition
    examples = [
        f"Example, item {each.item}: {each.shown.get('question', '')} → {in_words(each.label)}"
        for each in definition.examples
    ]
    return [
        f"Model: {definition.model}, at a temperature of {definition.temperature:g}",
        f"Question: {definition.question or judge.criterion.name}",
        *definition.instructions.splitlines(),
        *examples,
    ]


def version_changes(judge: NamedJudge, base: JudgeVersion, candidate: JudgeVersion) -> list[str]:
    """The lines of two versions, each beginning with "+ ", "- " or two spaces."""
    before, after = as_lines(judge, base), as_lines(judge, candidate)
    lines = []
    for kind, i, j, k, m in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind == "equal":
            lines += [f"  {line}" for line in before[i:j]]
        else:
            lines += [f"- {line}" for line in before[i:j]] + [f"+ {line}" for line in after[k:m]]
    return lines
