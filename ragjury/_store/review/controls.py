"""A queue's controls, what each reviewer was handed, and their labels on controls.

Callers that change any of these hold the queue's lock.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, false, func, insert, select, true, update

from ragjury._records.metric import Span
from ragjury._records.review import ADJUDICATION, Label, Queue, StoredLabel
from ragjury._store.bulk import batches, insert_rows
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review.labels import is_latest
from ragjury._store.review.queues import involving_run, list_queues
from ragjury._store.schema import (
    control_labels,
    controls,
    handouts,
    judgments,
    outputs,
    queue_items,
    queues,
    reviewers,
    slots,
)

# Handouts' ids lie above those of all items, and below the largest integer of JavaScript.
_FIRST_HANDOUT_ID = 2**48
_HANDOUT_IDS = 2**52


class Handout(NamedTuple):
    """An item as one reviewer gets it: under a random id, and at a place in their own order."""

    id: int
    queue_id: int
    reviewer_id: int
    item_id: int
    is_control: bool
    # A control has none until it is dealt.
    place: int | None


def units_of(tx: Transaction, queue: Queue) -> list[list[int]]:
    """The item ids of a queue's controls, oldest first. One control may be a whole conversation."""
    query = select(controls.c.number, controls.c.item_id).filter_by(queue_id=queue.id)
    units = defaultdict(list)
    for number, item_id in tx.execute(query.order_by(controls.c.id)):
        units[number].append(item_id)
    return list(units.values())


def counts_by_queue(tx: Transaction) -> dict[str, int]:
    """By the name of each queue that has controls, how many."""
    units = func.count(controls.c.number.distinct()).label("units")
    query = select(queues.c.name, units).join_from(controls, queues)
    return {row.name: row.units for row in tx.execute(query.group_by(queues.c.name))}


def set_units(tx: Transaction, queue: Queue, units: Sequence[Sequence[int]]) -> None:
    """Replace a queue's controls. The labels on earlier ones stay."""
    tx.execute(delete(controls).filter_by(queue_id=queue.id))
    rows = ((queue.id, number, item_id) for number, unit in enumerate(units) for item_id in unit)
    insert_rows(tx, controls, ("queue_id", "number", "item_id"), rows)


def adjudicated_items(tx: Transaction) -> dict[int, set[int]]:
    """By a queue's id, the ids of its items that have an adjudication, and are not erased."""
    query = (
        select(queue_items.c.queue_id, queue_items.c.id)
        .join(judgments)
        .where(judgments.c.kind == ADJUDICATION, judgments.c.state == "given", is_latest())
        .where(~marks.is_erased_item())
    )
    found = defaultdict(set)
    for queue_id, item_id in tx.execute(query):
        found[queue_id].add(item_id)
    return found


def twins_of(tx: Transaction, mode: str, item_ids: Iterable[int]) -> dict[int, set[int]]:
    """By the id of every item that shows the same as one of these, the ones that it matches.

    An item is its own twin. So is the same answer to the same case, in whichever run and queue.
    """
    twin = queue_items.alias("twin")
    if mode == "answers":
        same = outputs.alias("same")
        is_same = (same.c.id == outputs.c.id) | (same.c.answer == outputs.c.answer)
        tables = (
            queue_items.join(outputs, outputs.c.id == queue_items.c.output_id)
            .join(same, (same.c.case_id == outputs.c.case_id) & is_same)
            .join(twin, twin.c.output_id == same.c.id)
        )
    else:
        of_mode = twin.c.queue_id.in_(select(queues.c.id).filter_by(mode=mode))
        tables = queue_items.join(twin, of_mode & (twin.c.key == queue_items.c.key))
    query = select(twin.c.id, twin.c.queue_id, queue_items.c.id).select_from(tables)
    queue_ids = set(tx.scalars(select(queues.c.id).filter_by(mode=mode)))
    twins = defaultdict(set)
    for batch in batches(item_ids):
        for twin_id, queue_id, item_id in tx.execute(query.where(queue_items.c.id.in_(batch))):
            if queue_id in queue_ids:
                twins[twin_id].add(item_id)
    return twins


def first_meetings(
    tx: Transaction, queue: Queue, twins: Mapping[int, set[int]], reviewer_id: int | None = None
) -> dict[tuple[int, str], datetime]:
    """By item id and reviewer, when they first labelled, skipped or adjudicated any of its twins.

    That may have been as a control of another queue, but not of this one.
    """
    as_items = select(judgments.c.item_id, reviewers.c.name, judgments.c.created_at).join(reviewers)
    as_controls = (
        select(handouts.c.item_id, reviewers.c.name, control_labels.c.created_at)
        .select_from(control_labels.join(handouts).join(reviewers))
        .where(handouts.c.queue_id != queue.id)
    )
    meetings: dict[tuple[int, str], datetime] = {}
    for query, table in ((as_items, judgments), (as_controls, handouts)):
        # A comparison that no index serves, or SQLite would begin with all the reviewer's labels.
        whose = [] if reviewer_id is None else [table.c.reviewer_id + 0 == reviewer_id]
        for batch in batches(twins):
            for twin_id, name, moment in tx.execute(
                query.where(table.c.item_id.in_(batch), *whose)
            ):
                for item_id in twins[twin_id]:
                    meetings[item_id, name] = min(moment, meetings.get((item_id, name), moment))
    return meetings


def awaited_in(tx: Transaction, queue: Queue, twins: Mapping[int, set[int]]) -> set[int]:
    """The items of which a twin still needs a label in this queue."""
    query = select(*slots.c["item_id", "queue_id", "done", "closed_at"])
    return {
        item_id
        for batch in batches(twins)
        for slot in tx.execute(query.where(slots.c.item_id.in_(batch)))
        if slot.queue_id == queue.id and not slot.done and slot.closed_at is None
        for item_id in twins[slot.item_id]
    }


def _handouts(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Handout]:
    query = select(*handouts.c[*Handout._fields]).where(*conditions)
    return [Handout(*row) for row in tx.execute(query)]


def _is_to(queue: Queue, reviewer_id: int) -> ColumnElement[bool]:
    return (handouts.c.queue_id == queue.id) & (handouts.c.reviewer_id == reviewer_id)


def handouts_with_ids(tx: Transaction, ids: Iterable[int]) -> dict[int, Handout]:
    """The handouts among the ids that a page has sent, by id. The others are items' own ids."""
    return {
        handout.id: handout
        for batch in batches(each for each in ids if each >= _FIRST_HANDOUT_ID)
        for handout in _handouts(tx, handouts.c.id.in_(batch))
    }


def queues_of(tx: Transaction, dealt: Iterable[Handout]) -> list[Queue]:
    """The queues in which these were handed out."""
    queue_ids = {handout.queue_id for handout in dealt}
    return list_queues(tx, queues.c.id.in_(queue_ids)) if queue_ids else []


def handed_items(
    tx: Transaction, queue: Queue, reviewer_id: int, item_ids: Iterable[int]
) -> dict[int, Handout]:
    """By item id, a reviewer's handouts of some of a queue's own items."""
    is_own = _is_to(queue, reviewer_id) & (handouts.c.is_control == false())
    return {
        handout.item_id: handout
        for batch in batches(item_ids)
        for handout in _handouts(tx, is_own, handouts.c.item_id.in_(batch))
    }


def handed_controls(tx: Transaction, queue: Queue, reviewer_id: int) -> dict[int, Handout]:
    """By item id, a reviewer's handouts of controls in a queue."""
    found = _handouts(tx, _is_to(queue, reviewer_id), handouts.c.is_control == true())
    return {handout.item_id: handout for handout in found}


def last_place(tx: Transaction, queue: Queue, reviewer_id: int) -> int | None:
    """The place of what a reviewer was last dealt in a queue, if anything."""
    place: int | None = tx.scalar(
        select(func.max(handouts.c.place)).where(_is_to(queue, reviewer_id))
    )
    return place


def add_handouts(
    tx: Transaction, queue: Queue, reviewer_id: int, item_ids: Iterable[int], *, is_control: bool
) -> dict[int, Handout]:
    """Give items the ids by which a reviewer's page will know them. Returns those by item id."""
    added = {
        item_id: Handout(
            _FIRST_HANDOUT_ID + secrets.randbelow(_HANDOUT_IDS),
            *(queue.id, reviewer_id, item_id, is_control, None),
        )
        for item_id in item_ids
    }
    if added:
        tx.execute(insert(handouts), [handout._asdict() for handout in added.values()])
    return added


def set_places(tx: Transaction, places: Mapping[int, int | None]) -> None:
    """Store the places of handouts, by their ids."""
    if places:
        change = update(handouts).filter_by(id=bindparam("handout")).values(place=bindparam("to"))
        tx.execute(change, [{"handout": key, "to": place} for key, place in places.items()])


def add_label(tx: Transaction, handout: Handout, label: Label) -> None:
    """Store a label on a control. It replaces the earlier one, whose row stays."""
    row = {"handout_id": handout.id, "label": asdict(label), "token": label.token}
    tx.execute(insert(control_labels), row)


def is_done(tx: Transaction, handout: Handout) -> bool:
    """Whether a control has a current label, and not just a skip, from its reviewer."""
    labels = select(control_labels.c.label).filter_by(handout_id=handout.id)
    newest = tx.scalar(labels.order_by(control_labels.c.id.desc()).limit(1))
    return newest is not None and newest["state"] == "given"


def stored_tokens(tx: Transaction, tokens: Collection[str]) -> set[str]:
    """Those of the tokens whose labels are stored already."""
    query = select(control_labels.c.token).where(control_labels.c.token.in_(tokens))
    return set(tx.scalars(query))


def current_labels(
    tx: Transaction, queue: Queue, reviewer_id: int | None = None
) -> list[StoredLabel]:
    """The current labels and skips on a queue's controls, of one reviewer or of all."""
    query = (
        select(*control_labels.c["label", "created_at"], handouts.c.item_id)
        .add_columns(reviewers.c.name, reviewers.c.is_model)
        .select_from(control_labels.join(handouts).join(reviewers))
        .where(handouts.c.queue_id == queue.id, handouts.c.is_control == true())
        .order_by(control_labels.c.id)
    )
    if reviewer_id is not None:
        query = query.where(handouts.c.reviewer_id == reviewer_id)
    latest: dict[tuple[int, str], StoredLabel] = {}
    for fields, moment, item_id, name, is_model in tx.execute(query):
        label = Label(**fields | {"spans": [Span(*span) for span in fields["spans"]]})
        earlier = latest.get((item_id, name))
        revision = earlier.revision + 1 if earlier else 1
        latest[item_id, name] = StoredLabel(
            item_id, queue.name, name, is_model, revision, moment, label
        )
    return [stored for stored in latest.values() if stored.label.state != "withdrawn"]


def count_for_queue(tx: Transaction, queue: Queue) -> int:
    """The number of labels ever given on a queue's controls, old revisions included."""
    return _count(tx, handouts.c.queue_id == queue.id)


def count_for_run(tx: Transaction, run_id: int) -> int:
    """The number of labels ever given on controls that show a run's outputs."""
    return _count(tx, involving_run(run_id))


def _count(tx: Transaction, condition: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(control_labels.join(handouts).join(queue_items))
    return tx.execute(query.where(condition)).scalar_one()
