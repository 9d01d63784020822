"""The cases that people have labelled in both of two runs, as differences for each unit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ragjury._features.compare import Pairing
from ragjury._features.results import Grouping
from ragjury._records.review import QueuedAnswer
from ragjury._statistics.clusters import Clusters, linked
from ragjury._statistics.intervals import Values
from ragjury._store.bulk import Ids


class Side(NamedTuple):
    """One run's answers that are in a random sample, and how its rows are grouped."""

    sampled: Sequence[QueuedAnswer]
    grouping: Grouping | None


@dataclass(frozen=True)
class PairedUnit:
    """A case, or a conversation, that a queue has from both runs.

    Attributes:
        number: Its place among all the units that the runs share.
        difference: The run's mean label less the baseline's, or `None` if they are not all there.
        cases: The cases that the difference rests on.
        is_unchanged: Whether both runs' answers look the same, so that the difference is 0.
        awaited_labels: How many of its labels are still to come.
        probability: Its chance of being drawn.
        from_third_run: For each side, whether its labels carried over from yet another run.
    """

    number: int
    difference: float | None
    cases: int
    is_unchanged: bool
    awaited_labels: int
    probability: float
    from_third_run: tuple[bool, ...]
    item_ids: list[int]

    @property
    def stratum(self) -> tuple[object, ...]:
        """What it shares with the units that were as likely as it to have their labels by now."""
        return self.probability, self.is_unchanged or self.from_third_run


def units_of_pairs(pairing: Pairing, base: Grouping | None, run: Grouping | None) -> Clusters:
    """Cluster the paired cases by their conversations, in either run."""
    base_units = base.units_of(pairing.base_outputs) if base else pairing.base_outputs
    run_units = run.units_of(pairing.candidate_outputs) if run else pairing.candidate_outputs
    return Clusters.of(linked(base_units, run_units))


def paired_units(
    pairing: Pairing,
    clusters: Clusters,
    sides: tuple[Side, Side],
    final: Mapping[int, float],
    awaited: Collection[int],
) -> list[PairedUnit]:
    """The units that are in the sample of both runs, in the order of the queue.

    Args:
        sides: The baseline's, and then the run's.
        final: The final label by an item's id.
        awaited: The ids of the items whose label is still to come.
    """
    of_base = _answers_by_pair(sides[0], pairing.base_outputs)
    of_run = _answers_by_pair(sides[1], pairing.candidate_outputs)
    pairs_by_unit = defaultdict(list)
    for place in sorted(of_base.keys() & of_run.keys(), key=lambda p: of_base[p][0].item_id):
        pairs_by_unit[int(clusters.numbers[place])].append((of_base[place], of_run[place]))

    of_both = {None, *(answer.item_id for side in sides for answer in side.sampled)}
    units = []
    for number, pairs in pairs_by_unit.items():
        changed = [pair for pair in pairs if _labelled_on(pair[0]) != _labelled_on(pair[1])]
        # Unchanged turns and repeats have their labels first, so a unit counts only as a whole.
        answers = [answer for pair in changed for side in pair for answer in side]
        needed = {answer.labelled_on for answer in answers if answer.item_id not in final}
        awaited_labels = sum(item_id in awaited for item_id in needed)
        differences = [0.0] * (len(pairs) - len(changed))
        for pair in changed:
            before, after = (
                [final[a.item_id] for a in side if a.item_id in final] for side in pair
            )
            differences += [fmean(after) - fmean(before)] if before and after else []
        has_labels = not changed or len(differences) > len(pairs) - len(changed)
        is_known = has_labels and not awaited_labels
        units.append(
            PairedUnit(
                number,
                fmean(differences) if is_known else None,
                cases=len(differences) if is_known else len(pairs),
                is_unchanged=not changed,
                awaited_labels=awaited_labels,
                probability=pairs[0][1][0].probability or 1,
                from_third_run=tuple(
                    all(answer.source_id not in of_both for pair in pairs for answer in pair[side])
                    for side in (0, 1)
                ),
                item_ids=[answer.item_id for pair in pairs for side in pair for answer in side],
            )
        )
    return units


def _answers_by_pair(side: Side, firsts: Ids) -> dict[int, list[QueuedAnswer]]:
    """By a case's place in the pairing, its attempts that are in the sample."""
    place_of = {first: place for place, first in enumerate(firsts.tolist())}
    output_ids = np.array([answer.output_id for answer in side.sampled], dtype=np.int64)
    cases = side.grouping.cases_of(output_ids) if side.grouping else output_ids
    by_pair = defaultdict(list)
    for answer, case in zip(side.sampled, cases.tolist(), strict=True):
        if case in place_of:
            by_pair[place_of[case]].append(answer)
    return by_pair


def _labelled_on(answers: Sequence[QueuedAnswer]) -> list[int]:
    items = sorted(answer.labelled_on for answer in answers)
    # Four repeats with one answer say the same as one.
    return items[:1] if items[0] == items[-1] else items


def weights_of(
    units: Sequence[PairedUnit], sampled_of_run: Sequence[QueuedAnswer], absent: Mapping[float, int]
) -> Values | None:
    """How many cases each unit with a difference stands for. `None` if a stratum has no such unit.

    The unchanged units are known at once, and are no random part of the sample. So they are a
    stratum of their own, as are those whose labels carried over from a third run. An imported
    sample has no items for the answers that were `absent` from its file, counted by probability.
    """
    population: dict[float, float] = defaultdict(float)
    if any(answer.probability for answer in sampled_of_run):
        population |= {probability: count / probability for probability, count in absent.items()}
    for answer in sampled_of_run:
        population[answer.probability or 1] += 1 / (answer.probability or 1)
    drawn = Counter(unit.probability for unit in units)
    in_stratum = Counter(unit.stratum for unit in units)
    known = [unit for unit in units if unit.difference is not None]
    known_in_stratum = Counter(unit.stratum for unit in known)
    if not known or len(known_in_stratum) < len(in_stratum) or len(drawn) < len(population):
        return None
    weights = []
    for unit in known:
        share = in_stratum[unit.stratum] / drawn[unit.probability] / known_in_stratum[unit.stratum]
        weights.append(population[unit.probability] * share * unit.cases)
    return np.array(weights)
