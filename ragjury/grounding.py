"""The grounding detector, which needs no judge. Public, so that any evaluator can use it."""

from collections.abc import Collection, Sequence
from typing import Protocol

from ragjury._grounding import citations, scoring
from ragjury._records.case import Case
from ragjury._records.metric import Calibration, Score

__all__ = ["Calibration", "Scorer", "citation_validity", "fast_scorer", "model_scorer"]


class Scorer(Protocol):
    """One tier of the detector."""

    @property
    def digest(self) -> str:
        """A hash of the weights in use, for an evaluator's fingerprint."""

    def score(self, cases: Sequence[Case], names: Collection[str]) -> list[dict[str, Score]]:
        """Score each case on at least the named metrics of the `grounding` family."""


def fast_scorer(calibration: Calibration | None = None) -> Scorer:
    """The fast tier, with the shipped weights or a team's calibration."""
    return scoring.fast(calibration)


def model_scorer(
    nli_model: str | None = None, reranker: str | None = None, token_model: str | None = None
) -> Scorer:
    """The model tier, which needs the `local` extra. A model is a Hugging Face name or a folder."""
    return scoring.with_models(nli_model, reranker, token_model)


def citation_validity(case: Case) -> Score:
    """The share of the answer's citations whose passage exists and supports their sentence."""
    return citations.validity(case)
