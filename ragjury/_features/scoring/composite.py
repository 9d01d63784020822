"""The composite metric: a weighted mean of a case's other scores."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Metric, Score, goodness

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Values = TypeVar("_Values", float, "NDArray[Any]")

NAME = "composite"
# The key of the parts' fingerprints in the composite's settings. No field can have this name.
PARTS = "its parts"
HOW_TO_WEIGH = (
    "Give its weights in ragjury.toml, such as: "
    '[evaluators.composite] weights = { "recall@5" = 1, answer_match = 2 }'
)


@dataclass(frozen=True)
class Combination(Evaluator):
    """An evaluator that reads a case's other scores, which its settings list under `PARTS`."""

    def combine(self, parts: Mapping[Metric, float | str]) -> Score:
        """Score one case from each part's value, or from its status where it has no value."""
        raise NotImplementedError


@dataclass(frozen=True)
class Composite(Combination):
    """The weighted mean of the metrics that `weights` names, which must be means with both bounds.

    Each part is scaled from 0, its worst, to 1. A case has no composite where it lacks a part.
    Asking for the composite scores its parts too.
    """

    weights: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(0 < weight < math.inf for weight in self.weights.values()):
            raise ValueError("every weight must be above 0")
        if NAME in self.weights:
            raise ValueError("it cannot be a part of itself")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        """Declare the one metric, `composite`."""
        parts = ", ".join(self.weights) or "the metrics that the settings name"
        return [Metric(NAME, f"The weighted mean of {parts}.")]

    def combine(self, parts: Mapping[Metric, float | str]) -> Score:
        """Score one case from each part's value, or from its status where it has no value."""
        if failed := [metric.name for metric, value in parts.items() if value == "error"]:
            return Score.error(f"It needs a value of {' and '.join(failed)}.")
        if skipped := [metric.name for metric, value in parts.items() if value == "skipped"]:
            return Score.skipped(f"It needs a value of {' and '.join(skipped)}.")
        values = {metric: float(value) for metric, value in parts.items()}
        total_weight = sum(self.weights.values())
        reason = " + ".join(
            f"{self.weights[metric.name] / total_weight:.2f} × {goodness(metric, value):.2f} "
            f"({metric.name})"
            for metric, value in values.items()
        )
        return Score(min(math.fsum(weighted_terms(self.weights, values).values()), 1), reason)


def weighted_terms(
    weights: Mapping[str, float], values: Mapping[Metric, _Values]
) -> dict[Metric, _Values]:
    """The terms that add up to a composite, for one case's values or for arrays of them."""
    total_weight = sum(weights.values())
    return {
        metric: weights[metric.name] / total_weight * goodness(metric, value)
        for metric, value in values.items()
    }
