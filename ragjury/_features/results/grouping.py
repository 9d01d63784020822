"""Which of a run's rows are not independent: a case's repeats, and a conversation's turns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragjury._records.case import CONVERSATION
from ragjury._records.run import RunInfo
from ragjury._store import repeats, runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction


@dataclass(frozen=True, eq=False)
class Grouping:
    """A run's rows, as parallel arrays. A group is known by the output id of its first row.

    Attributes:
        output_ids: The id of each row, ascending.
        cases: The case that it is an attempt at.
        conversations: The conversation that it is a turn of, or else its own id.
    """

    output_ids: Ids
    cases: Ids
    conversations: Ids

    @cached_property
    def units(self) -> Ids:
        """The independent unit of each row: all that shares a case or a conversation with it."""
        return linked(self.output_ids, self.cases, self.conversations)

    @cached_property
    def attempts(self) -> Ids:
        """Which attempt at its case each row is, from 0, in the order of the run."""
        order = np.argsort(self.cases, kind="stable")
        ordered = self.cases[order]
        attempts = np.empty_like(order)
        attempts[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
        return attempts

    @property
    def has_repeats(self) -> bool:
        return bool((self.cases != self.output_ids).any())

    def places(self, output_ids: Ids) -> Ids:
        """The positions of some rows in the arrays."""
        return np.searchsorted(self.output_ids, output_ids)

    def repeats_of(self, output_id: int) -> list[int]:
        """All the attempts at a row's case, in order. The row is among them."""
        case = self.cases[np.searchsorted(self.output_ids, output_id)]
        ids: list[int] = self.output_ids[self.cases == case].tolist()
        return ids

    def turns_of(self, output_id: int) -> list[int]:
        """The turns of a row's conversation, in order. The row is among them.

        Where the conversation was repeated under one id, they are those of the row's own attempt.
        """
        place = np.searchsorted(self.output_ids, output_id)
        is_turn = self.conversations == self.conversations[place]
        if len(np.unique(self.cases[is_turn])) < is_turn.sum():
            is_turn &= self.attempts == self.attempts[place]
        ids: list[int] = self.output_ids[is_turn].tolist()
        return ids


def load_grouping(tx: Transaction, run: RunInfo) -> Grouping | None:
    """Load a run's grouping. It is `None` if each row is a case by itself, as in most runs."""
    later, first = repeats.later_and_first(tx, run)
    has_conversations = run.is_stream or CONVERSATION in run.columns
    turns, numbers = repeats.turns(tx, run) if has_conversations else (later[:0], later[:0])
    if not len(later) and len(np.unique(numbers)) == len(turns):
        return None

    output_ids = runs.output_array(tx, run)
    cases = output_ids.copy()
    cases[np.searchsorted(output_ids, later)] = first
    # Output ids are positive, so a negated number is no row's own.
    conversations = output_ids.copy()
    conversations[np.searchsorted(output_ids, turns)] = -numbers
    return Grouping(output_ids, cases, _smallest_of_group(output_ids, conversations))


def linked(ids: Ids, first_groups: Ids, second_groups: Ids) -> Ids:
    """For each row, the smallest id that it reaches through groups of either kind."""
    smallest = ids
    while True:
        reached = _smallest_of_group(_smallest_of_group(smallest, first_groups), second_groups)
        if np.array_equal(reached, smallest):
            return smallest
        smallest = reached


def _smallest_of_group(values: Ids, groups: Ids) -> Ids:
    distinct, numbers = np.unique(groups, return_inverse=True)
    smallest = np.full(len(distinct), np.iinfo(np.int64).max)
    np.minimum.at(smallest, numbers, values)
    return smallest[numbers]
