"""The server's side of the screen that writes and checks cases, in `_ui/static/cases/`.

As on the annotation page, every request may be repeated, so the browser sends it until a reply
confirms it.
"""

from typing import Any

from pydantic import BaseModel, Field

from ragjury._core.workspace import Workspace
from ragjury._features.authoring.case_form import opened_case
from ragjury._features.authoring.checking import is_own_case
from ragjury._features.authoring.finder import FinderRequest, find
from ragjury._features.authoring.submissions import store_submissions
from ragjury._features.datasets import cited_in_corpus, draft_base, existing_case
from ragjury._features.review import (
    LEASE_DURATION,
    acting_reviewer,
    browser_storage_scope,
    queue_named,
)
from ragjury._readers.documents import validated
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import Version
from ragjury._records.people import Person
from ragjury._records.review import Queue
from ragjury._store import drafts
from ragjury._store.corpus import passages
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queued_cases, queues, slots
from ragjury._store.schema import now

_RECENT_CASES = 5
# Enough that the next case is in the browser already, and few enough to share a short queue.
_LEASES = 4


class _Request(BaseModel):
    # The outbox calls whatever it sends labels.
    labels: list[dict[str, Any]] = Field(default_factory=list)
    find: FinderRequest = Field(default_factory=FinderRequest)


def sync_writing(
    workspace: Workspace, dataset: str, case_id: str | None, raw_request: Any
) -> dict[str, Any]:
    """Answer a request of the screen that writes new cases, or edits the one with `case_id`."""
    workspace.require("edit")
    request = validated(raw_request, _Request, "The screen's request")
    reply = _stored(workspace, request)
    with workspace.read("edit") as tx:
        newest = draft_base(tx, dataset)
        edited = [] if case_id is None else [existing_case(tx, newest, case_id)]
        recent_ids = drafts.last_changed_by(tx, newest, workspace.author, _RECENT_CASES)
        recent = drafts.find_cases(tx, newest, recent_ids)
        return {
            **reply,
            **_corpus_side(tx, newest.dataset, edited, request),
            "task": "write",
            "cases": drafts.count_cases(tx, newest, "", only_silver=False),
            "recent": [
                {"id": key, "question": recent[key].get("question", key)}
                for key in recent_ids
                if key in recent
            ],
        }


def sync_checking(workspace: Workspace, queue_name: str, raw_request: Any) -> dict[str, Any]:
    """Answer a request of the screen that checks a queue's cases, and lease the next ones."""
    request = validated(raw_request, _Request, "The screen's request")
    reply = _stored(workspace, request)
    with workspace.write("annotate") as tx:
        queue = queue_named(tx, queue_name)
        queues.lock_for_saving(tx, [queue], workspace.author)
        checker = acting_reviewer(tx, workspace)
        leased = {} if queue.is_closed else _lease_cases(tx, queue, checker)
    with workspace.read("annotate") as tx:
        free, _ = slots.count_open_items(tx, queue, checker.id, now())
        unfinished_ids = slots.unfinished_items(tx, queue)
        return {
            **reply,
            **_corpus_side(tx, queue.dataset or "", list(leased.values()), request),
            "task": "check",
            "queue": {"id": queue.id, "name": queue.name, "is_closed": queue.is_closed},
            "items": list(leased),
            "skipped": [
                {"item": stored.item_id, "token": stored.label.token}
                for stored in judgments.skips_by(tx, queue, checker.id)
                if stored.item_id in unfinished_ids
            ],
            "counts": {
                "done": slots.count_done_by(tx, queue, checker.id),
                "left": 0 if queue.is_closed else free + len(leased),
                "unfinished": len(unfinished_ids),
                "own": len(unfinished_ids & queued_cases.written_by(tx, checker.id)),
            },
        }


def _stored(workspace: Workspace, request: _Request) -> dict[str, Any]:
    scope = browser_storage_scope(workspace)
    if scope is None:
        with workspace.write("annotate") as tx:
            acting_reviewer(tx, workspace)
        scope = browser_storage_scope(workspace)
    stored, refused = store_submissions(workspace, request.labels)
    return {"scope": scope, "stored": stored, "refused": refused}


def _corpus_side(
    tx: Transaction, dataset: str, cases: list[GoldenRow], request: _Request
) -> dict[str, Any]:
    """The part of a reply that needs the dataset's corpus: the open cases, and what was found."""
    corpus = passages.corpus_of_dataset(tx, dataset)
    in_corpus = cited_in_corpus(tx, corpus, cases)
    return {
        "dataset": dataset,
        "corpus": corpus.name if corpus else None,
        "open": [opened_case(case, in_corpus) for case in cases],
        "find": request.find.model_dump(),
        "found": find(tx, corpus, request.find) if corpus else {},
    }


def _lease_cases(tx: Transaction, queue: Queue, checker: Person) -> dict[int, GoldenRow]:
    """Renew and top up a checker's leases. Returns their cases as the draft now has them."""
    newest = draft_base(tx, queue.dataset or "")
    moment = now()
    slots.renew(tx, queue, checker.id, moment + LEASE_DURATION)
    while True:
        missing = _LEASES - len(slots.leased_items(tx, queue, checker.id))
        slots.lease(tx, queue, checker.id, max(missing, 0), moment, moment + LEASE_DURATION)
        item_ids = slots.leased_items(tx, queue, checker.id)
        case_ids = {key: case["id"] for key, case in queued_cases.load(tx, item_ids).items()}
        cases = drafts.find_cases(tx, newest, case_ids.values())
        if len(cases) < len(set(case_ids.values())):
            _close_removed_cases(tx, queue, newest)
        elif own_ids := [i for i in item_ids if is_own_case(tx, newest, case_ids[i], checker)]:
            # They have edited these since they were queued.
            queued_cases.set_writer(tx, own_ids, checker.id)
            slots.release(tx, checker.id, own_ids)
        else:
            return {item_id: cases[case_ids[item_id]] for item_id in item_ids}


def _close_removed_cases(tx: Transaction, queue: Queue, newest: Version) -> None:
    """Stop waiting for the check of the cases that have been taken out of the dataset."""
    case_ids = queued_cases.case_keys(tx, queue)
    present = drafts.find_cases(tx, newest, case_ids.values())
    removed_ids = [item_id for item_id, case_id in case_ids.items() if case_id not in present]
    slots.set_closed_at(tx, removed_ids, now())
