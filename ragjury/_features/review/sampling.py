"""Drawing the items of a queue, and recording each item's inclusion probability."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain

from ragjury._errors import InputError, not_found_error
from ragjury._features.results import load_grouping, load_score_vector, run_metrics, tag_named
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import passages_of
from ragjury._records.review import NON_RANDOM_SAMPLING, Item, Queue, SamplingMethod
from ragjury._records.run import UNTAGGED, CaseFilter, RunInfo, RunMetric
from ragjury._store import listing, repeats, runs
from ragjury._store.bulk import digest
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review import queues

DEFAULT_POOL_DEPTH = 10

# What is shown together, as output ids: one answer, or for pairs and passages every run's answer to
# one question.
Answers = tuple[int, ...]
# A sampling unit: the answers to a case with its repeats, or to the turns of a conversation.
Unit = list[Answers]


@dataclass(frozen=True)
class Selection:
    """Which cases to add to a queue. With no `size`, it is every case that passes the filter."""

    runs: Sequence[str]
    # The number of cases, each with all its repeats. A conversation counts as one.
    size: int | None = None
    # The tag over whose values a random sample is spread.
    stratify_by: str | None = None
    # The metric whose worst scores are taken, instead of a random sample.
    lowest: str | None = None
    filter: CaseFilter = field(default_factory=CaseFilter)
    # The metric that the filter's "skipped" and "error" refer to.
    filter_metric: str | None = None
    seed: int = 0
    # How many passages of each run are pooled.
    depth: int = DEFAULT_POOL_DEPTH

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
    def method(self) -> SamplingMethod:
        """The sampling method that is recorded for the selected items."""
        if self.lowest:
            return "lowest"
        if self.filter.narrows:
            return "filter"
        if self.stratify_by:
            return "stratified"
        return "random" if self.size else "all"


@dataclass(frozen=True)
class DrawnItems:
    """The items that a selection gives, and what had to be left out."""

    items: list[Item]
    # The strata that were sampled at random. A filter or the lowest scores give none.
    strata: list[list[Unit]]
    # Cases that only one run of a pair has.
    unpaired_cases: int
    # Passages that have an id but no text.
    textless_passages: int
    # The number of cases or conversations that a sample drew, if they came to more answers.
    whole_units: int | None = None


def draw_items(
    tx: Transaction, mode: str, chosen_runs: Sequence[RunInfo], selection: Selection
) -> DrawnItems:
    """Draw the items for a queue of this mode. The same seed gives the same items and order."""
    rng = random.Random(selection.seed)
    population = _population(tx, mode, chosen_runs, selection)
    unpaired_cases = 0
    if mode == "pairs":
        unpaired_cases = sum(len(answers) < 2 for answers in population)
        population = [answers for answers in population if len(answers) == 2]
        if selection.lowest:
            # Two equal answers are a tie that needs no reviewer. A random sample must keep them.
            ties = set(runs.equal_answers(tx, population))
            population = [answers for answers in population if answers not in ties] or population
    units = _units_of(tx, chosen_runs, population)

    strata = []
    if selection.lowest:
        picked = _worst_first(tx, chosen_runs, units, selection.lowest)[: selection.size]
    else:
        strata = _strata(tx, chosen_runs, units, selection.stratify_by)
        picked = _stratified_sample(strata, min(selection.size or len(units), len(units)), rng)
    # Shuffled, the order gives nothing away, and a queue that is left unfinished favours no case.
    rng.shuffle(picked)
    shown = [answers for unit in picked for answers in unit]

    textless_passages = 0
    if mode == "passages":
        items, textless_passages = _pool_passages(tx, shown, selection.depth, rng)
    else:
        # In a queue of pairs, each run is shown as A equally often.
        swapped = {answers for unit in rng.sample(picked, len(picked) // 2) for answers in unit}
        items = [_item_of(answers[::-1] if answers in swapped else answers) for answers in shown]
    if not items:
        raise _empty_selection_error(unpaired_cases, textless_passages)
    return DrawnItems(
        items=[replace(item, sampling=selection.method) for item in items],
        strata=[] if selection.filter.narrows else strata,
        unpaired_cases=unpaired_cases,
        textless_passages=textless_passages,
        whole_units=len(picked) if selection.size and len(shown) > len(picked) else None,
    )


def _empty_selection_error(unpaired_cases: int, textless_passages: int) -> InputError:
    message = "There is nothing to annotate in this selection."
    if unpaired_cases:
        message += f" It has {pluralize(unpaired_cases, 'case')} that only one of the runs has."
    if textless_passages:
        message += f" It has {pluralize(textless_passages, 'passage')} with an id but no text."
    return InputError(message)


def record_probabilities(
    tx: Transaction, queue: Queue, selection: Selection, drawn: DrawnItems
) -> None:
    """Record the inclusion probability of every randomly sampled item of the drawn strata.

    Samples of the same strata add up to one larger sample, in which the items of a stratum all had
    the same probability. A sample of other strata would not, and is refused.
    """
    if not drawn.strata:
        return
    if selection.size:
        _record_design(tx, queue, selection)
    sampled_ids = queues.sampled_outputs(tx, queue) | {item.output_id for item in drawn.items}
    _set_probabilities(tx, queue, drawn.strata, sampled_ids, selection.method)


def record_sample_of_run(
    tx: Transaction, queue: Queue, run: RunInfo, output_ids: Collection[int]
) -> None:
    """Record that these queued answers, with any drawn earlier, are a random sample of a run."""
    if not output_ids:
        return
    all_ids = runs.output_ids(tx, run)
    sampled_ids = queues.sampled_outputs(tx, queue) | set(output_ids)
    if load_grouping(tx, run):
        units = _units_of(tx, [run], [(output_id,) for output_id in all_ids])
        _set_probabilities(tx, queue, [units], sampled_ids, "random")
    else:  # Each answer is a unit. The queue is locked, so a large run must not take long.
        of_run = [output_id for output_id in all_ids if output_id in sampled_ids]
        queues.set_probability(tx, queue, of_run, "random", len(of_run) / len(all_ids))
    if not any(run.name in run_names for run_names, _ in queue.designs):
        queues.add_design(tx, queue, [[run.name], None])


def _set_probabilities(
    tx: Transaction,
    queue: Queue,
    strata: list[list[Unit]],
    sampled_ids: Set[int | None],
    method: SamplingMethod,
) -> None:
    for stratum in strata:
        sampled_units = [unit for unit in stratum if not sampled_ids.isdisjoint(chain(*unit))]
        output_ids = chain.from_iterable(chain.from_iterable(sampled_units))
        probability = len(sampled_units) / len(stratum)
        queues.set_probability(tx, queue, output_ids, method, probability)


def _record_design(tx: Transaction, queue: Queue, selection: Selection) -> None:
    design = [sorted(selection.runs), selection.stratify_by]
    for earlier_runs, earlier_tag in queue.designs:
        if [earlier_runs, earlier_tag] != design and set(earlier_runs) & set(selection.runs):
            raise InputError(
                f"{short_repr(queue.name)} holds a sample of other runs or strata, and the two "
                "would not add up to one random sample. Sample as before, add all cases, or make "
                "a new queue."
            )
    if design not in queue.designs:
        queues.add_design(tx, queue, design)


def has_non_random_items(queue: Queue) -> bool:
    """Whether cases were ever added worst first or by a filter, even if a sample took them in."""
    return any(draw.method in NON_RANDOM_SAMPLING for draw in queue.draws)


def answer_item(output_id: int, sampling: SamplingMethod = "chosen") -> Item:
    """The item that shows one answer."""
    return Item(str(output_id), output_id, sampling=sampling)


def _item_of(answers: Answers) -> Item:
    # The key is the same whichever answer of a pair is shown as A.
    key = " ".join(str(output_id) for output_id in sorted(answers))
    rival_id = answers[1] if len(answers) > 1 else None
    return Item(key, answers[0], rival_id)


def _metric_named(tx: Transaction, run: RunInfo, name: str) -> RunMetric:
    by_name = {metric.name: metric for metric in run_metrics(tx, run)}
    if name not in by_name:
        raise not_found_error(f"metric of {short_repr(run.name)}", name, by_name)
    return by_name[name]


def _population(
    tx: Transaction, mode: str, chosen_runs: Sequence[RunInfo], selection: Selection
) -> list[Answers]:
    """What could be shown, where at least one of its answers passes the selection's filter."""
    matching_ids = []
    for run in chosen_runs:
        matching_ids += _matching_outputs(tx, run, selection)
    if mode == "answers":
        return [(output_id,) for output_id in matching_ids]

    # Cases are matched by question as well as by id, since two datasets may use the same ids.
    # A simulated user, though, words the tasks of one dataset anew in each run.
    is_reworded = all(
        "steps" in run.columns and run.dataset == chosen_runs[0].dataset for run in chosen_runs
    )
    outputs_by_case = defaultdict(list)
    for run in chosen_runs:
        rows = runs.output_cases(tx, run)
        cases = {output: (key, None if is_reworded else text) for output, key, text in rows}
        later, first = repeats.later_and_first(tx, run)
        first_of = dict(zip(later.tolist(), first.tolist(), strict=True))
        attempts: Counter[int] = Counter()
        for output_id in cases:
            first_id = first_of.get(output_id, output_id)
            # The passages of all repeats are pooled, whereas answers are paired attempt by attempt.
            if mode == "pairs":
                attempts[first_id] += 1
            outputs_by_case[cases[first_id], attempts[first_id]].append(output_id)
    matching = set(matching_ids)
    return [tuple(ids) for ids in outputs_by_case.values() if matching.intersection(ids)]


def _units_of(
    tx: Transaction, chosen_runs: Sequence[RunInfo], population: list[Answers]
) -> list[Unit]:
    """Gather the repeats of a case, and the turns of a conversation, in the order to show them."""
    places: dict[int, tuple[int, int]] = {}
    for run in chosen_runs:
        if grouping := load_grouping(tx, run):
            of_rows = zip(grouping.units.tolist(), grouping.attempts.tolist(), strict=True)
            places.update(zip(grouping.output_ids.tolist(), of_rows, strict=True))
    units = defaultdict(list)
    for answers in population:
        unit, attempt = places.get(answers[0], (answers[0], 0))
        units[unit].append((attempt, answers))
    return [[answers for _, answers in sorted(members)] for members in units.values()]


def _matching_outputs(tx: Transaction, run: RunInfo, selection: Selection) -> list[int]:
    case_filter = selection.filter
    if case_filter.tag:
        tag = tag_named(case_filter.tag, list(runs.tags(tx, run.id)))
        case_filter = replace(case_filter, tag=tag)
    metric = _metric_named(tx, run, selection.filter_metric) if selection.filter_metric else None
    matching = listing.matching_outputs(tx, run, metric, case_filter)
    return sorted(set(matching) - marks.erased_outputs(tx, matching))


def _worst_first(
    tx: Transaction, chosen_runs: Sequence[RunInfo], units: list[Unit], metric_name: str
) -> list[Unit]:
    """The units that have a score on this metric, sorted by their worst answer."""
    goodness: dict[int, float] = {}
    for run in chosen_runs:
        metric = _metric_named(tx, run, metric_name)
        for output_id, value in load_score_vector(tx, run, metric).values.items():
            goodness[output_id] = value if metric.metric.higher_is_better else -value

    scored = []
    for unit in units:
        if values := [goodness[output_id] for output_id in chain(*unit) if output_id in goodness]:
            scored.append((min(values), unit))
    return [unit for _, unit in sorted(scored, key=lambda worst_and_unit: worst_and_unit[0])]


def _strata(
    tx: Transaction, chosen_runs: Sequence[RunInfo], units: list[Unit], tag: str | None
) -> list[list[Unit]]:
    """Group the units by their value of a tag; with no tag, they are one stratum.

    A case with several values of the tag goes into the rarest of them, and a conversation
    goes by its first turn.
    """
    value_by_output: dict[int, str] = {}
    if tag:
        for run in chosen_runs:
            run_tag = tag_named(tag, list(runs.tags(tx, run.id)))
            for value, output_ids in runs.slice_outputs(tx, run, run_tag).items():
                value_by_output.update(dict.fromkeys(output_ids.tolist(), value))
    strata = defaultdict(list)
    for unit in units:
        strata[value_by_output.get(unit[0][0], UNTAGGED)].append(unit)
    return list(strata.values())


def _stratified_sample(strata: list[list[Unit]], size: int, rng: random.Random) -> list[Unit]:
    allocation = allocate_sample([len(stratum) for stratum in strata], size)
    sample = []
    for stratum, count in zip(strata, allocation, strict=True):
        sample += rng.sample(stratum, count)
    return sample


def allocate_sample(sizes: list[int], total: int) -> list[int]:
    """Share a sample of `total` among strata of these sizes, by proportional allocation.

    Each stratum gets at least one, so that every case has a chance. What rounding leaves over goes
    to the largest remainders.
    """
    if total < len(sizes):
        raise InputError(f"A sample of {total} is too small to cover {len(sizes)} strata.")
    quotas = [total * size / sum(sizes) for size in sizes]
    counts = [max(1, int(quota)) for quota in quotas]
    while sum(counts) > total:
        counts[counts.index(max(counts))] -= 1
    while sum(counts) < total:
        remainders = [quota - count for quota, count in zip(quotas, counts, strict=True)]
        counts[remainders.index(max(remainders))] += 1
    return counts


def _pool_passages(
    tx: Transaction, shown: list[Answers], depth: int, rng: random.Random
) -> tuple[list[Item], int]:
    """Pool the runs' top passages: each once per question, shuffled so that its rank does not show.

    Also returns how many passages were left out because no run recorded their text.
    """
    cases = runs.load_cases(tx, list(chain.from_iterable(shown)))
    items = []
    textless_count = 0
    for answers in shown:
        pool: dict[str, Item | None] = {}
        # Its repeats may have other ids and other words.
        case = cases[answers[0]]
        for output_id in answers:
            for passage in passages_of(cases[output_id])[:depth]:
                key = digest(repr((case.id, case.question, passage.id or passage.text)))
                item = Item(key, output_id, passage_rank=passage.rank) if passage.text else None
                pool[key] = pool.get(key) or item
        readable = [item for item in pool.values() if item]
        textless_count += len(pool) - len(readable)
        items += rng.sample(readable, len(readable))
    return items, textless_count
