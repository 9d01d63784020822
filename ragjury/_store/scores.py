"""A run's metrics, their scores and their aggregates."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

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
from ragjury._store import labels
from ragjury._store.bulk import batches, insert_rows, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import aggregates, run_metrics, score_notes, scores, to_json
from ragjury._store.windows import within
from ragjury._yes_no import SPELLINGS

_NOTED = and_(
    score_notes.c.run_metric_id == scores.c.run_metric_id,
    score_notes.c.output_id == scores.c.note_of,
)


def list_metrics(tx: Transaction, run_id: int) -> list[RunMetric]:
    """The computed metrics, in the order in which they were added."""
    rows = tx.execute(
        select(*run_metrics.c["id", "declaration", "fingerprint", "settings"], aggregates)
        .outerjoin(aggregates)
        .where(run_metrics.c.run_id == run_id)
        .order_by(run_metrics.c.id)
    )
    return [
        RunMetric(
            metric_id,
            with_implied_role(metric_from(declaration)),
            fingerprint,
            Aggregate(*numbers) if finished else None,
            judge=settings.get("judge_model"),
        )
        for metric_id, declaration, fingerprint, settings, finished, *numbers in rows
    ]


def planned_ids(tx: Transaction, run_id: int) -> set[int]:
    return set(tx.scalars(select(run_metrics.c.id).where(run_metrics.c.run_id == run_id)))


def settings_of(tx: Transaction, run_id: int) -> dict[str, dict[str, Any]]:
    """By metric name."""
    query = select(*run_metrics.c["name", "settings"]).where(run_metrics.c.run_id == run_id)
    return dict(tx.execute(query).all())


def add_metric(
    tx: Transaction, run_id: int, metric: Metric, fingerprint: str, settings: Mapping[str, Any]
) -> None:
    """Plan a metric. One of the same name goes, with its scores."""
    remove_metric(tx, run_id, metric.name)
    tx.execute(
        insert(run_metrics)
        .values(run_id=run_id, name=metric.name, fingerprint=fingerprint)
        .values(declaration=asdict(metric), settings=settings)
    )


def remove_metric(tx: Transaction, run_id: int, name: str) -> None:
    tx.execute(delete(run_metrics).filter_by(run_id=run_id, name=name))


def forget_errors(tx: Transaction, metric_id: int) -> None:
    """Make the cases that ended in an error pending again."""
    failed = and_(scores.c.run_metric_id == metric_id, scores.c.status == "error")
    tx.execute(
        delete(score_notes).where(
            score_notes.c.run_metric_id == metric_id,
            score_notes.c.output_id.in_(select(scores.c.output_id).where(failed)),
        )
    )
    tx.execute(delete(scores).where(failed))
    tx.execute(delete(aggregates).where(aggregates.c.run_metric_id == metric_id))


def already_scored(
    tx: Transaction, metric_ids: Sequence[int], output_ids: Sequence[int]
) -> dict[int, set[int]]:
    """For each metric, those of the outputs that have a score."""
    done = defaultdict(set)
    for metric_id, output_id in tx.execute(
        select(*scores.c["run_metric_id", "output_id"]).where(
            scores.c.run_metric_id.in_(metric_ids), scores.c.output_id.in_(output_ids)
        )
    ):
        done[metric_id].add(output_id)
    return done


def insert_scores(tx: Transaction, by_metric: Mapping[int, Mapping[int, Score]]) -> None:
    """`by_metric` maps a metric's id to its scores by output id."""
    rows, notes = [], []
    for metric_id, by_output in by_metric.items():
        filed_under: dict[tuple[object, ...], int] = {}
        for output_id, score in by_output.items():
            note_of = None
            value, reason, spans, status, claims = score
            if reason or spans or claims:
                claim_rows = tuple(map(claim_to_row, claims))
                note = status, reason, tuple(spans), claim_rows
                note_of = filed_under.setdefault(note, output_id)
                if note_of == output_id:
                    evidence = (to_json(part) if part else None for part in (spans, claim_rows))
                    notes.append((metric_id, output_id, reason, *evidence))
            rows.append((metric_id, output_id, status, value, note_of))
    insert_rows(tx, scores, scores.c.keys(), rows)
    insert_rows(tx, score_notes, score_notes.c.keys(), notes)


def save_aggregate(tx: Transaction, metric_id: int, aggregate: Aggregate) -> None:
    numbers = {name: value for name, value in asdict(aggregate).items() if name in aggregates.c}
    tx.execute(delete(aggregates).where(aggregates.c.run_metric_id == metric_id))
    tx.execute(insert(aggregates).values(run_metric_id=metric_id, **numbers))


def values_query(run: RunInfo, metric: RunMetric) -> Subquery:
    """Rows of `output_id, status, value`, for a computed metric and for people's labels alike."""
    if metric.from_labels:
        final = labels.final_labels(run.id, metric)
        query = select(final.c.output_id, literal("ok").label("status"), final.c.value)
    else:
        query = select(*scores.c["output_id", "status", "value"]).filter_by(run_metric_id=metric.id)
    return query.where(within(run, query.selected_columns.output_id)).subquery()


def values(tx: Transaction, run: RunInfo, metric: RunMetric) -> dict[int, float | str]:
    """By output id: the value, or the status where there is none."""
    rows = plain_rows(tx, select(values_query(run, metric)))
    return {output_id: status if value is None else value for output_id, status, value in rows}


def by_claims(tx: Transaction, metric_id: int) -> list[tuple[list[Claim], list[int]]]:
    """The scored outputs, grouped by their claims."""
    grouped = defaultdict(list)
    for text, output_id in tx.execute(
        select(score_notes.c.claims.cast(Text), scores.c.output_id)
        .select_from(scores.outerjoin(score_notes, _NOTED))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == "ok")
    ):
        grouped[text or "[]"].append(output_id)
    return [
        ([claim_from_row(c) for c in json.loads(text)], ids)
        for text, ids in sorted(grouped.items())
    ]


def with_verdicts(metric_id: int, verdicts: Sequence[tuple[str, str]]) -> Select[Any]:
    """The scored outputs that have each (class, verdict); with no class, none of that verdict."""
    claims = func.coalesce(score_notes.c.claims.cast(Text), "")

    def has(name: str, verdict: str) -> ColumnElement[bool]:
        starts = [f"[{to_json(word)}" for word in SPELLINGS.get(name, [name])] if name else [""]
        # Not LIKE, which ignores letter case on SQLite.
        return or_(*(func.replace(claims, f'{s},"{verdict}",', "") != claims for s in starts))

    return (
        select(scores.c.output_id)
        .select_from(scores.outerjoin(score_notes, _NOTED))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == "ok")
        .where(*(has(*pair) if pair[0] else ~has(*pair) for pair in verdicts))
    )


def load_scores(
    tx: Transaction, run_id: int, metrics: Sequence[RunMetric], output_ids: Sequence[int]
) -> dict[int, dict[str, Score]]:
    """By output id, then by metric name, with reasons and evidence."""
    found: dict[int, dict[str, Score]] = {output_id: {} for output_id in output_ids}
    for metric in metrics:
        for batch in batches(output_ids):
            load = _labelled if metric.from_labels else _computed
            for output_id, score in load(tx, run_id, metric, batch):
                found[output_id][metric.name] = score
    return found


def _computed(
    tx: Transaction, run_id: int, metric: RunMetric, output_ids: list[int]
) -> Iterator[tuple[int, Score]]:
    for output_id, status, value, reason, spans, claims in tx.execute(
        select(
            *scores.c["output_id", "status", "value"], *score_notes.c["reason", "spans", "claims"]
        )
        .outerjoin(score_notes, _NOTED)
        .where(scores.c.run_metric_id == metric.id, scores.c.output_id.in_(output_ids))
    ):
        marked, ruled = [Span(*s) for s in spans or ()], [claim_from_row(c) for c in claims or ()]
        yield output_id, Score(value, reason or "", marked, status, ruled)


def _labelled(
    tx: Transaction, run_id: int, metric: RunMetric, output_ids: list[int]
) -> Iterator[tuple[int, Score]]:
    final = labels.final_labels(run_id, metric)
    for row in tx.execute(select(final).where(final.c.output_id.in_(output_ids))):
        yield (
            row.output_id,
            Score(row.value, labels.explain(row.is_adjudicated, row.labels, metric)),
        )


def sole_reason(tx: Transaction, metric_id: int, status: Status) -> str | None:
    """If all the scores of that status have one. This reads only the notes, which are few."""
    its_score = (scores.c.run_metric_id == metric_id) & (
        scores.c.output_id == score_notes.c.output_id
    )
    its_status = select(scores.c.status).where(its_score).scalar_subquery()
    own = (
        select(score_notes.c.reason).filter_by(run_metric_id=metric_id).where(its_status == status)
    )
    reasons = tx.scalars(own.distinct().limit(2)).all()
    return reasons[0] if len(reasons) == 1 else None


def commonest_reason(tx: Transaction, metric_id: int, status: Status) -> tuple[str, int]:
    """Among the scores of that status; and how many cases have it."""
    reason, times = tx.execute(
        select(score_notes.c.reason, func.count())
        .select_from(scores.outerjoin(score_notes, _NOTED))
        .where(scores.c.run_metric_id == metric_id, scores.c.status == status)
        .group_by(score_notes.c.reason)
        .order_by(func.count().desc(), score_notes.c.reason)
        .limit(1)
    ).first() or ("", 0)
    return reason or "", times
