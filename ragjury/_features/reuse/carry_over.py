"""Carrying a queue's labels over to another run, and queueing only the answers that changed.

The run gets the same cases as the queue has, so a random sample stays one.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import load_grouping, rows_by_unit
from ragjury._features.reuse.sameness import Part
from ragjury._features.reuse.shared_items import (
    Likeness,
    add_answers,
    ask_for_labels,
)
from ragjury._features.review import queue_named, record_sample_of_run, require_open
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.case import plain_question
from ragjury._records.review import Draw, Queue, QueuedAnswer, SamplingMethod
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queues, reused, slots
from ragjury._store.schema import now

# What a case is known by: the kind of name, and its two parts.
_Name = tuple[str, str, str]


@dataclass(frozen=True)
class Reuse:
    """What became, or would become, of a run's answers to the cases of a queue.

    Attributes:
        reused: The unchanged answers that have a label now.
        awaited: The unchanged answers whose earlier twin has no label yet.
        changed: The answers that need a label of their own.
        only_differ_in: Of those, how many have the same text as before, by the parts that differ.
        was_done_before: Whether the run has reused the queue's labels already. That stays as it is.
        new_labels: How many more labels the queue asks for. It is `None` in a plan.
    """

    queue: Queue
    run: RunInfo
    reused: int
    awaited: int
    changed: int
    only_differ_in: dict[tuple[Part, ...], int]
    was_done_before: bool
    new_labels: int | None = None

    @property
    def answers(self) -> int:
        return self.reused + self.awaited + self.changed


@dataclass(frozen=True)
class _Cases:
    """A run's answers to a queue's cases.

    Attributes:
        methods: By output id, how its case came into the queue.
        earlier: By output id, the other runs' items on its case.
        chances: By output id, the chance with which its case was drawn, if it was at random.
    """

    methods: dict[int, SamplingMethod]
    earlier: dict[int, list[QueuedAnswer]]
    chances: dict[int, float]


def plan_reuse(
    workspace: Workspace, queue_name: str, run: RunInfo, ignored: Collection[Part] = ()
) -> Reuse:
    """Count what `reuse_labels` would do, and change nothing."""
    with workspace.read() as tx:
        return _planned(tx, queue_named(tx, queue_name), run, ignored)[0]


def _planned(
    tx: Transaction, queue: Queue, run: RunInfo, ignored: Collection[Part]
) -> tuple[Reuse, _Cases, Likeness]:
    cases = _same_cases(tx, queue, run)
    likeness = Likeness(tx, queue, cases.methods, ignored)
    return _counted(tx, queue, run, cases, likeness), cases, likeness


def reuse_labels(
    workspace: Workspace, queue_name: str, run: RunInfo, ignored: Collection[Part] = ()
) -> Reuse:
    """Give a run's unchanged answers the queue's labels, and queue the changed ones.

    Args:
        ignored: The parts of a case on which no criterion of the queue depends.
    """
    with workspace.read("manage") as tx:
        queue = _still_there(tx, queue_name, run)
        require_open(queue, "reuse its labels")
        outcome, cases, likeness = _planned(tx, queue, run, ignored)
    with workspace.write() as tx:
        queues.lock_items(tx, queue)
        queue = _still_there(tx, queue_name, run)
        require_open(queue, "reuse its labels")
        if not likeness.holds_for(tx, queue):
            outcome, cases, likeness = _planned(tx, queue, run, ignored)
        before = queues.count_items(tx, queue), reused.count(tx, queue)

        labelled_on = add_answers(tx, queue, cases.methods, likeness)
        overlap = next((d.overlap for d in queue.draws[::-1] if d.overlap_share == 1), 1)
        if (queues.count_items(tx, queue), reused.count(tx, queue)) != before:
            _record_sample(tx, queue, run, cases)
            method = next(iter(cases.methods.values()))
            queues.add_draw(tx, queue, Draw(method, [run.name], overlap=overlap, is_reuse=True))
        new_labels = _ask_for_changed(tx, queue, cases, labelled_on, overlap)
        runs.touch(tx, run.id)
    return replace(outcome, new_labels=new_labels)


def undo_reuse(workspace: Workspace, queue_name: str, run: RunInfo) -> int:
    """Take a run out of a queue again, with the labels that carried over. Returns its items."""
    with workspace.write() as tx:
        queues.lock(tx, queue_named(tx, queue_name))
        queue = _still_there(tx, queue_name, run)
        if not _was_reused_on(queue, run):
            raise InputError(
                f"The labels of {short_repr(queue.name)} were not reused on {short_repr(run.name)}."
            )
        if any(run.name in draw.runs and not draw.is_reuse for draw in queue.draws):
            raise InputError(
                f"{short_repr(run.name)} was in {short_repr(queue.name)} before its labels were "
                "reused, so it cannot be taken out."
            )
        if names := slots.reviewers_at_work(tx, run.id, now()):
            raise InputError(
                f"Answers of {short_repr(run.name)} are open with {format_list(names)}, whose "
                "labels could be lost. Try again when they have left the queue."
            )
        item_ids = queues.items_of_run(tx, queue, run.id)
        if labelled := len(item_ids & judgments.labelled_items(tx, queue)):
            raise InputError(
                f"Reviewers have labelled {pluralize(labelled, 'answer')} of "
                f"{short_repr(run.name)} since, so it cannot be taken out of the queue."
            )
        queues.remove_run(tx, queue, run.id, run.name)
        runs.touch(tx, run.id)
    return len(item_ids)


def _was_reused_on(queue: Queue, run: RunInfo) -> bool:
    return any(draw.is_reuse and run.name in draw.runs for draw in queue.draws)


def _still_there(tx: Transaction, queue_name: str, run: RunInfo) -> Queue:
    current = runs.with_id(tx, run.id)
    if current is None or current.name != run.whole_name:
        raise InputError(f"{short_repr(run.name, 100)} has just been renamed or removed.")
    return queue_named(tx, queue_name)


def _same_cases(tx: Transaction, queue: Queue, run: RunInfo) -> _Cases:
    """Choose the run's answers to the cases that the queue has from other runs."""
    name = short_repr(queue.name)
    if queue.mode != "answers":
        raise InputError(f"{name} is a queue of {queue.mode}. Only labels of answers carry over.")
    if run.is_stream:
        raise InputError("A stream has no fixed cases, so no label can carry over to it.")
    queued = [answer for answer in queues.queued_answers(tx, queue) if answer.run_id != run.id]
    if not queued:
        raise InputError(f"{name} has no answers of another run than {short_repr(run.name)}.")
    in_queue, of_their_runs = _items_on_each_case(tx, queued, run)

    rng = random.Random(queue.id)
    units = rows_by_unit(load_grouping(tx, run), runs.output_ids(tx, run))
    chosen = [unit for unit in units if any(output in in_queue for output in unit)]
    if not chosen:
        raise InputError(f"{short_repr(run.name)} has none of the cases of {name}.")
    methods: dict[int, SamplingMethod] = {}
    chances: dict[int, float] = {}
    for unit in chosen:
        earlier = [answer for output in unit for answer in in_queue.get(output, ())]
        drawn = next((answer for answer in earlier if answer.probability is not None), None)
        methods |= dict.fromkeys(unit, (drawn or earlier[0]).sampling)
        chances |= dict.fromkeys(unit, drawn.probability or 1) if drawn else {}

    # The cases that no earlier run had could not be drawn then, so they get the same chance now.
    novel = [unit for unit in units if of_their_runs.isdisjoint(unit)]
    if novel and (chances or "imported" in methods.values()):
        usual = Counter(methods.values()).most_common(1)[0][0]
        share = len(chosen) / (len(units) - len(novel))
        for unit in rng.sample(novel, min(math.ceil(share * len(novel)), len(novel))):
            chosen.append(unit)
            methods |= dict.fromkeys(unit, usual)
            chances |= dict.fromkeys(unit, share) if chances else {}
    # Shuffled, a queue that is left unfinished favours no case.
    rng.shuffle(chosen)
    return _Cases({row: methods[row] for unit in chosen for row in unit}, in_queue, chances)


def _items_on_each_case(
    tx: Transaction, queued: list[QueuedAnswer], run: RunInfo
) -> tuple[dict[int, list[QueuedAnswer]], set[int]]:
    """By output id, the items on its case; and the outputs whose cases those items' runs have."""
    item_of = {answer.output_id: answer for answer in queued}
    items_by_name: dict[_Name, list[QueuedAnswer]] = defaultdict(list)
    for run_id in {answer.run_id for answer in queued}:
        earlier = runs.with_id(tx, run_id)
        assert earlier
        for output_id, names in _case_names(tx, earlier).items():
            for name in names:
                items_by_name[name] += [item_of[output_id]] if output_id in item_of else []
    in_queue, known = {}, set()
    for output_id, names in _case_names(tx, run).items():
        if shared := [name for name in names if name in items_by_name]:
            known.add(output_id)
            if items := items_by_name[shared[0]]:
                in_queue[output_id] = items
    return in_queue, known


def _case_names(tx: Transaction, run: RunInfo) -> dict[int, list[_Name]]:
    """By output id, what its case may be known by in another run, the surest first.

    Two datasets may use the same ids, so an id alone will do only within one. A question alone will
    do if no other case asks it.
    """
    rows = [(row, key, plain_question(text or "")) for row, key, text in runs.output_cases(tx, run)]
    askers = Counter(plain_question(text) for _, text in runs.output_questions(tx, run))
    names = {}
    for output_id, case_id, asked in rows:
        names[output_id] = [("both", case_id, asked), ("id", run.dataset, case_id)]
        if askers[asked] == 1:
            names[output_id].append(("question", asked, ""))
    return names


def _ask_for_changed(
    tx: Transaction, queue: Queue, cases: _Cases, labelled_on: Mapping[int, int], overlap: int
) -> int:
    """Ask for the labels that the run needs, and for those that it is to be compared with."""
    compared, novel = [], {}
    for output_id, item_id in labelled_on.items():
        if earlier := cases.earlier.get(output_id):
            compared.append({item_id, *(answer.labelled_on for answer in earlier)})
        else:
            novel[item_id] = overlap
    return ask_for_labels(tx, queue, compared, overlap) + slots.provide(tx, queue, novel)


def _record_sample(tx: Transaction, queue: Queue, run: RunInfo, cases: _Cases) -> None:
    """Record each sampled answer's chance. In a stratified sample, it is the chance of its case."""
    tag = next((tag for _, tag in queue.designs if tag), None)
    if "stratified" not in cases.methods.values():
        record_sample_of_run(tx, queue, run, cases.chances.keys())
        return
    by_chance = defaultdict(list)
    for output_id, chance in cases.chances.items():
        by_chance[chance].append(output_id)
    for chance, output_ids in by_chance.items():
        queues.set_probability(tx, queue, output_ids, "stratified", chance)
    if not any(run.name in run_names for run_names, _ in queue.designs):
        queues.add_design(tx, queue, [[run.name], tag])


def _counted(
    tx: Transaction, queue: Queue, run: RunInfo, cases: _Cases, likeness: Likeness
) -> Reuse:
    sources = [answer for answer in likeness.sources if answer.run_id != run.id]
    looks = likeness.looks
    labelled = {s.item_id for s in judgments.of_queue(tx, queue) if s.label.state == "given"}
    has_label: dict[tuple[str, ...], bool] = {}
    with_same_text: dict[str, tuple[str, ...]] = {}
    for answer in sources:
        look = looks[answer.output_id]
        has_label.setdefault(look, answer.item_id in labelled)
        with_same_text.setdefault(look[0], look)

    queued = queues.queued_answers(tx, queue)
    linked = {answer.output_id: answer.source_id for answer in queued if answer.source_id}
    counts: Counter[bool | None] = Counter()
    only_differ_in: Counter[tuple[Part, ...]] = Counter()
    for output_id in cases.methods:
        if output_id in linked:
            counts[linked[output_id] in labelled] += 1
            continue
        look = looks[output_id]
        counts[has_label.get(look)] += 1
        if look not in has_label and (before := with_same_text.get(look[0])):
            compared = zip(Part, look[1:], before[1:], strict=True)
            only_differ_in[tuple(part for part, now, then in compared if now != then)] += 1
    return Reuse(
        queue,
        run,
        counts[True],
        counts[False],
        counts[None],
        dict(only_differ_in),
        _was_reused_on(queue, run),
    )
