"""Stored rubrics, queues and their items."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Row,
    delete,
    exists,
    false,
    func,
    insert,
    literal,
    select,
    update,
)

from ragjury._records.review import (
    NON_RANDOM_SAMPLING,
    Draw,
    Item,
    Queue,
    QueuedAnswer,
    QueueState,
    SamplingMethod,
)
from ragjury._records.rubric import Rubric
from ragjury._store.bulk import among, batches, insert_rows, integer_columns, plain_rows
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import marks
from ragjury._store.review.labels import run_of, with_labels
from ragjury._store.schema import (
    cases,
    judgment_values,
    outputs,
    queue_items,
    queues,
    reassignments,
    reused_labels,
    rubrics,
    runs,
    slots,
)

_ITEM_COLUMNS = [field.name for field in fields(Item)]
# For more, it is quicker to read all of a queue's keys.
_MAX_KEYS_TO_LOOK_UP = 5_000
# Reviewers share this many locks in a queue, since PostgreSQL has room for only a few thousand.
_REVIEWER_LOCKS = 512


def rubric_versions(tx: Transaction) -> dict[str, list[Rubric]]:
    """Each stored rubric's versions by its name, from the first."""
    versions: dict[str, list[Rubric]] = {}
    for row in tx.execute(select(rubrics).order_by(rubrics.c.id)):
        versions.setdefault(row.name, []).append(Rubric.model_validate(row.definition))
    return versions


def add_rubric_version(tx: Transaction, rubric: Rubric, version: int) -> None:
    """Store a rubric under this version number."""
    definition = rubric.model_dump(mode="json")
    tx.execute(insert(rubrics).values(name=rubric.name, version=version, definition=definition))


def list_queues(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Queue]:
    """The queues that meet the conditions, newest first."""
    rows = tx.execute(
        select(queues, rubrics.c.definition, rubrics.c.version)
        .join(rubrics)
        .where(*conditions)
        .order_by(queues.c.id.desc())
    )
    return [_queue_from(row) for row in rows]


def _queue_from(row: Row[Any]) -> Queue:
    draws = [Draw(**stored) for stored in row.settings.get("draws", [])]
    settings = row.settings | {"draws": draws}
    rubric = Rubric.model_validate(row.definition)
    state: QueueState = "open"
    if row.archived_at:
        state = "archived"
    elif row.closed_at:
        state = "closed"
    return Queue(row.id, row.name, row.mode, rubric, row.version, state=state, **settings)


def find_queue(tx: Transaction, name: str) -> Queue | None:
    """The queue with exactly this name, if there is one."""
    matching = list_queues(tx, queues.c.name == name)
    return matching[0] if matching else None


def queues_of_items(tx: Transaction, item_ids: Sequence[int]) -> list[Queue]:
    """The queues that hold any of these items."""
    queue_ids = select(queue_items.c.queue_id).where(queue_items.c.id.in_(item_ids))
    return list_queues(tx, queues.c.id.in_(queue_ids))


def add_queue(
    tx: Transaction,
    name: str,
    mode: str,
    rubric_name: str,
    rubric_version: int,
    *,
    show_scores: bool,
    pair: Sequence[str],
    dataset: str | None,
) -> Queue:
    """Store an empty queue that uses a stored version of a rubric."""
    rubric_id = tx.scalar(select(rubrics.c.id).filter_by(name=rubric_name, version=rubric_version))
    settings: dict[str, Any] = {"show_scores": show_scores}
    if pair:
        settings["pair"] = list(pair)
    if dataset:
        settings["dataset"] = dataset
    tx.execute(insert(queues).values(name=name, mode=mode, rubric_id=rubric_id, settings=settings))
    return list_queues(tx, queues.c.name == name)[0]


def set_time(
    tx: Transaction,
    queue: Queue,
    column: Literal["closed_at", "archived_at"],
    moment: datetime | None,
) -> None:
    """Record when a queue was closed or archived, or with `None` that it no longer is."""
    tx.execute(update(queues).where(queues.c.id == queue.id).values({column: moment}))


def add_draw(tx: Transaction, queue: Queue, draw: Draw) -> None:
    """Record how a batch of items came into the queue."""
    _append_to_setting(tx, queue, "draws", asdict(draw))


def add_design(tx: Transaction, queue: Queue, design: Sequence[object]) -> None:
    """Record the runs of a random sample, and the tag that it was stratified by."""
    _append_to_setting(tx, queue, "designs", design)


def set_plan(
    tx: Transaction, queue: Queue, criterion: str, looks: Sequence[int], metrics: Sequence[str]
) -> None:
    """Record how a queue's question is decided: by what, when, and with which metrics' help."""
    settings = tx.execute(select(queues.c.settings).filter_by(id=queue.id)).scalar_one()
    settings |= {
        "planned_criterion": criterion,
        "planned_looks": list(looks),
        "planned_metrics": list(metrics),
    }
    tx.execute(update(queues).filter_by(id=queue.id).values(settings=settings))


def _append_to_setting(tx: Transaction, queue: Queue, setting: str, entry: object) -> None:
    settings = tx.execute(select(queues.c.settings).where(queues.c.id == queue.id)).scalar_one()
    settings.setdefault(setting, []).append(entry)
    tx.execute(update(queues).where(queues.c.id == queue.id).values(settings=settings))


def rename_run(tx: Transaction, old: str, new: str) -> None:
    """Let the queues' pairs, draws and sampling designs follow a run's new name."""

    def renamed(names: Sequence[str]) -> list[str]:
        return [new if name == old else name for name in names]

    for queue in lock_all(tx):
        query = select(queues.c.settings).filter_by(id=queue.id)
        settings = tx.execute(query).scalar_one()
        if "pair" in settings:
            settings["pair"] = renamed(settings["pair"])
        for draw in settings.get("draws", ()):
            draw["runs"] = renamed(draw.get("runs", ()))
        for design in settings.get("designs", ()):
            design[0] = sorted(renamed(design[0]))
        tx.execute(update(queues).filter_by(id=queue.id).values(settings=settings))


def lock_all(tx: Transaction, run_id: int | None = None) -> list[Queue]:
    """Lock every queue, in the order of their ids, and return them.

    No queue can be created meanwhile, and one that is being created is waited for. With a
    run's id, reviewers can go on saving in the queues that have no item of that run.
    """
    advisory_lock(tx, LockName.QUEUES)
    oldest_first = list_queues(tx)[::-1]
    # Saves go on while a large addition to any of them is waited for.
    for queue in oldest_first:
        lock_items(tx, queue)
    if tx.dialect.name != "postgresql":
        return oldest_first
    affected = None if run_id is None else waiting_items(tx, run_id)
    for queue in oldest_first:
        if affected is None or queue.name in affected:
            lock_slots(tx, queue)
    return oldest_first


# A queue has three locks, which are taken in the order of the next three functions. A large
# addition holds the last only for its last step, so on PostgreSQL it does not hold up saves.


def lock_items(tx: Transaction, queue: Queue) -> None:
    """Keep everyone else from changing a queue's items or settings. Reviewers can still save."""
    advisory_lock(tx, LockName.QUEUE_ITEMS, queue.id)


def lock_reviewers(tx: Transaction, queue: Queue, names: Iterable[str]) -> None:
    """Keep everyone else from storing labels in a queue under these names."""
    groups = {zlib.crc32(tidied.casefold().encode()) % _REVIEWER_LOCKS for tidied in names}
    for group in sorted(groups):
        advisory_lock(tx, LockName.QUEUE_REVIEWERS, queue.id * _REVIEWER_LOCKS + group)


def lock_slots(tx: Transaction, queue: Queue) -> None:
    """Keep everyone else from leasing or labelling a queue's items."""
    advisory_lock(tx, LockName.QUEUE, queue.id)


def lock(tx: Transaction, queue: Queue) -> None:
    """Lock a queue against every other change."""
    lock_items(tx, queue)
    lock_slots(tx, queue)


def lock_for_saving(tx: Transaction, involved: Iterable[Queue], reviewer: str) -> None:
    """Lock queues for one reviewer's labels and leases, on items that they have already."""
    # Everyone locks queues in the order of their ids, which rules out a deadlock.
    in_order = sorted(involved, key=lambda queue: queue.id)
    for queue in in_order:
        lock_reviewers(tx, queue, [reviewer])
    for queue in in_order:
        lock_slots(tx, queue)


def count_items(tx: Transaction, queue: Queue) -> int:
    """The number of a queue's items, shown or not."""
    return tx.execute(select(func.count()).where(queue_items.c.queue_id == queue.id)).scalar_one()


def item_ids(tx: Transaction, queue: Queue, keys: Iterable[str]) -> dict[str, int]:
    """The ids of the queue's items that have these keys, by key."""
    query = select(queue_items.c.key, queue_items.c.id).where(queue_items.c.queue_id == queue.id)
    wanted = set(keys)
    if len(wanted) <= _MAX_KEYS_TO_LOOK_UP:
        query = query.where(queue_items.c.key.in_(wanted))
    return {key: item_id for key, item_id in plain_rows(tx, query) if key in wanted}


def add_items(tx: Transaction, queue: Queue, items: Sequence[Item]) -> tuple[dict[str, int], int]:
    """Add the items that the queue lacks. Returns each item's id by key, and how many were new."""
    present_ids = item_ids(tx, queue, (item.key for item in items))
    new_items = {item.key: item for item in items if item.key not in present_ids}
    values_of = attrgetter(*_ITEM_COLUMNS)
    last_id = tx.scalar(select(func.max(queue_items.c.id))) or 0
    rows = ((queue.id, *values_of(item)) for item in new_items.values())
    insert_rows(tx, queue_items, ("queue_id", *_ITEM_COLUMNS), rows)
    added = select(queue_items.c.id).where(queue_items.c.id > last_id)
    # Ids rise in the order of the rows, and nobody else is adding to this queue.
    (new_ids,) = integer_columns(tx, added.where(queue_items.c.queue_id + 0 == queue.id))
    return present_ids | dict(zip(new_items, sorted(new_ids.tolist()), strict=True)), len(new_items)


def sampled_outputs(tx: Transaction, queue: Queue) -> set[int]:
    """The ids of the outputs that came into the queue by random sampling."""
    query = select(queue_items.c.output_id).where(
        queue_items.c.queue_id == queue.id, queue_items.c.probability.is_not(None)
    )
    return set(integer_columns(tx, query)[0].tolist())


def items_of_run(tx: Transaction, queue: Queue, run_id: int) -> set[int]:
    """The ids of a queue's items that show a run's answer first."""
    is_of_run = run_of(queue_items.c.output_id) == run_id
    query = select(queue_items.c.id).where(queue_items.c.queue_id == queue.id, is_of_run)
    return set(integer_columns(tx, query)[0].tolist())


def set_probability(
    tx: Transaction,
    queue: Queue,
    output_ids: Iterable[int],
    sampling: SamplingMethod,
    probability: float | None,
) -> None:
    """Record the sampling method and the inclusion probability of these outputs' items."""
    # Adding 0 keeps a database from the queue's index, and so from reading all its items each time.
    is_in_queue = queue_items.c.queue_id + 0 == queue.id
    chosen = update(queue_items).where(among(tx, queue_items.c.output_id, output_ids), is_in_queue)
    tx.execute(chosen.values(sampling=sampling, probability=probability))


def load_items(tx: Transaction, queue: Queue, ids: Iterable[int]) -> dict[int, Item]:
    """The items with these ids, by id. An id of another queue is left out."""
    query = select(queue_items.c.id, *queue_items.c[*_ITEM_COLUMNS])
    query = query.where(queue_items.c.queue_id == queue.id)
    return {
        item_id: Item(*values)
        for batch in batches(ids)
        for item_id, *values in tx.execute(query.where(queue_items.c.id.in_(batch)))
    }


def queued_answers(tx: Transaction, queue: Queue) -> list[QueuedAnswer]:
    """For each item of the queue, in order: its answer's run and case, and how it was sampled."""
    return answers_of_items(tx, queue_items.c.queue_id == queue.id)


def answers_of_items(tx: Transaction, condition: ColumnElement[bool]) -> list[QueuedAnswer]:
    """The same, for the items that meet a condition."""
    with_outputs = queue_items.join(outputs, outputs.c.id == queue_items.c.output_id)
    rows = tx.execute(
        select(
            queue_items.c.id,
            queue_items.c.output_id,
            runs.c.id,
            runs.c.name,
            cases.c.key,
            queue_items.c.sampling,
            queue_items.c.probability,
            func.length(outputs.c.answer),
            reused_labels.c.source_id,
        )
        .select_from(with_outputs.join(runs).join(cases))
        .outerjoin(reused_labels, reused_labels.c.item_id == queue_items.c.id)
        .where(condition)
        .order_by(queue_items.c.id)
    )
    return [QueuedAnswer(*row) for row in rows]


def names_with_labels_on(tx: Transaction, run_id: int) -> list[str]:
    """The names of the queues that have labels on a run's answers.

    The queue with the most labels that may represent the run comes first.
    """
    representative_labels = func.count().filter(queue_items.c.sampling.not_in(NON_RANDOM_SAMPLING))
    query = (
        select(queues.c.name)
        .select_from(with_labels().join(judgment_values).join(queues))
        .where(run_of(queue_items.c.output_id) == run_id)
        .group_by(queues.c.name)
        .order_by(representative_labels.desc(), queues.c.name)
    )
    return list(tx.scalars(query))


def with_answers_of(tx: Transaction, run_id: int) -> list[Queue]:
    """The queues of answers that hold any of a run's, newest first."""
    holding = select(queue_items.c.queue_id).where(run_of(queue_items.c.output_id) == run_id)
    return list_queues(tx, queues.c.mode == "answers", queues.c.id.in_(holding))


def involving_run(run_id: int) -> ColumnElement[bool]:
    """The condition that an item shows an output of this run, on either side of a pair."""
    output_ids = select(outputs.c.id).where(outputs.c.run_id == run_id)
    return queue_items.c.output_id.in_(output_ids) | queue_items.c.rival_id.in_(output_ids)


def waiting_items(tx: Transaction, run_id: int) -> dict[str, int]:
    """By a queue's name, the number of its items that show an output of this run."""
    query = select(queues.c.name, func.count()).join(queue_items).where(involving_run(run_id))
    return dict(tx.execute(query.group_by(queues.c.name).order_by(queues.c.name)).all())


def withdraw_run(tx: Transaction, run_id: int) -> None:
    """Take a run's items out of every queue. They must have no labels."""
    _delete_items(tx, involving_run(run_id))


def remove_run(tx: Transaction, queue: Queue, run_id: int, run_name: str) -> None:
    """Take a run's items out of one queue, with the record of their draw. They have no labels."""
    _delete_items(tx, involving_run(run_id) & (queue_items.c.queue_id == queue.id))
    settings = tx.execute(select(queues.c.settings).filter_by(id=queue.id)).scalar_one()
    settings["draws"] = [draw for draw in settings["draws"] if draw.get("runs") != [run_name]]
    settings["designs"] = [each for each in settings.get("designs", ()) if each[0] != [run_name]]
    tx.execute(update(queues).filter_by(id=queue.id).values(settings=settings))


def delete_queue(tx: Transaction, queue: Queue) -> None:
    """Delete a queue with its items. They must have no labels."""
    _delete_items(tx, queue_items.c.queue_id == queue.id)
    tx.execute(delete(queues).where(queues.c.id == queue.id))


def _delete_items(tx: Transaction, condition: ColumnElement[bool]) -> None:
    doomed_ids = select(queue_items.c.id).where(condition)
    # The items that were to take these items' labels now need their own.
    orphaned = select(reused_labels.c.item_id).where(reused_labels.c.source_id.in_(doomed_ids))
    orphans = select(*queue_items.c["queue_id", "id"], literal(0), false()).where(
        queue_items.c.id.in_(orphaned),
        ~exists().where(slots.c.item_id == queue_items.c.id),
        ~marks.is_erased_item(),
    )
    tx.execute(insert(slots).from_select(["queue_id", "item_id", "number", "done"], orphans))
    tx.execute(delete(slots).where(slots.c.item_id.in_(doomed_ids)))
    tx.execute(delete(reassignments).where(reassignments.c.item_id.in_(doomed_ids)))
    tx.execute(delete(queue_items).where(condition))
