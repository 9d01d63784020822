"""Working out the metrics that need no judge, in batches that each commit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import load_score_vector
from ragjury._features.scoring.apply import Task, Work
from ragjury._features.scoring.composite import PARTS, Composite
from ragjury._features.scoring.registry import BoundMetric
from ragjury._formatting import short_repr
from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.job import ProgressCallback
from ragjury._records.metric import Aggregate, Metric, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import columns, runs, scores
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction

if TYPE_CHECKING:
    from ragjury._features.scoring.cluster import Cluster


BATCH, _LEAST_SPREAD = 1_000, 10


def unfinished(
    workspace: Workspace, run: RunInfo, offers: Sequence[BoundMetric]
) -> list[RunMetric]:
    wanted = {(offer.metric.name, offer.fingerprint) for offer in offers}
    with workspace.read() as tx:
        stored = scores.list_metrics(tx, run.id)
    return [m for m in stored if m.aggregate is None and (m.name, m.fingerprint) in wanted]


def compute(
    workspace: Workspace,
    run: RunInfo,
    offers: Sequence[BoundMetric],
    progress: ProgressCallback,
    at_hand: Callable[[int], Case] | None = None,
    cluster: "Cluster | None" = None,
) -> None:
    """`at_hand` gives a case by its place in the run, where that saves reading it back."""
    if not (metrics := unfinished(workspace, run, offers)):
        return
    by_name = {offer.metric.name: offer.evaluator for offer in offers}
    groups: dict[int, tuple[Evaluator, dict[int, Metric]]] = {}
    for metric in metrics:
        evaluator = by_name[metric.name]
        groups.setdefault(id(evaluator), (evaluator, {}))[1][metric.id] = metric.metric
    work, metric_ids = Work(list(groups.values()), run.columns), [metric.id for metric in metrics]
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run)
    finished = 0

    def tasks(size: int) -> Iterator[Task]:
        nonlocal finished
        for number, batch in enumerate(batches(output_ids, size)):
            with workspace.read() as tx:
                done = scores.already_scored(tx, metric_ids, batch)
                whole = set.intersection(*(done[metric_id] for metric_id in metric_ids))
                todo = {o: place for place, o in enumerate(batch, number * size) if o not in whole}
                cases = {o: at_hand(p) for o, p in todo.items()} if at_hand else None
                cases = runs.load_cases(tx, list(todo)) if cases is None else cases
            finished += len(whole)
            if cases:
                yield Task(cases, done)

    if cluster:
        # Several batches a worker, so that a slow or dead one holds little up.
        size = min(max(len(output_ids) // (8 * max(cluster.size, 1)), _LEAST_SPREAD), BATCH)
        worked = cluster.work(work, tasks(size), lambda: progress(finished, len(output_ids)))
    else:
        worked = ((task, work.on(task)) for task in tasks(BATCH))
    for task, found in worked:
        with workspace.write() as tx:
            store(tx, run, found)
        finished += len(task.cases)
        progress(finished, len(output_ids))
    progress(len(output_ids), len(output_ids))
    close(workspace, run, metrics)


def close(workspace: Workspace, run: RunInfo, metrics: Sequence[RunMetric]) -> None:
    """Store the aggregates of those that have a score on every case."""
    for metric in () if run.is_stream else metrics:
        # Worked out before the lock is taken, and again only if scores have changed meanwhile.
        with workspace.read() as tx:
            seen, (aggregate, packed) = runs.revision(tx, run.id), _summed_up(tx, run, metric)
        with workspace.write() as tx:
            _claim(tx, run, [metric.id])
            if runs.revision(tx, run.id) != (seen or 0) + 1:
                aggregate, packed = _summed_up(tx, run, metric)
            if not aggregate.pending:
                scores.save_aggregate(tx, metric.id, aggregate)
                columns.save(tx, metric.id, packed)


def pack_older(workspace: Workspace, run: RunInfo) -> None:
    """Metrics that an earlier release finished have no packed copy, and read slowly."""
    with workspace.read() as tx:
        finished = [metric for metric in scores.list_metrics(tx, run.id) if metric.aggregate]
        lacking = [metric for metric in finished if not columns.is_packed(tx, metric.id)]
    close(workspace, run, lacking)


def _summed_up(
    tx: Transaction, run: RunInfo, metric: RunMetric
) -> tuple[Aggregate, dict[str, object]]:
    sample = load_score_vector(tx, run, metric)
    return sample.aggregate(), columns.pack(sample.column)


def combine(workspace: Workspace, run: RunInfo, offer: BoundMetric) -> None:
    """The composite, on the cases that have all its parts by now."""
    assert isinstance(offer.evaluator, Composite)
    for metric in unfinished(workspace, run, [offer]):
        with workspace.write() as tx:
            parts = {
                part.metric: scores.values(tx, run, part)
                for part in scores.list_metrics(tx, run.id)
                if offer.rests_on[PARTS].get(part.name) == part.fingerprint
            }
            if len(parts) < len(offer.evaluator.weights):
                raise InputError(f"A part of {metric.name} was rescored meanwhile. Ask again.")
            for batch in batches(runs.output_ids(tx, run), BATCH):
                combined = {
                    o: offer.evaluator.combine({part: found[o] for part, found in parts.items()})
                    for o in batch
                    if all(o in found for found in parts.values())
                }
                store(tx, run, {metric.id: combined})
        close(workspace, run, [metric])


def store(tx: Transaction, run: RunInfo, by_metric: Mapping[int, Mapping[int, Score]]) -> None:
    """`by_metric` maps a metric's id to its scores by output id."""
    _claim(tx, run, list(by_metric))
    output_ids = list({output_id for found in by_metric.values() for output_id in found})
    done = scores.already_scored(tx, list(by_metric), output_ids)  # a second scorer may be at work
    new = {
        metric_id: {o: score for o, score in found.items() if o not in done[metric_id]}
        for metric_id, found in by_metric.items()
    }
    scores.insert_scores(tx, new)


def _claim(tx: Transaction, run: RunInfo, metric_ids: list[int]) -> None:
    runs.touch(tx, run.id)
    if not set(metric_ids) <= scores.planned_ids(tx, run.id):
        raise InputError(
            f"{short_repr(run.name)} was deleted or rescored while it was being scored."
        )
