"""Computing the metrics that need no judge, and storing scores, in batches that each commit."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import load_score_vector
from ragjury._features.scoring import all_cores
from ragjury._features.scoring.batches import BatchScorer, ScoredBatch, Unscored
from ragjury._features.scoring.composite import PARTS, Combination
from ragjury._features.scoring.options import ScoringOptions
from ragjury._features.scoring.registry import BoundMetric
from ragjury._formatting import short_repr
from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.job import ProgressCallback
from ragjury._records.metric import Aggregate, Metric, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import columns, runs, scores
from ragjury._store.blocks import packing, storage
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction

# A small run's metrics are aggregated together, because a commit for each would take most of the
# time. A large run's are aggregated one by one, so that the lock is held briefly.
_SCORES_PER_COMMIT = 5_000
_COMBINED_PER_COMMIT = 1_000


def unfinished_metrics(
    workspace: Workspace, run: RunInfo, metrics: Sequence[BoundMetric]
) -> list[RunMetric]:
    """Find the run's records of these metrics, where they still lack scores."""
    planned = {(metric.name, metric.fingerprint) for metric in metrics}
    with workspace.read() as tx:
        stored = scores.list_metrics(tx, run.id)
    return [m for m in stored if m.aggregate is None and (m.name, m.fingerprint) in planned]


def compute(
    workspace: Workspace,
    run: RunInfo,
    metrics: Sequence[BoundMetric],
    options: ScoringOptions,
    progress: ProgressCallback,
    case_at: Callable[[int], Case] | None = None,
    only: list[int] | None = None,
) -> None:
    """Compute and store the missing scores of local metrics.

    `case_at` gives a case by its position in the run, which saves reading it back. `only` has
    the ids of the outputs to score, if those are not all.
    """
    run_metrics = unfinished_metrics(workspace, run, metrics)
    if not run_metrics:
        return
    scorer = _batch_scorer(run, metrics, run_metrics)
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run) if only is None else only
    unscored = Unscored(workspace, [metric.id for metric in run_metrics], output_ids, case_at)
    total = len(output_ids)
    stored = 0

    def report() -> None:
        progress(stored + unscored.skipped, total)

    # Closing it stops the workers at once, also after an error or Ctrl+C.
    with closing(_scored(workspace, run, options, scorer, unscored, report)) as scored:
        for batch, rows in scored:
            with workspace.write() as tx:
                _store_rows(tx, run, rows)
            stored += len(batch.cases)
            report()
    progress(total, total)
    save_aggregates(workspace, run, run_metrics)


def _scored(
    workspace: Workspace,
    run: RunInfo,
    options: ScoringOptions,
    scorer: BatchScorer,
    unscored: Unscored,
    tick: Callable[[], None],
) -> Generator[ScoredBatch, None, None]:
    """Score the batches where the options or the settings ask for it, or else on all cores."""
    settings = workspace.settings
    scheduler = options.scheduler
    # A stream's few new records are not worth the trip to the settings' scheduler.
    if not (options.workers or scheduler or run.is_stream):
        scheduler = settings.scheduler
    if scheduler:
        from ragjury._features.scoring import cluster

        with cluster.connected(scheduler) as connection:
            yield from connection.score(scorer, unscored, tick)
    elif options.workers == 1:
        yield from all_cores.score_here(scorer, unscored)
    elif options.workers:
        yield from all_cores.score_on_workers(scorer, unscored, options.workers, tick)
    else:
        yield from all_cores.AllCores(scorer, unscored, settings.max_workers).score(tick)


def compute_combination(workspace: Workspace, run: RunInfo, bound_metric: BoundMetric) -> None:
    """Compute and store the composite or a blend, on the cases that have all its parts by now."""
    evaluator = bound_metric.evaluator
    assert isinstance(evaluator, Combination)
    run_metrics = unfinished_metrics(workspace, run, [bound_metric])
    if not run_metrics:
        return
    run_metric = run_metrics[0]
    part_fingerprints = bound_metric.extra_settings[PARTS]
    with workspace.read() as tx:
        all_output_ids = runs.output_ids(tx, run)
    for output_ids in batches(all_output_ids, _COMBINED_PER_COMMIT):
        with workspace.write() as tx:
            values_by_part = {
                part.metric: scores.values_on(tx, part.id, output_ids)
                for part in scores.list_metrics(tx, run.id)
                if part_fingerprints.get(part.name) == part.fingerprint
            }
            if len(values_by_part) < len(part_fingerprints):
                raise InputError(f"A part of {run_metric.name} was rescored meanwhile. Try again.")
            combined = {}
            for output_id in output_ids:
                if all(output_id in values for values in values_by_part.values()):
                    parts = {part: values[output_id] for part, values in values_by_part.items()}
                    combined[output_id] = evaluator.combine(parts)
            store_scores(tx, run, {run_metric.id: combined})
    save_aggregates(workspace, run, [run_metric])


def store_scores(
    tx: Transaction, run: RunInfo, by_metric: Mapping[int, Mapping[int, Score]]
) -> None:
    """Store new scores, given by metric id and output id."""
    _store_rows(tx, run, {key: scores.rows_of(key, new) for key, new in by_metric.items()})


def _store_rows(tx: Transaction, run: RunInfo, rows: scores.ScoreRows) -> None:
    _lock_run(tx, run, list(rows))
    scores.insert_new(tx, rows)


def save_aggregates(workspace: Workspace, run: RunInfo, metrics: Sequence[RunMetric]) -> None:
    """Store the aggregate and the packed scores of each metric that has a score on every case."""
    if run.is_stream:
        return  # A stream grows, so its metrics are never finished.
    _pack_cases(workspace, run)
    for group in batches(metrics, max(1, _SCORES_PER_COMMIT // max(1, run.cases))):
        # These are computed before the lock is taken, and again only if scores changed meanwhile.
        with workspace.read() as tx:
            revision = runs.revision(tx, run.id) or 0
            results = [_aggregate_and_pack(tx, run, metric) for metric in group]
        with workspace.write() as tx:
            _lock_run(tx, run, [metric.id for metric in group])
            # Taking the lock has itself added one to the revision.
            if runs.revision(tx, run.id) != revision + 1:
                results = [_aggregate_and_pack(tx, run, metric) for metric in group]
            for metric, (aggregate, packed) in zip(group, results, strict=True):
                if not aggregate.pending:
                    scores.save_aggregate(tx, metric.id, aggregate)
                    columns.save(tx, metric.id, packed)


def _pack_cases(workspace: Workspace, run: RunInfo) -> None:
    """Pack which case each output of a large run answers, so that runs are paired quickly."""
    is_left = run.cases >= storage.BLOCK_SIZE
    while is_left:
        with workspace.write() as tx:
            is_left = packing.pack_cases(tx, run.id)


def pack_older_metrics(workspace: Workspace, run: RunInfo) -> None:
    """Pack the scores of metrics that an earlier release finished, which otherwise read slowly."""
    with workspace.read() as tx:
        finished = [metric for metric in scores.list_metrics(tx, run.id) if metric.aggregate]
        unpacked = [metric for metric in finished if not columns.is_packed(tx, metric.id)]
    save_aggregates(workspace, run, unpacked)


def _batch_scorer(
    run: RunInfo, metrics: Sequence[BoundMetric], run_metrics: Sequence[RunMetric]
) -> BatchScorer:
    """Group the run's metrics by evaluator, so that each evaluator sees a case once."""
    evaluators = {metric.name: metric.evaluator for metric in metrics}
    groups: dict[int, tuple[Evaluator, dict[int, Metric]]] = {}
    for run_metric in run_metrics:
        evaluator = evaluators[run_metric.name]
        _, metrics_by_id = groups.setdefault(id(evaluator), (evaluator, {}))
        metrics_by_id[run_metric.id] = run_metric.metric
    return BatchScorer(list(groups.values()), run.columns)


def _aggregate_and_pack(
    tx: Transaction, run: RunInfo, metric: RunMetric
) -> tuple[Aggregate, dict[str, object]]:
    score_vector = load_score_vector(tx, run, metric)
    return score_vector.aggregate(), columns.pack(score_vector.column)


def _lock_run(tx: Transaction, run: RunInfo, metric_ids: list[int]) -> None:
    """Lock the run by raising its revision, and check that it still has these metrics."""
    runs.touch(tx, run.id)
    if not set(metric_ids) <= scores.planned_ids(tx, run.id):
        raise InputError(
            f"{short_repr(run.name)} was deleted or rescored while it was being scored."
        )
