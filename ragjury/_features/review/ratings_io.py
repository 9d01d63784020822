"""Importing and exporting labels as a long table.

A *rating* is one row of that table: one reviewer's answer to one criterion. A reviewer's ratings of
one answer make up one label.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review.adjudication import QueueLabels
from ragjury._features.review.infer_rubric import infer_rubric, parse_scale
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.labels import checked_label, store_label
from ragjury._features.review.queues import open_queue
from ragjury._features.review.sampling import answer_item
from ragjury._formatting import short_repr
from ragjury._readers.cells import Cells
from ragjury._readers.files import Source
from ragjury._readers.ratings import Rating, answer_in, read_ratings
from ragjury._records.people import Person
from ragjury._records.review import ADJUDICATION, Draw, Label, LabelKind, Queue, StoredLabel
from ragjury._records.rubric import Answer, Criterion, Rubric
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, people, queues
from ragjury._writers import write_rows

# The largest number that the column holds.
_MAX_DURATION_MS = 2**31 - 1


@dataclass(frozen=True)
class RatingsImport:
    """What importing a table of ratings did."""

    queue: str
    ratings: int
    # These three count labels, not ratings.
    new: int
    changed: int
    unchanged: int
    # The rows that were left out.
    ratings_of_other_runs: int
    empty_rows: int
    # The inferred criteria that the user should check: scales with guessed ends, and free text.
    guessed_criteria: list[Criterion]
    # What the file's reader left out or mended.
    reader_notes: list[str]


def import_ratings(
    workspace: Workspace,
    source: Source,
    name: str,
    *,
    scale: str | None = None,
    rubric: Rubric | None = None,
    run: str | None = None,
) -> RatingsImport:
    """Store a table of ratings in the queue of this name: all of them, or none.

    A label that differs from the stored one becomes its next revision. A new queue infers its
    rubric from the ratings unless one is given. `run` keeps only that run's ratings, and is the run
    of the rows that name none.
    """
    cells, all_ratings = read_ratings(source)
    reader_notes = cells.table.all_notes()
    points = parse_scale(scale) if scale else None
    ratings = all_ratings
    if run is not None:
        ratings = _ratings_of_run(workspace.run(run).whole_name, cells, all_ratings)

    with workspace.write() as tx:
        queue, guessed_criteria = _open_queue_for(tx, name, rubric, cells, ratings, points)
        if points and any(c.points and c.points != points for c in queue.rubric.criteria):
            raise InputError(
                f"The rubric {short_repr(queue.rubric.name)} has another scale than {scale}."
            )
        item_ids = _add_items(tx, queue, cells, ratings)
        counts = _store_ratings(tx, queue, cells, ratings, item_ids)

    return RatingsImport(
        queue=queue.name,
        ratings=len(ratings),
        new=counts["new"],
        changed=counts["changed"],
        unchanged=counts["unchanged"],
        ratings_of_other_runs=len(all_ratings) - len(ratings),
        empty_rows=counts["empty_rows"],
        guessed_criteria=guessed_criteria,
        reader_notes=reader_notes,
    )


def _ratings_of_run(run: str, cells: Cells, ratings: Sequence[Rating]) -> list[Rating]:
    kept = [replace(rating, run=run) for rating in ratings if tidy_name(rating.run or run) == run]
    if not kept:
        raise InputError(f"{cells.table.name} has no rating of the run {short_repr(run)}.")
    return kept


def _open_queue_for(
    tx: Transaction,
    name: str,
    rubric: Rubric | None,
    cells: Cells,
    ratings: Sequence[Rating],
    points: list[int] | None,
) -> tuple[Queue, list[Criterion]]:
    """Find or create the queue for the ratings. Also returns the criteria that were guessed."""
    existing = queues.find_queue(tx, checked_name("queue", name))
    if known_rubric := existing.rubric if existing else rubric:
        return open_queue(tx, name, "answers", rubric, known_rubric), []

    inferred = infer_rubric(name, cells, ratings, points)
    guessed_types = ("comment",) if points else ("comment", "scale")
    guessed = [criterion for criterion in inferred.criteria if criterion.type in guessed_types]
    return open_queue(tx, name, "answers", None, inferred), guessed


def _add_items(tx: Transaction, queue: Queue, cells: Cells, ratings: Sequence[Rating]) -> list[int]:
    """Add the rated answers to the queue, and return the id of each rating's item."""
    items = [
        replace(answer_item(output_id), sampling="imported")
        for output_id in _rated_output_ids(tx, cells, ratings)
    ]
    ids_by_key, new_items = queues.add_items(tx, queue, items)
    if new_items:
        queues.add_draw(tx, queue, Draw("imported", file=Path(cells.table.name).name))
    return [ids_by_key[item.key] for item in items]


def _rated_output_ids(tx: Transaction, cells: Cells, ratings: Sequence[Rating]) -> Iterator[int]:
    """The id of the output that each rating is about."""
    runs_by_name = {run.name: run for run in runs.list_runs(tx)}
    output_ids_by_run: dict[str, dict[str, int]] = {}
    for rating in ratings:
        name = tidy_name(rating.run or "")
        if not name:
            raise cells.table.fault(rating.row, "run", "It is empty; name one run with --run.")
        if name not in runs_by_name:
            not_found = not_found_error("run", name, runs_by_name)
            cause = f"{not_found} Evaluate it first, or name one run with --run."
            raise cells.table.fault(rating.row, "run", cause)

        if name not in output_ids_by_run:
            outputs = runs.outputs_by_question(tx, runs_by_name[name])
            output_ids_by_run[name] = {
                case_id: output_id for (case_id, _), output_id in outputs.items()
            }
        if rating.id not in output_ids_by_run[name]:
            cause = f"{short_repr(name)} has no case {short_repr(rating.id)}."
            raise cells.table.fault(rating.row, "id", cause)
        yield output_ids_by_run[name][rating.id]


def _store_ratings(
    tx: Transaction, queue: Queue, cells: Cells, ratings: Sequence[Rating], item_ids: Sequence[int]
) -> Counter[str]:
    """Store ratings as labels. Counts the new, changed and unchanged labels, and the empty rows."""
    groups = _group_into_labels(tx, cells, ratings, item_ids)
    contents = load_item_contents(tx, queue, set(item_ids))
    current_labels = {
        (stored.item_id, stored.reviewer, stored.label.kind): stored.label
        for stored in judgments.of_queue(tx, queue)
    }
    counts: Counter[str] = Counter()
    for (item_id, reviewer, kind), rows in groups.items():
        old = current_labels.get((item_id, reviewer.name, kind))
        new = _merge_rows(queue, contents[item_id], cells, old or Label(kind=kind), rows)
        answered = {name.casefold() for name in new.answers}
        counts["empty_rows"] += sum(
            row.criterion is not None and row.criterion.casefold() not in answered for row in rows
        )
        if not new.answers and new.state == "given":
            # The rows held nothing but empty cells.
            continue
        if old is not None and _say_the_same(old, new):
            counts["unchanged"] += 1
            continue
        counts["new" if old is None else "changed"] += 1
        store_label(tx, queue, item_id, reviewer, replace(new, token=None))
    return counts


def _group_into_labels(
    tx: Transaction, cells: Cells, ratings: Sequence[Rating], item_ids: Sequence[int]
) -> dict[tuple[int, Person, LabelKind], list[Rating]]:
    """The ratings that make up each label, by its item's id, its reviewer and its kind."""
    reviewers: dict[tuple[str, str | None], Person] = {}
    groups = defaultdict(list)
    for item_id, rating in zip(item_ids, ratings, strict=True):
        identity = (rating.reviewer, rating.labelled_by)
        if identity not in reviewers:
            reviewers[identity] = _find_or_add_reviewer(tx, cells, rating)
        kind: LabelKind = ADJUDICATION if rating.kind == ADJUDICATION else "label"
        groups[item_id, reviewers[identity], kind].append(rating)
    return groups


def _say_the_same(old: Label, new: Label) -> bool:
    """Whether two labels are equal, apart from the time that they took."""

    def without_duration(label: Label) -> Label:
        return replace(label, spans=tuple(label.spans), duration_ms=None)

    return without_duration(old) == without_duration(new)


def _find_or_add_reviewer(tx: Transaction, cells: Cells, rating: Rating) -> Person:
    try:
        name = checked_name("reviewer", rating.reviewer)
    except InputError as error:
        raise cells.table.fault(rating.row, "reviewer", str(error)) from None
    is_model = rating.labelled_by == "model"
    person = people.find_or_add(tx, name, is_model=is_model)
    if rating.labelled_by and person.is_model != is_model:
        cause = f"{short_repr(name)} is not a {rating.labelled_by} here."
        raise cells.table.fault(rating.row, "labelled_by", cause)
    return person


def _merge_rows(
    queue: Queue, content: ItemContent, cells: Cells, old: Label, rows: list[Rating]
) -> Label:
    """The label that results from laying rows over an old one. What they do not mention stays."""
    label = replace(old, answers={**old.answers, **_read_answers(queue.rubric, cells, rows)})
    if comments := [row.comment for row in rows if row.comment]:
        label = replace(label, comment="\n".join(dict.fromkeys(comments)))
    if flags := [row.flagged for row in rows if row.flagged is not None]:
        label = replace(label, flagged=any(flags))
    if span_lists := [row.spans for row in rows if row.spans is not None]:
        label = replace(label, spans=sorted({span for spans in span_lists for span in spans}))
    if seconds := [row.seconds for row in rows if row.seconds is not None]:
        label = replace(label, duration_ms=min(round(max(seconds) * 1000), _MAX_DURATION_MS))

    if label.answers:
        label = replace(label, state="given")
    elif label.comment or label.flagged or any(row.kind == "skip" for row in rows):
        # A remark without an answer is what skipping with a comment or a flag leaves.
        label = replace(label, state="skipped")
    try:
        return checked_label(queue, content, label, whole=False)
    except ValueError as error:
        raise cells.table.fault(rows[0].row, "spans", str(error)) from None


def _read_answers(rubric: Rubric, cells: Cells, rows: list[Rating]) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for row in rows:
        if not row.criterion:
            continue
        try:
            criterion = rubric.criterion(row.criterion)
        except ValueError as error:
            raise cells.table.fault(row.row, "criterion", str(error)) from None
        try:
            answer = answer_in(cells, row.value, criterion)
        except ValueError as error:
            raise cells.table.fault(row.row, "value", str(error)) from None
        if answer is None:
            continue
        earlier = answers.setdefault(criterion.name, answer)
        if earlier != answer:
            cause = f"an earlier row has {short_repr(earlier)} for the same reviewer and answer."
            raise cells.table.fault(row.row, "value", cause)
    return answers


def export_ratings(queue_labels: QueueLabels, path: str | os.PathLike[str]) -> int:
    """Write a queue's current labels, skips and adjudications, and return the number of rows."""
    contents = queue_labels.contents(queue_labels.by_item)
    rows: list[dict[str, Any]] = []
    for item_id, item in queue_labels.by_item.items():
        for stored in item.labels + item.skips + item.adjudications + item.set_aside:
            rows += _export_rows(contents[item_id], stored)
    if not rows:
        raise InputError(f"The queue {short_repr(queue_labels.queue.name)} has no labels yet.")
    return write_rows(rows, Path(path).expanduser())


def _export_rows(content: ItemContent, stored: StoredLabel) -> Iterator[dict[str, Any]]:
    """A row for each answer of a label. A skip has no answer, and gets one row without it."""
    label = stored.label
    mode_columns = {}
    if content.passage:
        mode_columns["passage"] = content.passage.id or content.passage.text or ""
    elif len(content.runs) > 1:
        mode_columns["rival"] = content.runs[1]
    for criterion, value in label.answers.items() or [(None, None)]:
        yield {
            "run": content.runs[0],
            "id": content.case.id,
            "reviewer": stored.reviewer,
            "criterion": criterion,
            "value": value,
            **mode_columns,
            "kind": "skip" if label.state == "skipped" else label.kind,
            "labelled_by": "model" if stored.by_model else "person",
            "comment": label.comment,
            "flagged": label.flagged,
            "spans": [[span.start, span.end] for span in label.spans],
            "seconds": None if label.duration_ms is None else label.duration_ms / 1000,
            "time": stored.created_at.isoformat(timespec="seconds"),
        }
