"""The answer against its references, word by word."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from operator import eq
from typing import Self

from ragjury import Case, Evaluator, Metric, Score, Span
from ragjury.text import answer_tokens

from . import _answer_matching
from ._ngrams import shared_count

NEEDS = ("reference", "answer")


@dataclass(frozen=True)
class Answer(Evaluator):
    """Case, punctuation, articles and Korean particles do not count. The best reference does."""

    _needs_f1: bool = field(default=True, compare=False)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(
                "token_f1",
                "F1 of the words that the answer and a reference share.",
                NEEDS,
                version=2,
            ),
            Metric(
                "exact_match",
                "Whether the answer has exactly a reference's words.",
                NEEDS,
                headline=False,
                version=2,
            ),
        ]

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _needs_f1="token_f1" in names)

    def score(self, case: Case) -> dict[str, Score]:
        text, references = case.answer or "", case.reference or ()
        matches = any(_has_same_words(text, reference) for reference in references)
        reason = f"The words {'equal a' if matches else 'differ from every'} reference."
        scores = {"exact_match": Score(float(matches), reason)}
        if self._needs_f1:
            answer = _words(text)
            scores["token_f1"] = max(_f1(answer, _words(reference)) for reference in references)
        return scores


def _has_same_words(first: str, second: str) -> bool:
    # Long texts nearly always differ at once, and then the rest need not be read.
    starts = (answer_tokens(" ".join(text.split(None, 10)[:10]))[:-1] for text in (first, second))
    return all(map(eq, *starts)) and _words(first) == _words(second)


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
        return [
            Metric("answer_match", "Whether the answer states a reference, however wordy.", NEEDS)
        ]

    def score(self, case: Case) -> dict[str, Score]:
        found = _answer_matching.best(case.question or "", case.answer or "", case.reference or ())
        spans = [Span("answer", start, end) for start, end in found.places]
        return {"answer_match": Score(float(found.holds), found.reason, spans)}
