"""Rating an answer and marking its steps on its own page. Both go into one label per person."""

from collections.abc import Callable
from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._features.results import find_output
from ragjury._features.review import rubrics
from ragjury._features.review.labels import acting_reviewer, check_and_store_label
from ragjury._features.review.queues import QUICK_RATINGS_QUEUE, open_queue
from ragjury._features.review.sampling import answer_item
from ragjury._records.review import Label
from ragjury._records.rubric import Criterion
from ragjury._records.run import RunInfo
from ragjury._store.review import judgments, queues, slots
from ragjury._store.schema import now


def quick_rating_criterion() -> Criterion:
    """The scale from 1 to 5 on which the Cases page rates an answer."""
    return rubrics.rubric_templates()["quick_rating"].criteria[0]


def rate_answer(
    workspace: Workspace,
    run: RunInfo,
    case_id: str,
    rating: int,
    comment: str = "",
    repeat: int | None = None,
) -> None:
    """Rate any answer from 1 to 5. The rating is on disk when this returns."""
    answers = {quick_rating_criterion().name: rating}

    def rated(label: Label) -> Label:
        return replace(label, answers=answers, comment=comment)

    _revise(workspace, run, case_id, repeat, rated)


def mark_step(
    workspace: Workspace,
    run: RunInfo,
    case_id: str,
    number: int,
    repeat: int | None = None,
    *,
    undo: bool = False,
) -> None:
    """Mark the step with this number, from 1, as where a case went wrong; or remove the mark."""

    def marked(label: Label) -> Label:
        others = [other for other in label.wrong_steps if other != number]
        return replace(label, wrong_steps=others if undo else [*others, number])

    _revise(workspace, run, case_id, repeat, marked)


def _revise(
    workspace: Workspace,
    run: RunInfo,
    case_id: str,
    repeat: int | None,
    change: Callable[[Label], Label],
) -> None:
    """Change the acting person's label of an answer, or withdraw it if nothing is left of it."""
    rubric = rubrics.rubric_templates()["quick_rating"]
    with workspace.write() as tx:
        queue = open_queue(tx, QUICK_RATINGS_QUEUE, "answers", None, rubric)
        item = answer_item(find_output(tx, run, case_id, repeat))
        item_id = queues.add_items(tx, queue, [item])[0][item.key]
        reviewer = acting_reviewer(tx, workspace)
        current = Label()
        for stored in judgments.of_items(tx, [item_id]):
            if stored.reviewer == reviewer.name and not stored.label.is_adjudication:
                current = replace(stored.label, state="given", token=None)
        label = change(current)
        if label.answers or label.wrong_steps:
            check_and_store_label(tx, workspace, queue, item_id, label)
        elif current.wrong_steps:
            check_and_store_label(tx, workspace, queue, item_id, Label(state="withdrawn"))
            # Nobody asked for this label, so the queue must not wait for it now.
            slots.set_closed_at(tx, [item_id], now())
