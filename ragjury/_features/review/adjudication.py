"""A queue's labels item by item: where the reviewers differ, and what is settled."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from ragjury._core.workspace import Workspace
from ragjury._features.review.items import ItemContent, item_contents
from ragjury._features.review.queues import queue_named
from ragjury._records.review import AdjudicationRequest, Queue, StoredLabel
from ragjury._records.rubric import Answer, Criterion
from ragjury._store.erasure import marks
from ragjury._store.review import judgments, queues, slots


def comparable(answer: Answer) -> Hashable:
    """An answer in a form that can be hashed, and in which the order of categories is lost."""
    return frozenset(answer) if isinstance(answer, list) else answer


@dataclass
class ItemLabels:
    """The current labels, skips and adjudications of one item, each oldest first."""

    item_id: int
    # Whether the item still has a slot to fill.
    awaits_labels: bool
    is_erased: bool = False
    labels: list[StoredLabel] = field(default_factory=list)
    skips: list[StoredLabel] = field(default_factory=list)
    adjudications: list[StoredLabel] = field(default_factory=list)
    # Whatever models said in a queue that people have labelled. It counts for nothing.
    set_aside: list[StoredLabel] = field(default_factory=list)
    requests: list[AdjudicationRequest] = field(default_factory=list)

    def answers(self, criterion: Criterion) -> dict[str, Answer]:
        """The answers to a criterion, by reviewer."""
        return {
            stored.signature: stored.label.answers[criterion.name]
            for stored in self.labels
            if criterion.name in stored.label.answers
        }

    def adjudicated_answer(self, criterion: Criterion) -> Answer | None:
        """The answer of the newest adjudication that has one for this criterion."""
        for adjudication in reversed(self.adjudications):
            answer: Answer | None = adjudication.label.answers.get(criterion.name)
            if answer is not None:
                return answer
        return None

    def spread(self, criterion: Criterion) -> float:
        """How far the reviewers differ: from 0 if they agree, to 1 at the widest possible."""
        answers = list(self.answers(criterion).values())
        if criterion.type == "comment" or len(set(map(comparable, answers))) < 2:
            return 0
        if criterion.type != "scale":
            return 1
        points = [answer for answer in answers if isinstance(answer, int)]
        return (max(points) - min(points)) / (len(criterion.points) - 1)

    def settled(self, criterion: Criterion) -> Answer | None:
        """The adjudicated answer to a criterion, or else the one that every reviewer gave."""
        adjudicated = self.adjudicated_answer(criterion)
        if adjudicated is not None:
            return adjudicated
        answers = list(self.answers(criterion).values())
        if not answers or self.spread(criterion):
            return None
        return answers[0]

    @property
    def flags(self) -> list[StoredLabel]:
        """The labels and skips with which a reviewer flagged the item."""
        return [stored for stored in self.labels + self.skips if stored.label.flagged]

    @property
    def is_flagged(self) -> bool:
        """Whether any reviewer flagged the item, or someone asked for its adjudication."""
        return bool(self.flags or self.requests)

    @property
    def has_new_flag(self) -> bool:
        """Whether the item was flagged, and has not been adjudicated since."""
        if not self.adjudications:
            return self.is_flagged
        adjudicated_at = max(adjudication.created_at for adjudication in self.adjudications)
        flagged_at = [flag.created_at for flag in self.flags]
        flagged_at += [request.created_at for request in self.requests]
        return any(time > adjudicated_at for time in flagged_at)


@dataclass(frozen=True)
class QueueLabels:
    """A queue with all its current labels."""

    workspace: Workspace
    queue: Queue
    # By item id. An item that nobody has labelled or skipped is absent.
    by_item: dict[int, ItemLabels]
    # The stored names of measures by their keys. That of a reworded criterion ends in a number.
    measure_names: dict[str, str]

    @property
    def criteria(self) -> list[Criterion]:
        """The rubric's criteria, without those that take free text."""
        return [
            criterion for criterion in self.queue.rubric.criteria if criterion.type != "comment"
        ]

    def contents(self, item_ids: Iterable[int]) -> dict[int, ItemContent]:
        """Load the texts of these items, by id."""
        return item_contents(self.workspace, self.queue, item_ids)

    def is_open(self, item: ItemLabels) -> bool:
        """Whether an item has a difference or a flag that is not yet adjudicated."""
        # Nobody can settle what nobody can read.
        return not item.is_erased and self._is_disputed(item)

    def _is_disputed(self, item: ItemLabels) -> bool:
        has_open_difference = any(
            item.spread(criterion) and item.adjudicated_answer(criterion) is None
            for criterion in self.criteria
        )
        return has_open_difference or item.has_new_flag

    def is_final(self, item: ItemLabels) -> bool:
        """Whether an item is adjudicated, or has all its labels and they agree."""
        is_fully_labelled = bool(item.labels) and not item.awaits_labels
        return (bool(item.adjudications) or is_fully_labelled) and not self._is_disputed(item)

    def count_unsettled(self) -> int:
        """How many items wait for more labels, or for an adjudication."""
        return sum(
            not self.is_final(item) and (item.awaits_labels or self.is_open(item))
            for item in self.by_item.values()
        )

    def disputes(self) -> list[ItemLabels]:
        """The items with a difference, a flag or an adjudication: open ones first, widest first."""

        def severity(item: ItemLabels) -> float:
            total_spread = sum(item.spread(criterion) for criterion in self.criteria)
            return total_spread + 1 if item.is_flagged else total_spread

        disputed = [item for item in self.by_item.values() if severity(item) or item.adjudications]
        return sorted(
            disputed, key=lambda item: (not self.is_open(item), -severity(item), item.item_id)
        )

    def open_disputes(self) -> list[ItemLabels]:
        """The items that wait for an adjudication, widest first."""
        return [item for item in self.disputes() if self.is_open(item)]


def load_queue_labels(workspace: Workspace, name: str) -> QueueLabels:
    """Load a queue's current labels, grouped by item."""
    with workspace.read() as tx:
        queue = queue_named(tx, name)
        stored_labels = judgments.of_queue(tx, queue)
        requests = judgments.adjudication_requests_of(tx, queue)
        unfinished_ids = slots.unfinished_items(tx, queue)
        measure_names = judgments.measure_names(tx)
        erased_ids = marks.erased_items(tx, {stored.item_id for stored in stored_labels})

    people_have_labelled = any(
        not stored.by_model and not stored.label.is_adjudication for stored in stored_labels
    )
    by_item = {
        item_id: ItemLabels(
            item_id, awaits_labels=item_id in unfinished_ids, is_erased=item_id in erased_ids
        )
        for item_id in sorted({stored.item_id for stored in stored_labels})
    }
    for stored in stored_labels:
        item = by_item[stored.item_id]
        if stored.by_model and people_have_labelled:
            item.set_aside.append(stored)
        elif stored.label.is_adjudication:
            item.adjudications.append(stored)
        elif stored.label.state == "given":
            item.labels.append(stored)
        else:
            item.skips.append(stored)
    for request in requests:
        if request.item_id in by_item:
            by_item[request.item_id].requests.append(request)
    return QueueLabels(workspace, queue, by_item, measure_names)


def labelled_outputs(workspace: Workspace, name: str) -> set[int]:
    """The ids of the outputs that a queue's labelled items show."""
    queue_labels = load_queue_labels(workspace, name)
    labelled = [
        key for key, item in queue_labels.by_item.items() if item.labels or item.adjudications
    ]
    with workspace.read() as tx:
        items = queues.load_items(tx, queue_labels.queue, labelled)
    return {output_id for item in items.values() for output_id in item.output_ids}


def request_adjudication(workspace: Workspace, item_id: int, reason: str) -> None:
    """Put a labelled item among those that wait for an adjudication. Its labels stay."""
    with workspace.write() as tx:
        judgments.add_adjudication_request(tx, item_id, reason, workspace.actor.name)


def withdraw_adjudication_request(workspace: Workspace, item_id: int) -> None:
    """Undo `request_adjudication`. A reviewer's own flag stays."""
    with workspace.write() as tx:
        judgments.withdraw_adjudication_requests(tx, item_id)
