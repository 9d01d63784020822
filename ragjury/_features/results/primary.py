"""A run's primary metrics: the few that every view leads with, and that decide a comparison.

The choice never depends on the scores' values, or it would favour whatever happened to move.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ragjury._core.settings import Settings
from ragjury._core.workspace import Workspace
from ragjury._features.results.data_shape import DataShape, load_data_shape
from ragjury._records.metric import MAX_PRIMARY_METRICS, Metric, Role
from ragjury._records.run import Result, RunInfo
from ragjury._store import datasets
from ragjury._store.database import Transaction

_QUALITY_ROLES: tuple[Role, ...] = (
    "correctness",
    "faithfulness",
    "retrieval",
    "task",
    "refusal",
    "safety",
)
# People's labels speak for the whole run only when this share of its cases has one.
_MIN_LABELLED_SHARE = 0.9
# nDCG is conventionally reported at depth 10. Under depth 3 it sees less than MRR does.
_NDCG_DEPTHS = range(3, 11)


class PrimarySource(Enum):
    """What chose a run's primary metrics."""

    DATASET = auto()
    SETTINGS = auto()
    ROLES = auto()


@dataclass(frozen=True)
class PrimaryMetrics:
    """A run's primary metrics, in order, with their results.

    Attributes:
        missing: The metrics that the dataset or the settings name, but that the run lacks.
    """

    results: list[Result]
    source: PrimarySource
    missing: list[str]
    shape: DataShape

    @property
    def depth(self) -> int:
        """The most passages that the system returns for a case."""
        return self.shape.depth

    @property
    def names(self) -> list[str]:
        return [result.metric.name for result in self.results]

    @property
    def first(self) -> str | None:
        """The metric that runs are ranked by, and cases sorted by, until the user chooses."""
        rated = [result for result in self.results if result.source.from_labels]
        # People's rating comes first, since the computed metrics only stand in for it.
        if rated and self.source is PrimarySource.ROLES:
            return rated[0].metric.name
        return next(iter(self.names), None)

    def lead(self, names: Iterable[str]) -> list[str]:
        """Put the primary metrics at the front of a list of metrics."""
        all_names = list(names)
        leading = [name for name in self.names if name in all_names]
        return leading + [name for name in all_names if name not in leading]


def primary_metrics(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result]
) -> PrimaryMetrics:
    """Choose the run's primary metrics among its results."""
    with workspace.read() as tx:
        return choose_primary(tx, workspace.settings, run, results)


def choose_primary(
    tx: Transaction, settings: Settings, run: RunInfo, results: Mapping[str, Result]
) -> PrimaryMetrics:
    """Choose the metrics that the dataset or the settings name, or else the best of each role."""
    applicable = {name: result for name, result in results.items() if _applies(result)}
    shape = load_data_shape(tx, run)
    named: Sequence[str] = datasets.primary_metrics(tx, run.dataset)
    source = PrimarySource.DATASET
    if not named:
        named, source = settings.primary, PrimarySource.SETTINGS
    chosen = [applicable[name] for name in dict.fromkeys(named) if name in applicable]
    if not chosen:
        chosen, source = _by_role(list(applicable.values()), shape), PrimarySource.ROLES
    missing = [name for name in named if name not in applicable]
    return PrimaryMetrics(chosen, source, missing, shape)


def _applies(result: Result) -> bool:
    """Whether the metric has not skipped every case. One that is unfinished or failing applies."""
    aggregate = result.aggregate
    return bool(aggregate.scored or aggregate.errors or aggregate.pending)


def speaks_for_the_run(result: Result) -> bool:
    """Whether a metric is computed, or is people's rating of nearly every case."""
    if not result.source.from_labels:
        return True
    labelled, unlabelled = result.aggregate.scored, result.aggregate.skipped
    return not result.source.by_models and labelled >= _MIN_LABELLED_SHARE * (labelled + unlabelled)


def _by_role(results: Sequence[Result], shape: DataShape) -> list[Result]:
    candidates = [result for result in results if speaks_for_the_run(result)]
    chosen = []
    for role in _QUALITY_ROLES:
        of_role = [result for result in candidates if result.metric.role == role]
        if role == "retrieval":
            of_role = _suitable_for_retrieval(of_role, shape)
        elif shape.has_long_references:
            of_role = [result for result in of_role if result.metric.signal != "short_answer"]
        if of_role:
            chosen.append(max(of_role, key=_preference))
    return (chosen or _without_roles(candidates, shape))[:MAX_PRIMARY_METRICS]


def _preference(result: Result) -> tuple[bool, bool, bool, int]:
    """People come before a judge, and a judge before a metric that needs neither."""
    source, metric = result.source, result.metric
    return source.from_labels, source.judge is not None, metric.headline, metric.priority


def _suitable_for_retrieval(results: Sequence[Result], shape: DataShape) -> list[Result]:
    """A user's own metrics; or else nDCG or MRR; or else any that is meant to lead a summary."""
    within_depth = [result for result in results if not _is_too_deep(result.metric, shape)]
    users_own = [r for r in within_depth if r.metric.priority >= 0 and r.metric.headline]
    mrr = [r for r in within_depth if r.metric.signal == "reciprocal_rank"]
    ndcg = [r for r in within_depth if r.metric.signal == "ndcg" and r.metric.depth in _NDCG_DEPTHS]
    deepest_ndcg = sorted(ndcg, key=lambda result: result.metric.depth or 0)[-1:]
    # MRR sees only the first gold passage, which is all there is to see where a case has one.
    by_rank = (deepest_ndcg or mrr) if shape.has_several_gold_passages else (mrr or deepest_ndcg)
    if users_own or by_rank:
        return users_own or by_rank
    return [r for r in within_depth if r.metric.headline or r.metric.signal or r.metric.depth]


def _is_too_deep(metric: Metric, shape: DataShape) -> bool:
    return (metric.depth or 0) > shape.depth


def _without_roles(results: Sequence[Result], shape: DataShape) -> list[Result]:
    """What leads a run that has no suitable metric of any role: whatever else measures quality."""
    quality = [result for result in results if result.metric.role != "resource"]
    quality.sort(key=lambda result: _is_too_deep(result.metric, shape))
    return [result for result in quality if result.metric.headline] or quality
