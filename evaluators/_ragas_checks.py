"""Checks of each kind of judge's reply against its input, which Ragas itself does not make."""

from collections.abc import Callable, Sequence
from typing import Any

from rapidfuzz import fuzz, utils

from ragjury.text import is_refusal, overlap_tokens

# Refusals and greetings are short. In a longer text, "no statements" is the judge's mistake.
MAX_WORDS_WITHOUT_A_CLAIM = 60
# How alike, out of 100, a verdict's statement must be to the claim that it is about.
MIN_SIMILARITY = 65
# Of the words in a statement drawn from a text, the share that must come from it.
MIN_SHARE_OF_WORDS = 1 / 3


def _check_statements(prompt_input: dict[str, Any], reply: Any) -> None:
    if not all(text.strip() for text in reply.statements):
        raise ValueError("a statement is blank")
    text = prompt_input["answer"]
    is_long = len(overlap_tokens(text)) > MAX_WORDS_WITHOUT_A_CLAIM
    if not reply.statements and is_long and not is_refusal(text):
        raise ValueError("it lists no statement of a long answer")
    _check_source(prompt_input, reply.statements)


def _check_verdicts(prompt_input: dict[str, Any], reply: Any) -> None:
    _check_binary("verdict", [verdict.verdict for verdict in reply.statements])
    _check_one_verdict_each(
        prompt_input["statements"], [verdict.statement for verdict in reply.statements]
    )


def _check_attributions(prompt_input: dict[str, Any], reply: Any) -> None:
    statements = [verdict.statement.strip() for verdict in reply.classifications]
    if not statements or not all(statements) or len(set(statements)) < len(statements):
        raise ValueError("it must classify each statement of the answer, once")
    _check_binary("attributed", [verdict.attributed for verdict in reply.classifications])
    _check_source(prompt_input, statements)


def _check_question(prompt_input: dict[str, Any], reply: Any) -> None:
    if not reply.question.strip():
        raise ValueError("the question is blank")
    _check_binary("noncommittal", [reply.noncommittal])


def _check_classes(prompt_input: dict[str, Any], reply: Any) -> None:
    if (classified := len(reply.TP) + len(reply.FP)) != len(prompt_input["answer"]):
        raise ValueError(
            f"TP and FP together must hold each of the answer's {len(prompt_input['answer'])} "
            f"statements once, but hold {classified}"
        )
    _check_one_verdict_each(
        prompt_input["answer"], [verdict.statement for verdict in reply.TP + reply.FP]
    )
    if len(reply.FN) > len(prompt_input["ground_truth"]):
        raise ValueError("FN holds more statements than the ground truth has")


def _check_source(prompt_input: dict[str, Any], statements: Sequence[str]) -> None:
    """Check that the statements come from the answer.

    A weak judge lists the statements of the prompt's examples, or the passages, instead.
    """
    source = " ".join(overlap_tokens(f"{prompt_input['question']} {prompt_input['answer']}"))
    for words in map(overlap_tokens, statements):
        # Words are matched by their beginnings, since a statement may inflect a word anew.
        known = sum(word[: 4 if word.isascii() else 2] in source for word in words)
        if known < MIN_SHARE_OF_WORDS * len(words):
            raise ValueError(
                "the statements must be those of the answer, in its words and language"
            )


def _check_binary(name: str, values: Sequence[int]) -> None:
    for value in values:
        if value not in (0, 1):
            raise ValueError(f"{name} must be 0 or 1, not {value}")


def _check_one_verdict_each(claims: Sequence[str], judged: Sequence[str]) -> None:
    if len(judged) != len(claims):
        raise ValueError(f"it must have {len(claims)} verdicts, one a statement, not {len(judged)}")
    unmatched = list(claims)
    for statement in judged:
        similarity = {
            claim: fuzz.ratio(statement, claim, processor=utils.default_process) for claim in claims
        }
        closest = max(unmatched, key=similarity.__getitem__)
        if similarity[closest] < max(MIN_SIMILARITY, *similarity.values()):
            raise ValueError("it must repeat each given statement once, word for word")
        unmatched.remove(closest)


CHECKS: dict[str, Callable[[dict[str, Any], Any], None]] = {
    "StatementGeneratorOutput": _check_statements,
    "NLIStatementOutput": _check_verdicts,
    "ContextRecallOutput": _check_attributions,
    "ContextPrecisionOutput": lambda _, reply: _check_binary("verdict", [reply.verdict]),
    "AnswerRelevanceOutput": _check_question,
    "ClassificationWithReason": _check_classes,
}
