"""The proposer that shows a language model the failures, and asks for a better prompt or rules.

What it writes stays data: a text with the same placeholders, or plain keywords.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from ragjury._features.failures import FailureCause
from ragjury._records.case import Case
from ragjury._records.llm import Judge
from ragjury._records.storable import storable

_EXAMPLES, _EARLIER, _MOST_EDITS = 24, 4, 20
_LONGEST_TEXT = 500
# These words are part of the prompt, so rewording them would invalidate cached replies.
_CAUSES_IN_PROMPT: dict[str, str] = {
    FailureCause.SYSTEM_ERROR: "The system failed, or gave no output.",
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


def patterns(failed: Mapping[str, Sequence[Case]], turn: int) -> dict[str, Any]:
    """`failed` is by cause. Each turn shows other examples, of each cause by its share."""
    total = sum(map(len, failed.values()))
    mixed_up = Counter(
        f"{name}: expected {expected}, predicted {case.predicted.get(name)}"
        for cases in failed.values()
        for case in cases
        for name, expected in case.expected.items()
        if case.predicted.get(name) != expected
    )
    described = []
    for cause, cases in failed.items():
        size = min(max(_EXAMPLES * len(cases) // total, 1), len(cases))
        shown = (cases[(turn * size + n) % len(cases)] for n in range(size))
        meaning = _CAUSES_IN_PROMPT.get(cause, "It scores low on the objective.")
        described.append({"cause": meaning, "cases": len(cases), "examples": [*map(_brief, shown)]})
    return {"failures": described, "commonest_mix_ups": dict(mixed_up.most_common(10))}


def _brief(case: Case) -> dict[str, Any]:
    texts = {
        "question": case.question,
        "answer": case.answer,
        "error": case.error,
        "reference": "(a refusal)"
        if case.answerable is False
        else " / ".join(case.reference or ()),
        "first_passage": next(iter(case.contexts or ()), None),
    }
    labels = {"expected": dict(case.expected), "predicted": dict(case.predicted)}
    return {name: text[:_LONGEST_TEXT] for name, text in texts.items() if text} | {
        name: found for name, found in labels.items() if found
    }


def _placeholders(text: str, current: str) -> list[str]:
    """A % or a $ is only a sign, unless the current prompt has placeholders of that kind."""
    used = (
        "{}"
        + "$" * bool(re.search(r"\$[a-z_]", current))
        + "%" * bool(re.search(r"%[(s]", current))
    )
    return sorted(found for found in _PLACEHOLDER.findall(text) if found[0] in used)


async def new_prompt(
    judge: Judge, current: str, tried: Sequence[Any], failures: Mapping[str, Any], turn: int
) -> tuple[str, str]:
    """The prompt, and the model's reasoning."""
    wanted = _placeholders(current, current)

    def check(reply: PromptEdit) -> None:
        if not 0 < len(reply.prompt.strip()) <= max(4 * len(current), 4_000):
            raise ValueError("the prompt is empty or far too long")
        # A new one could make the user's template fail, or reach into its arguments.
        if _placeholders(reply.prompt, current) != wanted:
            listed = ", ".join(wanted) or "none"
            raise ValueError(f"the prompt must have just these placeholders and braces: {listed}")

    data = {"current": current, **failures, "already_tried": tried[-_EARLIER:]}
    reply = await judge.ask(_PROMPT_TASK, PromptEdit, data, check=check, sample=turn)
    return storable(reply.prompt), storable(reply.reasoning)


async def new_rules(
    judge: Judge,
    current: Mapping[str, list[str]],
    tried: Sequence[Any],
    failures: Mapping[str, Any],
    turn: int,
    labels: set[str],
) -> tuple[dict[str, list[str]], str]:
    def check(reply: RuleEdits) -> None:
        if not 0 < len(reply.edits) <= _MOST_EDITS:
            raise ValueError(f"give 1 to {_MOST_EDITS} edits")
        for edit in reply.edits:
            if edit.label not in labels | current.keys():
                raise ValueError(f"{edit.label!r} is none of the labels")
            if edit.action == "add" and not _KEYWORD.fullmatch(edit.keyword[:200].strip()):
                raise ValueError(f"{edit.keyword!r} is not one to six plain words")

    data = {"current": current, "labels": sorted(labels), **failures}
    data["already_tried"] = tried[-_EARLIER:]
    reply = await judge.ask(_RULES_TASK, RuleEdits, data, check=check, sample=turn)
    rules = {label: list(words) for label, words in current.items()}
    for edit in reply.edits:
        keyword = edit.keyword[:200].strip()
        others = [word for word in rules.get(edit.label, []) if word.lower() != keyword.lower()]
        if edit.action == "add" or edit.label in rules:
            rules[edit.label] = others + [keyword] * (edit.action == "add")
    return rules, storable(reply.reasoning)
