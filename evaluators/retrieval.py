"""Retrieval: by id, equal to trec_eval, and by text."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ragjury import Case, Evaluator, Metric, Score
from ragjury.ranking import score_rankings
from ragjury.text import sentences

from . import _passages

IDS, TEXTS = ("relevant_ids", "context_ids"), ("reference_contexts", "contexts")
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
BY_TEXT = {
    "chunk_recall": "Share of the gold passages that were retrieved, {how}.",
    "chunk_precision": "Share of the retrieved passages that are gold ones, {how}.",
    "sentence_recall": "Share of the gold sentences that were retrieved, {how}.",
    "sentence_precision": "Share of the retrieved sentences that are gold ones, {how}.",
}
HEADLINES = ("recall@5", "mrr")


def _has_only_texts(columns: Collection[str]) -> bool:
    return all(name in columns for name in TEXTS) and not all(name in columns for name in IDS)


@dataclass(frozen=True)
class Retrieval(Evaluator):
    """By id: list order is the rank, a repeated id counts once, and a grade above 0 is relevant."""

    # The cut-offs choose which metrics exist; they do not change any of them.
    k: tuple[int, ...] = field(default=(1, 3, 5, 10, 20), compare=False)
    _chosen: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if any(not 1 <= k < 10**9 for k in self.k):
            raise ValueError("every k must be at least 1, and under a billion")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        meanings = {
            f"{kind}@{k}": meaning.format(k=k)
            for kind, meaning in AT_K.items()
            for k in sorted(set(self.k))
        }
        for name, meaning in (meanings | ({} if _has_only_texts(columns) else OVERALL)).items():
            yield Metric(name, meaning, IDS, stage="retrieval", headline=name in HEADLINES)

    def including(self, name: str) -> Self:
        match = re.fullmatch(rf"(?:{'|'.join(AT_K)})@([1-9][0-9]{{0,8}})", name)
        return replace(self, k=(*self.k, int(match[1]))) if match else self

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _chosen=tuple(names))

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        names = self._chosen or [metric.name for metric in self.metrics(IDS)]
        cuts = {name: name.partition("@")[2] for name in names}
        # These give the counts that the reasons name.
        recalls = {cut: f"recall@{cut or 10**9 - 1}" for cut in cuts.values()}
        gold = [case.relevant_ids or {} for case in cases]
        asked = {*names, *recalls.values(), "mrr"}
        found = score_rankings(gold, [case.context_ids or () for case in cases], asked)
        values = {name: column.tolist() for name, column in found.items()}
        scores = []
        for index, grades in enumerate(gold):
            size, inverse = sum(grade > 0 for grade in grades.values()), values["mrr"][index]
            reasons = {
                cut: _reason(cut, round(values[recall][index] * size), size, inverse)
                for cut, recall in recalls.items()
            }
            scores.append({name: Score(values[name][index], reasons[cuts[name]]) for name in names})
        return scores


def _reason(cut: str, hits: int, gold: int, inverse_rank: float) -> str:
    found = f"Gold passages {f'in the top {cut}' if cut else 'retrieved'}: {hits} of {gold}."
    return f"{found} The first is at rank {round(1 / inverse_rank)}." if hits else found


@dataclass(frozen=True)
class ByText(Evaluator):
    """By text: spacing does not count, and an empty or repeated text is passed over. A fuzzy match
    has a ROUGE-L recall above `fuzzy_above`. Without ids, `mrr` and `map` match equal texts."""

    fuzzy_above: float = 0.6

    def __post_init__(self) -> None:
        if not 0 <= self.fuzzy_above < 1:
            raise ValueError("fuzzy_above must be from 0 to under 1")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        is_alone = _has_only_texts(columns)
        for prefix, how in (("", "word for word"), ("fuzzy_", "or nearly so")):
            for kind, meaning in (BY_TEXT | (OVERALL if is_alone else {})).items():
                name = prefix + kind
                if kind in OVERALL:
                    meaning = f"{meaning} Texts match {'if nearly equal' if prefix else how}."
                leads = is_alone and name in ("fuzzy_chunk_recall", "fuzzy_mrr")
                yield Metric(
                    name, meaning.format(how=how), TEXTS, stage="retrieval", headline=leads
                )

    def score_failure(self, name: str, case: Case) -> Score | None:
        return None if _passages.distinct(case.reference_contexts or ()) else _NO_GOLD

    def score(self, case: Case) -> dict[str, Score]:
        chunks = [_passages.distinct(case.get(name)) for name in reversed(TEXTS)]
        if not chunks[1]:
            return {metric.name: _NO_GOLD for metric in self.metrics(TEXTS)}
        parts = [
            _passages.distinct(part for text in case.get(name) for part in sentences(text))
            for name in reversed(TEXTS)
        ]
        scores: dict[str, Score] = {}
        for unit, (retrieved, gold) in (("chunk", chunks), ("sentence", parts)):
            for prefix, matches in (
                ("", _passages.equal(retrieved, gold)),
                ("fuzzy_", _passages.similar(retrieved, gold, self.fuzzy_above)),
            ):
                found = _by_text(unit, matches, len(gold))
                scores |= {prefix + name: score for name, score in found.items()}
        return scores


_NO_GOLD = Score.skipped("The case's gold passages are empty.")


def _by_text(unit: str, matches: _passages.Matches, gold: int) -> dict[str, Score]:
    what = "passages" if unit == "chunk" else "sentences"
    covered: set[int] = set()
    first, useful, precisions = 0, 0, 0.0
    for rank, places in enumerate(matches, 1):
        # A gold passage counts where it is first found, however often it comes again.
        if new := places - covered:
            first, useful = first or rank, useful + 1
            precisions += len(new) * useful / rank
            covered |= new
    matching = sum(map(bool, matches))
    scores = {
        f"{unit}_recall": Score(
            len(covered) / gold, f"Gold {what} retrieved: {len(covered)} of {gold}."
        ),
        f"{unit}_precision": Score(
            matching / max(len(matches), 1),
            f"Retrieved {what} that are gold: {matching} of {len(matches)}.",
        ),
    }
    if unit == "chunk":
        inverse = 1 / first if first else 0.0
        reason = _reason("", len(covered), gold, inverse)
        scores |= {"mrr": Score(inverse, reason), "map": Score(precisions / gold, reason)}
    return scores
