"""Whether the system refuses the questions that it should refuse, and only those."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from ragjury import Case, Evaluator, Metric, Score
from ragjury.text import is_refusal

GOLD_COLUMNS = ("answerable", "reference")


@dataclass(frozen=True)
class Refusals(Evaluator):
    """A refusal declines and claims nothing else; the rules know English, Korean and some Chinese.
    An answer that holds one of `phrases` is a refusal too. A case should be refused where
    `answerable` is false, or is not given and every reference is a refusal."""

    phrases: tuple[str, ...] = ()
    _is_recall_named: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if not all(phrase.strip() for phrase in self.phrases):
            raise ValueError("an empty phrase would be in every answer")

    def with_metric(self, name: str) -> Self:
        return replace(self, _is_recall_named=True) if name == "refusal_recall" else self

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        # With no gold at all, nobody can say that a refusal is a false one.
        has_gold = any(name in columns for name in GOLD_COLUMNS)
        # Where a reference is a refusal by the built-in rules, the run has `answerable` among its
        # columns. Other runs get the recall only on request, since it would mostly skip every case.
        has_recall = "answerable" in columns or (
            has_gold and (self._is_recall_named or bool(self.phrases))
        )
        return [
            Metric(
                "refusal_recall",
                "Share of the unanswerable questions that were refused.",
                ("answer",) if has_recall else ("answerable", "answer"),
                headline=False,
                role="refusal",
                priority=-10,
            ),
            Metric(
                "false_refusal_rate",
                "Share of the answerable questions that were refused.",
                ("answer",) if has_gold else ("answerable", "answer"),
                higher_is_better=False,
                headline=False,
                role="refusal",
                priority=-20,
            ),
        ]

    def score_failure(self, name: str, case: Case) -> Score | None:
        return self._skips(case).get(name)

    def score(self, case: Case) -> dict[str, Score]:
        refused = self._is_refusal(case.answer or "")
        score = Score(float(refused), f"The answer is {'a' if refused else 'no'} refusal.")
        return {"refusal_recall": score, "false_refusal_rate": score} | self._skips(case)

    def _skips(self, case: Case) -> dict[str, Score]:
        """Skip whichever of the two metrics does not apply to the case."""
        if case.answerable is not None:
            answerable = case.answerable
            reason = f"The question {'can be answered' if answerable else 'should be refused'}."
        elif not case.reference:
            answerable = True
            reason = "With neither `answerable` nor a reference, the question counts as answerable."
        elif all(map(self._is_refusal, case.reference)):
            answerable = False
            reason = "`answerable` is not given, so the reference decides: it is a refusal."
        else:
            answerable = True
            reason = "`answerable` is not given, so the reference decides: it answers the question."
        return {"refusal_recall" if answerable else "false_refusal_rate": Score.skipped(reason)}

    def _is_refusal(self, text: str) -> bool:
        return is_refusal(text) or any(_fold(phrase) in _fold(text) for phrase in self.phrases)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
