"""Scores that another tool worked out, shown beside ours."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from ragjury import Case, Evaluator, EvaluatorContext, Metric, Score

from ._sources import records

# The names under which an agent's environment says whether the task was done.
OUTCOME_NAMES = ("reward", "success", "task_success", "task_completion", "resolved", "passed")


@dataclass(frozen=True)
class Imported(Evaluator):
    """Each entry of `scores` becomes `imported.NAME`. Higher counts as better, unless listed.
    On an agent's run, a `reward` or a `success` is the metric of correctness."""

    # These reach the fingerprint through each metric's own declaration.
    lower_is_better: tuple[str, ...] = field(default=(), compare=False)
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)

    def bind_context(self, context: EvaluatorContext) -> Self:
        return replace(self, lower_is_better=(*self.lower_is_better, *context.lower_is_better))

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        names = [
            column.removeprefix("scores.") for column in columns if column.startswith("scores.")
        ]
        metrics = [
            Metric(
                f"imported.{name}",
                "A score that came with the file.",
                (f"scores.{name}",),
                bounds=self.bounds.get(name, (None, None)),
                higher_is_better=name not in self.lower_is_better,
                stage="imported",
            )
            for name in names
        ]
        if not records("steps", columns) and not records("tool_calls", columns):
            return metrics
        return [
            replace(metric, role="correctness", priority=-5, signal="outcome", monitored=False)
            # An export that is read again has `imported.reward` among its scores.
            if name.lower().removeprefix("imported.") in OUTCOME_NAMES
            else metric
            for name, metric in zip(names, metrics, strict=True)
        ]

    def score(self, case: Case) -> dict[str, Score]:
        return {
            f"imported.{name}": Score(value, "Taken from the file as it is.")
            for name, value in case.scores.items()
        }
