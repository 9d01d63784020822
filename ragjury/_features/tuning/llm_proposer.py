"""The proposer that shows a language model the failures, and asks for a better prompt or rules.

What the model writes stays data: a text with the same placeholders, or plain keywords. The reply
models and the messages of the checks are part of the prompt, and so of the cache key.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from ragjury._features.failures import FailureCause
from ragjury._records.case import Case
from ragjury._records.llm import Judge
from ragjury._records.storable import storable

# These limit what the model is shown.
_MAX_EXAMPLES = 24
_MAX_EXAMPLE_TEXT_LENGTH = 500
_MAX_MIX_UPS = 10
_MAX_EARLIER_ATTEMPTS = 4
# These limit what it may reply. A prompt may be this long, or four times as long as it was.
_MAX_EDITS = 20
_MAX_KEYWORD_LENGTH = 200
_ALLOWED_PROMPT_LENGTH = 4_000
# What str.format, Jinja, string.Template or % would act on. Nested braces count one by one.
_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}|\{[^{}]*\}|[{}]|\$\w*|%(?:\(\w+\))?[a-z%]?")
_KEYWORD = re.compile(r"\w+([ '’-]\w+){0,5}")

_PROMPT_TASK = (
    "A system uses the prompt under `current`. The failures show where it goes wrong. Rewrite the "
    "prompt so that it mends their commonest pattern, and keeps what works. Give general "
    "instructions, never the answers to these examples. Keep its language, and keep every "
    "placeholder such as {question} exactly as it is. Try something other than `already_tried`."
)
_RULES_TASK = (
    "A system gives a text a label when it contains one of that label's keywords, listed under "
    "`current`. The failures show where it goes wrong. Propose up to 20 edits that mend their "
    "commonest patterns. A keyword is one to six plain words, no regular expression, that would "
    "also fit new texts of that label and no others. Try something other than `already_tried`."
)


# These words are part of the prompt, so rewording them would invalidate cached replies.
_CAUSES_IN_PROMPT: dict[str, str] = {
    FailureCause.SYSTEM_ERROR: "The system failed, or gave no output.",
    FailureCause.LOOP: "It made the same tool call again and again.",
    FailureCause.WRONG_ARGUMENT: "It called the right tool with a wrong argument.",
    FailureCause.WRONG_TOOL: "It called another tool than the expected one.",
    FailureCause.TOOL_ERROR: "A tool failed, and it did not recover.",
    FailureCause.MISSING_CALL: "It left out an expected tool call.",
    FailureCause.WRONG_ORDER: "It made its tool calls in the wrong order.",
    FailureCause.EXTRA_CALL: "It made a tool call that was not expected.",
    FailureCause.WRONG_OUTCOME: "Its tool calls were right, yet it missed the goal.",
    FailureCause.WRONG_TOOL_OR_LABEL: (
        "It chose another tool, or predicted another label, than expected."
    ),
    FailureCause.MISSED_REFUSAL: "It answered a question that it should have refused.",
    FailureCause.RETRIEVAL_MISS: "No gold passage was retrieved.",
    FailureCause.RANKED_TOO_LOW: "A gold passage was retrieved, but not among the first few.",
    FailureCause.NEEDLESS_REFUSAL: "It refused a question that has an answer.",
    FailureCause.UNSUPPORTED_ANSWER: "The passages do not support what it said.",
    FailureCause.WRONG_DESPITE_GOOD_PASSAGES: (
        "A gold passage was near the top, yet the answer is wrong."
    ),
    FailureCause.WRONG_ANSWER: (
        "The answer is wrong, and there is no telling whether retrieval was to blame."
    ),
}
_UNKNOWN_CAUSE_IN_PROMPT = "It scores low on the objective."


# A docstring on one of these three reply models would be sent to the model.
class PromptEdit(BaseModel):
    reasoning: str
    prompt: str


class RuleEdit(BaseModel):
    action: Literal["add", "remove"]
    label: str
    keyword: str


class RuleEdits(BaseModel):
    reasoning: str
    edits: list[RuleEdit]


@dataclass(frozen=True)
class EditRequest:
    """A parameter's value to improve, with the failures that it leads to."""

    current: Any
    # The parameter's other values in earlier rounds, oldest first.
    tried: Sequence[Any]
    failed_by_cause: Mapping[str, Sequence[Case]]
    # The number of rounds that this proposer has had before.
    turn: int


class Proposal(NamedTuple):
    """A parameter's new value, and the model's reasoning."""

    value: Any
    reasoning: str


async def propose_prompt(judge: Judge, request: EditRequest) -> Proposal:
    """Have the model rewrite a prompt, which must keep exactly its placeholders."""
    current = request.current
    required = _placeholders(current, current)

    def check(reply: PromptEdit) -> None:
        if not 0 < len(reply.prompt.strip()) <= max(4 * len(current), _ALLOWED_PROMPT_LENGTH):
            raise ValueError("the prompt is empty or far too long")
        # A new placeholder could make the user's template fail, or reach into its arguments.
        if _placeholders(reply.prompt, current) != required:
            listed = ", ".join(required) or "none"
            raise ValueError(f"the prompt must have just these placeholders and braces: {listed}")

    data = {"current": current, **_evidence(request)}
    reply = await judge.ask(_PROMPT_TASK, PromptEdit, data, check=check, sample=request.turn)
    return Proposal(storable(reply.prompt), storable(reply.reasoning))


def _placeholders(text: str, current_prompt: str) -> list[str]:
    """List a text's placeholders. A % or a $ counts only if the current prompt uses that syntax."""
    openers = ["{", "}"]
    if re.search(r"\$[a-z_]", current_prompt):
        openers.append("$")
    if re.search(r"%[(s]", current_prompt):
        openers.append("%")
    return sorted(match for match in _PLACEHOLDER.findall(text) if match[0] in openers)


async def propose_rules(judge: Judge, request: EditRequest, labels: set[str]) -> Proposal:
    """Have the model add and remove keywords, for these labels or those that have rules."""
    current: Mapping[str, list[str]] = request.current

    def check(reply: RuleEdits) -> None:
        if not 0 < len(reply.edits) <= _MAX_EDITS:
            raise ValueError(f"give 1 to {_MAX_EDITS} edits")
        for edit in reply.edits:
            if edit.label not in labels and edit.label not in current:
                raise ValueError(f"{edit.label!r} is none of the labels")
            if edit.action == "add" and not _KEYWORD.fullmatch(_keyword(edit)):
                raise ValueError(f"{edit.keyword!r} is not one to six plain words")

    data = {"current": current, "labels": sorted(labels), **_evidence(request)}
    reply = await judge.ask(_RULES_TASK, RuleEdits, data, check=check, sample=request.turn)
    return Proposal(_edited_rules(current, reply.edits), storable(reply.reasoning))


def _keyword(edit: RuleEdit) -> str:
    return edit.keyword[:_MAX_KEYWORD_LENGTH].strip()


def _edited_rules(current: Mapping[str, list[str]], edits: list[RuleEdit]) -> dict[str, list[str]]:
    rules = {label: list(keywords) for label, keywords in current.items()}
    for edit in edits:
        keyword = _keyword(edit)
        others = [other for other in rules.get(edit.label, []) if other.lower() != keyword.lower()]
        if edit.action == "add":
            rules[edit.label] = [*others, keyword]
        elif edit.label in rules:
            rules[edit.label] = others
    return rules


def _evidence(request: EditRequest) -> dict[str, Any]:
    """Build what the model is shown beside the current value."""
    return {
        "failures": _failure_examples(request.failed_by_cause, request.turn),
        "commonest_mix_ups": _commonest_mix_ups(request.failed_by_cause),
        "already_tried": request.tried[-_MAX_EARLIER_ATTEMPTS:],
    }


def _failure_examples(
    failed_by_cause: Mapping[str, Sequence[Case]], turn: int
) -> list[dict[str, Any]]:
    """Give each cause examples in proportion to its cases. Each turn shows other ones."""
    total = sum(len(cases) for cases in failed_by_cause.values())
    failures = []
    for cause, cases in failed_by_cause.items():
        size = min(max(_MAX_EXAMPLES * len(cases) // total, 1), len(cases))
        examples = [_example(cases[(turn * size + n) % len(cases)]) for n in range(size)]
        meaning = _CAUSES_IN_PROMPT.get(cause, _UNKNOWN_CAUSE_IN_PROMPT)
        failures.append({"cause": meaning, "cases": len(cases), "examples": examples})
    return failures


def _commonest_mix_ups(failed_by_cause: Mapping[str, Sequence[Case]]) -> dict[str, int]:
    mix_ups = Counter(
        f"{name}: expected {expected}, predicted {case.predicted.get(name)}"
        for cases in failed_by_cause.values()
        for case in cases
        for name, expected in case.expected.items()
        if case.predicted.get(name) != expected
    )
    return dict(mix_ups.most_common(_MAX_MIX_UPS))


def _example(case: Case) -> dict[str, Any]:
    reference = "(a refusal)" if case.answerable is False else " / ".join(case.reference or ())
    texts = {
        "question": case.question,
        "answer": case.answer,
        "error": case.error,
        "reference": reference,
        "first_passage": case.contexts[0] if case.contexts else None,
    }
    example: dict[str, Any] = {
        name: text[:_MAX_EXAMPLE_TEXT_LENGTH] for name, text in texts.items() if text
    }
    if case.expected:
        example["expected"] = dict(case.expected)
    if case.predicted:
        example["predicted"] = dict(case.predicted)
    return example
