"""What a blend is: its inputs, its weights, and the labels that it was fitted on."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from ragjury._records.metric import Metric
from ragjury._statistics.intervals import Estimate
from ragjury._statistics.ridge import FoldFit, Ridge, Term

PREFIX = "blend."


@dataclass(frozen=True)
class BlendInput:
    """A metric as a blend was fitted with it. The weights hold for no other version or settings."""

    name: str
    fingerprint: str
    requires: tuple[str, ...]
    # What to ask scoring for, which for a named judge includes its version.
    selector: str


@dataclass(frozen=True)
class Definition:
    """A fitted blend. It is stored as JSON, so its fields' names must stay."""

    queue: str
    criterion: str
    higher_is_better: bool
    is_model_labelled: bool
    answers: int
    questions: int
    # The independent units among the questions. A conversation is one.
    units: int
    # Every metric that the fit could choose from. A term's column is a place among them.
    candidates: tuple[BlendInput, ...]
    model: Ridge
    # The same fit without each fold, and the fold of each labelled question and of each case id.
    without_fold: tuple[FoldFit, ...]
    fold_by_question: dict[str, int]
    fold_by_id: dict[str, int]
    # Cross-validated Spearman correlations with the labels.
    spearman: Estimate
    single_spearman: Estimate
    best_single: str
    # Whether some of the labelled cases were picked, as the worst are, and not drawn at random.
    has_picked_cases: bool = False
    # The digest from before an erasure changed some ids. The runs that it has scored go by that.
    original_digest: str | None = None

    @property
    def inputs(self) -> list[BlendInput]:
        """The metrics that have a weight, the heaviest first."""
        return [self.candidates[term.column] for term in self.model.terms]

    @cached_property
    def digest(self) -> str:
        """A hash that is equal only for the same weights, fitted on the same questions."""
        if self.original_digest:
            return self.original_digest
        fitted = [self.candidates, self.model, self.fold_by_question, self.fold_by_id]
        text = json.dumps(fitted, default=asdict, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Rebuild it from its fields as JSON gave them back."""
        rebuilt: dict[str, Any] = {
            "candidates": tuple(
                BlendInput(**each | {"requires": tuple(each["requires"])})
                for each in stored["candidates"]
            ),
            "model": _ridge_from(stored["model"]),
            "without_fold": tuple(
                FoldFit(_ridge_from(each["model"]), tuple(each["own"]), tuple(each["whole"]))
                for each in stored["without_fold"]
            ),
            "spearman": tuple(stored["spearman"]),
            "single_spearman": tuple(stored["single_spearman"]),
        }
        return cls(**stored | rebuilt)


def _ridge_from(stored: dict[str, Any]) -> Ridge:
    terms = tuple(Term(**term) for term in stored["terms"])
    return Ridge(stored["mean"], terms, tuple(stored["bounds"]))


@dataclass(frozen=True)
class Blend:
    """One saved version of a blend. Only an erasure changes it, and only its cases' ids."""

    name: str
    version: int
    definition: Definition
    author: str | None
    created_at: datetime

    @property
    def metric_name(self) -> str:
        return PREFIX + self.name

    @property
    def metric(self) -> Metric:
        """Its declaration. It has no role, so it is primary only where a team makes it so."""
        fitted = self.definition
        labels = "model-labelled" if fitted.is_model_labelled else "people's"
        names = ", ".join(each.name for each in fitted.inputs)
        return Metric(
            self.metric_name,
            f"A blend of {names}, fitted to {labels} ratings of {fitted.criterion}.",
            bounds=fitted.model.bounds,
            higher_is_better=fitted.higher_is_better,
            # Reviewers who were shown it would be steered by a prediction of their own label.
            headline=False,
            version=self.version,
            monitored=False,
        )
