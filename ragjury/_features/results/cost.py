"""What the system under test cost, by model."""

from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.results import summary
from ragjury._records.metric import Aggregate
from ragjury._records.run import UNTAGGED, Result, RunInfo


@dataclass(frozen=True)
class ModelCost:
    """One model's part of a run's cost. The share is known where its tokens have a price."""

    model: str
    cases: int
    mean: Aggregate
    total: float | None
    input_share: float | None


def cost_by_model(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> list[ModelCost]:
    """Dearest first."""
    names = [name for name in ("cost_mean", "input_cost_mean", "output_cost_mean") if name in found]
    if "cost_mean" not in names:
        return []
    if "model" in summary.tag_value_counts(workspace, run):
        parts = summary.load_slices(workspace, run, "model", [found[name].source for name in names])
    else:
        parts = {UNTAGGED: summary.Slice(run.cases, {n: found[n].aggregate for n in names})}
    rows = []
    for model, part in parts.items():
        mean, *sides = (part.metrics[name] for name in names)
        read, written = (side.value or 0.0 for side in sides) if sides[1:] else (0.0, 0.0)
        rows.append(
            ModelCost(
                model,
                part.cases,
                mean,
                None if mean.value is None else mean.value * mean.scored,
                read / (read + written) if read + written else None,
            )
        )
    return sorted(rows, key=lambda row: -(row.total or 0))
