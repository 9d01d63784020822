"""Asking people whether a change helped: a blind queue of the same random cases from two runs."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Comparison, PairedScores, paired_cases
from ragjury._features.meta_eval.paired_sample import units_of_pairs
from ragjury._features.results import load_grouping, load_score_vector, run_metrics
from ragjury._features.reuse import Likeness, add_answers, appearances, ask_for_labels
from ragjury._features.review import open_queue, queue_named, record_sample_of_run, require_open
from ragjury._formatting import short_repr
from ragjury._records.review import Draw, Queue, SamplingMethod
from ragjury._records.rubric import Rubric
from ragjury._records.run import RunInfo
from ragjury._statistics import sequential
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import queues

# The sample that is proposed asks for a number of labels between these, if the runs allow.
_MIN_PROPOSED_LABELS = 60
_MAX_PROPOSED_LABELS = 400
# So many units show how many labels a larger sample needs.
_UNITS_TO_INSPECT = 1_000

# A case's output ids in the baseline and in the run; and the cases of one conversation.
_Case = tuple[list[int], list[int]]
_Unit = list[_Case]


@dataclass(frozen=True)
class Question:
    """What it takes to ask people about two runs. A conversation counts as one case.

    Attributes:
        shared: The cases that both runs have.
        size: The cases to draw.
        labels: The labels that they need. A case whose answers look the same needs none.
        guide: The metric whose difference is taken as the likely one.
        labels_needed: The labels that would then give a verdict four times in five, if any would.
        queue: The queue that was made.
    """

    base: RunInfo
    run: RunInfo
    shared: int
    size: int
    labels: int
    guide: str | None
    labels_needed: int | None
    queue: Queue | None = None


def plan_question(
    workspace: Workspace, comparison: Comparison, size: int | None = None, seed: int = 0
) -> Question:
    """Work out how many labels people's verdict is likely to need, and change nothing."""
    base, run = comparison.base, comparison.candidate
    if size is not None and size < sequential.LOOKS:
        raise InputError(f"Ask about {sequential.LOOKS} cases at least.")
    with workspace.read() as tx:
        units = _ShuffledUnits(tx, base, run, seed)
        labels = _labels_for_each(tx, units.first(_UNITS_TO_INSPECT))
        guide, effect = _likely_effect(tx, comparison)
    per_unit = float(np.mean(labels))
    if not per_unit:
        raise InputError(
            f"{short_repr(run.name)} gives the same answers as {short_repr(base.name)}, from the "
            "same passages, so there is nothing to ask."
        )
    needed = sequential.size_to_detect(effect)
    if size is None:
        proposed = max(needed, _MIN_PROPOSED_LABELS / per_unit)
        size = math.ceil(min(proposed, _MAX_PROPOSED_LABELS / per_unit))
    size = min(max(size, sequential.LOOKS), len(units))

    def labels_for(count: int) -> int:
        return sum(labels[:count]) + round(max(count - len(labels), 0) * per_unit)

    labels_needed = labels_for(math.ceil(needed)) if needed <= len(units) else None
    return Question(base, run, len(units), size, labels_for(size), guide, labels_needed)


def ask_people(
    workspace: Workspace,
    question: Question,
    name: str,
    rubric: Rubric,
    criterion: str | None = None,
    seed: int = 0,
) -> Question:
    """Make the queue, and fix the criterion and the looks at which a verdict may fall."""
    measures = [each.metric.name for part in rubric.criteria for each in part.measures]
    if not measures:
        raise InputError(f"The rubric {short_repr(rubric.name)} has no criterion that is a number.")
    criterion = criterion or default_criterion(rubric) or ""
    if criterion not in measures:
        raise not_found_error("criterion of the rubric", criterion, measures)
    with workspace.read("manage") as tx:
        units = _ShuffledUnits(tx, question.base, question.run, seed).first(question.size)
        likeness = Likeness(tx, None, _rows_of(units))
    with workspace.write() as tx:
        queue = open_queue(tx, name, "answers", None, rubric)
        if queue.draws or queues.queued_answers(tx, queue):
            raise InputError(
                f"There is a queue named {short_repr(checked_name('queue', name))} already. The "
                "looks are planned before any label is seen, so a question needs a new queue."
            )
        # A metric that is chosen later could be chosen for the verdict that it gives.
        of_base, of_run = (run_metrics(tx, side) for side in (question.base, question.run))
        metrics = sorted({each.name for each in of_base} & {each.name for each in of_run})
        queues.set_plan(tx, queue, criterion, sequential.planned_looks(len(units)), metrics)
        queue = queue_named(tx, queue.name)
        labels = _add_units(tx, queue, question.base, question.run, units, likeness, seed)
        return replace(question, labels=labels, queue=queue_named(tx, queue.name))


def default_criterion(rubric: Rubric) -> str | None:
    """The criterion that decides, unless another is named: one named "overall", or the first."""
    names = [each.metric.name for criterion in rubric.criteria for each in criterion.measures]
    return "overall" if "overall" in names else next(iter(names), None)


def queue_more_pairs(
    workspace: Workspace, queue_name: str, base: RunInfo, run: RunInfo, cases: int
) -> int:
    """Add about so many random cases from both runs to a queue, and count those added."""
    while True:
        with workspace.read("manage") as tx:
            queue = queue_named(tx, queue_name)
            units, seed = _more_units(tx, queue, base, run, cases)
            likeness = Likeness(tx, queue, _rows_of(units))
        with workspace.write() as tx:
            queues.lock_items(tx, queue)
            if queue_named(tx, queue_name) == queue and likeness.holds_for(tx, queue):
                if units:
                    _add_units(tx, queue, base, run, units, likeness, seed)
                return sum(map(len, units))


def _more_units(
    tx: Transaction, queue: Queue, base: RunInfo, run: RunInfo, cases: int
) -> tuple[list[_Unit], int]:
    """Draw units that the queue lacks, and return them with the seed of the draw."""
    require_open(queue, "add to it")
    if queue.planned_looks:
        raise InputError(
            f"The looks of {short_repr(queue.name)} were planned for its cases, so more could "
            "not change its verdict. Ask again, with a larger sample."
        )
    if any(tag for _, tag in queue.designs):
        raise InputError("Pairs cannot be added to a stratified sample. Make a new queue.")
    queued = {answer.output_id for answer in queues.queued_answers(tx, queue)}
    units: list[_Unit] = []
    added = 0
    for unit in _ShuffledUnits(tx, base, run, seed=len(queued)):
        if added < cases and not all(side[0] in queued for side in unit[0]):
            units.append(unit)
            added += len(unit)
    return units, len(queued)


def queues_comparing(workspace: Workspace, base: RunInfo, run: RunInfo) -> list[Queue]:
    """The queues of answers that have some from both runs. Those with planned looks lead."""
    with workspace.read() as tx:
        in_base = {queue.id for queue in queues.with_answers_of(tx, base.id)}
        both = [queue for queue in queues.with_answers_of(tx, run.id) if queue.id in in_base]
    return sorted(both, key=lambda queue: not queue.planned_looks)


def queues_to_reuse(workspace: Workspace, run: RunInfo, others: Sequence[RunInfo]) -> list[Queue]:
    """The open queues that have labels on any of the other runs, and no answer of this one."""
    with workspace.read() as tx:
        has_run = {queue.id for queue in queues.with_answers_of(tx, run.id)}
        labelled = (name for other in others for name in queues.names_with_labels_on(tx, other.id))
        found = [queue_named(tx, name) for name in dict.fromkeys(labelled)]
    return [queue for queue in found if queue.id not in has_run and not queue.is_closed]


class _ShuffledUnits:
    """The units that two runs share, in random order. Only those that are asked for are built."""

    def __init__(self, tx: Transaction, base: RunInfo, run: RunInfo, seed: int) -> None:
        if base.is_stream or run.is_stream:
            raise InputError("Samples of traffic have no case in common, so none can be paired.")
        pairing = paired_cases(tx, base, run)
        groupings = load_grouping(tx, base), load_grouping(tx, run)
        self._attempts: list[dict[int, list[int]]] = [defaultdict(list), defaultdict(list)]
        for by_case, grouping in zip(self._attempts, groupings, strict=True):
            if grouping:
                for case, row in zip(
                    grouping.cases.tolist(), grouping.output_ids.tolist(), strict=True
                ):
                    by_case[case].append(row)

        numbers = units_of_pairs(pairing, *groupings).numbers
        by_unit = np.argsort(numbers, kind="stable")
        # The pairs of first outputs, unit by unit. Each unit ends where the next begins.
        self._firsts = np.column_stack([pairing.base_outputs, pairing.candidate_outputs])[by_unit]
        self._ends = np.append(0, np.bincount(numbers).cumsum())
        self._order = list(range(len(self._ends) - 1))
        random.Random(seed).shuffle(self._order)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[_Unit]:
        in_base, in_run = self._attempts
        for number in self._order:
            firsts = self._firsts[self._ends[number] : self._ends[number + 1]].tolist()
            yield [(in_base.get(old, [old]), in_run.get(new, [new])) for old, new in firsts]

    def first(self, count: int) -> list[_Unit]:
        return list(islice(self, count))


def _rows_of(units: Sequence[_Unit]) -> list[int]:
    return [row for unit in units for case in unit for row in case[0] + case[1]]


def _labels_for_each(tx: Transaction, units: Sequence[_Unit]) -> list[int]:
    looks = appearances(tx, _rows_of(units))

    def labels_for(case: _Case) -> int:
        distinct = len({looks[row] for side in case for row in side})
        return distinct if distinct > 1 else 0

    return [sum(map(labels_for, unit)) for unit in units]


def _likely_effect(tx: Transaction, comparison: Comparison) -> tuple[str | None, float]:
    """The leading computed metric, and its mean difference in standard deviations of a unit's."""
    base, run = comparison.base, comparison.candidate
    of_base, of_run = ({each.name: each for each in run_metrics(tx, side)} for side in (base, run))
    pairing = paired_cases(tx, base, run)
    for name in comparison.primary:
        if name in of_base and name in of_run and not of_run[name].from_labels:
            before = load_score_vector(tx, base, of_base[name])
            after = load_score_vector(tx, run, of_run[name])
            clusters = units_of_pairs(pairing, before.grouping, after.grouping)
            gains = clusters.means(np.nan_to_num(PairedScores(before, after, pairing).gains()))
            if gains.any():
                return name, abs(float(gains.mean())) / max(float(gains.std()), 1e-9)
    return None, 0.0


def _add_units(
    tx: Transaction,
    queue: Queue,
    base: RunInfo,
    run: RunInfo,
    units: Sequence[_Unit],
    likeness: Likeness,
    seed: int,
) -> int:
    """Queue both runs' answers to these units, and count the labels that they need."""
    for side in (base, run):
        current = runs.with_id(tx, side.id)
        if current is None or current.name != side.name:
            raise InputError(f"{short_repr(side.name, 100)} has just been renamed or removed.")
    rng = random.Random(seed)
    methods: dict[int, SamplingMethod] = {}
    for unit in units:
        # One reviewer is likely to get both, and must not know which comes first.
        for position in rng.sample((0, 1), 2):
            methods |= {row: "random" for case in unit for row in case[position]}
    labelled_on = add_answers(tx, queue, methods, likeness)
    cases = [case for unit in units for case in unit]
    for position, side in enumerate((base, run)):
        record_sample_of_run(tx, queue, side, {row for case in cases for row in case[position]})
    queues.add_draw(tx, queue, Draw("random", [base.name, run.name], len(units), seed))
    items = ({labelled_on[row] for side in case for row in side} for case in cases)
    return ask_for_labels(tx, queue, items)
