"""How much each metric loses when a run's questions or corpus are spoiled."""

from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.results import load_score_vector
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import confidence_interval
from ragjury._store import runs, scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class RobustnessDrop:
    """Over the cases that have a value in both runs. Above 0 is a loss, whichever way is better."""

    variation: str
    metric: str
    clean: float | None
    varied: float | None
    drop: float | None
    low: float | None
    high: float | None
    pairs: int


def robustness_drops(workspace: Workspace, clean: RunInfo) -> list[RobustnessDrop]:
    if not clean.provenance:
        return []
    with workspace.read() as tx:
        varied = [run for run in runs.list_runs(tx) if run.provenance.get("clean_run") == clean.id]
        before = _values(tx, clean) if varied else {}
        return [
            _drop(run.provenance["variation"], metric, before[metric], values)
            for run in varied
            for metric, values in _values(tx, run).items()
            if metric in before
        ]


def _values(tx: Transaction, run: RunInfo) -> dict[Metric, dict[str, float]]:
    """By the case's id."""
    ids = {output: key for (key, _), output in runs.outputs_by_question(tx, run).items()}
    return {
        metric.metric: {
            ids[o]: value for o, value in load_score_vector(tx, run, metric).values.items()
        }
        for metric in scores.list_metrics(tx, run.id)
        if not metric.metric.counts_classes
    }


def _drop(
    variation: str, metric: Metric, before: dict[str, float], after: dict[str, float]
) -> RobustnessDrop:
    both = [key for key in before if key in after]
    clean, varied = (
        confidence_interval([side[key] for key in both], metric.reducer, metric.bounds)[0]
        for side in (before, after)
    )
    if clean is None or varied is None:
        return RobustnessDrop(variation, metric.name, None, None, None, None, None, 0)
    sign = 1 if metric.higher_is_better else -1
    low = high = None
    if metric.reducer == "mean":  # a difference of percentiles is no mean of differences
        losses = [sign * (before[key] - after[key]) for key in both]
        least, greatest = metric.bounds
        # With no loss anywhere, only the bounds tell what a case that was not seen could lose.
        is_flat = len(set(losses)) == 1 and least is not None and greatest is not None
        width = (greatest or 0) - (least or 0)
        _, low, high = confidence_interval(losses, "mean", (None, None))
        if is_flat:
            unseen = width * (1 - 0.025 ** (1 / len(losses)))
            low, high = max(losses[0] - unseen, -width), min(losses[0] + unseen, width)
    return RobustnessDrop(
        variation, metric.name, clean, varied, sign * (clean - varied) + 0.0, low, high, len(both)
    )
