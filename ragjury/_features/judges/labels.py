"""The labels that measure a judge, split by question into a development part and a test part."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median, multimode
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import first_rows, load_cases
from ragjury._features.review import (
    ItemContent,
    ItemLabels,
    QueueLabels,
    is_model_labelled,
    load_queue_labels,
    request_adjudication,
    withdraw_adjudication_request,
)
from ragjury._features.scoring import shown_answer, shown_question
from ragjury._formatting import short_repr
from ragjury._records.case import Case, plain_question
from ragjury._records.judge import Example, NamedJudge
from ragjury._records.repeats import is_derived_id
from ragjury._records.review import NON_RANDOM_SAMPLING, Item, StoredLabel
from ragjury._records.rubric import Answer, Criterion

_ASKERS = ("user", "human")


class Part(StrEnum):
    """A judge may learn from the development part. The test part only measures it."""

    DEVELOPMENT = "development"
    TEST = "test"


def question_key(case: Case) -> str:
    """Identify a case's question. The turns of a conversation all go by its first question."""
    asked = [turn.get("content") for turn in case.history or () if turn.get("role") in _ASKERS]
    # In a whole conversation, a simulated user may word the same task anew each time.
    is_whole_conversation = sum(step.get("role") == "user" for step in case.steps or ()) > 1
    question = None if is_whole_conversation and not is_derived_id(case.id) else case.question
    first = next(filter(None, [*asked, question]), f"case {case.id}")
    return hashlib.sha256(plain_question(first).encode()).hexdigest()[:16]


def unit_keys(workspace: Workspace, cases: Mapping[int, Case]) -> dict[int, str]:
    """By output id, the `question_key` of the first row of that case or conversation."""
    with workspace.read() as tx:
        firsts = first_rows(tx, list(cases))
    known = {**cases, **load_cases(workspace, set(firsts.values()) - cases.keys())}
    return {output_id: question_key(known[first]) for output_id, first in firsts.items()}


def part_of(question: str) -> Part:
    """The part that a `question_key` belongs to.

    It follows from the question alone, so nobody can draw the split again, and no new label, run,
    queue or judge moves a question. Stored versions rest on it, so it must never change.
    """
    return Part.TEST if int(question[:2], 16) % 2 else Part.DEVELOPMENT


def _questions_of(workspace: Workspace, contents: Mapping[int, ItemContent]) -> dict[int, str]:
    """By item id, the key that decides an item's part."""
    keys = unit_keys(
        workspace, {min(each.item.output_ids): each.case for each in contents.values()}
    )
    return {item_id: keys[min(each.item.output_ids)] for item_id, each in contents.items()}


def development_items(workspace: Workspace, contents: Mapping[int, ItemContent]) -> set[int]:
    """The ids of those items that are in the development part."""
    questions = _questions_of(workspace, contents)
    return {item_id for item_id, key in questions.items() if part_of(key) is Part.DEVELOPMENT}


def shown_to_judge(cases: list[Case], passage: str | None = None) -> dict[str, Any]:
    """The texts of an answer, a pair of answers or a passage, as the judge gets them."""
    shown = shown_question(cases[0])
    if passage is not None:
        return shown | {"passage": passage}
    if len(cases) == 1:
        return shown | shown_answer(cases[0])
    return shown | {"A": shown_answer(cases[0]), "B": shown_answer(cases[1])}


@dataclass(frozen=True)
class Labelled:
    """An item with its final label on the judge's criterion."""

    content: ItemContent
    reviews: ItemLabels
    label: Answer
    question: str
    comment_criteria: Sequence[str]

    @property
    def item(self) -> Item:
        return self.content.item

    @property
    def shown(self) -> dict[str, Any]:
        """What the judge gets. It holds nothing of the labels."""
        passage = self.content.passage
        return shown_to_judge(self.content.cases, (passage.text or "") if passage else None)

    def comments_of(self, stored: StoredLabel) -> list[str]:
        """What one reviewer wrote: their comment, and their answers to criteria that take text."""
        texts = [stored.label.answers.get(name) for name in self.comment_criteria]
        return list(filter(None, [stored.label.comment, *texts]))

    def comments(self, criterion: Criterion) -> list[str]:
        """The comments of those whose answer became the final label."""
        return [
            comment
            for stored in [*self.reviews.adjudications[-1:], *self.reviews.labels]
            if stored.label.answers.get(criterion.name) == self.label
            for comment in self.comments_of(stored)
        ]

    def as_example(self, criterion: Criterion) -> Example:
        """Copy it, for a judge to be shown."""
        assert part_of(self.question) is Part.DEVELOPMENT
        reason = " ".join(self.comments(criterion))
        return Example(self.content.id, self.question, self.shown, self.label, reason)


@dataclass(frozen=True)
class LabelSet:
    """A queue's final labels on one criterion.

    Attributes:
        tied: The number of items that are left out until their reviewers' tie is adjudicated.
    """

    queue_labels: QueueLabels
    parts: dict[Part, list[Labelled]]
    tied: int

    @property
    def is_model_labelled(self) -> bool:
        return is_model_labelled(self.queue_labels)

    @property
    def has_non_random_items(self) -> bool:
        members = (labelled for part in self.parts.values() for labelled in part)
        return any(labelled.item.sampling in NON_RANDOM_SAMPLING for labelled in members)

    def development_item(self, item_id: int) -> Labelled:
        """Look up an item that a judge may learn from."""
        for part, members in self.parts.items():
            for labelled in members:
                if labelled.content.id == item_id and part is Part.DEVELOPMENT:
                    return labelled
                if labelled.content.id == item_id:
                    raise InputError(f"Item {item_id} is in the test part, which only measures.")
        queue = short_repr(self.queue_labels.queue.name)
        raise InputError(f"The queue {queue} has no item {short_repr(item_id)} with a final label.")


def load_labels(workspace: Workspace, judge: NamedJudge) -> LabelSet:
    """Load the labels of the judge's queue, and split them."""
    if judge.queue is None:
        raise InputError(
            f"The judge {short_repr(judge.name)} has no queue, so no labels can measure it. "
            "Give it a queue in which people answer its criterion."
        )
    queue_labels = load_queue_labels(workspace, judge.queue)
    finals = {
        item_id: _final_label(reviews, judge.criterion)
        for item_id, reviews in queue_labels.by_item.items()
        # A judge cannot be asked about an item that has no text.
        if not reviews.is_erased
        if reviews.answers(judge.criterion)
        or reviews.adjudicated_answer(judge.criterion) is not None
    }
    labels = {item_id: label for item_id, label in finals.items() if label is not None}
    comment_criteria = queue_labels.queue.rubric.comment_criteria
    parts: dict[Part, list[Labelled]] = {part: [] for part in Part}
    contents = queue_labels.contents(labels)
    questions = _questions_of(workspace, contents)
    for item_id, content in sorted(contents.items()):
        question = questions[item_id]
        labelled = Labelled(
            content, queue_labels.by_item[item_id], labels[item_id], question, comment_criteria
        )
        parts[part_of(question)].append(labelled)
    return LabelSet(queue_labels, parts, tied=len(finals) - len(labels))


def _final_label(reviews: ItemLabels, criterion: Criterion) -> Answer | None:
    """The adjudication; or else the median on a scale, and otherwise the majority if any."""
    adjudicated = reviews.adjudicated_answer(criterion)
    if adjudicated is not None:
        return adjudicated
    answers: list[Any] = list(reviews.answers(criterion).values())
    if criterion.type == "scale":
        # A half rounds to the even point, so as often up as down.
        return round(float(median(answers)))
    commonest: list[Answer] = multimode(answers)
    return commonest[0] if len(commonest) == 1 else None


def send_for_adjudication(
    workspace: Workspace, judge: NamedJudge, item_id: int, *, undo: bool = False
) -> None:
    """Ask for a label that the judge disagrees with to be looked at again, or take that back."""
    reviews = load_labels(workspace, judge).development_item(item_id).reviews
    if undo and not reviews.requests:
        raise InputError(f"Item {item_id} was not sent for adjudication.")
    if undo:
        withdraw_adjudication_request(workspace, item_id)
        return
    if reviews.has_new_flag:
        raise InputError(f"Item {item_id} waits for adjudication already.")
    reason = f"The judge {judge.name} disagrees on {judge.criterion.name}."
    request_adjudication(workspace, item_id, reason)
