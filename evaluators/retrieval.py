"""Retrieval by id, equal to trec_eval."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from ragjury import Case, Evaluator, Metric, Score

AT_K = {
    "recall": "Share of the gold passages that are in the top {k}.",
    "precision": "Share of the top {k} places that hold a gold passage.",
    "hit": "Whether any gold passage is in the top {k}.",
    "ndcg": "Graded gain of the top {k}, discounted by rank, against the best possible order.",
}
OVERALL = {
    "mrr": "One over the rank of the first gold passage.",
    "map": "Precision at the rank of each gold passage, averaged; a missed one counts as 0.",
}
HEADLINES = ("recall@5", "mrr")


@dataclass(frozen=True)
class Retrieval(Evaluator):
    """List order is the rank, a repeated id counts once, and a grade above 0 is relevant."""

    # The cut-offs choose which metrics exist; they do not change any of them.
    k: tuple[int, ...] = field(default=(1, 3, 5, 10, 20), compare=False)

    def __post_init__(self) -> None:
        if any(k < 1 for k in self.k):
            raise ValueError("every k must be at least 1")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        meanings = {
            f"{kind}@{k}": meaning.format(k=k)
            for kind, meaning in AT_K.items()
            for k in sorted(set(self.k))
        }
        for name, meaning in (meanings | OVERALL).items():
            needs = ("relevant_ids", "context_ids")
            yield Metric(name, meaning, needs, stage="retrieval", headline=name in HEADLINES)

    def including(self, name: str) -> Self:
        match = re.fullmatch(rf"(?:{'|'.join(AT_K)})@([1-9][0-9]{{0,8}})", name)
        return replace(self, k=(*self.k, int(match[1]))) if match else self

    def score(self, case: Case) -> dict[str, Score]:
        gold = {doc: grade for doc, grade in (case.relevant_ids or {}).items() if grade > 0}
        ranking = dict.fromkeys(case.context_ids or ())
        hits = [(rank, gold[doc]) for rank, doc in enumerate(ranking, 1) if doc in gold]
        ideal = list(enumerate(sorted(gold.values(), reverse=True), 1))

        scores = {}
        for k in self.k:
            top = [hit for hit in hits if hit[0] <= k]
            found = f"Gold passages in the top {k}: {len(top)} of {len(gold)}."
            scores[f"recall@{k}"] = Score(len(top) / len(gold), found)
            scores[f"precision@{k}"] = Score(len(top) / k, found)
            scores[f"hit@{k}"] = Score(float(bool(top)), found)
            scores[f"ndcg@{k}"] = Score(min(1, _gain(top) / _gain(ideal[:k])), _ranks(top, found))

        retrieved = _ranks(hits, f"Gold passages retrieved: {len(hits)} of {len(gold)}.")
        precisions = (nth / rank for nth, (rank, _) in enumerate(hits, 1))
        scores["mrr"] = Score(1 / hits[0][0] if hits else 0.0, retrieved)
        scores["map"] = Score(sum(precisions) / len(gold), retrieved)
        return scores


def _gain(graded_ranks: list[tuple[int, float]]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in graded_ranks)


def _ranks(hits: list[tuple[int, float]], lead: str) -> str:
    return f"{lead} The first is at rank {hits[0][0]}." if hits else lead
