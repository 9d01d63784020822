"""Each reviewer's accuracy on a queue's controls."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.review.adjudication import comparable
from ragjury._features.review.controls.sources import (
    adjudications_of,
    by_source,
    expected_answers,
    shared_criteria,
    unit_keys,
)
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._records.review import Label, Queue
from ragjury._records.rubric import Answer
from ragjury._statistics.intervals import share_of
from ragjury._store.review import controls


@dataclass(frozen=True)
class ControlLabel:
    """A reviewer's label or skip on a control, beside what was adjudicated."""

    content: ItemContent
    # The queue in which the item was adjudicated.
    source: str
    label: Label
    expected: dict[str, Answer]
    # The labels of one unit, such as a conversation, are not independent.
    unit: Hashable

    @property
    def matches(self) -> dict[str, bool]:
        """For each criterion that both have answered, whether the answers are the same."""
        return {
            name: comparable(self.label.answers[name]) == comparable(answer)
            for name, answer in self.expected.items()
            if name in self.label.answers
        }

    @property
    def is_right(self) -> bool | None:
        """Whether all its answers match. It is `None` if there is none to compare, as in a skip."""
        return all(self.matches.values()) if self.matches else None


@dataclass(frozen=True)
class Accuracy:
    """The share of some controls that were labelled as adjudicated, with Wilson's 95% interval."""

    value: float | None
    low: float | None
    high: float | None
    right: int
    items: int


@dataclass(frozen=True)
class ReviewerAccuracy:
    """One reviewer's accuracy on whole items and by criterion, with the labels behind it."""

    overall: Accuracy
    criteria: dict[str, Accuracy]
    skips: int
    # The wrong ones first.
    labels: list[ControlLabel]


@dataclass(frozen=True)
class ControlReport:
    """How many controls a queue hands out now, and the accuracy of all who have met any."""

    controls: int
    reviewers: dict[str, ReviewerAccuracy]
    # Whether any adjudication that they are compared with is a model's.
    is_model_adjudicated: bool

    @property
    def unscored(self) -> list[str]:
        """The queue's criteria on which none of the labelled controls was adjudicated."""
        reviewers = self.reviewers.values()
        scored = {name for each in reviewers for label in each.labels for name in label.expected}
        names = dict.fromkeys(name for each in reviewers for name in each.criteria)
        return [name for name in names if name not in scored]


def measure_accuracy(workspace: Workspace, queue: Queue) -> ControlReport:
    """Compare the labels on a queue's controls with the current adjudications of those items."""
    with workspace.read() as tx:
        count = len(controls.units_of(tx, queue))
        stored_labels = controls.current_labels(tx, queue)
        adjudications = adjudications_of(tx, {stored.item_id for stored in stored_labels})
        meetings = controls.first_meetings(
            tx, queue, controls.twins_of(tx, queue.mode, adjudications)
        )
        contents: dict[int, ItemContent] = {}
        shared: dict[int, list[str]] = {}
        for source, item_ids in by_source(tx, adjudications):
            shared |= dict.fromkeys(item_ids, shared_criteria(queue.rubric, source.rubric))
            contents |= load_item_contents(tx, source, item_ids)
        units = unit_keys(tx, queue.mode, contents.values())

    by_reviewer = defaultdict(list)
    for stored in stored_labels:
        of_item = adjudications.get(stored.item_id, [])
        expected = expected_answers(shared.get(stored.item_id, ()), of_item)
        # They may have met it elsewhere while it was on their page, or have adjudicated it since.
        met_at = meetings.get((stored.item_id, stored.reviewer), stored.created_at)
        is_own = any(each.reviewer == stored.reviewer for each in of_item)
        if expected and met_at >= stored.created_at and not is_own:
            content, unit = contents[stored.item_id], units[stored.item_id]
            label = ControlLabel(content, of_item[0].queue, stored.label, expected, unit)
            by_reviewer[stored.signature].append(label)
    return ControlReport(
        controls=count,
        reviewers={name: _of_reviewer(queue, by_reviewer[name]) for name in sorted(by_reviewer)},
        is_model_adjudicated=any(of_item[0].by_model for of_item in adjudications.values()),
    )


def _of_reviewer(queue: Queue, labels: list[ControlLabel]) -> ReviewerAccuracy:
    by_criterion = {
        criterion.name: _accuracy([(each, each.matches.get(criterion.name)) for each in labels])
        for criterion in queue.rubric.criteria
        if criterion.type != "comment"
    }
    return ReviewerAccuracy(
        overall=_accuracy([(each, each.is_right) for each in labels]),
        criteria=by_criterion,
        skips=sum(each.label.state == "skipped" for each in labels),
        labels=sorted(labels, key=lambda each: (each.is_right is not False, each.content.id)),
    )


def _accuracy(outcomes: Sequence[tuple[ControlLabel, bool | None]]) -> Accuracy:
    units = [label.unit for label, outcome in outcomes if outcome is not None]
    right = sum(outcome is True for _, outcome in outcomes)
    return Accuracy(*share_of(right, len(units), trials=len(set(units))), right, len(units))
