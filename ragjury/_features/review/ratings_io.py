"""Storing imported ratings as labels, and exporting labels as a long table.

A *rating* is one row of that table: one reviewer's answer to one criterion. A reviewer's ratings of
one answer make up one label.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import steps_of
from ragjury._features.review.adjudication import QueueLabels
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.kept_sampling import (
    record_restoration,
    sampling_by_item,
)
from ragjury._features.review.queues import open_queue, queue_named, require_open
from ragjury._features.review.ratings_plan import (
    RatingsOptions,
    RatingsPlan,
    plan_ratings,
)
from ragjury._features.review.ratings_rows import RatingRows, StoredState
from ragjury._formatting import short_repr
from ragjury._readers.files import Source
from ragjury._records.review import Queue, StoredLabel
from ragjury._records.rubric import Rubric
from ragjury._store import runs
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import marks
from ragjury._store.review import judgments, people, queued_cases, queues, reused, slots
from ragjury._store.schema import now
from ragjury._writers import write_rows

# How often the rows are worked out again, if the queue has changed, before it is locked for that.
_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class RatingsImport:
    """What importing a table of ratings did, or would do. It counts labels, not ratings."""

    plan: RatingsPlan
    new: int
    changed: int
    unchanged: int


def import_ratings(
    workspace: Workspace,
    source: Source,
    name: str,
    *,
    scale: str | None = None,
    rubric: Rubric | None = None,
) -> RatingsImport:
    """Plan and store, in one step, ratings that need no mapping."""
    options = RatingsOptions(scale=scale, rubric=rubric)
    return store_ratings(workspace, plan_ratings(workspace, source, name, options))


def preview_ratings(workspace: Workspace, plan: RatingsPlan) -> RatingsImport:
    """Count what `store_ratings` would do, and store nothing."""
    if plan.error:
        return RatingsImport(plan, 0, 0, 0)
    with workspace.read() as tx:
        state = StoredState(tx, plan)
    counts = Counter(revision.effect for revision in map(state.revision, state.keys, plan.labels))
    return RatingsImport(plan, counts["new"], counts["changed"], counts["unchanged"])


def store_ratings(workspace: Workspace, plan: RatingsPlan) -> RatingsImport:
    """Store the planned labels in their queue: all of them, or none.

    A label that differs from the stored one becomes its next revision. The rows are worked out
    first, so that the one transaction that stores them has little to do but insert.
    """
    if plan.error or plan.rubric is None:
        raise plan.error or InputError("The ratings have no rubric.")
    run_ids = {label.answer.run_id for label in plan.labels}
    progress = workspace.progress
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        with workspace.read("manage") as tx:
            _require_runs(tx, run_ids)
            is_model = _kinds_of_reviewers(tx, plan)
            existing = queues.find_queue(tx, plan.queue)
            prepared = RatingRows(tx, plan, existing.rubric if existing else plan.rubric, progress)
        # Apart, because a reviewer's first label on one of these measures would wait for them.
        with workspace.write() as tx:
            judgments.measure_ids(tx, prepared.measures)
        with workspace.write() as tx:
            options = plan.options
            queue = open_queue(
                tx, plan.queue, "answers", options.rubric, plan.rubric, lock_slots=False
            )
            require_open(queue, "import into it")
            _require_runs(tx, run_ids)
            queues.lock_reviewers(tx, queue, is_model)
            if queue.rubric != prepared.rubric or not prepared.catch_up(tx, queue):
                if attempt < _MAX_ATTEMPTS:
                    tx.rollback()
                    continue
                prepared = RatingRows(tx, plan, queue.rubric, progress)
            _store(tx, queue, prepared, is_model)
            break
    counts = prepared.counts
    return RatingsImport(plan, counts["new"], counts["changed"], counts["unchanged"])


def _require_runs(tx: Transaction, run_ids: set[int]) -> None:
    # The answers' ids would not do, since SQLite gives a deleted one's to the next run.
    if any(runs.revision(tx, run_id) is None for run_id in run_ids):
        raise InputError("A rated run has just been deleted or replaced. Nothing was stored.")


def _kinds_of_reviewers(tx: Transaction, plan: RatingsPlan) -> dict[str, bool]:
    """By name, whether each of the plan's reviewers is a model. The rows must agree on that."""
    known = {person.name.casefold(): person.is_model for person in people.list_people(tx)}
    is_model: dict[str, bool] = {}
    for label in plan.labels:
        name = label.reviewer
        for row in label.rows:
            is_model[name] = known.setdefault(name.casefold(), row.labelled_by == "model")
            if row.labelled_by and is_model[name] != (row.labelled_by == "model"):
                cause = f"{short_repr(name)} is not a {row.labelled_by} here."
                raise plan.sheet.table.fault(row.row, plan.sheet.holder_of("labelled_by"), cause)
    return is_model


def _store(tx: Transaction, queue: Queue, prepared: RatingRows, is_model: dict[str, bool]) -> None:
    """Insert the rows. The queue's items and these reviewers are locked."""
    # Two imports could otherwise each wait for a new reviewer of the other's.
    advisory_lock(tx, LockName.PEOPLE)
    reviewers = {name: people.find_or_add(tx, name, is_model=is_model[name]) for name in is_model}
    new_ids, _ = queues.add_items(tx, queue, prepared.items)
    record_restoration(tx, queue, prepared.restoration)
    item_ids = prepared.present_ids | new_ids

    erased_ids = marks.erased_items(tx, item_ids.values())
    rows = []
    on_new, on_present, skipped = [], [], defaultdict(list)
    for key, name, revision, label, encoded in prepared.rows:
        item_id, reviewer = item_ids[key], reviewers[name]
        if item_id in erased_ids:
            encoded = judgments.encode(label.without_text(queue.rubric), encoded.numbers)
        rows.append(judgments.NewRow(item_id, reviewer.id, revision, encoded))
        if label.is_adjudication:
            continue
        if label.state == "skipped":
            skipped[reviewer.id].append(item_id)
        elif key in new_ids:
            on_new.append((item_id, reviewer))
        else:
            on_present.append((item_id, reviewer))
    judgments.add_all(tx, rows, judgments.measure_ids(tx, prepared.measures))
    slots.fill(tx, queue, on_new, now())

    queues.lock_slots(tx, queue)
    for reviewer_id, skipped_ids in skipped.items():
        for batch in batches(skipped_ids):
            slots.release(tx, reviewer_id, batch)
    slots.fill(tx, queue, on_present, now())
    slots.set_closed_at(tx, erased_ids, now())


def rating_rows(queue_labels: QueueLabels) -> list[dict[str, Any]]:
    """A queue's current labels, skips and adjudications, with a row for each rating."""
    contents = queue_labels.contents(queue_labels.by_item)
    has_steps = any(steps_of(content.case) for content in contents.values())
    rows: list[dict[str, Any]] = []
    sampling = sampling_by_item(queue_labels)
    for item_id, item in queue_labels.by_item.items():
        # Golden cases are not sampled.
        how_drawn = sampling[item_id].to_columns() if item_id in sampling else {}
        for stored in item.labels + item.skips + item.adjudications + item.set_aside:
            ratings = _export_rows(contents[item_id], stored, has_steps=has_steps)
            rows += (rating | how_drawn for rating in ratings)
    return rows


def item_rows(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """A row for each item of a queue, with the texts that a reviewer needs to rate it."""
    with workspace.read() as tx:
        queue = queue_named(tx, name)
        unshown = reused.items_needing_no_label(tx, queue)
        item_ids = [a.item_id for a in queues.queued_answers(tx, queue) if a.item_id not in unshown]
        item_ids += queued_cases.case_keys(tx, queue)
        contents = load_item_contents(tx, queue, item_ids)
    rows = []
    for content in map(contents.__getitem__, item_ids):
        if content.is_erased:
            continue
        case = content.case
        row = _address_of(content) | {"question": case.question}
        if content.passage:
            row |= _mode_columns(content) | {"passage_text": content.passage.text}
        else:
            row |= {"answer": case.answer, "reference": list(case.reference or ())}
        if len(content.runs) > 1:
            row |= _mode_columns(content) | {"rival_answer": content.cases[1].answer}
        rows.append(row)
    return rows


def export_ratings(queue_labels: QueueLabels, path: str | os.PathLike[str]) -> int:
    """Write a queue's `rating_rows` to a file, and return their number."""
    rows = rating_rows(queue_labels)
    if not rows:
        raise InputError(f"The queue {short_repr(queue_labels.queue.name)} has no labels yet.")
    return write_rows(rows, Path(path).expanduser())


def _address_of(content: ItemContent) -> dict[str, Any]:
    """The columns that say which answer an item is."""
    address: dict[str, Any] = {"run": content.runs[0], "id": content.case.id}
    if content.case.repeat is not None:
        address["repeat"] = content.case.repeat
    return address


def _mode_columns(content: ItemContent) -> dict[str, str]:
    """The column that says which passage an item is, or which run is B of a pair."""
    if content.passage:
        return {"passage": content.passage.id or content.passage.text or ""}
    return {"rival": content.runs[1]} if len(content.runs) > 1 else {}


def _export_rows(
    content: ItemContent, stored: StoredLabel, *, has_steps: bool
) -> Iterator[dict[str, Any]]:
    """A row for each answer of a label. A skip has no answer, and gets one row without it."""
    label = stored.label
    for criterion, value in label.answers.items() or [(None, None)]:
        yield {
            **_address_of(content),
            "reviewer": stored.reviewer,
            "criterion": criterion,
            "value": value,
            **_mode_columns(content),
            "kind": "skip" if label.state == "skipped" else label.kind,
            "labelled_by": "model" if stored.by_model else "person",
            "comment": label.comment,
            "flagged": label.flagged,
            "spans": [[span.start, span.end] for span in label.spans],
            **({"wrong_steps": list(label.wrong_steps)} if has_steps else {}),
            "seconds": None if label.duration_ms is None else label.duration_ms / 1000,
            "time": stored.created_at.isoformat(timespec="seconds"),
        }
