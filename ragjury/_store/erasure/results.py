"""Erasing the text of outputs: their fields, passages, slices and the notes on their scores."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam, delete, exists, func, select, update

from ragjury._records.case import CONVERSATION, Case, slices_of
from ragjury._store.blocks import parts, storage
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.erasure import unused
from ragjury._store.schema import (
    outputs,
    packed_scores,
    retrievals,
    run_metrics,
    runs,
    score_notes,
    scores,
    slice_members,
    slices,
)

# What an erased output keeps, so that the numbers of its run stay as they were.
_NUMERIC_FIELDS = (
    *("latency_ms", "routing_ms", "first_token_ms", "input_tokens", "output_tokens"),
    *("cost", "repeat", "scores"),
)
# An output that failed still counts as failed.
_ERASED_ERROR = "The message was erased."


def lock_run(tx: Transaction, run_id: int) -> None:
    """Do as `runs.touch` does, also to a deleted run whose rows have yet to be swept away."""
    tx.execute(update(runs).filter_by(id=run_id).values(revision=runs.c.revision + 1))


def erase_outputs(tx: Transaction, run_id: int, cases: Mapping[int, Case]) -> None:
    """Erase a batch of a locked run's outputs, which are given as they are, by id."""
    rows = [
        {
            "output": output_id,
            "new_error": None if case.error is None else _ERASED_ERROR,
            "numbers": _numbers_of(case),
        }
        for output_id, case in cases.items()
    ]
    emptied = update(outputs).filter_by(id=bindparam("output")).values(answer=None)
    tx.execute(emptied.values(error=bindparam("new_error"), fields=bindparam("numbers")), rows)
    _erase_passages(tx, list(cases))
    _leave_slices(tx, run_id, cases)
    # The other packed parts have only times and numbers, which stay as they are.
    for part in (parts.USERS_AND_FAILURES, parts.KEY_IDS, parts.QUESTIONS):
        storage.forget(tx, run_id, cases, only=part)
    _erase_from_run_notes(tx, run_id, cases.values())

    metric_ids = list(tx.scalars(select(run_metrics.c.id).filter_by(run_id=run_id)))
    _unlink_notes(tx, metric_ids, list(cases))
    # The packed copy of a metric over classes has their names. Without it, the rows are read.
    of_run = packed_scores.c.run_metric_id.in_(metric_ids)
    tx.execute(delete(packed_scores).where(of_run, packed_scores.c.patterns != []))


def _numbers_of(case: Case) -> dict[str, Any]:
    values = {name: getattr(case, name) for name in _NUMERIC_FIELDS}
    return {name: value for name, value in values.items() if value not in (None, {})}


def _erase_passages(tx: Transaction, output_ids: list[int]) -> None:
    removal = delete(retrievals).where(retrievals.c.output_id.in_(output_ids))
    chunk_ids = set(tx.scalars(removal.returning(retrievals.c.chunk_id))) - {None}
    for batch in batches(chunk_ids):
        unused.delete_passages(tx, batch)


def _leave_slices(tx: Transaction, run_id: int, cases: Mapping[int, Case]) -> None:
    members = defaultdict(list)
    for output_id, case in cases.items():
        for tag, value in slices_of(case):
            if tag != "repeat" or case.repeat is None:
                members[tag, value].append(output_id)
    slice_ids = _slice_ids(tx, run_id, members)
    if not slice_ids:
        return
    tx.execute(
        delete(slice_members).filter_by(slice_id=bindparam("slice"), output_id=bindparam("output")),
        [{"slice": slice_ids[key], "output": each} for key in slice_ids for each in members[key]],
    )
    sizes = [{"slice": slice_ids[key], "left": len(members[key])} for key in slice_ids]
    one_slice = slices.c.id == bindparam("slice")
    tx.execute(
        update(slices).where(one_slice).values(cases=slices.c.cases - bindparam("left")), sizes
    )
    tx.execute(delete(slices).where(one_slice, slices.c.cases <= 0), sizes)


def _slice_ids(
    tx: Transaction, run_id: int, tags_and_values: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], int]:
    values_by_tag = defaultdict(list)
    for tag, value in tags_and_values:
        values_by_tag[tag].append(value)
    query = select(slices.c.value, slices.c.id).filter_by(run_id=run_id)
    return {
        (tag, value): slice_id
        for tag, values in values_by_tag.items()
        for batch in batches(values)
        for value, slice_id in tx.execute(query.filter_by(tag=tag).where(slices.c.value.in_(batch)))
    }


def _erase_from_run_notes(tx: Transaction, run_id: int, cases: Collection[Case]) -> None:
    """Drop those notes of a run's import that quote a case's id, question or error."""
    notes = tx.execute(select(runs.c.notes).filter_by(id=run_id)).scalar_one()
    quotes = {repr(case.id) for case in cases}
    # A note cuts a long text short.
    quotes |= {text[:20] for case in cases for text in (case.question, case.error) if text}
    kept = [note for note in notes if not any(quote in note for quote in quotes)]
    if kept != notes:
        tx.execute(update(runs).filter_by(id=run_id).values(notes=kept))


def _unlink_notes(tx: Transaction, metric_ids: Collection[int], output_ids: list[int]) -> None:
    """Leave the scores without notes. Other scores may share a note, so it stays until a sweep."""
    of_outputs = scores.c.run_metric_id.in_(metric_ids) & scores.c.output_id.in_(output_ids)
    tx.execute(update(scores).where(of_outputs, scores.c.note_of.is_not(None)).values(note_of=None))


def unused_notes(tx: Transaction, metric_id: int) -> list[int]:
    """The outputs under which a metric has filed a note that no score has any longer."""
    owner_has_it = exists().where(
        scores.c.run_metric_id == metric_id,
        scores.c.output_id == score_notes.c.output_id,
        scores.c.note_of.is_not(None),
    )
    disowned = select(score_notes.c.output_id).filter_by(run_metric_id=metric_id)
    candidates = set(tx.scalars(disowned.where(~owner_has_it)))
    if not candidates:
        return []
    shared = select(scores.c.note_of).filter_by(run_metric_id=metric_id).distinct()
    return sorted(
        candidates - set(tx.scalars(shared.where(scores.c.note_of != scores.c.output_id)))
    )


def delete_notes(tx: Transaction, metric_id: int, output_ids: Collection[int]) -> None:
    """Delete a batch of a metric's notes, by the outputs that they are filed under."""
    of_metric = delete(score_notes).filter_by(run_metric_id=metric_id)
    tx.execute(of_metric.where(score_notes.c.output_id.in_(output_ids)))


def count_passage_uses(tx: Transaction, output_ids: Iterable[int]) -> Counter[int]:
    """How often these outputs have retrieved each stored passage, by its id."""
    query = select(retrievals.c.chunk_id).where(retrievals.c.chunk_id.is_not(None))
    return Counter(
        chunk_id
        for batch in batches(output_ids)
        for chunk_id in tx.scalars(query.where(retrievals.c.output_id.in_(batch)))
    )


def count_shared_passages(tx: Transaction, uses: Mapping[int, int]) -> int:
    """How many passages were retrieved more often than `uses` says, and so by other outputs too."""
    query = select(retrievals.c.chunk_id, func.count()).group_by(retrievals.c.chunk_id)
    return sum(
        count > uses[chunk_id]
        for batch in batches(uses)
        for chunk_id, count in tx.execute(query.where(retrievals.c.chunk_id.in_(batch)))
    )


def count_turns(tx: Transaction, run_id: int, conversations: Collection[str]) -> int:
    """The number of a run's outputs that are in any of these conversations."""
    query = select(func.sum(slices.c.cases)).filter_by(run_id=run_id, tag=CONVERSATION)
    return sum(
        tx.scalar(query.where(slices.c.value.in_(batch))) or 0 for batch in batches(conversations)
    )
