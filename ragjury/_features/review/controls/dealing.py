"""Dealing controls to one reviewer, so that nothing that their page gets sets them apart.

In a queue with controls, the page knows every item by the random id of a *handout*, and gets the
items in the order in which they were dealt. Its counts are as if the controls were items too.
"""

import random
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from ragjury._features.review.controls.sources import by_source, unit_keys
from ragjury._features.review.conversations import conversations_of
from ragjury._features.review.items import Shown, load_item_contents, shown_to_reviewers
from ragjury._records.review import Queue, QueueProgress, StoredLabel
from ragjury._store.database import Transaction
from ragjury._store.review import controls, slots
from ragjury._store.review.controls import Handout
from ragjury._store.schema import now


def dealer_for(tx: Transaction, queue: Queue, reviewer_id: int) -> "Dealer | None":
    """The dealer of a queue that has controls, or had some while the reviewer worked in it."""
    units = controls.units_of(tx, queue)
    if units or controls.last_place(tx, queue, reviewer_id) is not None:
        return Dealer(tx, queue, reviewer_id, units)
    return None


class Dealer:
    """One reviewer's controls in a queue, for the length of one transaction."""

    def __init__(
        self, tx: Transaction, queue: Queue, reviewer_id: int, units: list[list[int]]
    ) -> None:
        self._tx = tx
        self._queue = queue
        self._reviewer_id = reviewer_id
        self._handed = controls.handed_controls(tx, queue, self._reviewer_id)
        self._labels = controls.current_labels(tx, queue, self._reviewer_id)

        twins = controls.twins_of(tx, queue.mode, (each for unit in units for each in unit))
        met = controls.first_meetings(tx, queue, twins, self._reviewer_id)
        unfit = {item_id for item_id, _ in met} | controls.awaited_in(tx, queue, twins)
        answered = {stored.item_id for stored in self._labels}
        # What is left of each control that the reviewer has not met before.
        self._due = [
            rest
            for unit in units
            if unfit.isdisjoint(unit) and (rest := [each for each in unit if each not in answered])
        ]

    def count_left(self, *, has_items_left: bool) -> int:
        """How many controls are still to come. One who came too late for any item gets none."""
        due_ids = [item_id for unit in self._due for item_id in unit]
        return sum(has_items_left or item_id in self._handed for item_id in due_ids)

    @property
    def done(self) -> int:
        """How many controls the reviewer has labelled."""
        return sum(stored.label.state == "given" for stored in self._labels)

    def as_if_items(self, progress: QueueProgress, left: int) -> QueueProgress:
        """A queue's progress, with the reviewer's controls counted as items of it."""
        count = len(self._labels) + left
        return replace(
            progress,
            items=progress.items + count,
            slots=progress.slots + count,
            done=progress.done + self.done,
        )

    def item_ids_of(self, page_ids: Collection[int]) -> set[int]:
        """The ids of the queue's own items among those that the page knows by these ids."""
        known = controls.handouts_with_ids(self._tx, page_ids)
        handed = {handout.item_id for handout in known.values() if not handout.is_control}
        return handed | set(page_ids).difference(known)

    def deal(
        self, held: Collection[int], leased: Sequence[int], in_use: Collection[int], quota: int
    ) -> list[int]:
        """Mix controls in with newly leased items, and return the ids that the page is to work on.

        Args:
            held: The items that were leased before this request. They keep their places.
            leased: The items that are leased now, in order.
            in_use: The ids, as the page knows them, of what is on screen or in a draft.
        """
        tx, queue = self._tx, self._queue
        if leased:
            lacking = [each for unit in self._due for each in unit if each not in self._handed]
            self._handed |= self._hand_out(lacking, is_control=True)
        own = controls.handed_items(tx, queue, self._reviewer_id, leased)
        # What a page had before the queue got controls keeps the id that the page knows.
        fresh = [each for each in leased if each not in held and each not in in_use]
        own |= self._hand_out([each for each in fresh if each not in own], is_control=False)
        new = [own[each] for each in fresh if own[each].id not in in_use]
        kept = [own[each] for each in own.keys() - {handout.item_id for handout in new}]
        last = max(kept, key=lambda handout: handout.place or 0, default=None)

        placed, unplaced = self._split_due(last, in_use, redeals=bool(new))
        dealt = self._shuffled_in(new, unplaced, last)
        start = (controls.last_place(tx, queue, self._reviewer_id) or 0) + 1
        places: dict[int, int | None] = {
            handout.id: None for unit in unplaced for handout in unit if handout.place is not None
        }
        places |= {handout.id: place for place, handout in enumerate(dealt, start)}
        controls.set_places(tx, places)

        unhanded = [
            Handout(each, queue.id, self._reviewer_id, each, is_control=False, place=0)
            for each in leased
            if each not in own
        ]
        earlier = sorted([*unhanded, *kept, *placed], key=lambda handout: handout.place or 0)
        return self._front([*earlier, *dealt], in_use, quota)

    def _hand_out(self, item_ids: Iterable[int], *, is_control: bool) -> dict[int, Handout]:
        return controls.add_handouts(
            self._tx, self._queue, self._reviewer_id, item_ids, is_control=is_control
        )

    def _split_due(
        self, last: Handout | None, in_use: Collection[int], *, redeals: bool
    ) -> tuple[list[Handout], list[list[Handout]]]:
        """The handouts of the due controls that have a place, and those that need one, by control.

        Controls whose neighbours have gone to other reviewers would come all in a row. So with
        `redeals`, those behind the `last` item that is still leased lose their places.
        """
        last_place = (last.place if last else None) or 0
        placed, unplaced = [], []
        for unit in self._due:
            handed = [self._handed[item_id] for item_id in unit if item_id in self._handed]
            if not handed:
                continue
            place = handed[0].place
            is_in_use = any(handout.id in in_use for handout in handed)
            if place is None or (redeals and place > last_place and not is_in_use):
                unplaced.append(handed)
            else:
                placed += handed
        return placed, unplaced

    def _shuffled_in(
        self, new: list[Handout], unplaced: list[list[Handout]], last: Handout | None
    ) -> list[Handout]:
        """The new items, with their share of the unplaced controls at random places among them.

        This is selection sampling (Knuth's Algorithm S) over all that the reviewer can expect to
        label, which makes every place equally likely and leaves no control over.
        """
        if not unplaced:
            return new
        tx, queue = self._tx, self._queue
        free, _ = slots.count_open_items(tx, queue, self._reviewer_id, now())
        progress = slots.progress(tx, queue, now())
        team = max(len(slots.reviewers_of(tx, queue)), 1)
        expected = len(new) + min(free, (progress.slots - progress.done - progress.held) / team)
        unit_size = fmean(map(len, unplaced))
        item_ids = [handout.item_id for handout in [*new, last] if handout]
        units = unit_keys(tx, queue.mode, load_item_contents(tx, queue, item_ids).values())

        pool = random.sample(unplaced, len(unplaced))
        dealt = []
        previous = units[last.item_id] if last else None
        for number, handout in enumerate(new):
            # Nothing comes between the turns of a conversation, or the passages of a question.
            if units[handout.item_id] != previous:
                units_to_come = max((expected - number) / unit_size, 1)
                while random.random() < len(pool) / (len(pool) + units_to_come):
                    dealt += pool.pop()
            dealt.append(handout)
            previous = units[handout.item_id]
        return dealt if free else dealt + [handout for unit in pool for handout in unit]

    def _front(self, waiting: list[Handout], in_use: Collection[int], quota: int) -> list[int]:
        """As many as a queue without controls would send, so that the length tells nothing."""
        wanted = [*waiting[:quota], *(each for each in waiting[quota:] if each.id in in_use)]
        conversations: dict[int, Hashable] = {}
        for is_control in (False, True):
            ids = {each.item_id: each.id for each in waiting if each.is_control == is_control}
            for source, item_ids in by_source(self._tx, ids):
                for item_id, found in conversations_of(self._tx, source, item_ids).items():
                    conversations[ids[item_id]] = (is_control, found.key)
        # Whoever has one turn of a conversation gets the others.
        groups = {conversations.get(each.id, each.id) for each in wanted}
        return [each.id for each in waiting if conversations.get(each.id, each.id) in groups]

    def history(self, own_labels: Sequence[StoredLabel]) -> list[StoredLabel]:
        """The labels on items and on controls together, newest first, under the page's ids."""
        ids = self._page_ids([stored.item_id for stored in own_labels])
        labels = [replace(stored, item_id=ids[stored.item_id]) for stored in own_labels]
        labels += [replace(each, item_id=self._handed[each.item_id].id) for each in self._labels]
        return sorted(labels, key=lambda stored: stored.created_at, reverse=True)

    def _page_ids(self, item_ids: Collection[int]) -> dict[int, int]:
        handed = controls.handed_items(self._tx, self._queue, self._reviewer_id, item_ids)
        return {each: handed[each].id if each in handed else each for each in item_ids}

    def shown(self, page_ids: Collection[int]) -> Shown:
        """Items and controls as the page gets them, under its ids and in the order of those."""
        known = controls.handouts_with_ids(self._tx, page_ids)
        own = {each: each for each in page_ids if each not in known}
        of_controls: dict[int, int] = {}
        for handout in known.values():
            if (handout.queue_id, handout.reviewer_id) == (self._queue.id, self._reviewer_id):
                (of_controls if handout.is_control else own)[handout.id] = handout.item_id

        parts = [(self._queue, own, False)] + [
            (replace(source, show_scores=self._queue.show_scores), of_controls, True)
            for source, _ in by_source(self._tx, set(of_controls.values()))
        ]
        items: dict[int, Any] = {}
        conversations: dict[int, Any] = {}
        for source, item_ids, is_control in parts:
            shown = shown_to_reviewers(self._tx, source, set(item_ids.values()))
            renamed = {
                key: self._with_page_ids(conversation, is_control=is_control)
                for key, conversation in shown.conversations.items()
            }
            # A conversation's own key is the id of an output, which would tell the run.
            keys: dict[int, int] = {}
            for page_id, item_id in sorted(item_ids.items()):
                if (view := shown.items.get(item_id)) and "conversation" in view:
                    key = keys.setdefault(view["conversation"], page_id)
                    conversations[key] = renamed[view["conversation"]]
                    view = view | {"conversation": key}
                if view:
                    items[page_id] = view
        return Shown(dict(sorted(items.items())), dict(sorted(conversations.items())))

    def _with_page_ids(self, conversation: dict[str, Any], *, is_control: bool) -> dict[str, Any]:
        turns = conversation["turns"]
        if is_control:
            ids = {item_id: handout.id for item_id, handout in self._handed.items()}
        else:
            ids = self._page_ids([turn["item"] for turn in turns if turn["item"]])
        return conversation | {"turns": [turn | {"item": ids.get(turn["item"])} for turn in turns]}
