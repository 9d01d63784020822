"""Similarity to a reference in meaning, by a local model or an embeddings endpoint."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ragjury import Case, Evaluator, Judge, LLMEvaluator, Metric, Score, local_models
from ragjury.local_models import unit_vectors


def _similarity_metric(name: str, description: str) -> Metric:
    """Declare a similarity. It has no pass mark, since no one value of it means a right answer."""
    return Metric(
        name,
        description,
        requires=("reference", "answer"),
        headline=False,
        role="correctness",
        priority=-100,
        pass_mark=None,
        monitored=False,
    )


SIMILARITY = _similarity_metric(
    "semantic_similarity",
    "The cosine between the embeddings of the answer and a reference; 0 if below that.",
)
_EMPTY_ANSWER = Score(0.0, "The answer is empty.")


def _answer_and_references(case: Case) -> list[str]:
    return [case.answer or "", *(case.reference or ())]


def _closest_reference(vectors: Any) -> Score:
    """Score the answer's vector, which comes first, against the references' vectors."""
    answer, *references = unit_vectors(np.array(vectors, dtype=np.float64))
    cosine = max(float(answer @ reference) for reference in references)
    return Score(min(max(cosine, 0), 1), f"The closest reference has a cosine of {cosine:.3f}.")


@dataclass(frozen=True)
class Similarity(Evaluator):
    """`source` is "local" or "endpoint". The default is the [endpoint](judges.md) if its model or
    address is set, or if the `local` extra is not installed. `model` is the local model."""

    default = False
    source: Literal["local", "endpoint"] | None = None
    model: str = local_models.EMBEDDING_MODEL

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [SIMILARITY]

    def for_metrics(self, names: Collection[str]) -> Any:
        if (self.source or local_models.default_embedding_source()) != "local":
            return _ByEndpoint()
        local_models.require_extra(SIMILARITY.name)
        return self

    def score(self, case: Case) -> dict[str, Score]:
        if not (case.answer or "").strip():
            return {SIMILARITY.name: _EMPTY_ANSWER}
        vectors = local_models.embed(_answer_and_references(case), self.model)
        return {SIMILARITY.name: _closest_reference(vectors)}


@dataclass(frozen=True)
class _ByEndpoint(LLMEvaluator):
    """What `Similarity` becomes when its embeddings come from the endpoint."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [SIMILARITY]

    def asks(self, metric: str) -> bool:
        return False

    def embeds(self, metric: str) -> bool:
        return True

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (case.answer or "").strip():
            return _EMPTY_ANSWER
        return _closest_reference(await judge.embed(_answer_and_references(case)))


@dataclass(frozen=True)
class BertScore(Evaluator):
    """`bertscore` needs the `local` extra. It is bert-score's F1 without weights or rescaling, so
    that unrelated texts get about 0.6. A text that is too long for the model is windowed."""

    default = False
    bertscore_model: str = "google-bert/bert-base-multilingual-cased"
    bertscore_layer: int = 9

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "F1 of each token's likeness to its closest one in the other text."
        return [_similarity_metric("bertscore", description)]

    def for_metrics(self, names: Collection[str]) -> Self:
        local_models.require_extra("bertscore")
        return self

    def score(self, case: Case) -> dict[str, Score]:
        answer, *references = local_models.token_vectors(
            _answer_and_references(case), self.bertscore_model, self.bertscore_layer
        )
        return {"bertscore": max(_bert_score(answer, reference) for reference in references)}


def _bert_score(answer: list[Any], reference: list[Any]) -> Score:
    precision = _mean_best_cosine(answer, reference)
    recall = _mean_best_cosine(reference, answer)
    f1 = 2 * precision * recall / (precision + recall) if min(precision, recall) > 0 else 0
    return Score(min(f1, 1.0), f"Precision {precision:.3f}, recall {recall:.3f}.")


def _mean_best_cosine(windows: list[Any], other_windows: list[Any]) -> float:
    """The mean, over one text's tokens, of the cosine to the closest token of the other text."""
    # The special tokens at a window's ends can be matched, but need no match themselves.
    tokens = unit_vectors(np.vstack([window[1:-1] for window in windows]))
    if not len(tokens):
        return 0
    cosines = tokens @ unit_vectors(np.vstack(other_windows)).T
    return float(cosines.max(axis=1).mean())
