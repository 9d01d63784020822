"""Choosing a queue's controls among the adjudicated items that look like its own."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ragjury._errors import InputError
from ragjury._features.review.controls.sources import (
    adjudications_of,
    expected_answers,
    load_units,
    shared_criteria,
)
from ragjury._features.review.conversations import by_conversation, conversations_of
from ragjury._features.review.items import ItemContent
from ragjury._formatting import short_repr
from ragjury._records.review import CASES_MODE, Queue
from ragjury._records.rubric import Rubric
from ragjury._records.stream import REPORT_KEY
from ragjury._store.database import Transaction
from ragjury._store.review import controls, queues, slots

MAX_CONTROLS = 100
# So many of a queue's waiting items show what its items look like.
_ITEMS_INSPECTED = 1000


@dataclass(frozen=True)
class ControlRequest:
    """How many controls a queue is to have in all, and the only queue to take new ones from."""

    count: int
    source: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.count <= MAX_CONTROLS:
            raise InputError(f"A queue has from 0 to {MAX_CONTROLS} controls.")


@dataclass(frozen=True)
class ControlChange:
    """How many controls a queue has after a change, and how many were asked for."""

    count: int
    requested: int
    # By reviewer, how many of them they have met before, and so will not be given.
    known_to: dict[str, int]


class _Look(NamedTuple):
    """What a reviewer could tell a unit's kind by, without reading it."""

    has_several_items: bool
    is_conversation: bool
    has_steps: bool


def source_queues(tx: Transaction, mode: str, rubric: Rubric) -> list[Queue]:
    """The queues that have adjudications, and any of a rubric's criteria in the same words."""
    adjudicated = controls.adjudicated_items(tx)
    return [
        queue
        for queue in queues.list_queues(tx)
        if queue.id in adjudicated and queue.mode == mode != CASES_MODE
        if shared_criteria(rubric, queue.rubric)
    ]


def change_controls(
    tx: Transaction, queue: Queue, count: int, source: Queue | None
) -> ControlChange:
    """Give a locked queue `count` controls, or as many as there are. Fewer removes the newest."""
    units = controls.units_of(tx, queue)[:count]
    if len(units) < count:
        candidates = _candidates(tx, queue, source)
        units = _without_twins(tx, queue, [*units, *candidates])[:count]
        if not units:
            raise InputError(
                f"No adjudicated item can be a control of {short_repr(queue.name)}. It must not be "
                "waiting in that queue, and must be of the same kind as its items: a single "
                "answer, a case with repeats, or a conversation, with or without an agent's steps. "
                "If the queue shows scores, it must be of the same runs."
            )
    controls.set_units(tx, queue, units)

    number_of = {item_id: number for number, unit in enumerate(units) for item_id in unit}
    meetings = controls.first_meetings(tx, queue, controls.twins_of(tx, queue.mode, number_of))
    known = {(name, number_of[item_id]) for item_id, name in meetings}
    return ControlChange(len(units), count, Counter(name for name, _ in sorted(known)))


def _candidates(tx: Transaction, queue: Queue, named: Queue | None) -> list[list[int]]:
    """The units that have an adjudication, and that nothing sets apart from the queue's own.

    They come in random order, but first those of the queues that share the most criteria with it.
    """
    waiting_ids = sorted(slots.unfinished_items(tx, queue))
    if not waiting_ids:
        raise InputError(
            f"{short_repr(queue.name)} needs no more labels, so it has no items to mix controls "
            "with. Add cases to it first."
        )
    own_units = load_units(tx, queue, waiting_ids[:_ITEMS_INSPECTED])
    looks = set(_looks_of(tx, queue, own_units))
    # A caption names the run.
    captions = {run for unit in own_units for content in unit for run in content.runs}

    candidates = []
    shared_counts: dict[int, int] = {}
    for source, adjudicated_ids in _adjudicated_items(tx, queue, named):
        item_ids = [answer.item_id for answer in queues.queued_answers(tx, source)]
        shared_counts |= dict.fromkeys(item_ids, len(shared_criteria(queue.rubric, source.rubric)))
        units = [
            unit
            for unit in load_units(tx, source, item_ids)
            if any(content.id in adjudicated_ids for content in unit)
            if not any(content.item.key.startswith(REPORT_KEY) for content in unit)
            if not queue.show_scores or captions.issuperset(unit[0].runs)
        ]
        candidates += [
            _in_order(tx, source, unit, look)
            for unit, look in zip(units, _looks_of(tx, source, units), strict=True)
            if look in looks
        ]
    twins = controls.twins_of(tx, queue.mode, (each for unit in candidates for each in unit))
    awaited_ids = controls.awaited_in(tx, queue, twins)
    candidates = [unit for unit in candidates if awaited_ids.isdisjoint(unit)]
    random.Random(f"controls {queue.name}").shuffle(candidates)
    return sorted(candidates, key=lambda unit: -shared_counts[unit[0]])


def _adjudicated_items(
    tx: Transaction, queue: Queue, named: Queue | None
) -> list[tuple[Queue, Collection[int]]]:
    """The queues to take controls from, with their items that people adjudicated.

    A model's adjudications serve only where the user has named their queue, and it has no others.
    """
    ids_by_queue = controls.adjudicated_items(tx)
    found: list[tuple[Queue, Collection[int]]] = []
    for source in source_queues(tx, queue.mode, queue.rubric):
        shared = shared_criteria(queue.rubric, source.rubric)
        usable = {
            item_id: adjudications[0].by_model
            for item_id, adjudications in adjudications_of(tx, ids_by_queue[source.id]).items()
            if expected_answers(shared, adjudications)
        }
        by_people = {item_id for item_id, by_model in usable.items() if not by_model}
        if named is None and by_people:
            found.append((source, by_people))
        elif named and named.id == source.id and usable:
            found.append((source, by_people or set(usable)))
    if not found:
        where = f"{short_repr(named.name)} has no item" if named else "No queue has an item"
        raise InputError(
            f"{where} that was adjudicated on any criterion of {short_repr(queue.name)}, in the "
            "same words. Adjudicate some items first, on the Agreement page."
        )
    return found


def _looks_of(tx: Transaction, queue: Queue, units: Sequence[list[ItemContent]]) -> Iterator[_Look]:
    turns = conversations_of(tx, queue, [unit[0].id for unit in units])
    for unit in units:
        yield _Look(len(unit) > 1, unit[0].id in turns, bool(unit[0].case.steps))


def _in_order(tx: Transaction, source: Queue, unit: list[ItemContent], look: _Look) -> list[int]:
    """A unit's item ids. An imported conversation has its items in the order of the file's rows."""
    item_ids = [content.id for content in unit]
    if not look.is_conversation:
        return item_ids
    return [item_id for turns in by_conversation(tx, source, item_ids) for item_id in turns]


def _without_twins(tx: Transaction, queue: Queue, units: list[list[int]]) -> list[list[int]]:
    """Leave out each unit that shows anything that an earlier one shows."""
    twins = controls.twins_of(tx, queue.mode, {item_id for unit in units for item_id in unit})
    taken: set[int] = set()
    distinct = []
    for unit in units:
        if taken.isdisjoint(unit):
            distinct.append(unit)
            taken.update(*(twins[item_id] for item_id in unit))
    return distinct
