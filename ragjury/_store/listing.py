"""Searching, filtering, ordering and paging a run's cases, all in SQL."""

from typing import Any

from sqlalchemy import ColumnElement, Select, func, or_, select

from ragjury._records.run import UNTAGGED, CaseFilter, RunInfo, RunMetric
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.labels import is_latest
from ragjury._store.schema import (
    cases,
    judgment_values,
    judgments,
    outputs,
    queue_items,
    slice_members,
    slices,
)
from ragjury._store.scores import values_query, with_verdicts
from ragjury._store.windows import outputs_of


def containing(
    tx: Transaction, search: str, *texts: ColumnElement[Any]
) -> list[ColumnElement[bool]]:
    """Every word is in one of the texts. The database lowers both sides, by its own rules."""

    def holds(text: ColumnElement[Any], word: str) -> ColumnElement[bool]:
        # Lowering is slow. It is not needed for a word with no case, and SQLite ignores ASCII's.
        cased = [letter for letter in word if letter.lower() != letter.upper()]
        is_plain = not cased or (tx.dialect.name == "sqlite" and all(map(str.isascii, cased)))
        return (text.contains if is_plain else text.icontains)(word, autoescape=True)

    return [or_(*(holds(text, word) for text in texts)) for word in search.split()]


def _matching(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, wanted: CaseFilter
) -> tuple[Select[Any], list[ColumnElement[Any]]]:
    """The query for the matching outputs' ids, and their order."""
    query = select(outputs.c.id).where(outputs_of(run))
    order: list[ColumnElement[Any]] = [outputs.c.id]
    if wanted.search.strip():
        texts = (cases.c.key, cases.c.question, outputs.c.answer, outputs.c.error)
        query = query.join(cases).where(*containing(tx, wanted.search, *texts))
    if wanted.tag is not None and wanted.value is not None:
        tagged = (
            select(slice_members.c.output_id)
            .join(slices)
            .where(slices.c.run_id == run.id, slices.c.tag == wanted.tag)
        )
        in_slice = outputs.c.id.in_(tagged.where(slices.c.value == wanted.value))
        query = query.where(
            in_slice | outputs.c.id.not_in(tagged) if wanted.value == UNTAGGED else in_slice
        )
    if wanted.only == "failed":
        query = query.where(outputs.c.error.is_not(None))
    elif wanted.only in ("rated", "unrated"):
        labelled = queue_items.join(judgments).join(judgment_values)
        rated = outputs.c.id.in_(
            select(queue_items.c.output_id).select_from(labelled).where(is_latest())
        )
        query = query.where(rated if wanted.only == "rated" else ~rated)

    if metric:
        score = values_query(run, metric)
        query = query.outerjoin(score, score.c.output_id == outputs.c.id)
        ascending = metric.metric.higher_is_better != wanted.best_first
        order.insert(0, (score.c.value.asc() if ascending else score.c.value.desc()).nulls_last())
        if wanted.only in ("skipped", "error"):
            query = query.where(score.c.status == wanted.only)
        if wanted.verdicts:
            query = query.where(outputs.c.id.in_(with_verdicts(metric.id, wanted.verdicts)))
    return query, order


def count_matching(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, wanted: CaseFilter
) -> int:
    if not wanted.narrows:
        return run.cases
    needs_scores = wanted.verdicts or wanted.only in ("skipped", "error")
    query, _ = _matching(tx, run, metric if needs_scores else None, wanted)
    return tx.execute(select(func.count()).select_from(query.subquery())).scalar_one()


def matching_outputs(
    tx: Transaction,
    run: RunInfo,
    metric: RunMetric | None,
    wanted: CaseFilter,
    *,
    offset: int = 0,
    limit: int | None = None,
) -> list[int]:
    query, order = _matching(tx, run, metric, wanted)
    return list(tx.scalars(query.order_by(*order).offset(offset).limit(limit)))


def around(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, wanted: CaseFilter, output_id: int
) -> tuple[int | None, int | None, int | None]:
    """An output's place in the list, from 1, and the outputs before and after it."""
    query, order = _matching(tx, run, metric, wanted)
    beside = (step(outputs.c.id).over(order_by=order) for step in (func.lag, func.lead))
    ranked = query.add_columns(func.row_number().over(order_by=order), *beside).subquery()
    row = tx.execute(select(ranked).where(ranked.c.id == output_id)).first()
    return (row[1], row[2], row[3]) if row else (None, None, None)


def keys_of(tx: Transaction, output_ids: list[int]) -> list[str]:
    """The outputs' case ids, in the same order."""
    query = select(outputs.c.id, cases.c.key).join(cases)
    keys = {
        output_id: key
        for batch in batches(output_ids)
        for output_id, key in tx.execute(query.where(outputs.c.id.in_(batch)))
    }
    return [keys[output_id] for output_id in output_ids]
