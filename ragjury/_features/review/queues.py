"""Creating, growing, listing, closing, archiving and deleting review queues."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import rubrics
from ragjury._features.review.controls.choosing import (
    ControlChange,
    ControlRequest,
    change_controls,
    source_queues,
)
from ragjury._features.review.conversations import by_conversation
from ragjury._features.review.sampling import Selection, draw_items, record_probabilities
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.review import CASES_MODE, DEFAULT_MODE, Draw, Queue, QueueProgress
from ragjury._records.rubric import Rubric
from ragjury._store import runs
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import controls, judgments, queues, slots
from ragjury._store.schema import now

# The queue that takes the ratings from the Cases page.
QUICK_RATINGS_QUEUE = "Quick ratings"
MAX_OVERLAP = 50


@dataclass(frozen=True)
class QueueAddition:
    """What adding a selection to a queue did."""

    queue: Queue
    new_items: int
    # The selected items that were in the queue already.
    present_items: int
    # How many more labels the queue now asks for.
    new_slots: int
    # What was left out: cases that only one run of a pair has, and passages with no text.
    unpaired_cases: int
    textless_passages: int
    # The number of cases or conversations that a sample drew, if they came to more answers.
    whole_units: int | None = None
    controls: ControlChange | None = None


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
    control_request: ControlRequest | None = None,
) -> QueueAddition:
    """Add a selection of cases to a queue, which is created if it is new.

    The `overlap_share` of the items asks for `overlap` labels each, and the rest for one.
    """
    if not (1 <= overlap <= MAX_OVERLAP and 0 <= overlap_share <= 1):
        raise InputError(f"The overlap is from 1 to {MAX_OVERLAP}, and its share from 0 to 1.")
    if overlap == 1 and overlap_share < 1:
        raise InputError("A share of overlapping items needs an overlap of 2 or more.")
    chosen_runs = list(dict.fromkeys(workspace.run(run) for run in selection.runs))
    run_names = [run.name for run in chosen_runs]
    selection = replace(selection, runs=run_names)
    default_rubric = rubrics.find_rubric(workspace, rubrics.DEFAULT_RUBRICS[mode or DEFAULT_MODE])

    # Drawing takes the most time, so it is done before anything is locked.
    with workspace.read("manage") as tx:
        existing = queues.find_queue(tx, checked_name("queue", name))
        drawn_mode = existing.mode if existing else mode or DEFAULT_MODE
        drawn = None
        with suppress(InputError):  # It is raised again below, unless the queue has a worse fault.
            drawn = draw_items(tx, drawn_mode, chosen_runs, selection)

    with workspace.write() as tx:
        queue = open_queue(
            tx,
            name,
            mode,
            rubric,
            default_rubric,
            show_scores=show_scores,
            pair=run_names,
            lock_slots=False,
        )
        require_open(queue, "add to it")
        for run in chosen_runs:
            current = runs.with_id(tx, run.id)
            if current is None or current.name != run.whole_name:
                raise InputError(f"{short_repr(run.name, 100)} has just been renamed or removed.")
        if queue.mode == "pairs" and (len(run_names) != 2 or set(run_names) != set(queue.pair)):
            raise InputError(
                f"A queue of pairs compares the same two runs, not {format_list(run_names)}."
            )
        if show_scores and not queue.show_scores:
            raise InputError(
                f"The queue {short_repr(queue.name)} is blind, and cannot begin to show scores."
            )

        if drawn is None or queue.mode != drawn_mode:
            drawn = draw_items(tx, queue.mode, chosen_runs, selection)
        item_ids, new_items = queues.add_items(tx, queue, drawn.items)
        record_probabilities(tx, queue, selection, drawn)
        overlaps = dict.fromkeys(sorted(item_ids.values()), overlap)
        if overlap_share < 1:
            groups = by_conversation(tx, queue, list(overlaps))
            overlaps |= dict.fromkeys(_labelled_once(groups, overlap_share, selection.seed), 1)
        # Nobody else can see the new items yet, so their slots need no lock.
        ids = list(overlaps)
        present_ids, new_ids = ids[: len(ids) - new_items], ids[len(ids) - new_items :]
        new_slots = slots.provide(tx, queue, {each: overlaps[each] for each in new_ids})
        queues.lock_slots(tx, queue)
        new_slots += slots.provide(tx, queue, {each: overlaps[each] for each in present_ids})
        if new_slots:
            queues.add_draw(tx, queue, _draw_of(selection, overlap, overlap_share))
        control_change = _set_controls(tx, queue, control_request) if control_request else None

    return QueueAddition(
        queue=queue,
        new_items=new_items,
        present_items=len(item_ids) - new_items,
        new_slots=new_slots,
        unpaired_cases=drawn.unpaired_cases,
        textless_passages=drawn.textless_passages,
        whole_units=drawn.whole_units,
        controls=control_change,
    )


def set_controls(workspace: Workspace, name: str, request: ControlRequest) -> ControlChange:
    """Change how many controls a queue mixes in. The labels on those that it loses still count."""
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        require_open(queue, "change its controls")
        return _set_controls(tx, queue, request)


def _set_controls(tx: Transaction, queue: Queue, request: ControlRequest) -> ControlChange:
    if queue.mode == CASES_MODE:
        raise InputError(
            f"{short_repr(queue.name)} is a queue of golden cases, which takes no controls."
        )
    source = None if request.source is None else queue_named(tx, request.source)
    return change_controls(tx, queue, request.count, source)


def control_counts(workspace: Workspace) -> dict[str, int]:
    """By the name of each queue that mixes in controls, how many."""
    with workspace.read() as tx:
        return controls.counts_by_queue(tx)


def control_sources(workspace: Workspace, mode: str, rubric: Rubric) -> list[str]:
    """The names of the queues whose adjudications a queue of this kind can use as controls."""
    with workspace.read() as tx:
        return [queue.name for queue in source_queues(tx, mode, rubric)]


def _labelled_once(groups: list[list[int]], share: float, seed: int) -> list[int]:
    """The items outside the random share of groups that overlaps."""
    rng = random.Random(f"overlap {seed}")
    overlapping = set(rng.sample(range(len(groups)), round(len(groups) * share)))
    return [
        item for place, group in enumerate(groups) if place not in overlapping for item in group
    ]


def _draw_of(selection: Selection, overlap: int, overlap_share: float) -> Draw:
    return Draw(
        method=selection.method,
        runs=selection.runs,
        size=selection.size,
        seed=selection.seed,
        stratify_by=selection.stratify_by,
        lowest=selection.lowest,
        is_filtered=selection.filter.narrows,
        overlap=overlap,
        overlap_share=overlap_share,
    )


def open_queue(
    tx: Transaction,
    name: str,
    mode: str | None,
    rubric: Rubric | None,
    default_rubric: Rubric,
    *,
    show_scores: bool = False,
    pair: Sequence[str] = (),
    dataset: str | None = None,
    lock_slots: bool = True,
) -> Queue:
    """Find or create a queue, and lock it. Without `lock_slots`, reviewers can still save in it.

    A `mode` or `rubric` that is given must be the queue's. The other arguments apply only to a
    new queue: `pair` to one of pairs, and `dataset` to one of golden cases.
    """
    name = checked_name("queue", name)
    queue = queues.find_queue(tx, name)
    if queue is None:
        # Another process may create it while this one waits for the lock.
        advisory_lock(tx, LockName.QUEUES)
        queue = queues.find_queue(tx, name)
    if queue is None:
        queue = _create_queue(
            tx, name, mode or DEFAULT_MODE, rubric or default_rubric, show_scores, pair, dataset
        )

    if queue.mode == CASES_MODE and mode != CASES_MODE:
        raise InputError(
            f"{short_repr(name)} is a queue of golden cases, and takes no run's answers."
        )
    if mode is not None and mode != queue.mode:
        raise InputError(f"{short_repr(name)} is a queue of {queue.mode}, not of {mode}.")
    if rubric is not None and rubric != queue.rubric:
        raise InputError(
            f"{short_repr(name)} keeps version {queue.rubric_version} of the rubric "
            f"{short_repr(queue.rubric.name)}. Make a new queue for another rubric or version."
        )
    queues.lock_items(tx, queue)
    if lock_slots:
        queues.lock_slots(tx, queue)
    # It may have been closed, added to or deleted while this waited for the lock.
    return queue_named(tx, name)


def _create_queue(
    tx: Transaction,
    name: str,
    mode: str,
    rubric: Rubric,
    show_scores: bool,
    pair: Sequence[str],
    dataset: str | None,
) -> Queue:
    rubrics.require_fit(rubric, mode)
    version = rubrics.store_rubric(tx, rubric)
    if mode != "pairs":
        pair = ()
    return queues.add_queue(
        tx, name, mode, rubric.name, version, show_scores=show_scores, pair=pair, dataset=dataset
    )


def queue_named(tx: Transaction, name: str) -> Queue:
    """The queue of this name. Raises an `InputError` if there is none."""
    if queue := queues.find_queue(tx, tidy_name(name)):
        return queue
    raise not_found_error("queue", name, (queue.name for queue in queues.list_queues(tx)))


def require_open(queue: Queue, purpose: str) -> None:
    """Raise an `InputError` if a queue is closed. `purpose` is what reopening it would allow."""
    if queue.is_closed:
        remedy = "Bring it back" if queue.state == "archived" else "Reopen it"
        raise InputError(
            f"The queue {short_repr(queue.name, 100)} is {queue.state}. {remedy} to {purpose}."
        )


def list_queues(
    workspace: Workspace, *, with_archived: bool = False, with_golden: bool = False
) -> list[tuple[Queue, QueueProgress]]:
    """The queues with their progress, newest first.

    Those of golden cases have no label on any run, and are listed only `with_golden`.
    """
    with workspace.read() as tx:
        return [
            (queue, slots.progress(tx, queue, now()))
            for queue in queues.list_queues(tx)
            if with_archived or queue.state != "archived"
            if with_golden or queue.mode != CASES_MODE
        ]


def queue_with_progress(workspace: Workspace, name: str) -> tuple[Queue, QueueProgress]:
    """The queue of this name, archived or not, and how far it is."""
    with workspace.read() as tx:
        queue = queue_named(tx, name)
        return queue, slots.progress(tx, queue, now())


def close_queue(workspace: Workspace, name: str, *, undo: bool = False) -> Queue:
    """Stop handing out a queue's items, or with `undo` resume. It goes on storing labels."""
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        if undo and queue.state == "archived":
            require_open(queue, "reopen it")
        queues.set_time(tx, queue, "closed_at", None if undo else now())
        if not undo:
            slots.release_all(tx, queue)
        return queue_named(tx, name)


def archive_queue(workspace: Workspace, name: str, *, undo: bool = False) -> Queue:
    """Take a queue out of lists and stop handing out its items. `undo` leaves it as it was."""
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        queues.set_time(tx, queue, "archived_at", None if undo else now())
        if not undo:
            slots.release_all(tx, queue)
        return queue_named(tx, name)


def delete_queue(workspace: Workspace, name: str) -> None:
    """Delete a queue, unless anyone has ever labelled in it."""
    with workspace.write() as tx:
        queue = queue_named(tx, name)
        queues.lock(tx, queue)
        label_count = judgments.count_for_queue(tx, queue) + controls.count_for_queue(tx, queue)
        if label_count:
            raise InputError(
                f"{short_repr(name)} has {pluralize(label_count, 'label')}, "
                "so it cannot be deleted."
            )
        queues.delete_queue(tx, queue)
