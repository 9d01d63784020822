"""Reading the current comments. Each is read from its label, where it was written."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, select

from ragjury._records.review import ADJUDICATION, Comment, CommentKind, Queue
from ragjury._records.rubric import Rubric
from ragjury._records.run import RunInfo
from ragjury._store.bulk import batches, digest
from ragjury._store.database import Transaction
from ragjury._store.review import themes
from ragjury._store.review.labels import is_latest, is_picked, run_of, with_labels
from ragjury._store.review.queues import list_queues
from ragjury._store.schema import judgments, queue_items, queues, reviewers, to_json
from ragjury._store.windows import within


class ReviewedAnswer(NamedTuple):
    """A run's answer, and an item whose comments are about it: its own, or one that it reuses."""

    item_id: int
    output_id: int
    is_picked: bool
    queue_id: int


def reviewed_answers(tx: Transaction, run: RunInfo) -> list[ReviewedAnswer]:
    """The items whose comments are about a run's answers, if they have a label or a comment.

    A comment on a pair does not say which side it means, and a passage may be several runs'.
    """
    says_something = (judgments.c.state == "given") | (judgments.c.comment != "")
    query = (
        select(judgments.c.item_id, queue_items.c.output_id, is_picked(run.id), queues.c.id)
        .select_from(with_labels().join(queues, queues.c.id == queue_items.c.queue_id))
        .where(queues.c.mode == "answers", run_of(queue_items.c.output_id) == run.id)
        .where(within(run, queue_items.c.output_id))
        .where(is_latest(), judgments.c.state != "withdrawn", says_something)
        .distinct()
        .order_by(judgments.c.item_id)
    )
    return [ReviewedAnswer(*row) for row in tx.execute(query)]


def everywhere(tx: Transaction) -> list[Comment]:
    """The comments of all queues, oldest first."""
    return _load(tx)


def of_queue(tx: Transaction, queue: Queue) -> list[Comment]:
    """The comments of a queue, oldest first."""
    return _load(tx, queue_items.c.queue_id == queue.id)


def of_items(tx: Transaction, item_ids: Iterable[int]) -> list[Comment]:
    """The comments on these items, each item's oldest first."""
    return [
        comment
        for batch in batches(dict.fromkeys(item_ids))
        for comment in _load(tx, judgments.c.item_id.in_(batch))
    ]


def _load(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Comment]:
    queue_by_id = {queue.id: queue for queue in list_queues(tx)}
    asking_for_text = [
        queue.id
        for queue in queue_by_id.values()
        if any(criterion.type == "comment" for criterion in queue.rubric.criteria)
    ]
    query = (
        select(*judgments.c["id", "item_id", "reviewer_id", "kind", "state", "answers", "comment"])
        .add_columns(reviewers.c.name, reviewers.c.is_model, queue_items.c.queue_id)
        .select_from(judgments.join(reviewers).join(queue_items))
        .where((judgments.c.comment != "") | queue_items.c.queue_id.in_(asking_for_text))
        .where(queue_items.c.queue_id.in_(queue_by_id))
        .where(is_latest(), judgments.c.state != "withdrawn", *conditions)
        .order_by(judgments.c.id)
    )
    comments = [
        comment
        for row in tx.execute(query)
        for comment in _comments_of(row, queue_by_id[row.queue_id])
    ]
    placements = themes.placements(tx, (comment.key for comment in comments))
    return [replace(comment, placement=placements.get(comment.key)) for comment in comments]


def _comments_of(row: Row[Any], queue: Queue) -> Iterator[Comment]:
    texts: list[tuple[str, str | None, str]] = [(str(row.id), None, row.comment)]
    for position, criterion in enumerate(queue.rubric.criteria, 1):
        if criterion.type == "comment":
            answer = row.answers.get(criterion.name) or ""
            texts.append((f"{row.id}.{position}", criterion.name, answer))
    for number, criterion_name, written in texts:
        if text := written.strip():
            yield Comment(
                number=number,
                key=theme_key(row.item_id, row.reviewer_id, row.kind, criterion_name, text),
                queue=queue.name,
                item_id=row.item_id,
                reviewer=row.name,
                by_model=row.is_model,
                kind=_kind_of(row),
                criterion=criterion_name,
                text=text,
                has_full_marks=_has_full_marks(queue.rubric, row.answers),
                placement=None,
            )


def theme_key(item_id: int, reviewer_id: int, kind: str, criterion: str | None, text: str) -> str:
    """What a comment's theme is stored under."""
    return digest(to_json([item_id, reviewer_id, kind, criterion, text]))


def _kind_of(row: Row[Any]) -> CommentKind:
    if row.kind == ADJUDICATION:
        return "adjudication"
    return "skip" if row.state == "skipped" else "label"


def _has_full_marks(rubric: Rubric, answers: Mapping[str, Any]) -> bool:
    are_best = []
    for criterion in rubric.criteria:
        if criterion.type in ("scale", "yes_no") and criterion.name in answers:
            choose = max if criterion.higher_is_better else min
            are_best.append(answers[criterion.name] == choose(criterion.points or (False, True)))
    return bool(are_best) and all(are_best)
