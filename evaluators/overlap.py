"""ROUGE, equal on ASCII text to rouge-score's unstemmed F-measure."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from ragjury import Case, Evaluator, Metric, Score
from ragjury.text import overlap_tokens

MEANINGS = {
    "rouge_1": "F1 of the words shared with a reference, articles included.",
    "rouge_2": "F1 of the word pairs shared with a reference.",
    "rouge_l": "F1 of the longest run of words, gaps allowed, in a reference's order.",
}


@dataclass(frozen=True)
class Overlap(Evaluator):
    """Each metric takes its best reference."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(name, meaning, ("reference", "answer"), headline=name == "rouge_l")
            for name, meaning in MEANINGS.items()
        ]

    def score(self, case: Case) -> dict[str, Score]:
        answer = overlap_tokens(case.answer or "")
        by_reference = [_rouge(answer, overlap_tokens(text)) for text in case.reference or ()]
        return {
            name: max((scores[name] for scores in by_reference), key=lambda s: s.value or 0)
            for name in MEANINGS
        }


def _rouge(answer: list[str], reference: list[str]) -> dict[str, Score]:
    words = (Counter(answer) & Counter(reference)).total()
    pairs = (Counter(pairwise(answer)) & Counter(pairwise(reference))).total()
    in_order = LCSseq.similarity(answer, reference)
    sizes = len(answer), len(reference)
    return {
        "rouge_1": _f_measure("Shared words", words, *sizes),
        "rouge_2": _f_measure("Shared word pairs", pairs, *(max(size - 1, 0) for size in sizes)),
        "rouge_l": _f_measure("Words in the same order", in_order, *sizes),
    }


def _f_measure(what: str, shared: int, in_answer: int, in_reference: int) -> Score:
    return Score(
        2 * shared / (in_answer + in_reference) if shared else 0.0,
        f"{what}: {shared}, of {in_answer} in the answer and {in_reference} in the reference.",
    )
