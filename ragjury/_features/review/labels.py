"""Checking and storing a label, wherever it comes from."""

from dataclasses import replace
from datetime import timedelta

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.results import steps_of
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.queues import queue_named
from ragjury._formatting import short_repr
from ragjury._records.case import Case
from ragjury._records.people import Person
from ragjury._records.review import ADJUDICATION, Label, Queue
from ragjury._records.storable import storable
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.review import judgments, people, queues, slots
from ragjury._store.schema import now

# An open annotation page renews its leases every minute.
LEASE_DURATION = timedelta(minutes=5)


class UnknownStepError(ValueError):
    """A label marks a step that its case does not have."""


def acting_reviewer(tx: Transaction, workspace: Workspace) -> Person:
    """The person who signs this workspace's labels, who is added if they are new.

    Lock the queues before calling this. Everyone takes the locks in that order, which rules out a
    deadlock.
    """
    person = people.find_or_add(tx, checked_name("reviewer", workspace.author))
    if person.disabled:
        raise InputError(f"The access of {short_repr(person.name)} was revoked.")
    if person.is_model:
        raise InputError(f"{short_repr(person.name)} is the name of a model. Choose another.")
    return person


def checked_label(queue: Queue, content: ItemContent, label: Label, *, whole: bool) -> Label:
    """The label as it is to be stored. Raises a `ValueError` that says why if it cannot be.

    With `whole`, it must answer every criterion that is not optional.
    """
    label = tidied_label(label)
    queue.rubric.check(label.answers, whole=whole and label.state == "given")
    if content.is_erased:
        # It was given before the erasure, and there is no text left to check its marks against.
        return label.without_text(queue.rubric)
    check_marks(content.case if queue.mode == "answers" else None, label)
    return label


def check_marks(case: Case | None, label: Label) -> None:
    """Raise a `ValueError` if a label marks a span or a step that the case does not have."""
    markable_length = len(case.answer or "") if case else 0
    for span in label.spans:
        if span.field != "answer" or not 0 <= span.start < span.end <= markable_length:
            raise ValueError("a marked span lies outside the answer.")
    step_count = len(steps_of(case)) if case else 0
    for number in label.wrong_steps:
        if not 1 <= number <= step_count:
            raise UnknownStepError(f"the case has no step {number} to mark.")


def tidied_label(label: Label) -> Label:
    """The label with texts that can be stored, and with answers only if it was given."""
    if label.state != "given":
        label = replace(label, answers={}, spans=(), wrong_steps=())
    answers = {
        name: storable(answer) if isinstance(answer, str) else answer
        for name, answer in label.answers.items()
    }
    return replace(
        label,
        answers=answers,
        comment=storable(label.comment).strip(),
        wrong_steps=tuple(sorted(set(label.wrong_steps))),
    )


def store_label(
    tx: Transaction, queue: Queue, item_id: int, reviewer: Person, label: Label
) -> None:
    """Store a checked label, and update the reviewer's slot. The queue must be locked."""
    is_erased = bool(marks.erased_items(tx, [item_id]))
    if is_erased:
        label = label.without_text(queue.rubric)
    judgments.add(tx, queue, item_id, reviewer.id, label)
    if label.is_adjudication:
        return
    if label.state == "given":
        slots.fill(tx, queue, [(item_id, reviewer)], now())
    elif label.state == "skipped":
        slots.release(tx, reviewer.id, [item_id])
    else:
        slots.reopen(tx, item_id, reviewer.id, now() + LEASE_DURATION)
    if is_erased:
        slots.set_closed_at(tx, [item_id], now())


def check_and_store_label(
    tx: Transaction, workspace: Workspace, queue: Queue, item_id: int, label: Label
) -> None:
    """Store a label by whoever is acting, or raise an `InputError`. The queue must be locked."""
    content = load_item_contents(tx, queue, [item_id]).get(item_id)
    if content is None:
        raise InputError(f"The queue {short_repr(queue.name)} has no such item.")
    try:
        label = checked_label(queue, content, label, whole=False)
    except ValueError as error:
        raise InputError(f"Not saved: {error}") from None
    store_label(tx, queue, item_id, acting_reviewer(tx, workspace), label)


def adjudicate_item(
    workspace: Workspace, name: str, item_id: int, answers: dict[str, object], comment: str = ""
) -> None:
    """Settle an item. The adjudication becomes its final label; the reviewers' labels stay."""
    if not answers:
        raise InputError("Not saved: an adjudication needs an answer to at least one criterion.")
    adjudication = Label(answers, comment, kind=ADJUDICATION)
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock_for_saving(tx, [queue], checked_name("reviewer", workspace.author))
        check_and_store_label(tx, workspace, queue, item_id, adjudication)
