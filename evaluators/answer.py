"""The answer against its references, word by word."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score
from ragjury.text import answer_tokens

NEEDS = ("reference", "answer")


@dataclass(frozen=True)
class Answer(Evaluator):
    """Case, punctuation, articles and Korean particles do not count. The best reference does."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric("token_f1", "F1 of the words that the answer and a reference share.", NEEDS),
            Metric("exact_match", "Whether the answer has exactly a reference's words.", NEEDS),
        ]

    def score(self, case: Case) -> dict[str, Score]:
        answer = _words(case.answer or "")
        references = [_words(reference) for reference in case.reference or ()]
        matches = answer in references
        return {
            "token_f1": max((_f1(answer, words) for words in references), key=_value),
            "exact_match": Score(
                float(matches),
                f"The words {'equal a' if matches else 'differ from every'} reference.",
            ),
        }


def _words(text: str) -> list[str]:
    # An answer made of symbols alone, such as "<", still has to match.
    return answer_tokens(text) or text.split()


def _f1(answer: list[str], reference: list[str]) -> Score:
    shared = (Counter(answer) & Counter(reference)).total()
    return Score(
        2 * shared / (len(answer) + len(reference)) if shared else 0.0,
        f"Shared words: {shared}, of {len(answer)} in the answer "
        f"and {len(reference)} in the reference.",
    )


def _value(score: Score) -> float:
    return score.value or 0.0
