"""Unsupported claims, and what was relevant and used in each passage, with no judge."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from ragjury import Case, Evaluator, Metric, Score
from ragjury._grounding import citations, scoring
from ragjury._records.metric import Calibration

BOTH = ("answer", "contexts")
# Name: the stage, what it needs, and the meaning.
METRICS = {
    "groundedness": (
        "answer",
        BOTH,
        "The expected share of the answer's sentences that the passages support.",
    ),
    "context_adherence": (
        "answer",
        BOTH,
        "The probability that the passages support the whole answer.",
    ),
    "fact_overlap": (
        "answer",
        BOTH,
        "Share of the answer's numbers, dates and names that the passages have.",
    ),
    "completeness": (
        "answer",
        ("question", *BOTH),
        "Share of the passages' relevant text that the answer used.",
    ),
    "chunk_attribution": ("retrieval", BOTH, "Share of the passages that the answer used."),
    "chunk_utilization": (
        "retrieval",
        BOTH,
        "The mean share of a passage's text that the answer used.",
    ),
    "chunk_relevance": (
        "retrieval",
        ("question", "contexts"),
        "The expected share of a passage's text that bears on the question.",
    ),
}


@dataclass(frozen=True)
class Grounding(Evaluator):
    """Each comes from marked spans, which are its evidence. `tier` is "fast" or "model"; see
    [Grounding](grounding.md)."""

    tier: Literal["fast", "model"] = "fast"
    # For the model tier, each a Hugging Face name or a folder.
    nli_model: str | None = None
    reranker: str | None = None
    token_model: str | None = None
    # What `ragjury calibrate` last saved, and a hash of the weights in use.
    _calibration: Calibration | None = field(default=None, compare=False)
    _weights: str = ""
    _chosen: tuple[str, ...] = field(default=tuple(METRICS), compare=False)

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        version = self._own.version if self._own else 1
        for name, (stage, needs, meaning) in METRICS.items():
            leads = name == "groundedness"
            yield Metric(name, meaning, needs, stage=stage, headline=leads, version=version)

    @property
    def _own(self) -> Calibration | None:
        return self._calibration if self.tier == "fast" else None

    def _scorer(self) -> scoring.Scorer:
        if self.tier == "fast":
            return scoring.fast(self._own)
        return scoring.with_models(self.nli_model, self.reranker, self.token_model)

    def for_metrics(self, names: Collection[str]) -> Self:
        told = replace(self, _chosen=tuple(names), _weights=self._scorer().digest)
        if self.tier == "fast":  # what it does not use must not enter its fingerprint
            return replace(told, nli_model=None, reranker=None, token_model=None)
        return told

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        return self._scorer().score(cases, self._chosen)


@dataclass(frozen=True)
class Citations(Evaluator):
    """A citation is a passage's number or id in square brackets, as in [2], [1, 3] or [doc-7]. The
    fast grounding tier, as shipped, says whether the passage supports the sentence."""

    family = "text"
    quick = False
    _weights: str = ""

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _weights=scoring.fast().digest)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        meaning = "Share of the citations whose passage exists and supports their sentence."
        return [Metric("citation_validity", meaning, BOTH, headline=False)]

    def score(self, case: Case) -> dict[str, Score]:
        return {"citation_validity": citations.validity(case)}
