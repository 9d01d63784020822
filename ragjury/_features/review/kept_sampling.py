"""How a queue's answers were sampled: what an export says of it, and what an import restores.

A file has only the answers that somebody rated. The rest of a random sample is *absent* from the
queue that imports it, and is counted in that import's `Draw`, so that the labels weigh as before.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ragjury._core.workspace import Workspace
from ragjury._features.review.adjudication import QueueLabels, load_queue_labels
from ragjury._features.review.rated_answers import RatedAnswer
from ragjury._readers.ratings import SampleDesign, Sampling
from ragjury._records.review import (
    NON_RANDOM_SAMPLING,
    RANDOM_SAMPLING,
    Draw,
    Queue,
    QueuedAnswer,
    SamplingMethod,
)
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import queues, reused, slots

# What a file says of each of its answers. Two exports that were joined may say two things of one.
Statements = Collection[tuple[RatedAnswer, Sampling | None]]


def imported_sample(queue: Queue, run: str) -> Draw | None:
    """The import that brought a run's random sample, unless the queue has drawn its own since."""
    draws = [draw for draw in queue.draws if draw.method in RANDOM_SAMPLING and run in draw.runs]
    return draws[-1] if draws and draws[-1].file is not None else None


def may_lack_rows(queue: Queue, run: str) -> bool:
    """Whether a run's sample is from a file that has lost answers, or that cannot show it."""
    imported = imported_sample(queue, run)
    return imported is not None and imported.deleted != 0


def absent_counts(draw: Draw | None) -> Counter[float]:
    """By inclusion probability, how many answers of an imported sample no file had."""
    return Counter(
        {probability: int(count) for probability, count in (draw.absent if draw else ())}
    )


def _drawn_counts(sampled: Iterable[Sampling | QueuedAnswer]) -> Counter[float]:
    return Counter(each.probability for each in sampled if each.probability is not None)


def sampling_by_item(queue_labels: QueueLabels) -> dict[int, Sampling]:
    """What an export says of each item of a queue, by id."""
    queue, by_item = queue_labels.queue, queue_labels.by_item
    with queue_labels.workspace.read() as tx:
        answers = queues.queued_answers(tx, queue)
        settled_ids = slots.closed_items(tx, queue)
        sources = reused.sources(tx, queue)
        unasked_ids = set(sources.values()) - reused.asked_items(tx, queue)
    stated = {answer.item_id: Sampling(answer.sampling, answer.probability) for answer in answers}
    if queue.mode != "answers":
        return stated

    settled_ids |= {key for key, item in by_item.items() if item.labels or item.adjudications}
    picking = [draw.method for draw in queue.draws if draw.method in NON_RANDOM_SAMPLING]
    # A file has no row for an unchanged answer, and the changed ones are not typical of their run.
    unchanged_ids = (sources.keys() | unasked_ids) - by_item.keys()
    filtered_runs = {answer.run for answer in answers if answer.item_id in unchanged_ids}
    samples = defaultdict(list)
    for answer in answers:
        if answer.run in filtered_runs and answer.sampling not in NON_RANDOM_SAMPLING:
            stated[answer.item_id] = Sampling("filter")
        elif answer.probability is not None:
            samples[answer.run].append(answer)
    for run, sampled in samples.items():
        if picking and not all(answer.item_id in settled_ids for answer in sampled):
            # Picked cases were labelled first, so an unfinished sample that took them in is biased.
            stated |= {answer.item_id: Sampling(picking[0]) for answer in sampled}
            continue
        design = _design_of(queue, run, sampled, sum(each.item_id in by_item for each in sampled))
        stated |= {
            each.item_id: Sampling(each.sampling, each.probability, design) for each in sampled
        }
    return stated


def _design_of(queue: Queue, run: str, sampled: list[QueuedAnswer], rated: int) -> SampleDesign:
    imported = imported_sample(queue, run)
    deleted = imported.deleted if imported else 0
    return SampleDesign(
        drawn=tuple(sorted((_drawn_counts(sampled) + absent_counts(imported)).items())),
        exported=None if deleted is None else rated + deleted,
        stratify_by=next((tag for names, tag in queue.designs if run in names), None),
    )


def recall_sampling(
    workspace: Workspace, rated: Collection[tuple[RatedAnswer, str]]
) -> tuple[str, Statements] | None:
    """Find the queue that an export without sampling came from, and say what it would say now.

    `rated` has the answer and the reviewer of each label. The queue is the smallest with them all.
    """
    labels = {(answer.output_id, reviewer.casefold()) for answer, reviewer in rated}
    answers = {answer for answer, _ in rated}
    with workspace.read() as tx:
        run = runs.named(tx, min(answers).run) if answers else None
        names = queues.names_with_labels_on(tx, run.id) if run else []
    origins = []
    for name in names:
        queue_labels = load_queue_labels(workspace, name)
        with workspace.read() as tx:
            items = queues.load_items(tx, queue_labels.queue, queue_labels.by_item)
        stored = {
            (items[item_id].output_id, each.reviewer.casefold())
            for item_id, item in queue_labels.by_item.items()
            for each in item.labels + item.skips + item.adjudications + item.set_aside
        }
        if labels <= stored:
            stated = sampling_by_item(queue_labels)
            by_output = {item.output_id: stated[item_id] for item_id, item in items.items()}
            statements = [(answer, by_output[answer.output_id]) for answer in answers]
            if any(sampling.method != "imported" for _, sampling in statements):
                origins.append((len(stored), name, statements))
    return min(origins)[1:] if origins else None


@dataclass
class Restoration:
    """What an import records of its answers' sampling.

    Attributes:
        changes: By output id, the sampling of each new item and of each that is to change.
        draws: What to add to the queue's record of where its items came from.
        deleted: How many sampled answers the export had, and the file no longer has.
        unplaced: How many answers are of a sample that does not add up with the queue's.
    """

    changes: dict[int, Sampling] = field(default_factory=dict)
    draws: list[Draw] = field(default_factory=list)
    deleted: int = 0
    unplaced: int = 0


def plan_restoration(
    tx: Transaction, queue: Queue | None, statements: Statements, file: str
) -> Restoration:
    """Work out how a file's answers are recorded in a queue, which need not exist yet."""
    held: dict[str, dict[int, Sampling]] = defaultdict(dict)
    for item in queues.queued_answers(tx, queue) if queue else ():
        held[item.run][item.output_id] = Sampling(item.sampling, item.probability)
    # In a file that tells how the others were sampled, an answer without that was added by hand.
    unstated = Sampling("chosen" if any(each for _, each in statements) else "imported")
    by_run = defaultdict(list)
    for answer, sampling in statements:
        by_run[answer.run].append((answer.output_id, sampling or unstated))

    restoration = Restoration()
    for run, stated in by_run.items():
        earlier = imported_sample(queue, run) if queue else None
        merger = _RunMerger(Draw("imported", [run], file=file), held[run], earlier)
        merger.add(stated)
        restoration.changes |= {
            output_id: sampling
            for output_id, sampling in merger.items.items()
            if held[run].get(output_id) != sampling
        }
        restoration.unplaced += merger.unplaced
        if merger.sample and merger.sample is not earlier:
            restoration.deleted += merger.sample.deleted or 0
            if not earlier or not _is_same_record(merger.sample, earlier):
                restoration.draws.append(merger.sample)

    # Picked answers bias an unfinished sample even where they are items of it, so they are noted.
    recorded = {draw.method for draw in queue.draws} if queue else set()
    methods = {each.method for _, each in statements if each} & {"lowest", "filter"} - recorded
    methods |= {each.method for each in restoration.changes.values()} - {*RANDOM_SAMPLING, "chosen"}
    restoration.draws += [Draw(method, file=file) for method in sorted(methods)]
    if restoration.changes and not restoration.draws:
        restoration.draws.append(Draw("imported", file=file))
    return restoration


def _is_same_record(first: Draw, second: Draw) -> bool:
    def content(draw: Draw) -> object:
        return draw.method, draw.size, draw.deleted, absent_counts(draw)

    return content(first) == content(second)


class _RunMerger:
    """Lays what a file says of one run's answers over what a queue holds of them."""

    def __init__(self, source: Draw, held: Mapping[int, Sampling], sample: Draw | None) -> None:
        self._source = source
        self.items = dict(held)
        # The import that the run's random sample is from. A queue's own sample is never changed.
        self.sample = sample
        self.unplaced = 0

    def add(self, stated: Sequence[tuple[int, Sampling]]) -> None:
        samples: dict[SampleDesign | None, dict[int, Sampling]] = defaultdict(dict)
        others: dict[int, Sampling] = {}
        for output_id, sampling in stated:
            if sampling.probability is not None:
                samples[sampling.design][output_id] = sampling._replace(design=None)
            else:
                others[output_id] = Sampling(_without_probability(sampling.method))

        # What a file says of an answer replaces what an earlier one left unknown. A blank cell
        # means `chosen` only if the file has all those answers, and so is the same export, renewed.
        unknown = {key for key, each in self.items.items() if each.method == "imported"}
        is_renewed = unknown <= {output_id for output_id, _ in stated}
        for key in unknown.intersection(others):
            if is_renewed or others[key].method != "chosen":
                self.items[key] = others[key]
        for design, rows in samples.items():
            self._add_sample(design, rows)
        self.items = others | self.items

    def _add_sample(self, design: SampleDesign | None, rows: dict[int, Sampling]) -> None:
        held = {key: each for key, each in self.items.items() if each.probability is not None}
        held_counts = _drawn_counts(held.values()) + absent_counts(self.sample)
        drawn = Counter(dict(design.drawn)) if design else _drawn_counts(rows.values())
        is_renewed = held.keys() <= rows.keys() and drawn.total() >= held_counts.total()
        may_join = not held or (self.sample is not None and (is_renewed or drawn == held_counts))
        members = held | rows
        counts = _drawn_counts(members.values())
        if not (may_join and counts <= drawn):
            self._add_other_sample(rows, is_simple=len(drawn) == 1 and len(held_counts) <= 1)
            return

        self.items |= members
        exported = design.exported if design else None
        self.sample = replace(
            self._source,
            method=next(iter(rows.values())).method,
            size=drawn.total(),
            stratify_by=design.stratify_by if design else None,
            absent=sorted((drawn - counts).items()),
            deleted=None if exported is None else max(exported - len(members), 0),
        )

    def _add_other_sample(self, rows: dict[int, Sampling], *, is_simple: bool) -> None:
        """Simple random samples add up to one. Any other two have no known probabilities."""
        new_ids = rows.keys() - self.items.keys()
        self.items |= dict.fromkeys(new_ids, Sampling("imported" if is_simple else "chosen"))
        if not is_simple:
            self.unplaced += len(new_ids)


def _without_probability(method: SamplingMethod) -> SamplingMethod:
    """A simple random sample is then only the file's word, and a stratified one has no weights."""
    if method == "stratified":
        return "chosen"
    return "imported" if method in RANDOM_SAMPLING else method


def record_restoration(tx: Transaction, queue: Queue, restoration: Restoration) -> None:
    """Store the sampling of an import's answers, which are items of the locked queue by now."""
    output_ids = defaultdict(list)
    for output_id, sampling in restoration.changes.items():
        output_ids[sampling].append(output_id)
    for sampling, ids in output_ids.items():
        queues.set_probability(tx, queue, ids, sampling.method, sampling.probability)
    designed_runs = {name for names, _ in queue.designs for name in names}
    for draw in restoration.draws:
        queues.add_draw(tx, queue, draw)
        # With its design on record, cases that are added later are drawn in the same way.
        if draw.method in ("random", "stratified") and designed_runs.isdisjoint(draw.runs):
            queues.add_design(tx, queue, [draw.runs, draw.stratify_by])
