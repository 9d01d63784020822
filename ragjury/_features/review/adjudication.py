"""A queue's labels item by item: where they differ, and what is settled."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from statistics import fmean

from ragjury._core.workspace import Workspace
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.queues import queue_named
from ragjury._records.metric import Aggregate
from ragjury._records.review import Queue, StoredLabel
from ragjury._records.rubric import Answer, Criterion
from ragjury._statistics.intervals import confidence_interval
from ragjury._store import judgments, queues, runs, slots
from ragjury._store.schema import now


def comparable(answer: Answer) -> Hashable:
    return frozenset(answer) if isinstance(answer, list) else answer


@dataclass
class ItemLabels:
    """All that stands on one item. `rulings` are oldest first.

    In a queue that people have labelled, whatever models said is `set_aside`.
    """

    item_id: int
    awaits_labels: bool
    labels: list[StoredLabel] = field(default_factory=list)
    skips: list[StoredLabel] = field(default_factory=list)
    adjudications: list[StoredLabel] = field(default_factory=list)
    set_aside: list[StoredLabel] = field(default_factory=list)

    def answers(self, criterion: Criterion) -> dict[str, Answer]:
        """By reviewer."""
        return {
            label.signature: label.label.answers[criterion.name]
            for label in self.labels
            if criterion.name in label.label.answers
        }

    def adjudicated_answer(self, criterion: Criterion) -> Answer | None:
        said = (ruling.label.answers.get(criterion.name) for ruling in reversed(self.adjudications))
        return next((answer for answer in said if answer is not None), None)

    def spread(self, criterion: Criterion) -> float:
        """From 0, where the reviewers agree, to 1, where they could not be further apart."""
        answers = list(self.answers(criterion).values())
        if criterion.type == "comment" or len(set(map(comparable, answers))) < 2:
            return 0
        points = [answer for answer in answers if type(answer) is int]
        return (max(points) - min(points)) / (len(criterion.points) - 1) if points else 1

    def settled(self, criterion: Criterion) -> Answer | None:
        """The ruling, or what every reviewer said."""
        if (ruling := self.adjudicated_answer(criterion)) is not None:
            return ruling
        return (
            None if self.spread(criterion) else next(iter(self.answers(criterion).values()), None)
        )

    @property
    def is_flagged(self) -> bool:
        return any(judgment.label.flagged for judgment in self.labels + self.skips)


@dataclass(frozen=True)
class WinRate:
    """The first run's. A tie counts as half a win, and so does an item's even split."""

    first: str
    second: str
    rate: Aggregate
    wins: int
    ties: int
    losses: int

    def __str__(self) -> str:
        rate = self.rate
        if rate.value is None or rate.low is None or rate.high is None:
            return "No pair has been judged yet."
        ahead = self.first if rate.low > 0.5 else self.second if rate.high < 0.5 else None
        return (
            f"{ahead or 'Neither run'} is clearly preferred: {self.first} wins {rate.value:.0%} "
            f"against {self.second} (95% interval {rate.low:.0%} "
            f"to {rate.high:.0%}; won {self.wins}, tied {self.ties}, lost {self.losses})."
        )


@dataclass(frozen=True)
class QueueLabels:
    """A queue with everything that was said in it."""

    workspace: Workspace
    queue: Queue
    by_item: dict[int, ItemLabels]

    @property
    def criteria(self) -> list[Criterion]:
        return [
            criterion for criterion in self.queue.rubric.criteria if criterion.type != "comment"
        ]

    def contents(self, item_ids: Iterable[int]) -> dict[int, ItemContent]:
        with self.workspace.read() as tx:
            return load_item_contents(tx, self.queue, item_ids)

    def is_open(self, docket: ItemLabels) -> bool:
        """Whether a lead has yet to rule on a difference or a flag."""
        unsettled = any(
            docket.spread(c) and docket.adjudicated_answer(c) is None for c in self.criteria
        )
        flags = [j.created_at for j in docket.labels + docket.skips if j.label.flagged]
        ruled = [ruling.created_at for ruling in docket.adjudications]
        return unsettled or (bool(flags) and (not ruled or max(flags) > max(ruled)))

    def is_final(self, docket: ItemLabels) -> bool:
        """Whether it is ruled on, or has all its labels and they agree."""
        is_complete = docket.adjudications or (docket.labels and not docket.awaits_labels)
        return bool(is_complete) and not self.is_open(docket)

    def disputes(self) -> list[ItemLabels]:
        """The open ones first, and among them the widest."""

        def width(docket: ItemLabels) -> float:
            return sum(docket.spread(c) for c in self.criteria) + docket.is_flagged

        found = [
            docket for docket in self.by_item.values() if width(docket) or docket.adjudications
        ]
        return sorted(found, key=lambda d: (not self.is_open(d), -width(d), d.item_id))

    def win_rates(self) -> dict[str, WinRate]:
        """By criterion, for a queue of pairs. Each item counts once, however many judged it."""
        if self.queue.mode != "pairs":
            return {}
        with self.workspace.read() as tx:
            items = queues.load_items(tx, self.queue, self.by_item)
            names = runs.run_names(tx, [item.output_id for item in items.values()])
            size = slots.progress(tx, self.queue, now()).items
        first, second = self.queue.pair
        rates = {}
        for criterion in self.criteria:
            shares = []
            for item_id, docket in self.by_item.items():
                ruling = docket.adjudicated_answer(criterion)
                if said := [ruling] if ruling else list(docket.answers(criterion).values()):
                    for_a = fmean({"A": 1, "B": 0}.get(str(answer), 0.5) for answer in said)
                    shares.append(for_a if names[items[item_id].output_id] == first else 1 - for_a)
            rate = Aggregate(
                *confidence_interval(shares, "mean", (0, 1)), len(shares), size - len(shares), 0
            )
            wins, losses = sum(s > 0.5 for s in shares), sum(s < 0.5 for s in shares)
            rates[criterion.name] = WinRate(first, second, rate, wins, shares.count(0.5), losses)
        return rates


def load_queue_labels(workspace: Workspace, name: str) -> QueueLabels:
    with workspace.read() as tx:
        queue = queue_named(tx, name)
        said, unfinished = judgments.of_queue(tx, queue), slots.unfinished_items(tx, queue)
    has_people = any(not j.by_model and j.label.kind == "label" for j in said)
    dockets = {
        item: ItemLabels(item, item in unfinished) for item in sorted({j.item_id for j in said})
    }
    for judgment in said:
        docket = dockets[judgment.item_id]
        if judgment.by_model and has_people:
            docket.set_aside.append(judgment)
        elif judgment.label.is_adjudication:
            docket.adjudications.append(judgment)
        else:
            (docket.labels if judgment.label.state == "given" else docket.skips).append(judgment)
    return QueueLabels(workspace, queue, dockets)
