"""Likeness to a reference in meaning, by a local model or an embeddings endpoint."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal, Self

import numpy as np

from ragjury import Case, Evaluator, Judge, LLMEvaluator, Metric, Score, _local

NEEDS = ("reference", "answer")
SIMILARITY = Metric(
    "semantic_similarity",
    "The cosine between the embeddings of the answer and a reference; 0 if below that.",
    NEEDS,
    headline=False,
)
_EMPTY = Score(0.0, "The answer is empty.")


def _texts(case: Case) -> list[str]:
    return [case.answer or "", *(case.reference or ())]


def _unit(vectors: Any) -> Any:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _closest(vectors: Any) -> Score:
    answer, *references = _unit(np.array(vectors, dtype=np.float64))
    cosine = max(float(answer @ reference) for reference in references)
    return Score(min(max(cosine, 0), 1), f"The closest reference has a cosine of {cosine:.3f}.")


def _token_vectors(name: str, texts: Sequence[str], layer: int) -> list[list[Any]]:
    """For each text, a table for each of the windows that hold it."""
    model = _local.network(name, "AutoModel")
    windows = [model.windows(text) for text in texts]
    tables = iter(model.run(list(chain.from_iterable(windows)), layer))
    return [list(islice(tables, len(own))) for own in windows]


@dataclass(frozen=True)
class Similarity(Evaluator):
    """`source` is "local" or "endpoint". The default is the [endpoint](judges.md) if its model or
    address is set, or if the `local` extra is not installed. `model` is the local one."""

    quick = False
    source: Literal["local", "endpoint"] | None = None
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [SIMILARITY]

    def for_metrics(self, names: Collection[str]) -> Any:
        is_set = any(os.environ.get(f"RAGJURY_EMBEDDING_{name}") for name in ("MODEL", "BASE_URL"))
        if self.source == "endpoint" or (not self.source and (is_set or not _local.is_installed())):
            return _ByEndpoint()
        _local.require(SIMILARITY.name)
        return self

    def score(self, case: Case) -> dict[str, Score]:
        if not (case.answer or "").strip():
            return {SIMILARITY.name: _EMPTY}
        found = _token_vectors(self.model, _texts(case), -1)
        return {SIMILARITY.name: _closest([np.vstack(tables).mean(axis=0) for tables in found])}


@dataclass(frozen=True)
class _ByEndpoint(LLMEvaluator):
    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [SIMILARITY]

    def asks(self, metric: str) -> bool:
        return False

    def embeds(self, metric: str) -> bool:
        return True

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        return _closest(await judge.embed(_texts(case))) if (case.answer or "").strip() else _EMPTY


@dataclass(frozen=True)
class BertScore(Evaluator):
    """`bertscore` needs the `local` extra. It is bert-score's F1 without weights or rescaling, so
    that unrelated texts get about 0.6. A text that is too long for the model is windowed."""

    quick = False
    bertscore_model: str = "google-bert/bert-base-multilingual-cased"
    bertscore_layer: int = 9

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        meaning = "F1 of each token's likeness to its closest one in the other text."
        return [Metric("bertscore", meaning, NEEDS, headline=False)]

    def for_metrics(self, names: Collection[str]) -> Self:
        _local.require("bertscore")
        return self

    def score(self, case: Case) -> dict[str, Score]:
        found = _token_vectors(self.bertscore_model, _texts(case), self.bertscore_layer)
        return {"bertscore": max(_bert_score(found[0], reference) for reference in found[1:])}


def _bert_score(answer: list[Any], reference: list[Any]) -> Score:
    def closeness(own: list[Any], other: list[Any]) -> float:
        # The marks at a window's ends can be matched, but need no match themselves.
        words = _unit(np.vstack([table[1:-1] for table in own]))
        return float((words @ _unit(np.vstack(other)).T).max(axis=1).mean()) if len(words) else 0

    precision, recall = closeness(answer, reference), closeness(reference, answer)
    f1 = 2 * precision * recall / (precision + recall) if min(precision, recall) > 0 else 0
    return Score(min(f1, 1.0), f"Precision {precision:.3f}, recall {recall:.3f}.")
