"""A conversation's turns in a queue of answers, which one reviewer labels one after another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ragjury._features.results import Grouping
from ragjury._features.review.sampling import answer_item
from ragjury._records.review import Queue
from ragjury._store.database import Transaction
from ragjury._store.review import queues, turns

# A longer conversation is shown and handed out in parts of this many turns.
MAX_TURNS = 100


class Turn(NamedTuple):
    """A turn of a conversation. It has no item if it is not in the queue."""

    output_id: int
    item_id: int | None


class Conversation(NamedTuple):
    """A conversation's turns in order, or a part of them that begins after `skipped` turns."""

    turns: Sequence[Turn]
    skipped: int
    total: int

    @property
    def key(self) -> int:
        return self.turns[0].output_id

    @property
    def item_ids(self) -> list[int]:
        return [turn.item_id for turn in self.turns if turn.item_id is not None]


def conversations_of(
    tx: Transaction, queue: Queue, item_ids: Iterable[int]
) -> dict[int, Conversation]:
    """By item id, the conversation of each of these items that is one of several turns."""
    if queue.mode != "answers":
        return {}
    items_by_name = turns.of_items(tx, item_ids)
    parts = [
        part
        for name, rows in turns.rows_of(tx, items_by_name).items()
        for part in _parts_with(set(items_by_name[name].values()), rows)
    ]
    keys = {output_id: answer_item(output_id).key for part, _, _ in parts for output_id in part}
    ids_by_key = queues.item_ids(tx, queue, keys.values())
    conversations = [
        Conversation([Turn(each, ids_by_key.get(keys[each])) for each in part], skipped, total)
        for part, skipped, total in parts
    ]
    asked = {item_id for items in items_by_name.values() for item_id in items}
    return {
        item_id: conversation
        for conversation in conversations
        for item_id in conversation.item_ids
        if item_id in asked
    }


def _parts_with(wanted: set[int], rows: dict[int, int]) -> list[tuple[list[int], int, int]]:
    """The parts that hold the wanted outputs, among the rows that have one conversation's id.

    Each comes with the numbers of turns before it and in all. The rows may be several attempts.
    """
    output_ids, cases = np.array(list(rows.items())).T
    grouping = Grouping(output_ids, cases, np.zeros_like(output_ids))
    parts = []
    left = wanted.intersection(rows)
    while left:
        attempt = grouping.turns_of(min(left))
        for start in range(0, len(attempt), MAX_TURNS):
            part = attempt[start : start + MAX_TURNS]
            if len(attempt) > 1 and not left.isdisjoint(part):
                parts.append((part, start, len(attempt)))
        left.difference_update(attempt)
    return parts


def by_conversation(tx: Transaction, queue: Queue, item_ids: Sequence[int]) -> list[list[int]]:
    """Group items by conversation, each with its turns in order. Any other item stands alone."""
    conversations = conversations_of(tx, queue, item_ids)
    groups: dict[int, list[int]] = {}
    for item_id in item_ids:
        if item_id not in conversations:
            groups[item_id] = [item_id]
        elif (turn_ids := conversations[item_id].item_ids)[0] not in groups:
            groups[turn_ids[0]] = [other for other in turn_ids if other in conversations]
    return list(groups.values())
