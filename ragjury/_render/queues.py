"""Closing and archiving a queue, and the items that hold one up, in words and as tables."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType

from ragjury._features.review import HeldUpItem, HoldUp, ItemContent
from ragjury._formatting import pluralize, short_repr
from ragjury._records.review import RANDOM_SAMPLING, Queue, QueueProgress, StoredLabel
from ragjury._render.console import plain, table

HOLD_UP_TITLES = {
    HoldUp.STUCK: "Stuck",
    HoldUp.WAITING: "Skipped or reassigned",
    HoldUp.UNFILLED: "Short of reviewers",
    HoldUp.CLOSED: "Closed",
}
HOLD_UP_MEANINGS = {
    HoldUp.STUCK: (
        "These were skipped, and nobody who has worked in this queue so far is left to take them. "
        "A new reviewer would still be offered them."
    ),
    HoldUp.WAITING: "These were skipped or reassigned, and a reviewer can still take them.",
    HoldUp.UNFILLED: (
        "Everyone who has worked in this queue so far has labelled these, and their overlap asks "
        "for more. They go to the next reviewer who joins."
    ),
    HoldUp.CLOSED: "The queue no longer waits for these. The labels that they have still count.",
}


def closing_caveats(queue: Queue) -> list[str]:
    """What closing an item means for the figures that generalise from a queue's labels."""
    is_sample = any(draw.method in RANDOM_SAMPLING for draw in queue.draws)
    if not (is_sample and queue.mode in ("answers", "pairs")):
        return []
    figure = "win rate" if queue.mode == "pairs" else "estimate"
    return [
        f"This queue's {figure} leaves out a closed item that has no label, as if it were missing "
        f"at random. If reviewers skipped the hard or bad answers, the {figure} is biased, and its "
        "interval does not show that."
    ]


def queue_headline(queue: Queue, progress: QueueProgress) -> str:
    """How far a queue is, and what its state means."""
    given = f"{progress.done:,} of {pluralize(progress.slots, 'label')} given"
    if queue.state == "archived":
        return f"Archived, with {given}. Lists leave it out, and its labels and metrics stay."
    if queue.state == "closed":
        return f"Closed, with {given}. It hands out no items, and still stores a late label."
    return f"Open, with {given}."


def describe_state(queue: Queue) -> str:
    """What closing or archiving a queue, or undoing that, has left it as."""
    meanings = {
        "open": "It hands out its items.",
        "closed": "It hands out no items. A label that a reviewer has begun is still stored.",
        "archived": "It hands out no items, and lists leave it out. Its labels and metrics stay.",
    }
    return f"The queue {short_repr(queue.name, 100)} is {queue.state}. {meanings[queue.state]}"


def describe_reassignment(count: int, assignee: str | None) -> str:
    """To whom how many items were offered again."""
    if not count:
        return "No item is stuck, so none was reassigned."
    if assignee is None:
        return f"Offered {pluralize(count, 'item')} to everyone again."
    return f"Reassigned {pluralize(count, 'item')} to {assignee}."


def describe_item_closing(count: int, *, undo: bool) -> str:
    """How many items were closed, or reopened."""
    if undo:
        return f"Reopened {pluralize(count, 'item')}."
    return f"Closed {pluralize(count, 'item')}. The queue waits for the others only."


def describe_takers(item: HeldUpItem) -> str:
    """Who can still label an item. It is empty if none of the queue's reviewers can."""
    if not item.open_to:
        return ""
    if item.assignee:
        return f"Kept for {item.assignee}"
    return f"Open to {', '.join(item.open_to)}"


def held_up_to_dict(
    queue: str, items: Sequence[HeldUpItem], contents: Mapping[int, ItemContent]
) -> dict[str, Any]:
    """The JSON of `review stuck`."""
    rows = [
        {
            "item": item.item_id,
            "id": contents[item.item_id].case.id,
            "question": contents[item.item_id].case.question,
            "state": item.hold_up.value,
            "labelled_by": [stored.reviewer for stored in item.labels],
            "skips": [
                {"reviewer": stored.reviewer, "comment": stored.label.comment}
                for stored in item.skips
            ],
            "open_to": item.open_to,
            "assignee": item.assignee,
        }
        for item in items
    ]
    return {"queue": queue, "held_up": rows}


def held_up_tables(
    queue: str, items: Sequence[HeldUpItem], contents: Mapping[int, ItemContent]
) -> Iterator[RenderableType]:
    """What `review stuck` prints: a table for each kind of hold-up."""
    if not items:
        yield plain(f"No item holds up the queue {queue}.")
    counts = Counter(item.hold_up for item in items)
    for hold_up in filter(counts.get, HoldUp):
        yield plain(f"{HOLD_UP_TITLES[hold_up]}: {pluralize(counts[hold_up], 'item')}", "bold")
        yield plain(HOLD_UP_MEANINGS[hold_up])
        rows = [
            [
                item.item_id,
                contents[item.item_id].case.id,
                "; ".join(map(_with_comment, item.skips)),
                ", ".join(stored.reviewer for stored in item.labels),
                describe_takers(item),
            ]
            for item in items
            if item.hold_up is hold_up
        ]
        yield table(["Item", "Case", "Skipped by", "Labelled by", ""], [], rows)


def _with_comment(skip: StoredLabel) -> str:
    return f"{skip.reviewer} (“{skip.label.comment}”)" if skip.label.comment else skip.reviewer
