"""Searching, filtering, sorting and paging a run's cases, in SQL.

Where a function takes a `metric`, the cases are sorted by it, and the filter's conditions on scores
apply to it. A filter's `among` alone is applied in Python, since it may hold more ids than a
statement can.
"""

from typing import Any

from sqlalchemy import ColumnElement, Select, false, func, or_, select

from ragjury._records.run import SCORE_STATUSES, UNTAGGED, CaseFilter, RunInfo, RunMetric
from ragjury._store.bulk import batches, integer_columns, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.review.judgments import has_step_mark
from ragjury._store.review.labels import is_latest, with_labels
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
    """Return the conditions that every word of a search is in one of the texts.

    Letter case is ignored, by the database's own rules.
    """
    return [or_(*(_contains(tx, text, word) for text in texts)) for word in search.split()]


def _contains(tx: Transaction, text: ColumnElement[Any], word: str) -> ColumnElement[bool]:
    # Converting to lower case is slow, so it is left out where it would change nothing: for a word
    # without cased letters, and for ASCII letters on SQLite, whose LIKE ignores their case.
    cased_letters = "".join(letter for letter in word if letter.lower() != letter.upper())
    if not cased_letters or (tx.dialect.name == "sqlite" and cased_letters.isascii()):
        return text.contains(word, autoescape=True)
    return text.icontains(word, autoescape=True)


def _in_slice(run: RunInfo, tag: str, value: str) -> ColumnElement[bool]:
    tagged = (
        select(slice_members.c.output_id)
        .join(slices)
        .where(slices.c.run_id == run.id, slices.c.tag == tag)
    )
    has_value = outputs.c.id.in_(tagged.where(slices.c.value == value))
    if value == UNTAGGED:
        return has_value | outputs.c.id.not_in(tagged)
    return has_value


def _has_label() -> ColumnElement[bool]:
    labels = with_labels().join(judgment_values)
    return outputs.c.id.in_(select(queue_items.c.output_id).select_from(labels).where(is_latest()))


def _matching(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, case_filter: CaseFilter
) -> tuple[Select[Any], list[ColumnElement[Any]]]:
    """Return the query for the ids of the matching outputs, and the keys to sort them by."""
    query = select(outputs.c.id).where(outputs_of(run))
    if case_filter.search.strip():
        texts = (cases.c.key, cases.c.question, outputs.c.answer, outputs.c.error)
        query = query.join(cases).where(*containing(tx, case_filter.search, *texts))
    if case_filter.tag is not None and case_filter.value is not None:
        query = query.where(_in_slice(run, case_filter.tag, case_filter.value))
    if case_filter.only == "failed":
        query = query.where(outputs.c.error.is_not(None))
    elif case_filter.only == "rated":
        query = query.where(_has_label())
    elif case_filter.only == "unrated":
        query = query.where(~_has_label())
    elif case_filter.only == "marked":
        marked = select(queue_items.c.output_id).join(judgments).where(is_latest(), has_step_mark())
        query = query.where(outputs.c.id.in_(marked))
    if metric is None:
        return query, [outputs.c.id]

    score = values_query(run, metric)
    query = query.outerjoin(score, score.c.output_id == outputs.c.id)
    # A case with no row is pending; but a metric that comes from labels counts it as skipped.
    if case_filter.only == ("skipped" if metric.from_labels else "pending"):
        query = query.where(score.c.status.is_(None))
    elif case_filter.only == "pending":
        query = query.where(false())
    elif case_filter.only in SCORE_STATUSES:
        query = query.where(score.c.status == SCORE_STATUSES[case_filter.only])
    if case_filter.at_least is not None:
        query = query.where(score.c.value >= case_filter.at_least)
    if case_filter.below is not None:
        query = query.where(score.c.value < case_filter.below)
    if case_filter.verdicts:
        query = query.where(outputs.c.id.in_(with_verdicts(metric.id, case_filter.verdicts)))
    is_ascending = metric.metric.higher_is_better != case_filter.best_first
    by_value = score.c.value.asc() if is_ascending else score.c.value.desc()
    return query, [by_value.nulls_last(), outputs.c.id]


def count_matching(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, case_filter: CaseFilter
) -> int:
    """Count the cases that match a filter."""
    if not case_filter.narrows:
        return run.cases
    query, _ = _matching(tx, run, metric if case_filter.reads_scores else None, case_filter)
    if case_filter.among is not None:
        return len(case_filter.among.intersection(integer_columns(tx, query)[0].tolist()))
    return tx.execute(select(func.count()).select_from(query.subquery())).scalar_one()


def matching_outputs(
    tx: Transaction,
    run: RunInfo,
    metric: RunMetric | None,
    case_filter: CaseFilter,
    *,
    offset: int = 0,
    limit: int | None = None,
) -> list[int]:
    """Return the ids of the outputs that match a filter, sorted, or one page of them."""
    query, order = _matching(tx, run, metric, case_filter)
    query = query.order_by(*order)
    if case_filter.among is None:
        return [output_id for (output_id,) in plain_rows(tx, query.offset(offset).limit(limit))]
    among = case_filter.among
    output_ids = [output_id for (output_id,) in plain_rows(tx, query) if output_id in among]
    return output_ids[offset:][:limit]


def position_and_neighbours(
    tx: Transaction, run: RunInfo, metric: RunMetric | None, case_filter: CaseFilter, output_id: int
) -> tuple[int | None, int | None, int | None]:
    """Return an output's position in the list, from 1, and the ids of the previous and the next.

    All three are `None` if the output does not match the filter.
    """
    return neighbours_in(matching_outputs(tx, run, metric, case_filter), output_id)


def neighbours_in(
    output_ids: list[int], output_id: int
) -> tuple[int | None, int | None, int | None]:
    """Return what `position_and_neighbours` does, for a list that is already sorted."""
    padded = [None, *output_ids, None]
    if output_id not in padded:
        return None, None, None
    position = padded.index(output_id)
    return position, padded[position - 1], padded[position + 1]


def case_ids_of(tx: Transaction, output_ids: list[int]) -> list[str]:
    """Return the ids that users know the outputs' cases by, in the same order."""
    query = select(outputs.c.id, cases.c.key).join(cases)
    keys: dict[int, str] = {}
    for batch in batches(output_ids):
        keys.update(dict(tx.execute(query.where(outputs.c.id.in_(batch))).all()))
    return [keys[output_id] for output_id in output_ids]
