"""Checking and storing a verdict, wherever it comes from."""

from dataclasses import replace
from datetime import timedelta

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.results import find_output
from ragjury._features.review import rubrics
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.queues import QUICK_RATINGS_QUEUE, open_queue, queue_named
from ragjury._features.review.sampling import answer_item
from ragjury._formatting import short_repr
from ragjury._records.people import Person
from ragjury._records.review import Label, Queue
from ragjury._records.rubric import Criterion
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._store import judgments, people, queues, slots
from ragjury._store.database import Transaction
from ragjury._store.schema import now

# An open judging page renews its leases every minute.
LEASE = timedelta(minutes=5)


def acting_reviewer(tx: Transaction, workspace: Workspace) -> Person:
    """Lock the queues first. Everyone takes the locks in that order, so that none can cross."""
    person = people.find_or_add(tx, checked_name("reviewer", workspace.author))
    if person.disabled:
        raise InputError(f"The access of {short_repr(person.name)} was revoked.")
    if person.is_model:
        raise InputError(f"{short_repr(person.name)} is the name of a model. Choose another.")
    return person


def checked_label(queue: Queue, subject: ItemContent, verdict: Label, *, whole: bool) -> Label:
    """The verdict as it is to be stored. A `ValueError` says why it cannot be."""
    if verdict.state != "given":
        verdict = replace(verdict, answers={}, spans=())
    queue.rubric.check(verdict.answers, whole=whole and verdict.state == "given")
    length = len(subject.case.answer or "") if queue.mode == "answers" else 0
    if not all(s.field == "answer" and 0 <= s.start < s.end <= length for s in verdict.spans):
        raise ValueError("a marked span lies outside the answer.")
    answers = {
        name: storable(a) if isinstance(a, str) else a for name, a in verdict.answers.items()
    }
    return replace(verdict, answers=answers, comment=storable(verdict.comment).strip())


def store_label(
    tx: Transaction, queue: Queue, item_id: int, reviewer: Person, verdict: Label
) -> None:
    """Add a checked verdict, and move the reviewer's slot with it. The queue must be locked."""
    judgments.add(tx, queue, item_id, reviewer.id, verdict)
    if verdict.kind == "ruling":
        return
    if verdict.state == "given":
        slots.fill(tx, queue, item_id, reviewer, now())
    elif verdict.state == "skipped":
        slots.release(tx, reviewer.id, [item_id])
    else:
        slots.reopen(tx, item_id, reviewer.id, now() + LEASE)


def check_and_store_label(
    tx: Transaction, workspace: Workspace, queue: Queue, item_id: int, verdict: Label
) -> None:
    if not (subject := load_item_contents(tx, queue, [item_id]).get(item_id)):
        raise InputError(f"The queue {short_repr(queue.name)} has no such item.")
    try:
        verdict = checked_label(queue, subject, verdict, whole=False)
    except ValueError as error:
        raise InputError(f"Not saved: {error}") from None
    store_label(tx, queue, item_id, acting_reviewer(tx, workspace), verdict)


def quick_rating_criterion() -> Criterion:
    return rubrics.rubric_templates()["quick_rating"].criteria[0]


def rate_answer(
    workspace: Workspace, run: RunInfo, case_id: str, rating: int, comment: str = ""
) -> None:
    """Rate any answer from 1 to 5. It is on disk when this returns."""
    rubric = rubrics.rubric_templates()["quick_rating"]
    with workspace.write() as tx:
        queue = open_queue(tx, QUICK_RATINGS_QUEUE, "answers", None, rubric)
        item = answer_item(find_output(tx, run, case_id))
        ids, _ = queues.add_items(tx, queue, [item])
        verdict = Label({quick_rating_criterion().name: rating}, comment)
        check_and_store_label(tx, workspace, queue, ids[item.key], verdict)


def adjudicate_item(
    workspace: Workspace, name: str, item_id: int, answers: dict[str, object], comment: str = ""
) -> None:
    """Settle an item. The ruling becomes the final label; the reviewers' own labels stay."""
    if not answers:
        raise InputError("Not saved: a ruling needs an answer to at least one criterion.")
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        check_and_store_label(tx, workspace, queue, item_id, Label(answers, comment, kind="ruling"))
