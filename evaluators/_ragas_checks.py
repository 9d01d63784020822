"""Ragas takes the judge's word for anything. These check each kind of reply against its input."""

from collections.abc import Callable, Sequence
from typing import Any

from rapidfuzz import fuzz, utils

from ragjury.text import is_refusal, overlap_tokens

# Refusals and greetings are short. In a longer text, "no statements" is the judge's mistake.
MOST_WORDS_WITHOUT_A_CLAIM = 60
# How alike, out of 100, a verdict's statement must be to the claim that it is about.
LEAST_LIKENESS = 65
# Of the words in a statement drawn from a text, the share that must come from it.
LEAST_SHARE_OF_WORDS = 1 / 3


def _check_statements(given: dict[str, Any], reply: Any) -> None:
    if not all(text.strip() for text in reply.statements):
        raise ValueError("a statement is blank")
    text = given["answer"]
    is_long = len(overlap_tokens(text)) > MOST_WORDS_WITHOUT_A_CLAIM
    if not reply.statements and is_long and not is_refusal(text):
        raise ValueError("it lists no statement of a long answer")
    _drawn_from(given, reply.statements)


def _check_verdicts(given: dict[str, Any], reply: Any) -> None:
    _binary("verdict", [verdict.verdict for verdict in reply.statements])
    _one_each(given["statements"], [verdict.statement for verdict in reply.statements])


def _check_attributions(given: dict[str, Any], reply: Any) -> None:
    statements = [verdict.statement.strip() for verdict in reply.classifications]
    if not statements or not all(statements) or len(set(statements)) < len(statements):
        raise ValueError("it must classify each statement of the answer, once")
    _binary("attributed", [verdict.attributed for verdict in reply.classifications])
    _drawn_from(given, statements)


def _check_question(given: dict[str, Any], reply: Any) -> None:
    if not reply.question.strip():
        raise ValueError("the question is blank")
    _binary("noncommittal", [reply.noncommittal])


def _check_classes(given: dict[str, Any], reply: Any) -> None:
    if (found := len(reply.TP) + len(reply.FP)) != len(given["answer"]):
        raise ValueError(
            f"TP and FP together must hold each of the answer's {len(given['answer'])} "
            f"statements once, but hold {found}"
        )
    _one_each(given["answer"], [verdict.statement for verdict in reply.TP + reply.FP])
    if len(reply.FN) > len(given["ground_truth"]):
        raise ValueError("FN holds more statements than the ground truth has")


def _drawn_from(given: dict[str, Any], statements: Sequence[str]) -> None:
    """A weak judge lists the statements of the prompt's examples, or the passages, instead."""
    source = " ".join(overlap_tokens(f"{given['question']} {given['answer']}"))
    for words in map(overlap_tokens, statements):
        # By their beginnings, since a statement may inflect a word anew.
        known = sum(word[: 4 if word.isascii() else 2] in source for word in words)
        if known < LEAST_SHARE_OF_WORDS * len(words):
            raise ValueError(
                "the statements must be those of the answer, in its words and language"
            )


def _binary(name: str, values: Sequence[int]) -> None:
    for value in values:
        if value not in (0, 1):
            raise ValueError(f"{name} must be 0 or 1, not {value}")


def _one_each(claims: Sequence[str], judged: Sequence[str]) -> None:
    if len(judged) != len(claims):
        raise ValueError(f"it must have {len(claims)} verdicts, one a statement, not {len(judged)}")
    left = list(claims)
    for statement in judged:
        likeness = {c: fuzz.ratio(statement, c, processor=utils.default_process) for c in claims}
        closest = max(left, key=likeness.__getitem__)
        if likeness[closest] < max(LEAST_LIKENESS, *likeness.values()):
            raise ValueError("it must repeat each given statement once, word for word")
        left.remove(closest)


CHECKS: dict[str, Callable[[dict[str, Any], Any], None]] = {
    "StatementGeneratorOutput": _check_statements,
    "NLIStatementOutput": _check_verdicts,
    "ContextRecallOutput": _check_attributions,
    "ContextPrecisionOutput": lambda _, reply: _binary("verdict", [reply.verdict]),
    "AnswerRelevanceOutput": _check_question,
    "ClassificationWithReason": _check_classes,
}
