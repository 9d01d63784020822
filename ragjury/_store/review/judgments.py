"""The table `judgments`, which holds every label, skip and adjudication.

Rows are only ever added: a change of mind is a new revision. A label is *current* if it is its
reviewer's latest of its kind on the item, and was not withdrawn.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, Text, delete, func, insert, select

from ragjury._records.metric import Span
from ragjury._records.names import numbered
from ragjury._records.review import AdjudicationRequest, Label, Queue, StoredLabel
from ragjury._records.rubric import Measure
from ragjury._store.bulk import batches, insert_rows, plain_rows, time_text
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import marks
from ragjury._store.review.labels import is_latest
from ragjury._store.review.queues import answers_of_items, involving_run
from ragjury._store.schema import (
    adjudication_requests,
    judgment_values,
    judgments,
    measures,
    now,
    queue_items,
    queues,
    reviewers,
    to_json,
)

# The column `spans` also holds a label's wrong steps, each as an empty span of the field `steps.N`.
_STEP_FIELD = "steps."
_ENCODED_COLUMNS = (
    "kind",
    "state",
    "answers",
    "comment",
    "spans",
    "flagged",
    "duration_ms",
    "token",
)


def has_step_mark() -> ColumnElement[bool]:
    """The condition that a label marks a step as wrong."""
    return judgments.c.spans.cast(Text).contains(f'"{_STEP_FIELD}')


class Encoded(NamedTuple):
    """A label as it is stored: the values of its own columns, and the numbers that it gives."""

    values: tuple[Any, ...]
    numbers: Sequence[tuple[Measure, float]]


class NewRow(NamedTuple):
    """A label to store as a reviewer's revision on an item."""

    item_id: int
    reviewer_id: int
    revision: int
    label: Encoded


def encode(label: Label, numbers: Sequence[tuple[Measure, float]]) -> Encoded:
    """Prepare a label for `add_all`. It needs no database, and so no lock."""
    marks = [Span(f"{_STEP_FIELD}{number - 1}", 0, 0) for number in label.wrong_steps]
    answers, spans = to_json(dict(label.answers)), to_json([*label.spans, *marks])
    texts = label.kind, label.state, answers, label.comment, spans
    return Encoded((*texts, label.flagged, label.duration_ms, label.token), numbers)


def add(tx: Transaction, queue: Queue, item_id: int, reviewer_id: int, label: Label) -> None:
    """Store a label as the reviewer's next revision on the item, with the numbers that it gives.

    The caller holds the queue's lock, so revisions are numbered without a clash.
    """
    key = {"item_id": item_id, "reviewer_id": reviewer_id}
    last_revision = tx.scalar(select(func.max(judgments.c.revision)).filter_by(**key)) or 0
    # A preference or a passage's grade is not a score of the answer.
    numbers = queue.rubric.measured(label.answers) if queue.mode == "answers" else []
    row = NewRow(item_id, reviewer_id, last_revision + 1, encode(label, numbers))
    add_all(tx, [row], measure_ids(tx, [measure for measure, _ in numbers]))


def add_all(tx: Transaction, rows: Sequence[NewRow], ids_of_measures: Mapping[str, int]) -> None:
    """Store labels with their numbers. Nobody else may be storing these reviewers' labels."""
    last_id = tx.scalar(select(func.max(judgments.c.id))) or 0
    moment = time_text(tx, now())
    columns = ("item_id", "reviewer_id", "revision", "created_at", *_ENCODED_COLUMNS)
    insert_rows(tx, judgments, columns, ((*row[:3], moment, *row.label.values) for row in rows))
    added = select(*judgments.c["item_id", "reviewer_id", "revision", "id"])
    ids = {each[:3]: each[3] for each in plain_rows(tx, added.where(judgments.c.id > last_id))}
    values = (
        (ids[row[:3]], ids_of_measures[measure.key], value)
        for row in rows
        for measure, value in row.label.numbers
    )
    insert_rows(tx, judgment_values, ("judgment_id", "measure_id", "value"), values)


def last_revisions(tx: Transaction, queue: Queue, after_id: int = 0) -> dict[tuple[int, str], int]:
    """By item id and folded name, each reviewer's last revision among the rows after an id."""
    query = (
        select(judgments.c.item_id, reviewers.c.folded_name, judgments.c.revision)
        .select_from(judgments.join(reviewers).join(queue_items))
        .where(queue_items.c.queue_id == queue.id, judgments.c.id > after_id)
    )
    rows = plain_rows(tx, query.order_by(judgments.c.id))
    return {(item_id, name): revision for item_id, name, revision in rows}


def tally(tx: Transaction, queue: Queue, up_to_id: int | None = None) -> tuple[int, int]:
    """The number of a queue's rows, up to an id if one is given, and the last one's id."""
    query = select(func.count(), func.max(judgments.c.id)).select_from(judgments.join(queue_items))
    if up_to_id is not None:
        query = query.where(judgments.c.id <= up_to_id)
    count, last_id = tx.execute(query.where(queue_items.c.queue_id == queue.id)).one()
    return count, last_id or 0


def measure_ids(tx: Transaction, needed: Sequence[Measure]) -> dict[str, int]:
    """The id of every measure by its key, after adding those of `needed` that are new."""
    ids_by_key = select(measures.c.key, measures.c.id)
    ids = dict(tx.execute(ids_by_key).all())
    if all(measure.key in ids for measure in needed):
        return ids
    advisory_lock(tx, LockName.MEASURES)
    for measure in needed:
        _add_measure_if_new(tx, measure)
    return dict(tx.execute(ids_by_key).all())


def _add_measure_if_new(tx: Transaction, measure: Measure) -> None:
    keys_by_name = dict(tx.execute(select(measures.c.name, measures.c.key)).all())
    if measure.key in keys_by_name.values():
        return
    # The first wording keeps the plain name, so a name never changes its meaning.
    free_name = next(n for n in numbered(measure.metric.name, "_") if n not in keys_by_name)
    tx.execute(
        insert(measures).values(
            key=measure.key,
            name=free_name,
            by_majority=measure.by_majority,
            declaration=asdict(replace(measure.metric, name=free_name)),
        )
    )


def measure_names(tx: Transaction) -> dict[str, str]:
    """The stored name of every labelled measure by its key, the first labelled first."""
    return dict(tx.execute(select(measures.c.key, measures.c.name).order_by(measures.c.id)).all())


def stored_tokens(tx: Transaction, tokens: Sequence[str]) -> set[str]:
    """Those of the tokens whose labels are stored already."""
    return set(tx.scalars(select(judgments.c.token).where(judgments.c.token.in_(tokens))))


def _current_labels(*conditions: ColumnElement[bool]) -> Select[Any]:
    return (
        select(judgments, reviewers.c.is_model)
        .add_columns(reviewers.c.name.label("reviewer"), queues.c.name.label("queue"))
        .select_from(judgments.join(reviewers).join(queue_items).join(queues))
        .where(is_latest(), judgments.c.state != "withdrawn", *conditions)
    )


def _stored_label(row: Row[Any]) -> StoredLabel:
    columns = row._mapping
    values = {field.name: columns[field.name] for field in fields(Label) if field.name in columns}
    spans = [Span(*span) for span in row.spans]
    marks = [span for span in spans if span.field.startswith(_STEP_FIELD)]
    values["spans"] = [span for span in spans if span not in marks]
    values["wrong_steps"] = tuple(int(span.field.removeprefix(_STEP_FIELD)) + 1 for span in marks)
    return StoredLabel(
        item_id=row.item_id,
        queue=row.queue,
        reviewer=row.reviewer,
        by_model=row.is_model,
        revision=row.revision,
        created_at=row.created_at,
        label=Label(**values),
    )


def of_answer(tx: Transaction, output_id: int) -> list[StoredLabel]:
    """The current labels and adjudications of one answer, from every queue, oldest first.

    Those that carried over to it come without their comments, which stay where they were written.
    """
    own = answers_of_items(tx, queue_items.c.output_id == output_id)
    source_ids = [answer.source_id for answer in own if answer.source_id]
    sources = {
        each.item_id: each for each in answers_of_items(tx, queue_items.c.id.in_(source_ids))
    }
    query = _current_labels(
        queue_items.c.id.in_([*sources, *(answer.item_id for answer in own)]),
        queues.c.mode == "answers",
        judgments.c.state == "given",
    )
    labels = []
    for stored in map(_stored_label, tx.execute(query.order_by(judgments.c.id))):
        if source := sources.get(stored.item_id):
            stored = replace(stored, label=replace(stored.label, comment=""), reused_from=source)
        labels.append(stored)
    return labels


def labelled_items(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of a queue's items that anyone has ever labelled or skipped."""
    query = select(judgments.c.item_id).join(queue_items).where(queue_items.c.queue_id == queue.id)
    return set(tx.scalars(query))


def of_queue(tx: Transaction, queue: Queue) -> list[StoredLabel]:
    """The current labels, skips and adjudications of a queue, oldest first."""
    query = _current_labels(queues.c.id == queue.id).order_by(judgments.c.id)
    return [_stored_label(row) for row in tx.execute(query)]


def of_items(tx: Transaction, item_ids: Iterable[int]) -> list[StoredLabel]:
    """The current labels, skips and adjudications of these items, each item's oldest first."""
    query = _current_labels().order_by(judgments.c.id)
    return [
        _stored_label(row)
        for batch in batches(item_ids)
        for row in tx.execute(query.where(judgments.c.item_id.in_(batch)))
    ]


def skips_by(tx: Transaction, queue: Queue, reviewer_id: int) -> list[StoredLabel]:
    """One reviewer's current skips in a queue, oldest first."""
    query = _current_labels(
        queues.c.id == queue.id,
        judgments.c.reviewer_id == reviewer_id,
        judgments.c.state == "skipped",
    )
    return [_stored_label(row) for row in tx.execute(query.order_by(judgments.c.id))]


def of_reviewer(
    tx: Transaction, queue: Queue, reviewer_id: int, offset: int, limit: int
) -> list[StoredLabel]:
    """A page of one reviewer's current labels and skips in a queue, newest first."""
    query = _current_labels(
        queues.c.id == queue.id, judgments.c.reviewer_id == reviewer_id, judgments.c.kind == "label"
    )
    page = query.order_by(judgments.c.id.desc()).offset(offset).limit(limit)
    return [_stored_label(row) for row in tx.execute(page)]


def add_adjudication_request(
    tx: Transaction, item_id: int, reason: str, author: str | None
) -> None:
    """Record that someone asks for an item's adjudication."""
    if marks.erased_items(tx, [item_id]):
        reason = ""
    tx.execute(insert(adjudication_requests).values(item_id=item_id, reason=reason, author=author))


def withdraw_adjudication_requests(tx: Transaction, item_id: int) -> None:
    """Remove the requests for an item's adjudication."""
    tx.execute(delete(adjudication_requests).filter_by(item_id=item_id))


def adjudication_requests_of(tx: Transaction, queue: Queue) -> list[AdjudicationRequest]:
    """The requests for an adjudication in a queue, oldest first."""
    columns = adjudication_requests.c["item_id", "reason", "author", "created_at"]
    query = select(*columns).join(queue_items).where(queue_items.c.queue_id == queue.id)
    return [
        AdjudicationRequest(*row) for row in tx.execute(query.order_by(adjudication_requests.c.id))
    ]


def count_for_run(tx: Transaction, run_id: int) -> int:
    """The number of labels ever given on a run's outputs, old revisions included."""
    return _count(tx, involving_run(run_id))


def count_for_queue(tx: Transaction, queue: Queue) -> int:
    """The number of labels ever given in a queue, old revisions included."""
    return _count(tx, queue_items.c.queue_id == queue.id)


def _count(tx: Transaction, condition: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(judgments.join(queue_items))
    return tx.execute(query.where(condition)).scalar_one()
