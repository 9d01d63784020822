"""Making, growing, listing and removing queues."""

import random
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import rubrics
from ragjury._features.review.sampling import Selection, draw, record_chances
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.review import MODES, Draw, Queue, QueueProgress
from ragjury._records.rubric import Rubric
from ragjury._store import judgments, queues, slots
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import now

# Where ratings from the Cases page go.
QUICK_RATINGS_QUEUE = "Quick ratings"
MAX_OVERLAP = 50


@dataclass(frozen=True)
class Added:
    queue: Queue
    new: int
    present: int
    labels: int
    notes: list[str]

    def __str__(self) -> str:
        already = f"; {self.present:,} were in it already" if self.present else ""
        added = f"Added {pluralize(self.new, 'item')} to {short_repr(self.queue.name)}{already}."
        return f"{added} That asks for {pluralize(self.labels, 'more label')}."


def add_to_queue(
    workspace: Workspace,
    name: str,
    selection: Selection,
    *,
    mode: str | None = None,
    rubric: Rubric | None = None,
    overlap: int = 1,
    overlap_share: float = 1,
    show_scores: bool = False,
) -> Added:
    """Makes the queue if it is new. A share of the items gets `overlap` labels, the rest one."""
    if not (1 <= overlap <= MAX_OVERLAP and 0 <= overlap_share <= 1):
        raise InputError(f"The overlap is from 1 to {MAX_OVERLAP}, and its share from 0 to 1.")
    if overlap == 1 and overlap_share < 1:
        raise InputError("A share of overlapping items needs an overlap of 2 or more.")
    chosen = list(dict.fromkeys(workspace.run(run) for run in selection.runs))
    names = [run.name for run in chosen]
    usual = rubrics.find_rubric(workspace, rubrics.DEFAULT_RUBRICS[mode or MODES[0]])
    with workspace.write() as tx:
        queue = open_queue(tx, name, mode, rubric, usual, show_scores=show_scores, pair=names)
        if queue.mode == "pairs" and (len(names) != 2 or set(names) != set(queue.pair)):
            raise InputError(
                f"A queue of pairs compares the same two runs, not {format_list(names)}."
            )
        if show_scores and not queue.show_scores:
            raise InputError(f"The queue {short_repr(queue.name)} is blind, and stays so.")
        drawn = draw(tx, queue.mode, chosen, selection)
        ids, new = queues.add_items(tx, queue, drawn.items)
        record_chances(tx, queue, replace(selection, runs=names), drawn)
        listed = sorted(ids.values())
        shared = random.Random(f"overlap {selection.seed}").sample(
            listed, round(len(ids) * overlap_share)
        )
        labels = slots.provide(tx, queue, dict.fromkeys(listed, 1) | dict.fromkeys(shared, overlap))
        if labels:
            batch = Draw(
                selection.method,
                runs=names,
                size=selection.size,
                seed=selection.seed,
                stratify_by=selection.stratify_by,
                lowest=selection.lowest,
                is_filtered=selection.filter.narrows,
                overlap=overlap,
                overlap_share=overlap_share,
            )
            queues.add_draw(tx, queue, batch)
    return Added(queue, new, len(ids) - new, labels, drawn.notes)


def open_queue(
    tx: Transaction,
    name: str,
    mode: str | None,
    rubric: Rubric | None,
    usual: Rubric,
    **settings: object,
) -> Queue:
    """Find or make the queue, and lock it. A given `mode` or `rubric` must be the queue's."""
    name = checked_name("queue", name)
    if not (queue := queues.find_queue(tx, name)):
        advisory_lock(tx, LockName.QUEUES)
    if not (queue := queue or queues.find_queue(tx, name)):
        chosen, mode = rubric or usual, mode or MODES[0]
        rubrics.require_fit(chosen, mode)
        if mode != "pairs":
            settings.pop("pair", None)
        queue = queues.add_queue(
            tx, name, mode, (chosen.name, rubrics.store_rubric(tx, chosen)), **settings
        )
    if mode not in (None, queue.mode):
        raise InputError(f"{short_repr(name)} is a queue of {queue.mode}, not of {mode}.")
    if rubric not in (None, queue.rubric):
        raise InputError(
            f"{short_repr(name)} keeps version {queue.rubric_version} of the rubric "
            f"{short_repr(queue.rubric.name)}. Make a new queue for another."
        )
    queues.lock(tx, queue)
    return queue


def queue_named(tx: Transaction, name: str) -> Queue:
    if queue := queues.find_queue(tx, tidy_name(name)):
        return queue
    raise not_found_error("queue", name, (queue.name for queue in queues.list_queues(tx)))


def list_queues(workspace: Workspace) -> list[tuple[Queue, QueueProgress]]:
    """Newest first."""
    with workspace.read() as tx:
        return [(queue, slots.progress(tx, queue, now())) for queue in queues.list_queues(tx)]


def delete_queue(workspace: Workspace, name: str) -> None:
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        if labels := judgments.count_for_queue(tx, queue):
            raise InputError(
                f"{short_repr(name)} has {pluralize(labels, 'judgment')}, so it cannot be deleted."
            )
        queues.delete_queue(tx, queue)
