"""Unsupported claims, and what was relevant and used in each passage, with no judge."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from ragjury import Case, Evaluator, EvaluatorContext, Metric, Score, grounding

from ._sources import NO_SOURCES, has_sources, with_tool_results

ANSWER_AND_PASSAGES = ("answer", "contexts")
METRICS = [
    Metric(
        "groundedness",
        "The expected share of the answer's sentences that the passages support.",
        ANSWER_AND_PASSAGES,
        role="faithfulness",
        priority=-40,
        marks="unsupported",
        monitored=False,
    ),
    Metric(
        "context_adherence",
        "The probability that the passages support the whole answer.",
        ANSWER_AND_PASSAGES,
        headline=False,
        role="faithfulness",
        priority=-30,
        marks="unsupported",
    ),
    Metric(
        "fact_overlap",
        "Share of the answer's numbers, dates and names that the passages have.",
        ANSWER_AND_PASSAGES,
        headline=False,
    ),
    Metric(
        "completeness",
        "Share of the passages' relevant text that the answer used.",
        ("question", *ANSWER_AND_PASSAGES),
        headline=False,
        # Its spans are where the used and the relevant text overlap, which the page shows already.
        marks="hidden",
    ),
    Metric(
        "chunk_attribution",
        "Share of the passages that the answer used.",
        ANSWER_AND_PASSAGES,
        stage="retrieval",
        headline=False,
        role="retrieval",
        priority=-110,
        marks="used",
    ),
    Metric(
        "chunk_utilization",
        "The mean share of a passage's text that the answer used.",
        ANSWER_AND_PASSAGES,
        stage="retrieval",
        headline=False,
        role="retrieval",
        priority=-100,
        marks="used",
    ),
    Metric(
        "chunk_relevance",
        "The expected share of a passage's text that bears on the question.",
        ("question", "contexts"),
        stage="retrieval",
        headline=False,
        role="retrieval",
        priority=-100,
        marks="relevant",
    ),
]
NAMES = tuple(metric.name for metric in METRICS)
# The metrics for which tool results count beside the passages.
OF_SUPPORT = ("groundedness", "context_adherence", "fact_overlap")


@dataclass(frozen=True)
class Grounding(Evaluator):
    """Each of these metrics comes from marked spans, which are its evidence. `tier` is "fast" or
    "model". By default a run keeps the tier that scored it, and a new run gets "fast". See
    [Grounding](grounding.md)."""

    tier: Literal["fast", "model"] | None = None
    # The model tier's models, each a Hugging Face name or a folder.
    nli_model: str | None = None
    reranker: str | None = None
    token_model: str | None = None
    _calibration: grounding.Calibration | None = field(default=None, compare=False)
    # A hash of the weights in use, which puts them into the fingerprint.
    _weights: str = ""
    _chosen: tuple[str, ...] = field(default=NAMES, compare=False)

    def bind_context(self, context: EvaluatorContext) -> Self:
        tier = self.tier or _earlier_tier(context)
        # A calibration refits only the fast tier.
        calibration = None if tier == "model" else context.calibration
        return replace(self, tier=tier, _calibration=calibration)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        version = self._calibration.version if self._calibration else 1
        metrics = [replace(metric, version=version) for metric in METRICS]
        return [
            with_tool_results(metric, columns) if metric.name in OF_SUPPORT else metric
            for metric in metrics
        ]

    def for_metrics(self, names: Collection[str]) -> Self:
        prepared = replace(self, _chosen=tuple(names), _weights=self._scorer().digest)
        if self.tier == "model":
            return prepared
        # Models that the fast tier does not use must not enter its fingerprint.
        return replace(prepared, tier="fast", nli_model=None, reranker=None, token_model=None)

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        return [
            scores if has_sources(case) else dict.fromkeys(scores, NO_SOURCES)
            for case, scores in zip(cases, self._scorer().score(cases, self._chosen), strict=True)
        ]

    def _scorer(self) -> grounding.Scorer:
        if self.tier == "model":
            return grounding.model_scorer(self.nli_model, self.reranker, self.token_model)
        return grounding.fast_scorer(self._calibration)


def _earlier_tier(context: EvaluatorContext) -> Literal["fast", "model"]:
    """The tier that scored this run before, or "fast" if none did."""
    for name, settings in context.run_settings.items():
        if name in NAMES:
            return "model" if settings.get("tier") == "model" else "fast"
    return "fast"


@dataclass(frozen=True)
class Citations(Evaluator):
    """A citation is a passage's number or id in square brackets, as in [2], [1, 3] or [doc-7]. The
    fast grounding tier, as shipped, says whether the passage supports the sentence."""

    family = "text"
    default = False
    # A hash of the weights in use, which puts them into the fingerprint.
    _weights: str = ""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the citations whose passage exists and supports their sentence."
        return [Metric("citation_validity", description, ANSWER_AND_PASSAGES, headline=False)]

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _weights=grounding.fast_scorer().digest)

    def score(self, case: Case) -> dict[str, Score]:
        return {"citation_validity": grounding.citation_validity(case)}
