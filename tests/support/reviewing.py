"""Annotating without a browser, through the same requests that the page uses."""

from uuid import uuid4

from sqlalchemy import func, select

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.annotation import sync_annotations
from ragjury._features.review.queues import add_to_queue
from ragjury._features.review.rubrics import find_rubric
from ragjury._features.review.sampling import Selection
from ragjury._records.rubric import Rubric
from ragjury._store import schema
from tests.support.samples import numbered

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
    """Create a queue or add to it. `selection` holds the other fields of a `Selection`."""
    if isinstance(rubric, str):
        rubric = find_rubric(workspace, rubric)
    return add_to_queue(
        workspace, name, Selection(runs, **selection or {}), rubric=rubric, **options
    )


def queue_of(size, answer="answer {n}", **options):
    """Make the queue "q" from a run of `numbered` cases, and return the workspace."""
    ragjury.evaluate(numbered(size, answer), metrics="token_f1")
    make_queue(open_workspace(), **options)
    return open_workspace()


class Reviewer:
    """Someone who has a queue open. `reply` is the server's latest."""

    def __init__(self, workspace, name, queue="q"):
        self.workspace = workspace.acting_as("reviewer", name)
        self.queue = queue
        self.send()

    def send(self, *labels, **request):
        sent = [{"token": uuid4().hex} | label for label in labels]
        self.reply = sync_annotations(self.workspace, self.queue, {"labels": sent, **request})
        return self.reply

    @property
    def leased(self):
        return self.reply["leased"]

    def finish(self, answers):
        """Label every item that can be leased. `answers` is given what the page would show."""
        while self.leased:
            shown = self.reply["items"]
            self.send(*({"item": item, "answers": answers(shown[item])} for item in self.leased))
            assert not self.reply["refused"]


def labels(workspace, queue="q"):
    """The current labels, each as (the case's id, the reviewer, the label)."""
    queue_labels = load_queue_labels(workspace, queue)
    contents = queue_labels.contents(queue_labels.by_item)
    return [
        (contents[item_id].case.id, stored.reviewer, stored.label)
        for item_id, item in queue_labels.by_item.items()
        for stored in item.labels
    ]


def revisions(workspace):
    """How many labels were ever stored, with those that were replaced since."""
    with workspace.read() as tx:
        return tx.scalar(select(func.count()).select_from(schema.judgments))
