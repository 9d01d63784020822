"""Retrieval: by id, equal to trec_eval, and by text."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Self

from ragjury import Case, Evaluator, Metric, Score
from ragjury.ranking import score_rankings
from ragjury.text import overlaps, sentences

from . import _passages

IDS = ("relevant_ids", "context_ids")
TEXTS = ("reference_contexts", "contexts")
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
BY_OVERLAP = {
    "overlap_recall": "Share of the gold passages that a retrieved passage overlaps.",
    "overlap_mrr": "One over the rank of the first passage that overlaps a gold one.",
}
HEADLINES = ("recall@5", "mrr")
# Failure analysis and the choice of a primary metric tell these metrics apart by their signal.
SIGNALS: dict[str, dict[str, Any]] = {
    "overlap_mrr": {"signal": "reciprocal_rank", "priority": -5},
    "overlap_recall": {"signal": "recall", "priority": -35},
    "fuzzy_mrr": {"signal": "reciprocal_rank", "priority": -10},
    "mrr": {"signal": "reciprocal_rank", "priority": -20},
    "hit": {"signal": "recall", "priority": -30},
    "recall": {"signal": "recall", "priority": -30},
    "fuzzy_chunk_recall": {"signal": "recall", "priority": -40},
    "chunk_recall": {"signal": "recall", "priority": -50},
    "ndcg": {"signal": "ndcg", "priority": -100},
}
# This depth takes in every retrieved passage.
_MAX_DEPTH = 10**9 - 1
_NO_GOLD = Score.skipped("The case's gold passages are empty.")


def _metric(name: str, description: str, requires: tuple[str, ...], headline: bool) -> Metric:
    kind, _, depth = name.partition("@")
    return Metric(
        name,
        description,
        requires,
        stage="retrieval",
        headline=headline,
        role="retrieval",
        depth=int(depth) if depth else None,
        **SIGNALS.get(kind, {"priority": -100}),
    )


def _has_only_texts(columns: Collection[str]) -> bool:
    return all(name in columns for name in TEXTS) and not all(name in columns for name in IDS)


@dataclass(frozen=True)
class Retrieval(Evaluator):
    """By id: list order is the rank, a repeated id counts once, and a grade above 0 is relevant."""

    # The cut-offs choose which metrics exist; they do not change any of them.
    k: tuple[int, ...] = field(default=(1, 3, 5, 10, 20), compare=False)
    _chosen: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if any(not 1 <= k <= _MAX_DEPTH for k in self.k):
            raise ValueError("every k must be at least 1, and under a billion")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        for kind, description in AT_K.items():
            for k in sorted(set(self.k)):
                name = f"{kind}@{k}"
                yield _metric(name, description.format(k=k), IDS, name in HEADLINES)
        # Without ids, `ByText` offers these.
        if not _has_only_texts(columns):
            for name, description in OVERALL.items():
                yield _metric(name, description, IDS, name in HEADLINES)

    def with_metric(self, name: str) -> Self:
        match = re.fullmatch(rf"(?:{'|'.join(AT_K)})@([1-9][0-9]{{0,8}})", name)
        return replace(self, k=(*self.k, int(match[1]))) if match else self

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _chosen=tuple(names))

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        names = self._chosen or [metric.name for metric in self.metrics(IDS)]
        depths = {name: name.partition("@")[2] for name in names}
        # Recall at each depth gives the count of gold passages that the reason names.
        recalls = {depth: f"recall@{depth or _MAX_DEPTH}" for depth in depths.values()}
        gold = [case.relevant_ids or {} for case in cases]
        rankings = [case.context_ids or () for case in cases]
        arrays = score_rankings(gold, rankings, {*names, *recalls.values(), "mrr"})
        gold_counts = [sum(grade > 0 for grade in grades.values()) for grades in gold]
        reciprocal_ranks = arrays["mrr"].tolist()
        reasons = {}
        for depth, recall in recalls.items():
            hits = (arrays[recall] * gold_counts).round().astype(int).tolist()
            reasons[depth] = list(map(partial(_reason, depth), hits, gold_counts, reciprocal_ranks))
        by_metric = [map(_score, arrays[name].tolist(), reasons[depths[name]]) for name in names]
        return [dict(zip(names, scores, strict=True)) for scores in zip(*by_metric, strict=True)]


# The same few values and reasons come again and again.
_score = lru_cache(maxsize=4_096)(Score)


@lru_cache(maxsize=4_096)
def _reason(depth: str, hits: int, gold_count: int, reciprocal_rank: float) -> str:
    where = f"in the top {depth}" if depth else "retrieved"
    reason = f"Gold passages {where}: {hits} of {gold_count}."
    if hits:
        reason += f" The first is at rank {round(1 / reciprocal_rank)}."
    return reason


@dataclass(frozen=True)
class ByText(Evaluator):
    """By text: spacing does not count, and an empty or repeated text is ignored. A fuzzy match has
    a ROUGE-L recall above `fuzzy_threshold`. Without ids, `mrr` and `map` match equal texts."""

    # The field's name is in stored fingerprints, so the clearer name is an alias.
    fuzzy_above: float = field(default=0.6, metadata={"also_called": "fuzzy_threshold"})

    def __post_init__(self) -> None:
        if not 0 <= self.fuzzy_above < 1:
            raise ValueError("fuzzy_threshold must be from 0 to under 1")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        has_only_texts = _has_only_texts(columns)
        for prefix, how in (("", "word for word"), ("fuzzy_", "or nearly so")):
            descriptions = {kind: text.format(how=how) for kind, text in BY_TEXT.items()}
            if has_only_texts:
                matching = "Texts match if nearly equal." if prefix else f"Texts match {how}."
                descriptions |= {kind: f"{text} {matching}" for kind, text in OVERALL.items()}
            for kind, description in descriptions.items():
                name = prefix + kind
                headline = has_only_texts and name in ("fuzzy_chunk_recall", "fuzzy_mrr")
                yield _metric(name, description, TEXTS, headline)

    def score_failure(self, name: str, case: Case) -> Score | None:
        return None if _passages.distinct(case.reference_contexts or ()) else _NO_GOLD

    def score(self, case: Case) -> dict[str, Score]:
        passages = case.contexts or ()
        gold_passages = case.reference_contexts or ()
        if not (gold := _passages.distinct(gold_passages)):
            return {metric.name: _NO_GOLD for metric in self.metrics(TEXTS)}
        by_chunk = self._score_texts("chunk", _passages.distinct(passages), gold)
        by_sentence = self._score_texts("sentence", _sentences(passages), _sentences(gold_passages))
        return by_chunk | by_sentence

    def _score_texts(self, unit: str, retrieved: list[str], gold: list[str]) -> dict[str, Score]:
        exact = _score_matches(unit, _passages.equal(retrieved, gold), len(gold))
        near_matches = _passages.similar(retrieved, gold, self.fuzzy_above)
        fuzzy = _score_matches(unit, near_matches, len(gold))
        return exact | {f"fuzzy_{name}": score for name, score in fuzzy.items()}


@dataclass(frozen=True)
class ByOverlap(Evaluator):
    """For a system that cuts the documents into other chunks than the golden set's. A retrieved
    passage matches a gold one if 40% of the shorter of the two is in the other."""

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        # Gold passages that have ids are chunks of a corpus, and not quotations.
        requires = ("relevant_ids", *TEXTS)
        for name, description in BY_OVERLAP.items():
            yield _metric(name, description, requires, headline=_has_only_texts(columns))

    def score_failure(self, name: str, case: Case) -> Score | None:
        return None if _passages.distinct(case.reference_contexts or ()) else _NO_GOLD

    def score(self, case: Case) -> dict[str, Score]:
        if not (gold := _passages.distinct(case.reference_contexts or ())):
            return dict.fromkeys(BY_OVERLAP, _NO_GOLD)
        matches = [
            {index for index, gold_text in enumerate(gold) if overlaps(gold_text, text)}
            for text in _passages.distinct(case.contexts or ())
        ]
        scores = _score_matches("chunk", matches, len(gold))
        return {"overlap_recall": scores["chunk_recall"], "overlap_mrr": scores["mrr"]}


def _sentences(passages: Sequence[str]) -> list[str]:
    return _passages.distinct(sentence for text in passages for sentence in sentences(text))


def _score_matches(unit: str, matches: _passages.Matches, gold_count: int) -> dict[str, Score]:
    """Recall and precision of the chunks or the sentences; for chunks, also MRR and MAP."""
    covered: set[int] = set()
    first_rank = 0
    useful = 0
    precision_sum = 0.0
    for rank, gold_indexes in enumerate(matches, 1):
        # A gold passage counts where it is first found, however often it comes again.
        if new := gold_indexes - covered:
            first_rank = first_rank or rank
            useful += 1
            precision_sum += len(new) * useful / rank
            covered |= new
    noun = "passages" if unit == "chunk" else "sentences"
    matching = sum(1 for gold_indexes in matches if gold_indexes)
    scores = {
        f"{unit}_recall": Score(
            len(covered) / gold_count, f"Gold {noun} retrieved: {len(covered)} of {gold_count}."
        ),
        f"{unit}_precision": Score(
            matching / max(len(matches), 1),
            f"Retrieved {noun} that are gold: {matching} of {len(matches)}.",
        ),
    }
    if unit == "chunk":
        reciprocal_rank = 1 / first_rank if first_rank else 0.0
        reason = _reason("", len(covered), gold_count, reciprocal_rank)
        scores["mrr"] = Score(reciprocal_rank, reason)
        scores["map"] = Score(precision_sum / gold_count, reason)
    return scores
