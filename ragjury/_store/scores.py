"""A run's metrics, their scores and their aggregates.

A score's reason, spans and claims are its "note". Equal notes of one batch are stored once, under
the first output that has them, and each score's `note_of` names that output.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    Subquery,
    Text,
    and_,
    delete,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from ragjury._records.declarations import (
    claim_from_row,
    claim_to_row,
    metric_from,
    with_implied_role,
)
from ragjury._records.metric import (
    Aggregate,
    Claim,
    Metric,
    Score,
    Span,
    Status,
)
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store.blocks.storage import forget_metric
from ragjury._store.bulk import batches, insert_rows, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review import labels
from ragjury._store.schema import aggregates, run_metrics, score_notes, scores, to_json
from ragjury._store.upkeep import sweeping
from ragjury._store.windows import within
from ragjury._yes_no import SPELLINGS

_NOTE_OF_SCORE = and_(
    score_notes.c.run_metric_id == scores.c.run_metric_id,
    score_notes.c.output_id == scores.c.note_of,
)
_METRICS = (
    select(*run_metrics.c["id", "run_id", "declaration", "fingerprint", "settings"], aggregates)
    .outerjoin(aggregates)
    .order_by(run_metrics.c.id)
)


class MetricRows(NamedTuple):
    """One metric's scores on a batch, as rows of the tables `scores` and `score_notes`."""

    scores: list[tuple[Any, ...]]
    notes: list[tuple[Any, ...]]

    def has(self, status: str) -> bool:
        """Whether any of the scores has this status."""
        return any(row_status == status for _, _, row_status, _, _ in self.scores)


# A batch's rows, by metric id.
ScoreRows = dict[int, MetricRows]


def list_metrics(tx: Transaction, run_id: int) -> list[RunMetric]:
    """List a run's computed metrics, in the order in which they were added."""
    return metrics_by_run(tx, [run_id])[run_id]


def metrics_by_run(tx: Transaction, run_ids: Sequence[int]) -> dict[int, list[RunMetric]]:
    """List the computed metrics of several runs at once, by the run's id."""
    by_run: dict[int, list[RunMetric]] = {run_id: [] for run_id in run_ids}
    for batch in batches(run_ids):
        for row in plain_rows(tx, _METRICS.where(run_metrics.c.run_id.in_(batch))):
            metric_id, run_id, declaration, fingerprint, settings, aggregate_key, *stored = row
            value, low, high, scored, skipped, errors, cases, units, is_outdated = stored
            aggregate = None
            # The key of `aggregates` is NULL for an unfinished metric.
            if aggregate_key:
                aggregate = Aggregate(
                    value,
                    low,
                    high,
                    scored,
                    skipped,
                    errors,
                    distinct_cases=cases or 0,
                    units=units or 0,
                )
            metric = RunMetric(
                metric_id,
                _declared_metric(declaration),
                fingerprint,
                aggregate,
                judge=_judge_model(settings),
                judge_version=_judge_version(settings),
                is_aggregate_outdated=bool(is_outdated),
                is_blend=_is_blend(settings),
            )
            by_run[run_id].append(metric)
    return by_run


# Hundreds of runs share a few dozen declarations and settings, so each text is parsed once.
@lru_cache(maxsize=2_000)
def _declared_metric(declaration: str) -> Metric:
    return with_implied_role(metric_from(json.loads(declaration)))


@lru_cache(maxsize=2_000)
def _judge_model(settings: str) -> str | None:
    model: str | None = json.loads(settings).get("judge_model")
    return model


@lru_cache(maxsize=2_000)
def _judge_version(settings: str) -> tuple[str, int] | None:
    values = json.loads(settings)
    is_named = {"judge_name", "judge_version", "of_pairs"} <= values.keys()
    return (values["judge_name"], values["judge_version"]) if is_named else None


@lru_cache(maxsize=2_000)
def _is_blend(settings: str) -> bool:
    return "blend_digest" in json.loads(settings)


def planned_ids(tx: Transaction, run_id: int) -> set[int]:
    """Return the ids of a run's metrics, finished or not."""
    return set(tx.scalars(select(run_metrics.c.id).where(run_metrics.c.run_id == run_id)))


def settings_of(tx: Transaction, run_id: int) -> dict[str, dict[str, Any]]:
    """Return the settings that a run's metrics were scored with, by metric name."""
    query = select(*run_metrics.c["name", "settings"]).where(run_metrics.c.run_id == run_id)
    return dict(tx.execute(query).all())


def add_metric(
    tx: Transaction, run_id: int, metric: Metric, fingerprint: str, settings: Mapping[str, Any]
) -> None:
    """Add a metric to a run, with every case pending.

    It replaces any metric of the same name, and deletes that one's scores.
    """
    remove_metric(tx, run_id, metric.name)
    row = {
        "run_id": run_id,
        "name": metric.name,
        "fingerprint": fingerprint,
        "declaration": asdict(metric),
        "settings": settings,
    }
    tx.execute(insert(run_metrics), row)


def update_declaration(tx: Transaction, metric_id: int, metric: Metric) -> None:
    """Replace a metric's declaration, and keep its scores."""
    tx.execute(update(run_metrics).filter_by(id=metric_id).values(declaration=asdict(metric)))


def remove_metric(tx: Transaction, run_id: int, name: str) -> None:
    """Delete a metric from a run, with its scores."""
    sweeping.delete_metric(tx, run_id, name)


def forget_errors(tx: Transaction, metric_id: int) -> None:
    """Make the cases that ended in an error pending again."""
    failed = and_(scores.c.run_metric_id == metric_id, scores.c.status == "error")
    tx.execute(
        delete(score_notes).where(
            score_notes.c.run_metric_id == metric_id,
            score_notes.c.output_id.in_(select(scores.c.output_id).where(failed)),
        )
    )
    if tx.execute(delete(scores).where(failed)).rowcount:
        forget_metric(tx, metric_id)
    tx.execute(delete(aggregates).where(aggregates.c.run_metric_id == metric_id))


def already_scored(
    tx: Transaction, metric_ids: Sequence[int], output_ids: Sequence[int]
) -> dict[int, set[int]]:
    """Return those of the outputs that have a score, by metric id."""
    scored: dict[int, set[int]] = defaultdict(set)
    if not output_ids:
        return scored
    query = select(*scores.c["run_metric_id", "output_id"]).where(
        scores.c.run_metric_id.in_(metric_ids),
        scores.c.output_id.between(min(output_ids), max(output_ids)),
    )
    # Mostly their whole range has none, which is seen without looking up each score.
    if tx.execute(query.limit(1)).first():
        for metric_id, output_id in tx.execute(query.where(scores.c.output_id.in_(output_ids))):
            scored[metric_id].add(output_id)
    return scored


def rows_of(metric_id: int, by_output: Mapping[int, Score]) -> MetricRows:
    """Turn one metric's scores on a batch, given by output id, into the rows that store them."""
    rows = MetricRows([], [])
    first_output_by_note: dict[tuple[object, ...], int] = {}
    for output_id, (value, reason, spans, status, claims) in by_output.items():
        note_of = None
        if reason or spans or claims:
            claim_rows = tuple(map(claim_to_row, claims)) if claims else ()
            note = status, reason, tuple(spans), claim_rows
            note_of = first_output_by_note.setdefault(note, output_id)
            if note_of == output_id:
                spans_json = to_json(spans) if spans else None
                claims_json = to_json(claim_rows) if claims else None
                rows.notes.append((metric_id, output_id, reason, spans_json, claims_json))
        rows.scores.append((metric_id, output_id, status, value, note_of))
    return rows


def insert_new(tx: Transaction, by_metric: ScoreRows) -> None:
    """Store scores, less those that are there already: a second process may be scoring the run."""
    output_ids = {row[1] for rows in by_metric.values() for row in rows.scores}
    scored = already_scored(tx, list(by_metric), list(output_ids))
    new = [_without(rows, scored[metric_id]) for metric_id, rows in by_metric.items()]
    if erased := marks.erased_outputs(tx, output_ids):
        new = [_without_notes_on(rows, erased) for rows in new]
    insert_rows(tx, scores, scores.c.keys(), chain.from_iterable(rows.scores for rows in new))
    note_rows = chain.from_iterable(rows.notes for rows in new)
    insert_rows(tx, score_notes, score_notes.c.keys(), note_rows)


def _without(rows: MetricRows, output_ids: set[int]) -> MetricRows:
    """Leave out some outputs' scores, and file each note under the first output that remains."""
    if not output_ids:
        return rows
    notes = {output_id: note for _, output_id, *note in rows.notes}
    kept = MetricRows([], [])
    new_note_of: dict[int, int] = {}
    for metric_id, output_id, status, value, note_of in rows.scores:
        if output_id in output_ids:
            continue
        if note_of is not None and note_of not in new_note_of:
            new_note_of[note_of] = output_id
            kept.notes.append((metric_id, output_id, *notes[note_of]))
        kept.scores.append((metric_id, output_id, status, value, new_note_of.get(note_of)))
    return kept


def _without_notes_on(rows: MetricRows, output_ids: set[int]) -> MetricRows:
    """Keep only the values of these outputs' scores. They may have been erased while scored."""
    others = _without(rows, output_ids)
    bare = [(*row[:-1], None) for row in rows.scores if row[1] in output_ids]
    return MetricRows(others.scores + bare, others.notes)


def save_aggregate(tx: Transaction, metric_id: int, aggregate: Aggregate) -> None:
    """Store a metric's aggregate, which marks the metric as finished."""
    numbers = {name: value for name, value in asdict(aggregate).items() if name in aggregates.c}
    tx.execute(delete(aggregates).where(aggregates.c.run_metric_id == metric_id))
    tx.execute(insert(aggregates), numbers | {"run_metric_id": metric_id})


def values_query(run: RunInfo, metric: RunMetric) -> Subquery:
    """Return the query for a metric's rows of `output_id`, `status` and `value`.

    It serves both a computed metric and one that comes from people's labels.
    """
    if metric.from_labels:
        final = labels.final_labels(run.id, metric)
        query = select(final.c.output_id, literal("ok").label("status"), final.c.value)
    else:
        query = select(*scores.c["output_id", "status", "value"]).filter_by(run_metric_id=metric.id)
    return query.where(within(run, query.selected_columns.output_id)).subquery()


def values(tx: Transaction, run: RunInfo, metric: RunMetric) -> dict[int, float | str]:
    """Return each output's value by its id, or its status where it has no value."""
    return _values_by_output(tx, select(values_query(run, metric)))


def values_on(tx: Transaction, metric_id: int, output_ids: Sequence[int]) -> dict[int, float | str]:
    """Return what `values` does, for a computed metric and only some outputs."""
    query = select(*scores.c["output_id", "status", "value"]).filter_by(run_metric_id=metric_id)
    return _values_by_output(tx, query.where(scores.c.output_id.in_(output_ids)))


def _values_by_output(tx: Transaction, query: Select[Any, Any, Any]) -> dict[int, float | str]:
    rows = plain_rows(tx, query)
    return {output_id: status if value is None else value for output_id, status, value in rows}


def count(tx: Transaction, run: RunInfo, metric: RunMetric) -> int:
    """Count the outputs that have a score on the metric, whatever its status."""
    return tx.execute(select(func.count()).select_from(values_query(run, metric))).scalar_one()


def between(metric_id: int, first: int, last: int) -> Subquery:
    """Return the query for a computed metric's rows, as in `values_query`, on a span of outputs."""
    query = select(*scores.c["output_id", "status", "value"]).filter_by(run_metric_id=metric_id)
    return query.where(scores.c.output_id.between(first, last)).subquery()


def count_between(tx: Transaction, metric_id: int, first: int, last: int) -> int:
    """Count a computed metric's scores on a span of output ids."""
    rows = between(metric_id, first, last)
    return tx.execute(select(func.count()).select_from(rows)).scalar_one()


def by_claims(tx: Transaction, metric_id: int) -> list[tuple[list[Claim], list[int]]]:
    """Group the outputs that have a value by their claims, as pairs of claims and output ids."""
    ids_by_claims_json = defaultdict(list)
    for claims_json, output_id in tx.execute(
        select(score_notes.c.claims.cast(Text), scores.c.output_id)
        .select_from(scores.outerjoin(score_notes, _NOTE_OF_SCORE))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == "ok")
    ):
        ids_by_claims_json[claims_json or "[]"].append(output_id)
    return [
        ([claim_from_row(row) for row in json.loads(claims_json)], output_ids)
        for claims_json, output_ids in sorted(ids_by_claims_json.items())
    ]


def with_verdicts(metric_id: int, verdicts: Sequence[tuple[str, str]]) -> Select[Any]:
    """Return the query for the outputs whose claims include each (class, verdict) pair.

    A pair with an empty class asks for the outputs that have no claim with that verdict.
    """
    # A claim is stored as a JSON array that starts with its class and its verdict.
    claims_json = func.coalesce(score_notes.c.claims.cast(Text), "")

    def contains(fragment: str) -> ColumnElement[bool]:
        # LIKE would ignore letter case on SQLite.
        return func.replace(claims_json, fragment, "") != claims_json

    def matches(class_name: str, verdict: str) -> ColumnElement[bool]:
        if not class_name:
            return ~contains(f',"{verdict}",')
        spellings = SPELLINGS.get(class_name, [class_name])
        return or_(*(contains(f'[{to_json(spelling)},"{verdict}",') for spelling in spellings))

    return (
        select(scores.c.output_id)
        .select_from(scores.outerjoin(score_notes, _NOTE_OF_SCORE))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == "ok")
        .where(*(matches(class_name, verdict) for class_name, verdict in verdicts))
    )


def load_scores(
    tx: Transaction, run_id: int, metrics: Sequence[RunMetric], output_ids: Sequence[int]
) -> dict[int, dict[str, Score]]:
    """Load scores with their reasons and evidence, by output id and then by metric name."""
    by_output: dict[int, dict[str, Score]] = {output_id: {} for output_id in output_ids}
    for metric in metrics:
        for batch in batches(output_ids):
            if metric.from_labels:
                loaded = _scores_from_labels(tx, run_id, metric, batch)
            else:
                loaded = _computed_scores(tx, metric, batch)
            for output_id, score in loaded:
                by_output[output_id][metric.name] = score
    return by_output


def _computed_scores(
    tx: Transaction, metric: RunMetric, output_ids: list[int]
) -> Iterator[tuple[int, Score]]:
    for output_id, status, value, reason, span_rows, claim_rows in tx.execute(
        select(
            *scores.c["output_id", "status", "value"], *score_notes.c["reason", "spans", "claims"]
        )
        .outerjoin(score_notes, _NOTE_OF_SCORE)
        .where(scores.c.run_metric_id == metric.id, scores.c.output_id.in_(output_ids))
    ):
        spans = [Span(*row) for row in span_rows or ()]
        claims = [claim_from_row(row) for row in claim_rows or ()]
        yield output_id, Score(value, reason or "", spans, status, claims)


def _scores_from_labels(
    tx: Transaction, run_id: int, metric: RunMetric, output_ids: list[int]
) -> Iterator[tuple[int, Score]]:
    final = labels.final_labels(run_id, metric)
    for row in tx.execute(select(final).where(final.c.output_id.in_(output_ids))):
        reason = labels.explain(row.is_adjudicated, row.labels, metric, row.is_reused)
        yield row.output_id, Score(row.value, reason)


def sole_reason(tx: Transaction, metric_id: int, status: Status) -> str | None:
    """Return the reason of the scores with this status, if they all have the same one.

    This is faster than `commonest_reason`, because it goes through only the notes, which are few.
    """
    status_of_note = select(scores.c.status).where(
        scores.c.run_metric_id == metric_id, scores.c.output_id == score_notes.c.output_id
    )
    query = (
        select(score_notes.c.reason)
        .filter_by(run_metric_id=metric_id)
        .where(status_of_note.scalar_subquery() == status)
    )
    reasons = tx.scalars(query.distinct().limit(2)).all()
    return reasons[0] if len(reasons) == 1 else None


def commonest_reason(tx: Transaction, metric_id: int, status: Status) -> tuple[str, int]:
    """Return the commonest reason among the scores with this status, and how many have it."""
    commonest = tx.execute(
        select(score_notes.c.reason, func.count())
        .select_from(scores.outerjoin(score_notes, _NOTE_OF_SCORE))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == status)
        .group_by(score_notes.c.reason)
        .order_by(func.count().desc(), score_notes.c.reason)
        .limit(1)
    ).first()
    if commonest is None:
        return "", 0
    reason, count = commonest
    return reason or "", count
