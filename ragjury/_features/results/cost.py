"""What the system under test cost, by model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.results.score_vector import load_score_vector
from ragjury._features.results.summary import Slice, load_slices, slice_members, tag_value_counts
from ragjury._records.metric import Aggregate
from ragjury._records.run import UNTAGGED, Result, RunInfo, RunMetric

_TOTAL = "cost_mean"
_INPUT = "input_cost_mean"
_OUTPUT = "output_cost_mean"


@dataclass(frozen=True)
class ModelCost:
    """One model's part of a run's cost. `input_share` is known where its tokens have a price."""

    model: str
    cases: int
    mean: Aggregate
    total: float | None
    input_share: float | None


def cost_by_model(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result]
) -> list[ModelCost]:
    """Split the run's cost by model, the most expensive first."""
    if _TOTAL not in results:
        return []
    costs = {name: results[name] for name in (_TOTAL, _INPUT, _OUTPUT) if name in results}
    if "model" in tag_value_counts(workspace, run):
        slices = load_slices(workspace, run, "model", [cost.source for cost in costs.values()])
    else:
        aggregates = {name: cost.aggregate for name, cost in costs.items()}
        slices = {UNTAGGED: Slice(run.cases, aggregates, run.distinct_cases)}
    totals = _totals(workspace, run, costs[_TOTAL].source, list(slices))
    models = []
    for model, part in slices.items():
        mean = part.metrics[_TOTAL]
        total = None if mean.value is None else totals[model]
        models.append(ModelCost(model, part.cases, mean, total, _input_share(part.metrics)))
    return sorted(models, key=lambda cost: -(cost.total or 0))


def _totals(
    workspace: Workspace, run: RunInfo, cost: RunMetric, models: list[str]
) -> dict[str, float]:
    """What was paid for each model's rows. A mean would count a case's repeats only once."""
    with workspace.read() as tx:
        vector = load_score_vector(tx, run, cost)
        if models == [UNTAGGED]:
            return {UNTAGGED: math.fsum(vector.numbers)}
        members = slice_members(tx, run, "model")
    return {model: math.fsum(np.nan_to_num(vector.at(members[model])[0])) for model in models}


def _input_share(costs: Mapping[str, Aggregate]) -> float | None:
    if _INPUT not in costs or _OUTPUT not in costs:
        return None
    input_cost = costs[_INPUT].value or 0.0
    both = input_cost + (costs[_OUTPUT].value or 0.0)
    return input_cost / both if both else None
