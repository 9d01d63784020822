"""Storing imported ratings as labels, and exporting labels as a long table.

A *rating* is one row of that table: one reviewer's answer to one criterion. A reviewer's ratings of
one answer make up one label.
"""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import steps_of
from ragjury._features.review.adjudication import QueueLabels
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.kept_sampling import (
    plan_restoration,
    record_restoration,
    sampling_by_item,
)
from ragjury._features.review.labels import (
    UnknownStepError,
    checked_label,
    store_label,
    tidied_label,
)
from ragjury._features.review.queues import open_queue, queue_named, require_open
from ragjury._features.review.ratings_plan import (
    PlannedLabel,
    RatingsOptions,
    RatingsPlan,
    plan_ratings,
)
from ragjury._features.review.sampling import answer_item
from ragjury._formatting import short_repr
from ragjury._readers.files import Source
from ragjury._records.people import Person
from ragjury._records.review import Label, Queue, StoredLabel
from ragjury._records.rubric import Rubric
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, people, queued_cases, queues, reused
from ragjury._writers import write_rows

# The largest number that the column holds.
_MAX_DURATION_MS = 2**31 - 1


@dataclass(frozen=True)
class RatingsImport:
    """What importing a table of ratings did, or would do. It counts labels, not ratings."""

    plan: RatingsPlan
    new: int
    changed: int
    unchanged: int


class _Revision(NamedTuple):
    """A label as an import leaves it, and how that compares with the stored one."""

    effect: Literal["new", "changed", "unchanged", "empty"]
    label: Label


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
    with workspace.read() as tx:
        revisions = [] if plan.error else _revisions(tx, queues.find_queue(tx, plan.queue), plan)
    counts = Counter(revision.effect for revision in revisions)
    return RatingsImport(plan, counts["new"], counts["changed"], counts["unchanged"])


def store_ratings(workspace: Workspace, plan: RatingsPlan) -> RatingsImport:
    """Store the planned labels in their queue: all of them, or none.

    A label that differs from the stored one becomes its next revision.
    """
    if plan.error or plan.rubric is None:
        raise plan.error or InputError("The ratings have no rubric.")
    with workspace.write() as tx:
        queue = open_queue(tx, plan.queue, "answers", plan.options.rubric, plan.rubric)
        require_open(queue, "import into it")
        rated = {label.answer.output_id for label in plan.labels}
        if len(runs.run_names(tx, list(rated))) < len(rated):
            raise InputError("A rated run has just been deleted or replaced. Nothing was stored.")
        counts = _store_labels(tx, queue, plan, _add_items(tx, queue, plan))
    return RatingsImport(plan, counts["new"], counts["changed"], counts["unchanged"])


def _add_items(tx: Transaction, queue: Queue, plan: RatingsPlan) -> list[int]:
    """Add the rated answers to the queue, and return the id of each label's item."""
    # The queue may have changed between the plan and the lock.
    queue = queue_named(tx, queue.name)
    restoration = plan_restoration(tx, queue, plan.sampling, plan.file_name)
    items = [answer_item(label.answer.output_id) for label in plan.labels]
    ids_by_key, _ = queues.add_items(tx, queue, items)
    record_restoration(tx, queue, restoration)
    return [ids_by_key[item.key] for item in items]


def _store_labels(
    tx: Transaction, queue: Queue, plan: RatingsPlan, item_ids: list[int]
) -> Counter[str]:
    """Store the labels, and count the new, the changed and the unchanged ones."""
    reviewers = _find_or_add_reviewers(tx, plan)
    contents = load_item_contents(tx, queue, set(item_ids))
    revisions = _revisions(tx, queue, plan)
    for item_id, planned, (effect, label) in zip(item_ids, plan.labels, revisions, strict=True):
        try:
            checked_label(queue, contents[item_id], label, whole=False)
        except ValueError as error:
            column = "wrong_steps" if isinstance(error, UnknownStepError) else "spans"
            raise plan.sheet.table.fault(planned.rows[0].row, column, str(error)) from None
        if effect in ("new", "changed"):
            store_label(tx, queue, item_id, reviewers[planned.reviewer], replace(label, token=None))
    return Counter(revision.effect for revision in revisions)


def _revisions(tx: Transaction, queue: Queue | None, plan: RatingsPlan) -> list[_Revision]:
    """What each planned label would become in the queue, which need not exist yet."""
    keys = [answer_item(planned.answer.output_id).key for planned in plan.labels]
    item_ids = queues.item_ids(tx, queue, set(keys)) if queue else {}
    current_labels = {
        (stored.item_id, stored.reviewer.casefold(), stored.label.kind): stored.label
        for stored in (judgments.of_queue(tx, queue) if queue else ())
    }
    revisions = []
    for key, planned in zip(keys, plan.labels, strict=True):
        old = None
        if key in item_ids:
            old = current_labels.get((item_ids[key], planned.reviewer.casefold(), planned.kind))
        new = _merged(old or Label(kind=planned.kind), planned)
        if not (new.answers or new.wrong_steps) and new.state == "given":
            # The rows held nothing but empty cells.
            revisions.append(_Revision("empty", new))
        elif old is None:
            revisions.append(_Revision("new", new))
        else:
            revisions.append(_Revision("unchanged" if _say_the_same(old, new) else "changed", new))
    return revisions


def _say_the_same(old: Label, new: Label) -> bool:
    """Whether two labels are equal, apart from the time that they took."""

    def without_duration(label: Label) -> Label:
        return replace(label, spans=tuple(label.spans), duration_ms=None)

    return without_duration(old) == without_duration(new)


def _find_or_add_reviewers(tx: Transaction, plan: RatingsPlan) -> dict[str, Person]:
    reviewers: dict[str, Person] = {}
    for label in plan.labels:
        name = label.reviewer
        for row in label.rows:
            is_model = row.labelled_by == "model"
            if name not in reviewers:
                reviewers[name] = people.find_or_add(tx, name, is_model=is_model)
            if row.labelled_by and reviewers[name].is_model != is_model:
                cause = f"{short_repr(name)} is not a {row.labelled_by} here."
                raise plan.sheet.table.fault(row.row, plan.sheet.holder_of("labelled_by"), cause)
    return reviewers


def _merged(old: Label, planned: PlannedLabel) -> Label:
    """The label that results from laying rows over an old one. What they do not mention stays."""
    rows = planned.rows
    label = replace(old, answers={**old.answers, **planned.answers})
    if comments := [row.comment for row in rows if row.comment]:
        label = replace(label, comment="\n".join(dict.fromkeys(comments)))
    if flags := [row.flagged for row in rows if row.flagged is not None]:
        label = replace(label, flagged=any(flags))
    if span_lists := [row.spans for row in rows if row.spans is not None]:
        label = replace(label, spans=sorted({span for spans in span_lists for span in spans}))
    if step_lists := [row.wrong_steps for row in rows if row.wrong_steps is not None]:
        label = replace(label, wrong_steps=[number for steps in step_lists for number in steps])
    if seconds := [row.seconds for row in rows if row.seconds is not None]:
        label = replace(label, duration_ms=min(round(max(seconds) * 1000), _MAX_DURATION_MS))

    if label.answers or (label.wrong_steps and not any(row.kind == "skip" for row in rows)):
        label = replace(label, state="given")
    elif label.comment or label.flagged or planned.is_skip:
        label = replace(label, state="skipped")
    return tidied_label(label)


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
