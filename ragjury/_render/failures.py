"""Failure analysis in words: its causes, its advice, its terminal tables and its JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from rich.console import RenderableType

from ragjury._features.comments import Complaints
from ragjury._features.failures import FailureAnalysis, FailureCause
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import Aggregate
from ragjury._render.console import note_lines, plain, table
from ragjury._render.labels.comments import complaints_content, complaints_tables
from ragjury._render.repeats import count_rows, row_noun

_MAX_WEAK_SLICES = 15
_MAX_TOOLS = 3
SLICES_AND_SUBGROUPS = (
    "This test allows for the number of slices. The table of subgroups compares each metric's "
    "value instead, one subgroup at a time, so it may mark others as worse."
)


class CauseText(NamedTuple):
    """What a reader is told about a cause of failure."""

    title: str
    description: str
    remedy: str


CAUSE_TEXTS = {
    FailureCause.SYSTEM_ERROR: CauseText(
        "System error",
        "The system failed, or gave no output.",
        "Read the errors; look at time-outs and retries.",
    ),
    FailureCause.LOOP: CauseText(
        "Loop",
        "The agent made the same call three times or more, with the same result.",
        "Limit repeats, and have the tool's result say what to try instead.",
    ),
    FailureCause.WRONG_ARGUMENT: CauseText(
        "Wrong argument",
        "The agent called the right tool with other arguments than expected.",
        "Describe the argument in the tool's schema, with its format and an example.",
    ),
    FailureCause.WRONG_TOOL: CauseText(
        "Wrong tool",
        "The agent called another tool in the place of the expected one.",
        "Say in each tool's description when to use it, and when not to.",
    ),
    FailureCause.TOOL_ERROR: CauseText(
        "Tool error",
        "A tool failed, and no later call of it succeeded.",
        "Read the errors; retry those that pass, and word the others so that the agent can act.",
    ),
    FailureCause.MISSING_CALL: CauseText(
        "Missing call",
        "The agent never made a call that was expected.",
        "See where it stopped, and tell it to finish every part of a request before it replies.",
    ),
    FailureCause.WRONG_ORDER: CauseText(
        "Wrong order",
        "The agent made an expected call, but not in its place.",
        "Say which call must come first, or have the later tool check for it.",
    ),
    FailureCause.EXTRA_CALL: CauseText(
        "Extra call",
        "The agent made a call that was not expected.",
        "Tell it when not to act. If the tool is harmless, list it under the setting “ignore”.",
    ),
    FailureCause.WRONG_TOOL_OR_LABEL: CauseText(
        "Wrong tool or label",
        "The system chose a different tool, or predicted a different label, than expected.",
        "Start with the commonest mistake in the confusion matrix.",
    ),
    FailureCause.MISSED_REFUSAL: CauseText(
        "Missed refusal",
        "The system answered a question that it should have refused.",
        "Tell it when to decline, or refuse below a retrieval score.",
    ),
    FailureCause.RETRIEVAL_MISS: CauseText(
        "Retrieval miss",
        "No gold passage was retrieved.",
        "Check the chunking and the index; try hybrid search or rewriting the query.",
    ),
    FailureCause.RANKED_TOO_LOW: CauseText(
        "Ranked too low",
        "A gold passage was retrieved, but not among the first few.",
        "Add a reranker, or pass on more passages.",
    ),
    FailureCause.NEEDLESS_REFUSAL: CauseText(
        "Needless refusal",
        "The system refused a question that has an answer.",
        "Loosen the instruction or the threshold for declining.",
    ),
    FailureCause.UNSUPPORTED_ANSWER: CauseText(
        "Unsupported answer",
        "The passages or tool results do not support what the answer says.",
        "Have it keep to the passages and cite them.",
    ),
    FailureCause.WRONG_DESPITE_GOOD_PASSAGES: CauseText(
        "Wrong despite good passages",
        "A gold passage was near the top, yet the answer is wrong.",
        "Work on the prompt or the model that writes the answer.",
    ),
    FailureCause.WRONG_OUTCOME: CauseText(
        "Wrong outcome",
        "No call is at fault, yet the agent missed its goal or answered wrongly.",
        "Read what it told the user; work on the prompt or the model that writes the replies.",
    ),
    FailureCause.WRONG_ANSWER: CauseText(
        "Wrong, passages unchecked",
        "The answer is wrong, and no metric tells whether retrieval was to blame.",
        "Add relevant_ids or reference_contexts, to tell retrieval from writing.",
    ),
}
_WITHOUT_ROLE = {
    "correctness": "Wrong answers cannot be seen: no metric of correctness passes or fails them.",
    "faithfulness": (
        "Unsupported answers cannot be seen: there is no faithfulness or grounding metric."
    ),
    "refusal": "Refusals cannot be seen: the run has no refusal metric.",
}


def title(analysis: FailureAnalysis) -> str:
    """How many cases fail, and most often why."""
    run_name = analysis.run.name
    if not analysis.checked:
        return f"No metric of {run_name} tells which cases fail"
    if analysis.commonest_cause is None:
        checked = pluralize(analysis.checked, f"checked {row_noun(analysis.run)}")
        text = f"None of the {checked} of {run_name} fails"
        if unchecked := analysis.run.cases - analysis.checked:
            return f"{text}, but {unchecked:,} could not be checked"
        if analysis.missing_roles or analysis.errors or analysis.is_unfinished:
            return f"{text}, but some failures cannot be seen"
        return text
    cause = CAUSE_TEXTS[analysis.commonest_cause].title.lower()
    cases = count_rows(analysis.checked, analysis.run)
    return f"{analysis.failing:,} of {cases} fail, most often by “{cause}”"


def advice(analysis: FailureAnalysis) -> str | None:
    """The most promising thing to fix, if any case fails."""
    cause = analysis.commonest_cause
    if cause is None:
        return None
    count = len(analysis.outputs[cause])
    sentences = [
        f"Fix first: {CAUSE_TEXTS[cause].title.lower()}.",
        f"That could fix up to {count_rows(count, analysis.run)}, "
        f"{count / analysis.checked:.0%} of those checked.",
        CAUSE_TEXTS[cause].remedy,
    ]
    if tool := next(iter(analysis.tools(cause)), None):
        sentences.append(f"The tool most often at fault is {tool}.")
    elif weak := next((weak for weak in analysis.weak if weak.commonest == cause), None):
        sentences.append(f"Begin where {weak.tag} is {weak.value}.")
    if analysis.close_second:
        sentences.append(f"“{CAUSE_TEXTS[analysis.close_second].title}” may be as common.")
    return " ".join(sentences)


def tools_at_fault(analysis: FailureAnalysis, cause: FailureCause) -> str:
    """The commonest tools of a cause with their numbers of cases, if it is about tools."""
    commonest = list(analysis.tools(cause).items())[:_MAX_TOOLS]
    listed = ", ".join(f"{tool} ({cases:,})" for tool, cases in commonest)
    return f"Most often: {listed}." if listed else ""


def no_weak_slice(analysis: FailureAnalysis) -> str:
    """Why no slice is named, for a run in which some cases fail."""
    if analysis.tested_slices:
        tested = pluralize(analysis.tested_slices, "slice")
        return (
            f"No slice has a clearly higher share of failing cases than the rest, of {tested} "
            f"tested. {SLICES_AND_SUBGROUPS}"
        )
    if analysis.failing == analysis.checked:
        return "Every checked case fails, so no slice was tested."
    return "No slice was tested: no tag sets apart enough of the checked cases."


def notes(analysis: FailureAnalysis) -> list[str]:
    """What the analysis could not see."""
    sentences = [_WITHOUT_ROLE[role] for role in analysis.missing_roles]
    if analysis.has_long_references and "correctness" in analysis.missing_roles:
        sentences[analysis.missing_roles.index("correctness")] = (
            "Wrong answers cannot be seen: the references are too long for a metric of shared "
            "words, such as token_f1, to tell whether one answer is wrong. "
            "That takes a judge's or people's rating of correctness."
        )
    elif analysis.has_long_references:
        sentences.append("The references are too long for shared words to tell a wrong answer.")
    if analysis.unbounded:
        names = format_list(analysis.unbounded)
        sentences.append(f"Give {names} both bounds, so that a low score counts as a failure.")
    if unchecked := analysis.run.cases - analysis.checked:
        sentences.append(f"No score can tell a failure in {count_rows(unchecked, analysis.run)}.")
    for name, errors in analysis.errors.items():
        sentences.append(f"{name} could not score {count_rows(errors, analysis.run)}.")
    if analysis.is_unfinished:
        sentences.append("Scoring is unfinished, so the counts will change.")
    return sentences


def failures_document(
    analysis: FailureAnalysis, case_ids: Mapping[FailureCause, list[str]], complaints: Complaints
) -> dict[str, Any]:
    """What `ragjury failures --json` prints. `case_ids` are those of the failing cases."""
    causes = {}
    for cause, share in analysis.shares.items():
        ids = case_ids.get(cause, [])
        causes[cause.value] = {
            "cases": len(ids),
            "distinct_cases": analysis.distinct_cases.get(cause, 0),
            "value": share.value,
            "low": share.low,
            "high": share.high,
            "ids": ids,
            "tools": analysis.tools(cause),
        }
    return {
        "run": analysis.run.name,
        "summary": title(analysis),
        "checked": analysis.checked,
        "failing": analysis.failing,
        "causes": causes,
        "comments": complaints_content(complaints),
        "weak_slices": [
            asdict(weak) | {"commonest": weak.commonest.value} for weak in analysis.weak
        ],
        "tested_slices": analysis.tested_slices,
        "advice": advice(analysis),
        "metrics": analysis.metrics,
        "notes": notes(analysis),
    }


def failures_tables(analysis: FailureAnalysis, complaints: Complaints) -> Iterator[RenderableType]:
    """What `ragjury failures` prints."""
    yield plain(title(analysis), "bold")
    counted = f"{row_noun(analysis.run).title()}s"
    if analysis.outputs:
        rows = [
            [
                CAUSE_TEXTS[cause].title,
                f"{CAUSE_TEXTS[cause].description} {tools_at_fault(analysis, cause)}".strip(),
                f"{len(output_ids):,}",
                *_share_and_interval(analysis.shares[cause]),
            ]
            for cause, output_ids in analysis.outputs.items()
        ]
        yield table(["Cause", "Meaning"], [counted, "Share", "95% interval"], rows)
        yield plain(advice(analysis))
    if analysis.weak:
        rows = [
            [
                f"{weak.tag} = {weak.value}",
                CAUSE_TEXTS[weak.commonest].title,
                f"{weak.rate.scored:,}",
                *_share_and_interval(weak.rate),
                f"{weak.rest:.1%}",
            ]
            for weak in analysis.weak[:_MAX_WEAK_SLICES]
        ]
        numbers = [counted, "Failing", "95% interval", "The rest"]
        yield table(["Slice that fails more often", "Commonest cause"], numbers, rows)
        yield plain(SLICES_AND_SUBGROUPS)
    elif analysis.outputs:
        yield plain(no_weak_slice(analysis))
    elif analysis.checked:
        yield plain(f"They were checked by {', '.join(analysis.metrics)}.")
    yield from note_lines(notes(analysis))
    yield from complaints_tables(complaints)


def _share_and_interval(share: Aggregate) -> list[str]:
    return [f"{share.value:.1%}", f"{share.low:.1%} to {share.high:.1%}"]
