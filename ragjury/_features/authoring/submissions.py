"""Storing what the writing screen sends: a case, or a checker's decision on one.

Each has a token of the browser's choosing, so that one which is sent twice is stored once.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.authoring.case_form import CaseForm, changed_columns, fingerprint
from ragjury._features.authoring.checking import is_own_case
from ragjury._features.datasets import (
    CHANGED_MEANWHILE,
    DatasetDraft,
    cited_in_corpus,
    draft_base,
    edited_case,
    existing_case,
    new_case,
)
from ragjury._features.review import acting_reviewer, store_label
from ragjury._readers.documents import validated
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import APPROVED, Version, with_status
from ragjury._records.people import Person
from ragjury._records.review import Label, Queue
from ragjury._records.storable import storable
from ragjury._store import drafts
from ragjury._store.corpus import passages
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import judgments, queued_cases, queues, slots


class Submission(BaseModel):
    """Browsers keep unsent work in this shape, so the names of the fields must not change.

    Attributes:
        dataset: With "save", the dataset; and `case` is the id of the case, unless it is new.
        item: With any other action, the item of a queue of golden cases.
        seen: The fingerprint of the case as it was shown.
        undoes: With "undo", the token of the decision to take back.
    """

    token: str = Field(pattern=r"^[\w-]{8,64}$")
    action: Literal["save", "approve", "reject", "skip", "undo"]
    dataset: str = ""
    case: str | None = None
    item: int = Field(default=0, ge=0, lt=2**63)
    seen: str | None = None
    undoes: str | None = None
    form: CaseForm = Field(default_factory=CaseForm)
    comment: str = ""


def store_submissions(
    workspace: Workspace, raw_submissions: list[dict[str, Any]]
) -> tuple[list[str], dict[str, str]]:
    """Store each in order. Returns the stored tokens, and by token why the others are refused."""
    stored = []
    refused = {}
    for raw in raw_submissions:
        try:
            submission = validated(raw, Submission, "The case")
            (_save if submission.action == "save" else _decide)(workspace, submission)
        except InputError as error:
            refused[str(raw.get("token"))] = str(error)
        else:
            stored.append(submission.token)
    return stored, refused


def _save(workspace: Workspace, submission: Submission) -> None:
    with DatasetDraft(workspace, submission.dataset).changing() as (tx, newest):
        if drafts.has_token(tx, submission.token):
            return
        if submission.case is None:
            action, before = "added", None
            case = new_case(tx, newest, changed_columns(submission.form, {}, {}))
        else:
            action, before = "edited", _as_seen(tx, newest, submission.case, submission)
            case = _with_form(tx, newest, before, submission.form)
        if case != before:
            changes = {case["id"]: case}
            drafts.add_changes(tx, newest, changes, action, workspace.author, submission.token)


def _as_seen(tx: Transaction, newest: Version, case_id: str, submission: Submission) -> GoldenRow:
    case = existing_case(tx, newest, case_id)
    if fingerprint(case) != submission.seen:
        raise InputError(CHANGED_MEANWHILE)
    return case


def _with_form(tx: Transaction, newest: Version, case: GoldenRow, form: CaseForm) -> GoldenRow:
    in_corpus = cited_in_corpus(tx, passages.corpus_of_dataset(tx, newest.dataset), [case])
    columns = changed_columns(form, case, in_corpus)
    return edited_case(tx, newest, case, columns) if columns else case


def _decide(workspace: Workspace, submission: Submission) -> None:
    """Store a checker's label, and make the change in the draft that it stands for."""
    with workspace.write("annotate") as tx:
        # The dataset is locked before the queue, as when cases are queued.
        advisory_lock(tx, LockName.IMPORTS)
        queue = next(iter(queues.queues_of_items(tx, [submission.item])), None)
        if queue is None or queue.dataset is None:
            raise InputError("The case is no longer in its queue.")
        queues.lock(tx, queue)
        if judgments.stored_tokens(tx, [submission.token]):
            return
        checker = acting_reviewer(tx, workspace)
        check = _Check(tx, queue, draft_base(tx, queue.dataset), checker, submission)
        if submission.action == "undo":
            check.undo()
        elif submission.action == "skip":
            check.skip()
        else:
            check.decide()


class _Check:
    """One checker's action on one item. The dataset and the queue are locked."""

    def __init__(
        self, tx: Transaction, queue: Queue, newest: Version, checker: Person, sent: Submission
    ) -> None:
        self._tx = tx
        self._queue = queue
        self._newest = newest
        self._checker = checker
        self._sent = sent
        self._case_id: str = queued_cases.load(tx, [sent.item])[sent.item]["id"]
        self._comment = storable(sent.comment).strip()

    def decide(self) -> None:
        tx, sent = self._tx, self._sent
        self._require_undecided()
        if is_own_case(tx, self._newest, self._case_id, self._checker):
            raise InputError("You wrote this case, so someone else has to check it.")
        before = _as_seen(tx, self._newest, self._case_id, sent)
        if sent.action == "reject":
            outcome, after = "rejected", None
        else:
            corrected = _with_form(tx, self._newest, before, sent.form)
            outcome = "approved" if corrected == before else "corrected"
            after = with_status(corrected, APPROVED)
        action = f"{outcome}: {self._comment}" if self._comment else outcome
        changes = {self._case_id: after}
        drafts.add_changes(tx, self._newest, changes, action, self._checker.name, sent.token)
        self._store(Label({"decision": outcome}, self._comment, token=sent.token))

    def skip(self) -> None:
        self._require_undecided()
        self._store(Label(comment=self._comment, state="skipped", token=self._sent.token))

    def undo(self) -> None:
        tx = self._tx
        labels = judgments.of_items(tx, [self._sent.item])
        own = [stored.label for stored in labels if stored.reviewer == self._checker.name]
        undone = next((label for label in own if label.token == self._sent.undoes), None)
        # That decision may have been refused.
        if undone is None:
            return
        if undone.state == "given":
            change_id, token = drafts.last_change(tx, self._newest, self._case_id) or (0, None)
            if token != undone.token:
                raise InputError(
                    "The case has been published or changed since, so your decision stands."
                )
            drafts.set_discarded(tx, [change_id], True)
        self._store(Label(state="withdrawn", token=self._sent.token))

    def _require_undecided(self) -> None:
        if slots.is_done_by(self._tx, self._sent.item, self._checker.id):
            raise InputError("You checked this case in another tab. That decision stands.")

    def _store(self, label: Label) -> None:
        store_label(self._tx, self._queue, self._sent.item, self._checker, label)
