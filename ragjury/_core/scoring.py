"""Scoring a stored run, in batches that each commit. Resuming scores whatever has no row."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from ragjury._core.applying import apply
from ragjury._core.catalog import Offer, Wanted, available, choose
from ragjury._core.results import aggregate
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, quote, some
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import runs, scores
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction

# Told how many cases are done, and of how many.
Progress = Callable[[int, int], None]

BATCH = 1_000


def score_run(
    workspace: Workspace, run: RunInfo, wanted: Wanted = None, progress: Progress | None = None
) -> list[str]:
    """Add metrics; with none named, finish what is unfinished, or else add the quick ones."""
    notes = []
    if not wanted:
        with workspace.read() as tx:
            unfinished = [m.name for m in scores.list_metrics(tx, run.id) if m.aggregate is None]
        wanted = available(workspace.settings, run.columns, unfinished)
        if orphans := [name for name in unfinished if name not in wanted]:
            notes.append(f"No evaluator here can finish {some(orphans)}. Hand it to `Run.score`.")
    offers = choose(workspace.settings, run.columns, wanted)
    with workspace.write() as tx:
        if replaced := plan(tx, run.id, offers):
            notes.append(f"Scored again, with a changed version or settings: {some(replaced)}.")
    finish(workspace, run, offers, progress)
    return notes


def plan(tx: Transaction, run_id: int, offers: Sequence[Offer]) -> list[str]:
    """Record what is to be scored, errors included. Returns the metrics that were replaced."""
    runs.touch(tx, run_id)
    stored = {metric.name: metric for metric in scores.list_metrics(tx, run_id)}
    replaced = []
    for offer in offers:
        old = stored.get(offer.metric.name)
        if old is None or old.fingerprint != offer.fingerprint:
            scores.add_metric(tx, run_id, offer.metric, offer.fingerprint, offer.settings)
            replaced += [old.name] if old else []
        elif old.aggregate is None or old.aggregate.errors:
            scores.forget_errors(tx, old.id)
    return replaced


def finish(
    workspace: Workspace, run: RunInfo, offers: Sequence[Offer], progress: Progress | None = None
) -> None:
    by_identity = {(offer.metric.name, offer.fingerprint): offer for offer in offers}
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run.id)
        unfinished = [
            metric
            for metric in scores.list_metrics(tx, run.id)
            if metric.aggregate is None and (metric.name, metric.fingerprint) in by_identity
        ]
    pending = {metric.id: by_identity[metric.name, metric.fingerprint] for metric in unfinished}
    if not pending:
        return
    done = 0
    for batch in batches(output_ids, BATCH):
        _score_batch(workspace, run, pending, batch)
        done += len(batch)
        if progress:
            progress(done, len(output_ids))
    for metric in unfinished:
        with workspace.write() as tx:
            _claim(tx, run, [metric.id])
            values = scores.values(tx, run.id, metric)
            # Short only if another scorer has just cleared the errors to try them again.
            if len(values) == run.cases:
                scores.save_aggregate(tx, metric.id, aggregate(metric, values.values(), run.cases))


def _score_batch(
    workspace: Workspace, run: RunInfo, pending: Mapping[int, Offer], batch: list[int]
) -> None:
    where = list(pending), batch[0], batch[-1]
    with workspace.read() as tx:
        done = scores.already_scored(tx, *where)
        cases = runs.load_cases(tx, [o for o in batch if any(o not in done[m] for m in pending)])
    if not cases:
        return
    computed = _compute(pending, cases, done, run)
    with workspace.write() as tx:
        _claim(tx, run, list(pending))
        done = scores.already_scored(tx, *where)  # again: a second scorer may be at work
        new = {
            metric_id: {o: score for o, score in by_output.items() if o not in done[metric_id]}
            for metric_id, by_output in computed.items()
        }
        scores.insert_scores(tx, new)


def _compute(
    pending: Mapping[int, Offer], cases: dict[int, Case], done: dict[int, set[int]], run: RunInfo
) -> dict[int, dict[int, Score]]:
    by_evaluator: dict[int, dict[int, Offer]] = defaultdict(dict)
    for metric_id, offer in pending.items():
        by_evaluator[id(offer.evaluator)][metric_id] = offer
    computed = {}
    for group in by_evaluator.values():
        todo = [o for o in cases if any(o not in done[metric_id] for metric_id in group)]
        evaluator = next(iter(group.values())).evaluator
        metrics = [offer.metric for offer in group.values()]
        results = apply(evaluator, metrics, [cases[o] for o in todo], run.columns)
        for metric_id, metric in zip(group, metrics, strict=True):
            computed[metric_id] = {o: r[metric.name] for o, r in zip(todo, results, strict=True)}
    return computed


def _claim(tx: Transaction, run: RunInfo, metric_ids: list[int]) -> None:
    runs.touch(tx, run.id)
    if not set(metric_ids) <= {metric.id for metric in scores.list_metrics(tx, run.id)}:
        raise InputError(f"{quote(run.name)} was deleted or rescored while it was being scored.")
