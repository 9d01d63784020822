"""The server's side of the annotation page, whose own side is in `_ui/static/annotation/`.

The page sends the labels that are not yet confirmed. The reply says which are stored, and which
items are leased to the reviewer. Every step may be repeated safely, so the page just sends again
whenever no reply comes.
"""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.review.controls.dealing import Dealer, dealer_for
from ragjury._features.review.conversations import by_conversation, conversations_of
from ragjury._features.review.items import ItemContent, load_item_contents, shown_to_reviewers
from ragjury._features.review.labels import (
    LEASE_DURATION,
    acting_reviewer,
    checked_label,
    store_label,
)
from ragjury._features.review.queues import queue_named
from ragjury._readers.documents import validated
from ragjury._records.metric import Span
from ragjury._records.people import Person
from ragjury._records.review import Label, LabelState, Queue, QueueProgress, StoredLabel
from ragjury._store.bulk import digest
from ragjury._store.database import Transaction
from ragjury._store.review import controls, judgments, people, queues, slots
from ragjury._store.review.controls import Handout
from ragjury._store.schema import now

HISTORY_PAGE_SIZE = 20
# A reviewer leases enough items that the next is already in the browser, but leaves most of a
# short queue to the others. Only a page that is being worked at speed goes beyond the default.
_MIN_LEASES = 3
_DEFAULT_MAX_LEASES = 40
_MAX_LEASES = 150
# No stored reviewer has this id. It stands for one who has not labelled yet.
_NEW_REVIEWER_ID = 0

_ItemId = Annotated[int, Field(ge=0, lt=2**63)]


class _Located(NamedTuple):
    """An item that a page has labelled, with the queue in which the label is given."""

    queue: Queue
    content: ItemContent
    # In a queue with controls, the page knows the item by this handout's id.
    handout: Handout | None


# By the id that the page knows.
_LocatedItems = dict[int, _Located]


class Submission(BaseModel, defer_build=True):
    """A label as the page sends it.

    Browsers store unsent labels in this shape, so the names of the fields must not change.
    """

    token: str = Field(pattern=r"^[\w-]{8,64}$")
    item: _ItemId
    state: LabelState = "given"
    # Whether the reviewer knows that this replaces a label of theirs.
    amends: bool = False
    answers: dict[str, Any] = Field(default_factory=dict)
    comment: Any = ""
    flagged: bool = False
    spans: list[tuple[int, int]] = Field(default_factory=list)
    wrong_steps: list[int] = Field(default_factory=list)
    duration_ms: int | None = Field(default=None, ge=0, lt=2**31)

    def to_label(self) -> Label:
        """The label that this stands for, not yet checked against the rubric."""
        return Label(
            answers=self.answers,
            comment=str(self.comment),
            flagged=self.flagged,
            spans=[Span("answer", start, end) for start, end in self.spans],
            state=self.state,
            duration_ms=self.duration_ms,
            token=self.token,
            wrong_steps=self.wrong_steps,
        )


class SyncRequest(BaseModel, defer_build=True):
    """One request of the annotation page."""

    # Each is read as a `Submission` by itself, so that a bad one does not hold up the others.
    labels: list[dict[str, Any]] = Field(default_factory=list)
    # The items whose texts the page has already.
    loaded: set[_ItemId] = Field(default_factory=set)
    # The items that are on screen or in a draft.
    in_use: set[_ItemId] = Field(default_factory=set)
    # How many items the page would like to have leased, at the reviewer's present pace.
    prefetch: int = 0
    # Which page of the reviewer's own labels to send, from 1; or 0 for none.
    history: int = Field(default=0, ge=0, lt=2**31)


@dataclass(frozen=True)
class Assignment:
    """A queue as one reviewer sees it, with the numbers of items done by and left for them."""

    queue: Queue
    progress: QueueProgress
    done: int
    left: int
    # The items that are leased to others, and may come free.
    blocked: int

    @property
    def needs_labels(self) -> bool:
        """Whether the queue is open, and waits for anyone's label."""
        return not self.queue.is_closed and self.progress.done < self.progress.slots


def list_assignments(workspace: Workspace) -> list[Assignment]:
    """The queues that the acting reviewer has labelled in, or that still hand out items."""
    with workspace.read("annotate") as tx:
        person = people.named(tx, workspace.author)
        reviewer_id = person.id if person else _NEW_REVIEWER_ID
        assignments = [
            _assignment(tx, queue, reviewer_id, dealer_for(tx, queue, reviewer_id))
            for queue in queues.list_queues(tx)
            if queue.state != "archived"
        ]
    return [assignment for assignment in assignments if assignment.done or assignment.needs_labels]


def _assignment(
    tx: Transaction, queue: Queue, reviewer_id: int, dealer: Dealer | None
) -> Assignment:
    free, blocked = 0, 0
    if not queue.is_closed:
        free, blocked = slots.count_open_items(tx, queue, reviewer_id, now())
    assignment = Assignment(
        queue=queue,
        progress=slots.progress(tx, queue, now()),
        done=slots.count_done_by(tx, queue, reviewer_id),
        left=free + len(slots.leased_items(tx, queue, reviewer_id)),
        blocked=blocked,
    )
    if dealer is None:
        return assignment
    left = 0 if queue.is_closed else dealer.count_left(has_items_left=assignment.left > 0)
    return replace(
        assignment,
        progress=dealer.as_if_items(assignment.progress, left),
        done=assignment.done + dealer.done,
        left=assignment.left + left,
    )


def browser_storage_scope(workspace: Workspace) -> str | None:
    """The name of the part of a browser's storage that holds the acting reviewer's unsent work."""
    with workspace.read("annotate") as tx:
        person = people.named(tx, workspace.author)
    return _storage_scope(person) if person else None


def _storage_scope(reviewer: Person) -> str:
    # The id alone would not do, since another database's reviewer 1 is someone else.
    return digest(f"{reviewer.id} {reviewer.created_at.timestamp()}")


def sync_annotations(workspace: Workspace, queue_name: str, raw_request: Any) -> dict[str, Any]:
    """Answer one request of the page: store its labels, renew its leases and send what it lacks.

    A label that the reply lists as stored is committed.
    """
    request = validated(raw_request, SyncRequest, "The annotation page's request")
    submissions, malformed = _read_submissions(request.labels)
    with workspace.write("annotate") as tx:
        queue = queue_named(tx, queue_name)
        page_ids = [submission.item for submission in submissions]
        items = _lock_and_locate(tx, queue, page_ids, checked_name("reviewer", workspace.author))
        reviewer = acting_reviewer(tx, workspace)
        stored, refused = _store_submissions(tx, reviewer, submissions, items)
        leased = _hand_out(tx, queue, reviewer, request)

    with workspace.read("annotate") as tx:
        dealer = dealer_for(tx, queue, reviewer.id)
        history = _history_page(tx, queue, reviewer, request.history, dealer)
        needed_ids = {*leased, *request.in_use, *(entry.item_id for entry in history)}
        assignment = _assignment(tx, queue, reviewer.id, dealer)
        progress = assignment.progress
        if dealer:
            shown = dealer.shown(needed_ids - request.loaded)
            # The number of leases would tell how many of the page's items are not controls.
            progress = replace(progress, held=len(leased))
        else:
            shown = shown_to_reviewers(tx, queue, needed_ids - request.loaded)
        return {
            "scope": _storage_scope(reviewer),
            "queue": _queue_to_dict(queue),
            "stored": sorted(stored),
            "refused": malformed | refused,
            "leased": leased,
            "items": shown.items,
            "conversations": shown.conversations,
            "history": [_label_to_dict(entry) for entry in history[:HISTORY_PAGE_SIZE]],
            "has_older": len(history) > HISTORY_PAGE_SIZE,
            "counts": {
                "done": assignment.done,
                "left": assignment.left,
                "blocked": assignment.blocked,
            },
            "progress": asdict(progress),
        }


def _read_submissions(raw_labels: list[dict[str, Any]]) -> tuple[list[Submission], dict[str, str]]:
    """The labels that can be read, and by token why the others cannot."""
    submissions = []
    malformed = {}
    for raw_label in raw_labels:
        try:
            submissions.append(validated(raw_label, Submission, "The label"))
        except InputError as error:
            malformed[str(raw_label.get("token"))] = str(error)
    return submissions, malformed


def _lock_and_locate(
    tx: Transaction, current: Queue, page_ids: list[int], reviewer: str
) -> _LocatedItems:
    """Lock the current queue and those of these items, and load the items.

    A browser may still hold labels from another queue, and those are stored too.
    """
    handouts = controls.handouts_with_ids(tx, page_ids)
    item_ids = {each: handouts[each].item_id if each in handouts else each for each in page_ids}
    homes = queues.queues_of_items(tx, list(item_ids.values()))
    dealing = controls.queues_of(tx, handouts.values())
    involved = {queue.id: queue for queue in [current, *homes, *dealing]}
    queues.lock_for_saving(tx, involved.values(), reviewer)

    items: _LocatedItems = {}
    for home in homes:
        contents = load_item_contents(tx, home, item_ids.values())
        for page_id, item_id in item_ids.items():
            if item_id in contents:
                handout = handouts.get(page_id)
                queue = involved[handout.queue_id] if handout else home
                items[page_id] = _Located(queue, contents[item_id], handout)
    return items


def _store_submissions(
    tx: Transaction, reviewer: Person, submissions: list[Submission], items: _LocatedItems
) -> tuple[set[str], dict[str, str]]:
    """Store labels in order. Returns the stored tokens, and by token why others are refused."""
    tokens = [submission.token for submission in submissions]
    stored = judgments.stored_tokens(tx, tokens) | controls.stored_tokens(tx, tokens)
    refused = {}
    for submission in submissions:
        if submission.token in stored:
            continue
        try:
            label = _checked_submission(tx, reviewer, submission, items)
        except ValueError as error:
            refused[submission.token] = str(error)
            continue
        queue, content, handout = items[submission.item]
        if handout and handout.is_control:
            controls.add_label(tx, handout, label)
        else:
            store_label(tx, queue, content.id, reviewer, label)
        stored.add(submission.token)
    return stored, refused


def _checked_submission(
    tx: Transaction, reviewer: Person, submission: Submission, items: _LocatedItems
) -> Label:
    """A submission's label to store. Raises a `ValueError` if it is refused."""
    if submission.item not in items:
        raise ValueError("its item was removed from the queue.")
    queue, content, handout = items[submission.item]
    if handout and handout.reviewer_id != reviewer.id:
        raise ValueError("its item was handed to someone else.")
    if handout and handout.is_control:
        is_done = controls.is_done(tx, handout)
    else:
        is_done = slots.is_done_by(tx, content.id, reviewer.id)
    if is_done and submission.state != "withdrawn" and not submission.amends:
        raise ValueError("you labelled this item in another tab. That label stands.")
    return checked_label(queue, content, submission.to_label(), whole=True)


def _hand_out(tx: Transaction, queue: Queue, reviewer: Person, request: SyncRequest) -> list[int]:
    """The ids of what the page is to work on, in order: the leased items, and any controls."""
    dealer = None if queue.is_closed else dealer_for(tx, queue, reviewer.id)
    if dealer is None:
        return _renew_leases(tx, queue, reviewer, request).item_ids
    held = set(slots.leased_items(tx, queue, reviewer.id))
    own_request = request.model_copy(update={"in_use": dealer.item_ids_of(request.in_use)})
    controls_left = dealer.count_left(has_items_left=True)
    leased, quota = _renew_leases(tx, queue, reviewer, own_request, controls_left)
    return dealer.deal(held, leased, request.in_use, quota)


class _Leases(NamedTuple):
    item_ids: list[int]
    # How many items the page is meant to have.
    quota: int


def _renew_leases(
    tx: Transaction, queue: Queue, reviewer: Person, request: SyncRequest, controls_left: int = 0
) -> _Leases:
    """Renew a reviewer's leases, top them up or release some, and return the items in order."""
    moment = now()
    expiry = moment + LEASE_DURATION
    leased = slots.leased_items(tx, queue, reviewer.id)
    if queue.is_closed:
        # Undoing a label turns its slot back into a lease, even in a closed queue.
        slots.release(tx, reviewer.id, leased)
        return _Leases([], 0)
    free = slots.count_free_items(tx, queue, reviewer.id, moment, 4 * _DEFAULT_MAX_LEASES)
    fair_share = min((free + len(leased) + controls_left) // 4, _DEFAULT_MAX_LEASES)
    quota = max(_MIN_LEASES, fair_share, min(request.prefetch, _MAX_LEASES))

    slots.renew(tx, queue, reviewer.id, expiry)
    if len(leased) < quota:
        slots.lease(tx, queue, reviewer.id, quota - len(leased), moment, expiry)
        leased = slots.leased_items(tx, queue, reviewer.id)
    # Whoever has one turn of a conversation gets all that is free of it.
    conversations = conversations_of(tx, queue, leased).values()
    if other_turns := {turn for each in conversations for turn in each.item_ids} - set(leased):
        slots.lease_items(tx, queue, reviewer.id, other_turns, moment, expiry)
        leased = slots.leased_items(tx, queue, reviewer.id)

    kept: list[int] = []
    for group in by_conversation(tx, queue, leased) if conversations else zip(leased):
        if len(kept) < quota or not request.in_use.isdisjoint(group):
            kept += group
    slots.release(tx, reviewer.id, list(set(leased).difference(kept)))
    return _Leases(kept, quota)


def leave_queue(workspace: Workspace, queue_name: str) -> None:
    """Release the acting reviewer's leases at once, rather than when they expire."""
    with workspace.write("annotate") as tx:
        queue = queues.find_queue(tx, queue_name)
        person = people.named(tx, workspace.author)
        if queue and person:
            queues.lock_for_saving(tx, [queue], person.name)
            slots.release(tx, person.id, slots.leased_items(tx, queue, person.id))


def _history_page(
    tx: Transaction, queue: Queue, reviewer: Person, page: int, dealer: Dealer | None
) -> list[StoredLabel]:
    """A page of the reviewer's labels, with one more if there are older ones."""
    if not page:
        return []
    offset = (page - 1) * HISTORY_PAGE_SIZE
    if dealer is None:
        return judgments.of_reviewer(tx, queue, reviewer.id, offset, HISTORY_PAGE_SIZE + 1)
    end = offset + HISTORY_PAGE_SIZE + 1
    return dealer.history(judgments.of_reviewer(tx, queue, reviewer.id, 0, end))[offset:end]


def _queue_to_dict(queue: Queue) -> dict[str, Any]:
    criteria = [
        {
            "name": criterion.name,
            "type": criterion.type,
            "question": criterion.question,
            "optional": criterion.optional,
            "choices": criterion.choices,
        }
        for criterion in queue.rubric.criteria
    ]
    return {
        "id": queue.id,
        "name": queue.name,
        "mode": queue.mode,
        "is_closed": queue.is_closed,
        "guidelines": queue.rubric.guidelines,
        "criteria": criteria,
    }


def _label_to_dict(stored: StoredLabel) -> dict[str, Any]:
    spans = [(span.start, span.end) for span in stored.label.spans]
    return asdict(stored.label) | {"item": stored.item_id, "spans": spans}
