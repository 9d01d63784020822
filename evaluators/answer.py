"""The answer against its references, word by word."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ragjury import Case, Evaluator, Metric, Score, Span
from ragjury.text import answer_tokens

from ._matching import best_match, is_exact_match
from ._ngrams import shared_count


def _word_overlap(name: str, description: str, priority: int, **attributes: Any) -> Metric:
    """Declare a correctness metric that goes by the words shared with a reference."""
    return Metric(
        name,
        description,
        requires=("reference", "answer"),
        role="correctness",
        priority=priority,
        monitored=False,
        **attributes,
    )


@dataclass(frozen=True)
class Answer(Evaluator):
    """Letter case, punctuation, articles and Korean particles do not count. An answer is scored
    against its best reference. `exact_match` compares numbers by value, with their signs, bounds
    and currencies, and keeps the symbols of names."""

    _needs_f1: bool = field(default=True, compare=False)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            _word_overlap(
                "token_f1",
                "F1 of the words that the answer and a reference share.",
                priority=-50,
                signal="word_overlap",
                version=2,
            ),
            _word_overlap(
                "exact_match",
                "Whether the answer has exactly a reference's words.",
                priority=-60,
                signal="short_answer",
                headline=False,
                version=3,
            ),
        ]

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _needs_f1="token_f1" in names)

    def score(self, case: Case) -> dict[str, Score]:
        text, references = case.answer or "", case.reference or ()
        matches = any(is_exact_match(text, reference) for reference in references)
        reason = f"The words {'equal a' if matches else 'differ from every'} reference."
        scores = {"exact_match": Score(float(matches), reason)}
        if self._needs_f1:
            answer = _words(text)
            scores["token_f1"] = max(_f1(answer, _words(reference)) for reference in references)
        return scores


def _words(text: str) -> list[str]:
    # An answer made of symbols alone, such as "<", still has to match.
    return answer_tokens(text) or text.split()


def _f1(answer: list[str], reference: list[str]) -> Score:
    shared = shared_count(answer, reference)
    return Score(
        2 * shared / (len(answer) + len(reference)) if shared else 0.0,
        f"Shared words: {shared}, of {len(answer)} in the answer "
        f"and {len(reference)} in the reference.",
    )


@dataclass(frozen=True)
class AnswerMatch(Evaluator):
    """`answer_match` reads names, numbers and dates by rule; see [its figures](accuracy.md)."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Whether the answer states a reference, however wordy."
        return [
            _word_overlap(
                "answer_match", description, priority=-30, signal="short_answer", version=2
            )
        ]

    def score(self, case: Case) -> dict[str, Score]:
        match = best_match(case.question or "", case.answer or "", case.reference or ())
        spans = [Span("answer", start, end) for start, end in match.places]
        return {"answer_match": Score(float(match.holds), match.reason, spans)}
