"""The server's side of the judging page.

The page sends the verdicts that are not yet confirmed, and gets back which are stored and the
items that it holds a lease on. Every step may be repeated safely, so it just sends again whenever
no reply comes.
"""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.review import labels
from ragjury._features.review.items import ItemContent, load_item_contents, shown_to_reviewers
from ragjury._features.review.queues import queue_named
from ragjury._readers.documents import validated
from ragjury._records.metric import Span
from ragjury._records.people import Person
from ragjury._records.review import Label, Queue, QueueProgress
from ragjury._store import judgments, people, queues, slots
from ragjury._store.bulk import digest
from ragjury._store.database import Transaction
from ragjury._store.schema import now

HISTORY_PAGE = 20
# A reviewer holds enough items that the next is already in the browser, but leaves most of a
# short queue to the others. Only a page that is being worked at speed asks for more.
_FEWEST_HELD, _USUALLY_HELD, _MOST_HELD = 3, 40, 150

# By item id, its queue and its texts.
LeasedItems = dict[int, tuple[Queue, ItemContent]]
_Id = Annotated[int, Field(ge=0, lt=2**63)]


class Submission(BaseModel):
    token: str = Field(pattern=r"^[\w-]{8,64}$")
    item: _Id
    state: Literal["given", "skipped", "withdrawn"] = "given"
    # Whether the reviewer knows that this replaces a label of theirs.
    amends: bool = False
    answers: dict[str, Any] = Field(default_factory=dict)
    comment: Any = ""
    flagged: bool = False
    spans: list[tuple[int, int]] = Field(default_factory=list)
    duration_ms: int | None = Field(default=None, ge=0, lt=2**31)


class SyncRequest(BaseModel):
    """`have` are the items whose texts the page has, and `keep` those on screen or in a draft.

    `history` asks for a page of the reviewer's own labels, from 1.
    """

    verdicts: list[dict[str, Any]] = Field(default_factory=list)
    have: set[_Id] = Field(default_factory=set)
    keep: set[_Id] = Field(default_factory=set)
    wanted: int = 0
    history: int = Field(default=0, ge=0, lt=2**31)


@dataclass(frozen=True)
class Assignment:
    """A queue as one reviewer sees it. `blocked` items are held by others and may come free."""

    queue: Queue
    progress: QueueProgress
    done: int
    left: int
    blocked: int


def list_assignments(workspace: Workspace) -> list[Assignment]:
    with workspace.read("annotate") as tx:
        person = people.named(tx, workspace.author)
        found = [_assignment(tx, q, person.id if person else 0) for q in queues.list_queues(tx)]
    # A queue that others finished, or that was imported, is none of this reviewer's business.
    return [a for a in found if a.done or a.progress.done < a.progress.slots]


def browser_storage_scope(workspace: Workspace) -> str | None:
    """Names the part of the browser's storage that holds this reviewer's unconfirmed work."""
    with workspace.read("annotate") as tx:
        person = people.named(tx, workspace.author)
    return _scope(person) if person else None


def _scope(reviewer: Person) -> str:
    # Not the id alone: another database's reviewer 1 is someone else.
    return digest(f"{reviewer.id} {reviewer.created_at.timestamp()}")


def _assignment(tx: Transaction, queue: Queue, reviewer_id: int) -> Assignment:
    free, blocked = slots.waiting(tx, queue, reviewer_id, now())
    left = free + len(slots.held(tx, queue, reviewer_id))
    done = slots.done_by(tx, queue, reviewer_id)
    return Assignment(queue, slots.progress(tx, queue, now()), done, left, blocked)


def sync_annotations(workspace: Workspace, name: str, sent: Any) -> dict[str, Any]:
    """One round trip. What the reply calls stored is committed."""
    request = validated(sent, SyncRequest, "The judging page's request")
    with workspace.write("annotate") as tx:
        queue = queue_named(tx, name)
        submissions, refused = _well_formed(request.verdicts)
        homes = _lock_homes(tx, queue, [submission.item for submission in submissions])
        reviewer = labels.acting_reviewer(tx, workspace)
        stored = _store_all(tx, reviewer, submissions, homes, refused)
        hand = _deal(tx, queue, reviewer, request)
    with workspace.read("annotate") as tx:
        offset = (request.history - 1) * HISTORY_PAGE
        history = (
            judgments.of_reviewer(tx, queue, reviewer.id, offset, HISTORY_PAGE + 1)
            if request.history
            else []
        )
        needed = {*hand, *request.keep, *(judgment.item_id for judgment in history)} - request.have
        assignment = _assignment(tx, queue, reviewer.id)
        return {
            "scope": _scope(reviewer),
            "queue": _described(queue),
            "stored": stored,
            "refused": refused,
            "hand": hand,
            "items": shown_to_reviewers(tx, queue, needed),
            "history": [_own_label(j.item_id, j.label) for j in history[:HISTORY_PAGE]],
            "has_older": len(history) > HISTORY_PAGE,
            "counts": {n: getattr(assignment, n) for n in ("done", "left", "blocked")},
            "progress": asdict(assignment.progress),
        }


def _well_formed(sent: list[dict[str, Any]]) -> tuple[list[Submission], dict[str, str]]:
    """The verdicts that can be read, and by token why the others cannot."""
    submissions, refused = [], {}
    for raw in sent:
        try:
            submissions.append(validated(raw, Submission, "The label"))
        except InputError as error:
            refused[str(raw.get("token"))] = str(error)
    return submissions, refused


def _lock_homes(tx: Transaction, current: Queue, item_ids: list[int]) -> LeasedItems:
    """A browser may still hold verdicts from another queue, and those are stored too."""
    involved = {queue.id: queue for queue in [current, *queues.queues_of_items(tx, item_ids)]}
    homes: LeasedItems = {}
    for _, queue in sorted(involved.items()):  # one order for everyone, or locks could cross
        queues.lock(tx, queue)
        homes |= {
            item_id: (queue, s) for item_id, s in load_item_contents(tx, queue, item_ids).items()
        }
    return homes


def _store_all(
    tx: Transaction,
    reviewer: Person,
    submissions: list[Submission],
    homes: LeasedItems,
    refused: dict[str, str],
) -> list[str]:
    """In the order sent. Returns the tokens that are stored, and adds the others to `refused`."""
    stored = judgments.stored_tokens(tx, [submission.token for submission in submissions])
    for submission in submissions:
        if submission.token in stored:
            continue
        try:
            if submission.item not in homes:
                raise ValueError("its item was removed from the queue.")
            queue, subject = homes[submission.item]
            is_first = submission.state != "withdrawn" and not submission.amends
            if is_first and slots.is_done_by(tx, submission.item, reviewer.id):
                raise ValueError("you labelled this item in another tab. That label stands.")
            verdict = labels.checked_label(queue, subject, _verdict(submission), whole=True)
        except ValueError as error:
            refused[submission.token] = str(error)
        else:
            labels.store_label(tx, queue, submission.item, reviewer, verdict)
            stored.add(submission.token)
    return sorted(stored)


def _verdict(sent: Submission) -> Label:
    spans = [Span("answer", start, end) for start, end in sent.spans]
    return Label(
        sent.answers,
        str(sent.comment),
        sent.flagged,
        spans,
        "label",
        sent.state,
        sent.duration_ms,
        sent.token,
    )


def _deal(tx: Transaction, queue: Queue, reviewer: Person, request: SyncRequest) -> list[int]:
    """Renew the reviewer's leases, and top them up or give some back."""
    moment = now()
    held = slots.held(tx, queue, reviewer.id)
    free, _ = slots.waiting(tx, queue, reviewer.id, moment)
    fair = min(_USUALLY_HELD, (free + len(held)) // 4)
    target = max(_FEWEST_HELD, fair, min(request.wanted, _MOST_HELD))
    slots.release(tx, reviewer.id, [item for item in held[target:] if item not in request.keep])
    slots.renew(tx, queue, reviewer.id, moment + labels.LEASE)
    if len(held) < target:
        slots.claim(tx, queue, reviewer.id, target - len(held), moment, moment + labels.LEASE)
    return slots.held(tx, queue, reviewer.id)


def leave_queue(workspace: Workspace, name: str) -> None:
    """Give back the leases at once, rather than when they lapse."""
    with workspace.write("annotate") as tx:
        queue, person = queues.find_queue(tx, name), people.named(tx, workspace.author)
        if queue and person:
            queues.lock(tx, queue)
            slots.release(tx, person.id, slots.held(tx, queue, person.id))


def _described(queue: Queue) -> dict[str, Any]:
    criteria = [
        criterion.model_dump(include={"name", "type", "question", "optional"})
        | {"choices": criterion.choices}
        for criterion in queue.rubric.criteria
    ]
    guidelines = queue.rubric.guidelines
    return {
        "id": queue.id,
        "name": queue.name,
        "mode": queue.mode,
        "guidelines": guidelines,
        "criteria": criteria,
    }


def _own_label(item_id: int, verdict: Label) -> dict[str, Any]:
    spans = [(span.start, span.end) for span in verdict.spans]
    return asdict(verdict) | {"item": item_id, "spans": spans}
