"""Robustness: how much each metric loses when a run's questions or corpus are perturbed.

Each perturbed run is compared with the clean run just as `compare_runs` would compare them, so the
two give the same interval for the same pairs.
"""

from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.compare.comparability import load_run_pair
from ragjury._features.compare.paired_scores import load_paired_scores
from ragjury._features.compare.pairing import pair_cases
from ragjury._features.compare.result import MetricDifference
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class RobustnessDrop:
    """What one metric loses under one variation, on the cases that have a value in both runs.

    A `drop` above 0 is a loss, whether the metric is better when higher or when lower. `low` and
    `high` are the ends of its 95% interval.
    """

    variation: str
    metric: str
    clean: float | None
    varied: float | None
    drop: float | None
    low: float | None
    high: float | None
    pairs: int


def robustness_drops(workspace: Workspace, clean: RunInfo) -> list[RobustnessDrop]:
    """List each computed metric's drop in each perturbed variant of a run, if it has any."""
    with workspace.read() as tx:
        return [drop for run in runs.variants_of(tx, clean) for drop in _drops_of(tx, clean, run)]


def _drops_of(tx: Transaction, clean: RunInfo, perturbed: RunInfo) -> list[RobustnessDrop]:
    pairing = pair_cases(tx, clean, perturbed)
    run_pair = load_run_pair(tx, clean, perturbed)
    drops = []
    for name, metric in run_pair.shared_metrics().items():
        in_clean, in_perturbed = run_pair.base_metrics[name], run_pair.candidate_metrics[name]
        # If a metric was redefined between the runs, its change is not the perturbation's doing.
        if in_clean.from_labels or in_clean.metric != in_perturbed.metric:
            continue
        difference = load_paired_scores(tx, clean, perturbed, metric, pairing).difference()
        drops.append(_as_drop(perturbed.provenance["variation"], difference))
    return drops


def _as_drop(variation: str, difference: MetricDifference) -> RobustnessDrop:
    metric, delta = difference.metric, difference.delta
    if delta is None:
        return RobustnessDrop(variation, metric.name, None, None, None, None, None, pairs=0)
    drop, low, high = delta.difference, delta.low, delta.high
    if metric.higher_is_better:
        # Subtracting from zero, unlike negating, never gives -0.0.
        drop = 0.0 - drop
        if low is not None and high is not None:
            low, high = 0.0 - high, 0.0 - low
    return RobustnessDrop(
        variation, metric.name, delta.base, delta.candidate, drop, low, high, difference.pairs
    )
