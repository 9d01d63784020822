"""Picking what goes into a queue, and recording the chance that each item had."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ragjury._errors import InputError, not_found_error
from ragjury._features.results import load_score_vector, run_metrics, tag_named
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import passages_of
from ragjury._records.review import NON_RANDOM_SAMPLING, Item, Queue
from ragjury._records.run import UNTAGGED, CaseFilter, RunInfo, RunMetric
from ragjury._store import listing, queues, runs
from ragjury._store.bulk import digest
from ragjury._store.database import Transaction

# What is drawn: one answer, or for pairs and passages one question's answers from every run.
Unit = tuple[int, ...]


@dataclass(frozen=True)
class Selection:
    """With no `size`, every case that passes the filter."""

    runs: Sequence[str]
    size: int | None = None
    stratify_by: str | None = None
    lowest: str | None = None
    filter: CaseFilter = field(default_factory=CaseFilter)
    # The metric that the filter's "skipped" and "error" refer to.
    filter_metric: str | None = None
    seed: int = 0
    # How many passages of each run are pooled.
    depth: int = 10

    def __post_init__(self) -> None:
        if not self.runs:
            raise InputError("Choose at least one run.")
        if self.stratify_by and self.lowest:
            raise InputError("A sample is either stratified or of the lowest scores, not both.")
        if self.size is None and (self.stratify_by or self.lowest):
            raise InputError("Give the size of the sample.")
        if self.depth < 1 or (self.size is not None and self.size < 1):
            raise InputError("The size and the depth must be at least 1.")

    @property
    def method(self) -> str:
        if self.lowest or self.filter.narrows:
            return "lowest" if self.lowest else "filter"
        return "stratified" if self.stratify_by else "random" if self.size else "all"


@dataclass(frozen=True)
class Drawn:
    """`strata` are what chance drew from. A filter or the lowest scores leave nothing to chance."""

    items: list[Item]
    strata: list[list[Unit]]
    notes: list[str]


def draw(tx: Transaction, mode: str, chosen: Sequence[RunInfo], selection: Selection) -> Drawn:
    rng = random.Random(selection.seed)
    notes: list[str] = []
    units, strata = _population(tx, mode, chosen, selection, notes), []
    if selection.lowest and mode == "pairs":
        # Two equal answers are a tie that needs no reviewer. A random sample must keep them.
        same = set(runs.equal_answers(tx, units))
        units = [unit for unit in units if unit not in same] or units
    if selection.lowest:
        picked = _lowest(tx, chosen, units, selection)
    else:
        strata = _strata(tx, chosen, units, selection.stratify_by)
        sizes = allocate_sample(
            [len(s) for s in strata], min(selection.size or len(units), len(units))
        )
        picked = [
            unit for s, size in zip(strata, sizes, strict=True) for unit in rng.sample(s, size)
        ]
    rng.shuffle(picked)  # so that the order gives nothing away, and an early stop favours nobody

    if mode == "passages":
        items = _pooled(tx, picked, selection.depth, rng, notes)
    else:
        swapped = set(rng.sample(picked, len(picked) // 2))
        items = [_item(unit[::-1] if unit in swapped else unit) for unit in picked]
    if not items:
        raise InputError(" ".join(["There is nothing to judge in this selection.", *notes]))
    items = [replace(item, sampling=selection.method) for item in items]
    return Drawn(items, [] if selection.filter.narrows else strata, notes)


def record_chances(tx: Transaction, queue: Queue, selection: Selection, drawn: Drawn) -> None:
    """Samples of the same strata add up to one larger sample, in which all had the same chance."""
    if not drawn.strata:
        return
    design = [sorted(selection.runs), selection.stratify_by]
    for runs_before, tag in queue.designs if selection.size else ():
        if [runs_before, tag] != design and set(runs_before) & set(selection.runs):
            raise InputError(
                f"{short_repr(queue.name)} holds a sample of other runs or strata, "
                "and the two would "
                "not add up to a fair one. Sample as before, add all cases, or make a new queue."
            )
    sampled = queues.sampled_outputs(tx, queue) | {item.output_id for item in drawn.items}
    for stratum in drawn.strata:
        taken = [unit for unit in stratum if sampled.intersection(unit)]
        output_ids = [output_id for unit in taken for output_id in unit]
        queues.set_chance(tx, queue, output_ids, selection.method, len(taken) / len(stratum))
    if selection.size and design not in queue.designs:
        queues.add_design(tx, queue, design)


def has_non_random_items(queue: Queue) -> bool:
    """Whether cases were ever added worst first or by a filter, even if a sample took them in."""
    return any(draw.method in NON_RANDOM_SAMPLING for draw in queue.draws)


def answer_item(output_id: int) -> Item:
    return _item((output_id,))


def _item(unit: Unit) -> Item:
    return Item(" ".join(map(str, sorted(unit))), unit[0], unit[1] if unit[1:] else None)


def _metric(tx: Transaction, run: RunInfo, name: str) -> RunMetric:
    by_name = {metric.name: metric for metric in run_metrics(tx, run)}
    if name not in by_name:
        raise not_found_error(f"metric of {short_repr(run.name)}", name, by_name)
    return by_name[name]


def _population(
    tx: Transaction, mode: str, chosen: Sequence[RunInfo], selection: Selection, notes: list[str]
) -> list[Unit]:
    matching: list[int] = []
    for run in chosen:
        wanted = selection.filter
        if wanted.tag:
            wanted = replace(wanted, tag=tag_named(wanted.tag, list(runs.tags(tx, run.id))))
        metric = _metric(tx, run, selection.filter_metric) if selection.filter_metric else None
        matching += sorted(listing.matching_outputs(tx, run, metric, wanted))
    if mode == "answers":
        return [(output_id,) for output_id in matching]

    # By question as well as id: two datasets may use the same ids.
    by_case = defaultdict(list)
    for run in chosen:
        for case, output_id in runs.outputs_by_question(tx, run).items():
            by_case[case].append(output_id)
    passing = set(matching)
    units = [tuple(ids) for ids in by_case.values() if passing.intersection(ids)]
    if mode == "pairs" and (lone := sum(len(unit) < 2 for unit in units)):
        notes.append(f"Left out {pluralize(lone, 'case')} that only one of the runs has.")
        return [unit for unit in units if len(unit) == 2]
    return units


def _lowest(
    tx: Transaction, chosen: Sequence[RunInfo], units: list[Unit], selection: Selection
) -> list[Unit]:
    goodness: dict[int, float] = {}
    for run in chosen:
        metric = _metric(tx, run, selection.lowest or "")
        sign = 1 if metric.metric.higher_is_better else -1
        goodness |= {
            o: sign * value for o, value in load_score_vector(tx, run, metric).values.items()
        }
    scored = {
        unit: known for unit in units if (known := [goodness[o] for o in unit if o in goodness])
    }
    return sorted(scored, key=lambda unit: min(scored[unit]))[: selection.size]


def _strata(
    tx: Transaction, chosen: Sequence[RunInfo], units: list[Unit], tag: str | None
) -> list[list[Unit]]:
    """A case with several values of the tag goes into the rarest of them."""
    value_of: dict[int, str] = {}
    for run in chosen if tag else ():
        name = tag_named(tag or "", list(runs.tags(tx, run.id)))
        for value, ids in runs.slice_outputs(tx, run, name).items():
            value_of.update(dict.fromkeys(ids.tolist(), value))
    strata = defaultdict(list)
    for unit in units:
        strata[value_of.get(unit[0], UNTAGGED)].append(unit)
    return list(strata.values())


def allocate_sample(sizes: list[int], total: int) -> list[int]:
    """In proportion to their sizes, but at least one from each, so that every case has a chance."""
    if total < len(sizes):
        raise InputError(f"A sample of {total} is too small to cover {len(sizes)} strata.")
    shares = [total * size / sum(sizes) for size in sizes]
    taken = [max(1, int(share)) for share in shares]
    while (excess := sum(taken) - total) != 0:
        if excess > 0:
            taken[max(range(len(taken)), key=taken.__getitem__)] -= 1
        else:
            taken[max(range(len(taken)), key=lambda i: shares[i] - taken[i])] += 1
    return taken


def _pooled(
    tx: Transaction, units: list[Unit], depth: int, rng: random.Random, notes: list[str]
) -> list[Item]:
    """Each passage once a question, shuffled so that its rank does not show."""
    cases = runs.load_cases(tx, [output_id for unit in units for output_id in unit])
    pooled, textless = [], 0
    for unit in units:
        pool: dict[str, Item | None] = {}
        for output_id in unit:
            case = cases[output_id]
            for passage in passages_of(case)[:depth]:
                key = digest(repr((case.id, case.question, passage.id or passage.text)))
                item = Item(key, output_id, passage_rank=passage.rank) if passage.text else None
                pool[key] = pool.get(key) or item
        readable = [item for item in pool.values() if item]
        textless += len(pool) - len(readable)
        pooled += rng.sample(readable, len(readable))
    if textless:
        notes.append(f"Left out {pluralize(textless, 'passage')} with an id but no text to read.")
    return pooled
