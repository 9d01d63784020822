"""Which of a run's rows are not independent: a case's repeats, and a conversation's turns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragjury._records.case import CONVERSATION
from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo
from ragjury._statistics.clusters import Clusters, first_places, linked
from ragjury._statistics.intervals import Values, confidence_interval, share_aggregate
from ragjury._store import repeats, runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

_MAX_KEPT = 12
_recent: "dict[object, Grouping]" = {}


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
        return self.output_ids[linked(self.cases, self.conversations)]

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

    def cases_of(self, output_ids: Ids) -> Ids:
        return self.cases[self.places(output_ids)]

    def units_of(self, output_ids: Ids) -> Ids:
        return self.units[self.places(output_ids)]

    def count_cases(self, output_ids: Ids) -> int:
        """The number of distinct cases among some rows."""
        return len(np.unique(self.cases_of(output_ids)))

    def case_weights(self, output_ids: Ids) -> Values:
        """Weights under which each case counts once, however many of the rows repeat it."""
        _, numbers, counts = np.unique(
            self.cases_of(output_ids), return_inverse=True, return_counts=True
        )
        return 1 / counts[numbers]

    def clusters(self, output_ids: Ids) -> Clusters:
        """Cluster some rows by their units, with each case counting once."""
        return Clusters.of(self.units_of(output_ids), self.case_weights(output_ids))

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

    def all_turns(self) -> Iterator[list[int]]:
        """The `turns_of` every conversation, each attempt at one by itself."""
        places_by_conversation = defaultdict(list)
        for place, conversation in enumerate(self.conversations.tolist()):
            places_by_conversation[conversation].append(place)
        for places in places_by_conversation.values():
            is_repeated = len(set(self.cases[places].tolist())) < len(places)
            by_attempt = defaultdict(list)
            for place in places:
                by_attempt[is_repeated and self.attempts[place]].append(int(self.output_ids[place]))
            yield from by_attempt.values()


def load_grouping(tx: Transaction, run: RunInfo) -> Grouping | None:
    """Load a run's grouping. It is `None` if each row is a case by itself, as in most runs."""
    if not run.later_repeats and CONVERSATION not in run.columns:
        return None
    # Every metric of a run needs it, and a stored run's rows never change.
    key = (str(tx.engine.url), run.id, run.created_at)
    if run.is_stream:
        return _read_grouping(tx, run)
    if grouping := _recent.get(key):
        return grouping
    if grouping := _read_grouping(tx, run):
        if len(_recent) >= _MAX_KEPT:
            _recent.clear()
        _recent[key] = grouping
    return grouping


def _read_grouping(tx: Transaction, run: RunInfo) -> Grouping | None:
    later, first = repeats.later_and_first(tx, run)
    turns, numbers = repeats.turns(tx, run)
    if not len(later) and len(np.unique(numbers)) == len(turns):
        return None

    output_ids = runs.output_array(tx, run)
    cases = output_ids.copy()
    cases[np.searchsorted(output_ids, later)] = first
    # Output ids are positive, so a negated number is no row's own.
    conversations = output_ids.copy()
    conversations[np.searchsorted(output_ids, turns)] = -numbers
    return Grouping(output_ids, cases, output_ids[first_places(conversations)])


def first_rows(tx: Transaction, output_ids: Sequence[int]) -> dict[int, int]:
    """For outputs of any runs, the first row of each one's unit, which may be the output itself."""
    by_run = defaultdict(list)
    for output_id, name in runs.run_names(tx, output_ids).items():
        by_run[name].append(output_id)
    firsts = {output_id: output_id for output_id in output_ids}
    for name, of_run in by_run.items():
        run = runs.named(tx, name)
        if run and (grouping := load_grouping(tx, run)):
            firsts.update(zip(of_run, grouping.units_of(np.array(of_run)).tolist(), strict=True))
    return firsts


def independent_units(tx: Transaction, output_ids: Sequence[int], alike: Sequence[str]) -> Ids:
    """Number the independent units of outputs of any runs, from 0, in order of appearance.

    Outputs with the same text in `alike`, such as a case's id, are in one unit too.
    """
    firsts = first_rows(tx, output_ids)
    numbers = {text: number for number, text in enumerate(alike)}
    places = linked(
        np.array([numbers[text] for text in alike], dtype=np.int64),
        np.array([firsts[output_id] for output_id in output_ids], dtype=np.int64),
    )
    return np.unique(places, return_inverse=True)[1]


def rows_by_unit(grouping: Grouping | None, output_ids: Iterable[int]) -> list[list[int]]:
    """Gather some of a run's rows by unit. Within one, each attempt has its turns in order."""
    if grouping is None:
        return [[output_id] for output_id in output_ids]
    ids = np.fromiter(output_ids, np.int64)
    places = grouping.places(ids)
    ordered = ids[np.lexsort((ids, grouping.attempts[places], grouping.units[places]))]
    by_unit = defaultdict(list)
    for unit, output_id in zip(grouping.units_of(ordered).tolist(), ordered.tolist(), strict=True):
        by_unit[unit].append(output_id)
    return list(by_unit.values())


def share_of_rows(
    grouping: Grouping | None, part: Collection[int], checked: Collection[int], *, skipped: int = 0
) -> Aggregate:
    """Aggregate the share of the `checked` outputs that are in `part`, like a metric."""
    if grouping is None or not len(checked):
        return share_aggregate(len(part), len(checked), skipped=skipped)
    output_ids = np.fromiter(checked, np.int64)
    is_in_part = np.isin(output_ids, np.fromiter(part, np.int64)).astype(np.float64)
    clusters = grouping.clusters(output_ids)
    return Aggregate(
        *confidence_interval(is_in_part, "mean", (0, 1), clusters),
        scored=len(checked),
        skipped=skipped,
        errors=0,
        distinct_cases=grouping.count_cases(output_ids),
        units=clusters.count,
    )
