"""Ratings in and out, as a long table."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import labels
from ragjury._features.review.adjudication import QueueLabels
from ragjury._features.review.infer_rubric import inferred_rubric, points_of
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._features.review.queues import open_queue
from ragjury._features.review.sampling import answer_item
from ragjury._formatting import pluralize, short_repr
from ragjury._readers.cells import Cells
from ragjury._readers.files import Source
from ragjury._readers.ratings import Rating, answer_in, read_ratings
from ragjury._records.people import Person
from ragjury._records.review import Draw, Label, Queue, StoredLabel
from ragjury._records.rubric import Rubric
from ragjury._store import judgments, people, queues, runs
from ragjury._store.database import Transaction
from ragjury._writers import write_rows

_LONGEST_MS = 2**31 - 1


@dataclass(frozen=True)
class Imported:
    """A label is what one reviewer said of one answer, on however many criteria."""

    queue: str
    ratings: int
    new: int
    changed: int
    unchanged: int
    notes: list[str]

    def __str__(self) -> str:
        return (
            f"Read {pluralize(self.ratings, 'rating')} into {short_repr(self.queue)}. As labels, "
            "one for "
            f"each reviewer and answer: {self.new:,} new, {self.changed:,} changed, "
            f"{self.unchanged:,} unchanged."
        )


def import_ratings(
    workspace: Workspace,
    source: Source,
    name: str,
    *,
    scale: str | None = None,
    rubric: Rubric | None = None,
    run: str | None = None,
) -> Imported:
    """All or nothing. A rating that differs from the stored one becomes its next revision."""
    cells, ratings = read_ratings(source)
    notes, points = cells.table.all_notes(), points_of(scale) if scale else None
    if run is not None:
        run = workspace.run(run).whole_name
        kept = [replace(r, run=run) for r in ratings if tidy_name(r.run or run) == run]
        if not kept:
            raise InputError(f"{cells.table.name} has no rating of the run {short_repr(run)}.")
        if others := len(ratings) - len(kept):
            notes.append(f"Left out {pluralize(others, 'rating')} of other runs.")
        ratings = kept

    with workspace.write() as tx:
        existing = queues.find_queue(tx, checked_name("queue", name))
        usual = (
            existing.rubric
            if existing
            else rubric or inferred_rubric(name, cells, ratings, points, notes)
        )
        queue = open_queue(tx, name, "answers", rubric, usual)
        if points and any(c.points not in ([], points) for c in queue.rubric.criteria):
            raise InputError(
                f"The rubric {short_repr(queue.rubric.name)} has another scale than {scale}."
            )
        items = [replace(answer_item(o), sampling="imported") for o in _outputs(tx, cells, ratings)]
        ids, new = queues.add_items(tx, queue, items)
        if new:
            queues.add_draw(tx, queue, Draw("imported", file=Path(cells.table.name).name))
        outcomes = _store(
            tx, queue, cells, list(zip((ids[i.key] for i in items), ratings, strict=True))
        )
    if outcomes["empty"]:
        notes.append(f"Passed over {pluralize(outcomes['empty'], 'row')} with no value.")
    return Imported(
        queue.name, len(ratings), outcomes["new"], outcomes["changed"], outcomes["unchanged"], notes
    )


def _outputs(tx: Transaction, cells: Cells, ratings: Sequence[Rating]) -> Iterator[int]:
    stored = {run.name: run for run in runs.list_runs(tx)}
    by_run: dict[str, dict[str, int]] = {}
    for rating in ratings:
        name = tidy_name(rating.run or "")
        if name not in stored:
            cause = (
                f"{not_found_error('run', name, stored)} Evaluate it first, or"
                if name
                else "It is empty;"
            )
            raise cells.table.fault(rating.row, "run", f"{cause} name one run with --run.")
        if name not in by_run:
            by_run[name] = {
                key: o for (key, _), o in runs.outputs_by_question(tx, stored[name]).items()
            }
        if rating.id not in by_run[name]:
            raise cells.table.fault(
                rating.row, "id", f"{short_repr(name)} has no case {short_repr(rating.id)}."
            )
        yield by_run[name][rating.id]


def _store(
    tx: Transaction, queue: Queue, cells: Cells, placed: list[tuple[int, Rating]]
) -> Counter[str]:
    groups = defaultdict(list)
    reviewers: dict[tuple[str, str | None], Person] = {}
    for item_id, rating in placed:
        if (who := (rating.reviewer, rating.labelled_by)) not in reviewers:
            reviewers[who] = _reviewer(tx, cells, rating)
        groups[item_id, reviewers[who], rating.kind == "ruling"].append(rating)
    standing = {
        (j.item_id, j.reviewer, j.label.is_adjudication): j.label
        for j in judgments.of_queue(tx, queue)
    }
    found = load_item_contents(tx, queue, {item_id for item_id, _ in placed})
    outcomes: Counter[str] = Counter()
    for (item_id, reviewer, is_ruling), rows in groups.items():
        old = standing.get((item_id, reviewer.name, is_ruling))
        new = _merged(
            queue,
            found[item_id],
            cells,
            old or Label(kind="ruling" if is_ruling else "label"),
            rows,
        )
        outcomes["empty"] += sum(
            r.criterion is not None and r.criterion.casefold() not in map(str.casefold, new.answers)
            for r in rows
        )
        if not new.answers and new.state == "given":
            continue  # nothing but empty cells
        outcome = "new" if old is None else "unchanged" if _said(new) == _said(old) else "changed"
        outcomes[outcome] += 1
        if outcome != "unchanged":
            labels.store_label(tx, queue, item_id, reviewer, replace(new, token=None))
    return outcomes


def _said(verdict: Label) -> Label:
    return replace(verdict, spans=tuple(verdict.spans), duration_ms=None)


def _reviewer(tx: Transaction, cells: Cells, rating: Rating) -> Person:
    try:
        name = checked_name("reviewer", rating.reviewer)
    except InputError as error:
        raise cells.table.fault(rating.row, "reviewer", str(error)) from None
    person = people.find_or_add(tx, name, is_model=rating.labelled_by == "model")
    if rating.labelled_by and person.is_model != (rating.labelled_by == "model"):
        raise cells.table.fault(
            rating.row, "labelled_by", f"{short_repr(name)} is not a {rating.labelled_by} here."
        )
    return person


def _merged(
    queue: Queue, subject: ItemContent, cells: Cells, old: Label, rows: list[Rating]
) -> Label:
    """What the rows say, over what was stored. What they do not mention stays."""
    answers: dict[str, Any] = {}
    for rating in (rating for rating in rows if rating.criterion):
        column = "criterion"
        try:
            criterion, column = queue.rubric.criterion(rating.criterion or ""), "value"
            answer = answer_in(cells, rating.value, criterion)
            if answer is not None and answers.setdefault(criterion.name, answer) != answer:
                earlier = short_repr(answers[criterion.name])
                raise ValueError(f"an earlier row has {earlier} for the same reviewer and answer.")
        except ValueError as error:
            raise cells.table.fault(rating.row, column, str(error)) from None

    flags = [rating.flagged for rating in rows if rating.flagged is not None]
    spans = [rating.spans for rating in rows if rating.spans is not None]
    seconds = max((rating.seconds for rating in rows if rating.seconds is not None), default=None)
    verdict = replace(
        old,
        answers={**old.answers, **answers},
        comment="\n".join(dict.fromkeys(r.comment for r in rows if r.comment)) or old.comment,
        flagged=any(flags) if flags else old.flagged,
        spans=sorted({span for own in spans for span in own}) if spans else old.spans,
        duration_ms=old.duration_ms if seconds is None else min(round(seconds * 1000), _LONGEST_MS),
    )
    # A remark without a rating is what skipping with a comment or a flag leaves.
    is_skip = verdict.comment or verdict.flagged or any(rating.kind == "skip" for rating in rows)
    state: Any = "given" if verdict.answers else "skipped" if is_skip else old.state
    try:
        return labels.checked_label(queue, subject, replace(verdict, state=state), whole=False)
    except ValueError as error:
        raise cells.table.fault(rows[0].row, "spans", str(error)) from None


def export_ratings(ledger: QueueLabels, path: str | os.PathLike[str]) -> int:
    """Write the labels, rulings and skips that stand, and return the number of rows."""
    found = ledger.contents(ledger.by_item)
    rows = [
        row
        for item_id, docket in ledger.by_item.items()
        for judgment in docket.labels + docket.skips + docket.adjudications + docket.set_aside
        for row in _rows(found[item_id], judgment)
    ]
    if not rows:
        raise InputError(f"The queue {short_repr(ledger.queue.name)} has no labels yet.")
    return write_rows(rows, Path(path).expanduser())


def _rows(subject: ItemContent, judgment: StoredLabel) -> Iterator[dict[str, Any]]:
    verdict = judgment.label
    about = {"rival": subject.runs[1]} if subject.runs[1:] else {}
    if passage := subject.passage:
        about = {"passage": passage.id or passage.text or ""}
    for criterion, value in verdict.answers.items() or [(None, None)]:
        yield {
            "run": subject.runs[0],
            "id": subject.case.id,
            "reviewer": judgment.reviewer,
            "criterion": criterion,
            "value": value,
            **about,
            "kind": "skip" if verdict.state == "skipped" else verdict.kind,
            "labelled_by": "model" if judgment.by_model else "person",
            "comment": verdict.comment,
            "flagged": verdict.flagged,
            "spans": [[span.start, span.end] for span in verdict.spans],
            "seconds": None if verdict.duration_ms is None else verdict.duration_ms / 1000,
            "time": judgment.created_at.isoformat(timespec="seconds"),
        }
