"""Judging without a browser, through the same exchange that the page uses."""

from uuid import uuid4

from sqlalchemy import func, select

from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.annotation import sync_annotations
from ragjury._features.review.queues import add_to_queue
from ragjury._features.review.rubrics import find_rubric
from ragjury._features.review.sampling import Selection
from ragjury._records.rubric import Rubric
from ragjury._store import schema

# A rubric with one criterion of each type.
MIXED = Rubric(
    name="Mixed",
    criteria=[
        {"name": "score", "type": "scale", "anchors": {1: "a", 2: "b", 3: "c"}},
        {"name": "safe", "type": "yes_no"},
        {"name": "tone", "type": "category", "options": ["warm", "cold"]},
        {"name": "faults", "type": "categories", "options": ["long", "vague"]},
        {"name": "why", "type": "comment", "optional": True},
    ],
)


def make_queue(
    workspace, name="q", runs=("run",), rubric="quick_rating", selection=None, **options
):
    chosen = find_rubric(workspace, rubric) if isinstance(rubric, str) else rubric
    return add_to_queue(
        workspace, name, Selection(runs, **selection or {}), rubric=chosen, **options
    )


class Reviewer:
    def __init__(self, workspace, name, queue="q"):
        self.workspace, self.queue = workspace.acting_as("reviewer", name), queue
        self.send()

    def send(self, *verdicts, **request):
        sent = [{"token": uuid4().hex} | verdict for verdict in verdicts]
        self.reply = sync_annotations(self.workspace, self.queue, {"verdicts": sent, **request})
        return self.reply

    @property
    def leased(self):
        return self.reply["hand"]

    def finish(self, answers):
        """Label all that can be had. `answers` is given what the page would show."""
        while self.leased:
            shown = self.reply["items"]
            self.send(*({"item": item, "answers": answers(shown[item])} for item in self.leased))
            assert not self.reply["refused"]


def labels(workspace, queue="q"):
    """What stands, as (the case's id, the reviewer, the verdict)."""
    ledger = load_queue_labels(workspace, queue)
    subjects = ledger.contents(ledger.by_item)
    return [
        (subjects[item].case.id, label.reviewer, label.label)
        for item, docket in ledger.by_item.items()
        for label in docket.labels
    ]


def revisions(workspace):
    """How many labels were ever stored, with those that were replaced since."""
    with workspace.read() as tx:
        return tx.scalar(select(func.count()).select_from(schema.judgments))
