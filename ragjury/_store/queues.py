"""Rubrics, queues and their items."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, fields
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, insert, select, update

from ragjury._records.review import NON_RANDOM_SAMPLING, Draw, Item, Queue, QueuedAnswer
from ragjury._records.rubric import Rubric
from ragjury._store.bulk import batches, insert_rows
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.labels import run_of
from ragjury._store.schema import (
    cases,
    judgment_values,
    judgments,
    outputs,
    queue_items,
    queues,
    rubrics,
    runs,
    slots,
)

_ITEM_COLUMNS = [field.name for field in fields(Item)]
_ITS_OUTPUT = outputs.c.id == queue_items.c.output_id


def rubric_versions(tx: Transaction) -> dict[str, list[Rubric]]:
    """Each rubric's versions, from the first."""
    versions: dict[str, list[Rubric]] = {}
    for row in tx.execute(select(rubrics).order_by(rubrics.c.id)):
        versions.setdefault(row.name, []).append(Rubric.model_validate(row.definition))
    return versions


def add_rubric_version(tx: Transaction, rubric: Rubric, version: int) -> None:
    definition = rubric.model_dump(mode="json")
    tx.execute(insert(rubrics).values(name=rubric.name, version=version, definition=definition))


def list_queues(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Queue]:
    """Newest first."""
    rows = tx.execute(
        select(queues, *rubrics.c["definition", "version"])
        .join(rubrics)
        .where(*conditions)
        .order_by(queues.c.id.desc())
    )
    return [_queue_from(row) for row in rows]


def _queue_from(row: Row[Any]) -> Queue:
    draws = [Draw(**stored) for stored in row.settings.get("draws", [])]
    settings = row.settings | {"draws": draws}
    rubric = Rubric.model_validate(row.definition)
    return Queue(row.id, row.name, row.mode, rubric, row.version, **settings)


def find_queue(tx: Transaction, name: str) -> Queue | None:
    return next(iter(list_queues(tx, queues.c.name == name)), None)


def queues_of_items(tx: Transaction, item_ids: Sequence[int]) -> list[Queue]:
    theirs = select(queue_items.c.queue_id).where(queue_items.c.id.in_(item_ids))
    return list_queues(tx, queues.c.id.in_(theirs))


def add_queue(
    tx: Transaction, name: str, mode: str, rubric: tuple[str, int], **settings: object
) -> Queue:
    rubric_id = tx.scalar(select(rubrics.c.id).filter_by(name=rubric[0], version=rubric[1]))
    tx.execute(insert(queues).values(name=name, mode=mode, rubric_id=rubric_id, settings=settings))
    return list_queues(tx, queues.c.name == name)[0]


def add_draw(tx: Transaction, queue: Queue, draw: Draw) -> None:
    """Record how a batch of items came into the queue."""
    _append_to_setting(tx, queue, "draws", asdict(draw))


def add_design(tx: Transaction, queue: Queue, design: Sequence[object]) -> None:
    """Record the runs of a random sample, and the tag that it was stratified by."""
    _append_to_setting(tx, queue, "designs", design)


def _append_to_setting(tx: Transaction, queue: Queue, setting: str, entry: object) -> None:
    settings = tx.execute(select(queues.c.settings).where(queues.c.id == queue.id)).scalar_one()
    settings[setting] = [*settings.get(setting, []), entry]
    tx.execute(update(queues).where(queues.c.id == queue.id).values(settings=settings))


def lock(tx: Transaction, queue: Queue) -> None:
    """Everything that changes a queue's items, slots or judgments takes this first."""
    advisory_lock(tx, LockName.QUEUE, queue.id)


def item_ids(tx: Transaction, queue: Queue, keys: Iterable[str]) -> dict[str, int]:
    query = select(queue_items.c.key, queue_items.c.id).where(queue_items.c.queue_id == queue.id)
    return {
        row.key: row.id
        for batch in batches(keys)
        for row in tx.execute(query.where(queue_items.c.key.in_(batch)))
    }


def add_items(tx: Transaction, queue: Queue, items: Sequence[Item]) -> tuple[dict[str, int], int]:
    """Add those that the queue lacks. Returns every one's id by its key, and how many were new."""
    present = item_ids(tx, queue, {item.key for item in items})
    new = {item.key: item for item in items if item.key not in present}
    insert_rows(
        tx,
        queue_items,
        ("queue_id", *_ITEM_COLUMNS),
        ((queue.id, *astuple(i)) for i in new.values()),
    )
    return present | item_ids(tx, queue, new), len(new)


def sampled_outputs(tx: Transaction, queue: Queue) -> set[int]:
    own = select(queue_items.c.output_id).where(queue_items.c.queue_id == queue.id)
    return set(tx.scalars(own.where(queue_items.c.probability.is_not(None))))


def set_chance(
    tx: Transaction, queue: Queue, output_ids: Iterable[int], sampling: str, probability: float
) -> None:
    own = update(queue_items).where(queue_items.c.queue_id == queue.id)
    for batch in batches(output_ids):
        chosen = own.where(queue_items.c.output_id.in_(batch))
        tx.execute(chosen.values(sampling=sampling, probability=probability))


def load_items(tx: Transaction, queue: Queue, ids: Iterable[int]) -> dict[int, Item]:
    """Those of the ids that are this queue's."""
    query = select(queue_items.c.id, *queue_items.c[*_ITEM_COLUMNS])
    query = query.where(queue_items.c.queue_id == queue.id)
    return {
        item_id: Item(*values)
        for batch in batches(ids)
        for item_id, *values in tx.execute(query.where(queue_items.c.id.in_(batch)))
    }


def queued_answers(tx: Transaction, queue: Queue) -> list[QueuedAnswer]:
    rows = tx.execute(
        select(*queue_items.c["id", "output_id"], *runs.c["id", "name"], cases.c.key)
        .add_columns(*queue_items.c["sampling", "probability"], func.length(outputs.c.answer))
        .select_from(queue_items.join(outputs, _ITS_OUTPUT).join(runs).join(cases))
        .where(queue_items.c.queue_id == queue.id)
        .order_by(queue_items.c.id)
    )
    return [QueuedAnswer(*row) for row in rows]


def names_with_labels_on(tx: Transaction, run_id: int) -> list[str]:
    """The queues with a rating of the run's answers; those with the most unpicked ones first."""
    rated = queue_items.join(judgments).join(judgment_values)
    unpicked = func.count().filter(queue_items.c.sampling.not_in(NON_RANDOM_SAMPLING))
    query = select(queues.c.name).select_from(rated.join(queues))
    query = query.where(run_of(queue_items.c.output_id) == run_id)
    return list(tx.scalars(query.group_by(queues.c.name).order_by(unpicked.desc(), queues.c.name)))


def involving_run(run_id: int) -> ColumnElement[bool]:
    own = select(outputs.c.id).where(outputs.c.run_id == run_id)
    return queue_items.c.output_id.in_(own) | queue_items.c.rival_id.in_(own)


def _delete_items(tx: Transaction, which: ColumnElement[bool]) -> None:
    tx.execute(delete(slots).where(slots.c.item_id.in_(select(queue_items.c.id).where(which))))
    tx.execute(delete(queue_items).where(which))


def withdraw_run(tx: Transaction, run_id: int) -> None:
    _delete_items(tx, involving_run(run_id))


def delete_queue(tx: Transaction, queue: Queue) -> None:
    _delete_items(tx, queue_items.c.queue_id == queue.id)
    tx.execute(delete(queues).where(queues.c.id == queue.id))
