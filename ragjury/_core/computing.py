"""Working out the metrics that need no judge, in batches that each commit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from ragjury._core.applying import apply
from ragjury._core.catalog import Offer
from ragjury._core.composite import PARTS, Composite
from ragjury._core.samples import load_sample
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, quote
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import runs, scores
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction

# Told how many cases are done, and of how many.
Progress = Callable[[int, int], None]

BATCH = 1_000


def unfinished(workspace: Workspace, run: RunInfo, offers: Sequence[Offer]) -> list[RunMetric]:
    wanted = {(offer.metric.name, offer.fingerprint) for offer in offers}
    with workspace.read() as tx:
        stored = scores.list_metrics(tx, run.id)
    return [m for m in stored if m.aggregate is None and (m.name, m.fingerprint) in wanted]


def compute(
    workspace: Workspace,
    run: RunInfo,
    offers: Sequence[Offer],
    progress: Progress,
    at_hand: Callable[[int], Case] | None = None,
) -> None:
    """`at_hand` gives a case by its place in the run, where that saves reading it back."""
    if not (metrics := unfinished(workspace, run, offers)):
        return
    by_name = {offer.metric.name: offer for offer in offers}
    pending = {metric.id: by_name[metric.name] for metric in metrics}
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run)
    done = 0
    for batch in batches(output_ids, BATCH):
        known = {o: at_hand(place) for place, o in enumerate(batch, done)} if at_hand else None
        _score_batch(workspace, run, pending, batch, known)
        done += len(batch)
        progress(done, len(output_ids))
    close(workspace, run, metrics)


def close(workspace: Workspace, run: RunInfo, metrics: Sequence[RunMetric]) -> None:
    """Store the aggregates of those that have a score on every case."""
    for metric in () if run.is_stream else metrics:
        with workspace.write() as tx:
            _claim(tx, run, [metric.id])
            if not (aggregate := load_sample(tx, run, metric).aggregate()).pending:
                scores.save_aggregate(tx, metric.id, aggregate)


def combine(workspace: Workspace, run: RunInfo, offer: Offer) -> None:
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


def _score_batch(
    workspace: Workspace,
    run: RunInfo,
    pending: Mapping[int, Offer],
    batch: list[int],
    known: dict[int, Case] | None,
) -> None:
    with workspace.read() as tx:
        done = scores.already_scored(tx, list(pending), batch)
        cases = known or runs.load_cases(tx, _lacking(batch, done, pending))
    if cases:
        computed = _compute(pending, cases, done, run)
        with workspace.write() as tx:
            store(tx, run, computed)


def _lacking(outputs: Iterable[int], done: Mapping[int, set[int]], ids: Iterable[int]) -> list[int]:
    finished = set.intersection(*(done[metric_id] for metric_id in ids))
    return [output_id for output_id in outputs if output_id not in finished]


def _compute(
    pending: Mapping[int, Offer], cases: dict[int, Case], done: dict[int, set[int]], run: RunInfo
) -> dict[int, dict[int, Score]]:
    by_evaluator: dict[int, dict[int, Offer]] = defaultdict(dict)
    for metric_id, offer in pending.items():
        by_evaluator[id(offer.evaluator)][metric_id] = offer
    computed = {}
    for group in by_evaluator.values():
        todo = _lacking(cases, done, group)
        evaluator = next(iter(group.values())).evaluator
        metrics = [offer.metric for offer in group.values()]
        results = apply(evaluator, metrics, [cases[o] for o in todo], run.columns)
        for metric_id, metric in zip(group, metrics, strict=True):
            computed[metric_id] = {o: r[metric.name] for o, r in zip(todo, results, strict=True)}
    return computed


def _claim(tx: Transaction, run: RunInfo, metric_ids: list[int]) -> None:
    runs.touch(tx, run.id)
    if not set(metric_ids) <= scores.planned_ids(tx, run.id):
        raise InputError(f"{quote(run.name)} was deleted or rescored while it was being scored.")
