"""Working out the rows that planned ratings become in a queue, before the queue is locked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from ragjury._features.review.kept_sampling import Restoration, plan_restoration
from ragjury._features.review.labels import UnknownStepError, check_marks, tidied_label
from ragjury._features.review.ratings_plan import PlannedLabel, RatingsPlan
from ragjury._features.review.sampling import answer_item
from ragjury._records.job import ProgressCallback
from ragjury._records.review import Item, Label, Queue, StoredLabel
from ragjury._records.rubric import Measure, Rubric
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queues

# The largest number that the column holds.
_MAX_DURATION_MS = 2**31 - 1
_LABELS_PER_REPORT = 500


class Revision(NamedTuple):
    """A label as an import leaves it, and how that compares with the stored one."""

    effect: Literal["new", "changed", "unchanged", "empty"]
    label: Label


class RowToStore(NamedTuple):
    """A new or changed label, which lacks only the ids of its item and its reviewer."""

    item_key: str
    reviewer: str
    revision: int
    label: Label
    encoded: judgments.Encoded


class StoredState:
    """What a queue, which need not exist yet, holds on a plan's answers at one moment."""

    def __init__(self, tx: Transaction, plan: RatingsPlan) -> None:
        self.queue = queue = queues.find_queue(tx, plan.queue)
        self.keys = [answer_item(planned.answer.output_id).key for planned in plan.labels]
        self.item_ids = queues.item_ids(tx, queue, self.keys) if queue else {}
        self.labels: dict[tuple[int, str, str], Label] = {}
        self.note(judgments.of_queue(tx, queue) if queue else ())

    def note(self, current: Iterable[StoredLabel]) -> None:
        """Take note of current labels."""
        for each in current:
            self.labels[each.item_id, each.reviewer.casefold(), each.label.kind] = each.label

    def revision(self, key: str, planned: PlannedLabel) -> Revision:
        """What a planned label, on the item of this key, would become."""
        old = None
        if key in self.item_ids:
            old = self.labels.get((self.item_ids[key], planned.reviewer.casefold(), planned.kind))
        new = _merged(old or Label(kind=planned.kind), planned)
        if not (new.answers or new.wrong_steps) and new.state == "given":
            # The rows held nothing but empty cells.
            return Revision("empty", new)
        if old is None:
            return Revision("new", new)
        return Revision("unchanged" if _say_the_same(old, new) else "changed", new)


class RatingRows:
    """All that an import is to store, checked and encoded, as of one snapshot of the queue."""

    def __init__(
        self, tx: Transaction, plan: RatingsPlan, rubric: Rubric, progress: ProgressCallback
    ) -> None:
        self._plan = plan
        self.rubric = rubric
        self._state = state = StoredState(tx, plan)
        queue = state.queue
        self._item_count = queues.count_items(tx, queue) if queue else 0
        self._tally = judgments.tally(tx, queue) if queue else (0, 0)
        self._last_revisions = judgments.last_revisions(tx, queue) if queue else {}
        self._numbers_by_answers: dict[str, list[tuple[Measure, float]]] = {}
        self.items, self.restoration = self._new_items(tx)

        # The positions of each reviewer's planned labels on an item: one for each kind.
        self._positions: dict[tuple[str, str], list[int]] = {}
        for position, (key, planned) in enumerate(zip(state.keys, plan.labels, strict=True)):
            self._positions.setdefault((key, planned.reviewer.casefold()), []).append(position)
        self._effects = ["empty"] * len(plan.labels)
        self._rows: list[RowToStore | None] = [None] * len(plan.labels)
        for done, (key, reviewer) in enumerate(self._positions):
            self._work_out(key, reviewer)
            if done % _LABELS_PER_REPORT == 0:
                progress(done, len(self._positions))
        self._check_marks(tx)

    @property
    def present_ids(self) -> dict[str, int]:
        """The ids of the rated items that the queue has already, by key."""
        return self._state.item_ids

    @property
    def rows(self) -> list[RowToStore]:
        """The labels to store, in the order of the file."""
        return [row for row in self._rows if row]

    @property
    def counts(self) -> Counter[str]:
        """How many labels are new, changed and unchanged."""
        return Counter(self._effects)

    @property
    def measures(self) -> list[Measure]:
        """The measures that the labels give numbers for."""
        numbers = (number for each in self._numbers_by_answers.values() for number in each)
        return list({measure.key: measure for measure, _ in numbers}.values())

    def catch_up(self, tx: Transaction, queue: Queue) -> bool:
        """Take in what the file's reviewers have saved since. Returns false if more has changed."""
        seen = self._state.queue
        last_id = self._tally[1]
        if (
            list(queue.draws) != list(seen.draws if seen else ())
            or (seen and seen.id != queue.id)
            or queues.count_items(tx, queue) != self._item_count
            # On PostgreSQL, another import's rows may have been committed under earlier ids.
            or judgments.tally(tx, queue, last_id) != self._tally
        ):
            return False
        saved = judgments.last_revisions(tx, queue, last_id)
        self._last_revisions |= saved
        item_ids = {item_id for item_id, _ in saved}
        state = self._state
        if item_ids:  # A withdrawn label is not among the current ones.
            state.labels = {key: old for key, old in state.labels.items() if key[0] not in item_ids}
            state.note(judgments.of_items(tx, item_ids))
        items = queues.load_items(tx, queue, item_ids)
        for item_id, reviewer in saved:
            self._work_out(items[item_id].key, reviewer)
        return True

    def _new_items(self, tx: Transaction) -> tuple[list[Item], Restoration]:
        """The items to add, and what is left to record of the sampling once they are there."""
        plan = self._plan
        restoration = plan_restoration(tx, self._state.queue, plan.sampling, plan.file_name)
        items = []
        for output_id in dict.fromkeys(planned.answer.output_id for planned in plan.labels):
            item = answer_item(output_id)
            if item.key in self.present_ids:
                continue
            sampling = restoration.changes.get(output_id)
            if sampling and sampling.probability is None:
                item = answer_item(output_id, restoration.changes.pop(output_id).method)
            items.append(item)
        return items, restoration

    def _work_out(self, key: str, reviewer: str) -> None:
        number = self._last_revisions.get((self.present_ids.get(key, 0), reviewer), 0)
        for position in self._positions.get((key, reviewer), ()):
            planned = self._plan.labels[position]
            effect, label = self._state.revision(key, planned)
            self._effects[position], self._rows[position] = effect, None
            numbers = self._checked_numbers(planned, label)
            if effect in ("new", "changed"):
                number += 1
                encoded = judgments.encode(replace(label, token=None), numbers)
                self._rows[position] = RowToStore(key, planned.reviewer, number, label, encoded)

    def _checked_numbers(self, planned: PlannedLabel, label: Label) -> list[tuple[Measure, float]]:
        # Most labels give the same few answers.
        answers = repr(label.answers)
        if answers not in self._numbers_by_answers:
            try:
                self.rubric.check(label.answers, whole=False)
            except ValueError as error:
                raise self._plan.sheet.table.fault(planned.rows[0].row, None, str(error)) from None
            self._numbers_by_answers[answers] = self.rubric.measured(label.answers)
        return self._numbers_by_answers[answers]

    def _check_marks(self, tx: Transaction) -> None:
        marked = [
            (planned, row.label)
            for planned, row in zip(self._plan.labels, self._rows, strict=True)
            if row and (row.label.spans or row.label.wrong_steps)
        ]
        cases = runs.load_cases(tx, list({planned.answer.output_id for planned, _ in marked}))
        for planned, label in marked:
            try:
                check_marks(cases[planned.answer.output_id], label)
            except ValueError as error:
                column = "wrong_steps" if isinstance(error, UnknownStepError) else "spans"
                table = self._plan.sheet.table
                raise table.fault(planned.rows[0].row, column, str(error)) from None


def _say_the_same(old: Label, new: Label) -> bool:
    """Whether two labels are equal, apart from the time that they took."""

    def without_duration(label: Label) -> Label:
        return replace(label, spans=tuple(label.spans), duration_ms=None)

    return without_duration(old) == without_duration(new)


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
