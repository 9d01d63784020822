"""The demo's question whether a change helped, and the reuse of its labels on a third run."""

from collections.abc import Sequence
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.compare import compare_runs
from ragjury._features.meta_eval import ask_people, plan_question
from ragjury._features.reuse import Part, reuse_labels
from ragjury._features.review import (
    close_queue,
    import_ratings,
    list_queues,
    rubric_templates,
)

QUEUE = "Did the change help? (model-labelled)"


def add(workspace: Workspace, thumbs: Sequence[dict[str, Any]]) -> None:
    """Ask about the first two runs that have `thumbs`, and carry the labels over to the third."""
    queues = {queue.name: queue for queue, _ in list_queues(workspace, with_archived=True)}
    if QUEUE in queues:
        return
    base, changed, third = map(workspace.run, dict.fromkeys(row["run"] for row in thumbs))
    comparison = compare_runs(workspace, base, changed)
    question = plan_question(workspace, comparison, size=base.cases)
    ask_people(workspace, question, QUEUE, rubric_templates()["thumbs"])
    reuse_labels(workspace, QUEUE, third, ignored=[Part.PASSAGES])
    signature = {"reviewer": "strict reading", "labelled_by": "model"}
    import_ratings(workspace, [row | signature for row in thumbs], QUEUE)
    # One person's label would set all the model's aside.
    close_queue(workspace, QUEUE)
