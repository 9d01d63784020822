"""One number from several: a weighted mean of a case's other scores."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Metric, Score, goodness

NAME = "composite"
# The key of its parts' fingerprints among its settings. No field can have this name.
PARTS = "its parts"
HOW_TO_WEIGH = (
    "Give its weights in ragjury.toml, such as: "
    '[evaluators.composite] weights = { "recall@5" = 1, answer_match = 2 }'
)


@dataclass(frozen=True)
class Composite(Evaluator):
    """`weights` name metrics that are means and have both bounds. Each is scaled from 0, its worst,
    to 1. A case has no composite where it lacks a part. Asking for it scores its parts too."""

    weights: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(0 < weight < math.inf for weight in self.weights.values()):
            raise ValueError("every weight must be above 0")
        if NAME in self.weights:
            raise ValueError("it cannot be a part of itself")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        parts = ", ".join(self.weights) or "the metrics that the settings name"
        return [Metric(NAME, f"The weighted mean of {parts}.")]

    def combine(self, parts: Mapping[Metric, float | str]) -> Score:
        """`parts` hold a value, or the status where there is none."""
        for status, make in (("error", Score.error), ("skipped", Score.skipped)):
            if lacking := [metric.name for metric, entry in parts.items() if entry == status]:
                return make(f"It needs a value of {' and '.join(lacking)}.")
        total = sum(self.weights.values())
        shares = [
            (metric.name, self.weights[metric.name] / total, goodness(metric, float(value)))
            for metric, value in parts.items()
        ]
        return Score(
            min(math.fsum(weight * share for _, weight, share in shares), 1),
            " + ".join(f"{weight:.2f} × {share:.2f} ({name})" for name, weight, share in shares),
        )
