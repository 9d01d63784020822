"""Writing a run: staging it, adding its outputs, and publishing it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, select, update

from ragjury._records.case import SLICED_BY, CaseRow, join_rows, slices_of
from ragjury._store.bulk import batches, digest, insert_rows, store_once
from ragjury._store.database import Transaction
from ragjury._store.runs import RETRIEVED
from ragjury._store.schema import (
    chunks,
    now,
    outputs,
    retrievals,
    runs,
    slice_members,
    slices,
    to_json,
)

# A stored case's id, its golden half and its output half.
Stored = tuple[int, CaseRow, Mapping[str, Any]]


def stage(tx: Transaction, name: str, version_id: int) -> int:
    """An empty run, which nothing lists until it is published."""
    empty = {"source": "", "cases": 0, "columns": [], "notes": [], "staged_at": now()}
    statement = insert(runs).values(name=name, version_id=version_id, **empty)
    run_id: int = tx.execute(statement.returning(runs.c.id)).scalar_one()
    return run_id


def keep_staged(tx: Transaction, run_id: int) -> bool:
    """Mark its import as alive. Returns whether it is still there."""
    return bool(tx.execute(update(runs).filter_by(id=run_id).values(staged_at=now())).rowcount)


def publish(tx: Transaction, run_id: int, **values: Any) -> None:
    tx.execute(update(runs).filter_by(id=run_id).values(staged_at=None, **values))


def unstage(tx: Transaction, run_id: int) -> None:
    """Unless it was published after all, by a commit whose reply was lost."""
    tx.execute(delete(runs).where(runs.c.id == run_id, runs.c.staged_at.is_not(None)))


def remove_abandoned(tx: Transaction, before: datetime) -> None:
    tx.execute(delete(runs).where(runs.c.staged_at < before))


def add_outputs(tx: Transaction, run_id: int, rows: Sequence[Stored]) -> list[int]:
    """Returns their ids. Take turns on "imports" first."""
    tx.execute(update(runs).where(runs.c.id == run_id).values(cases=runs.c.cases + len(rows)))
    last = tx.scalar(select(func.max(outputs.c.id))) or 0
    insert_rows(
        tx,
        outputs,
        ("run_id", "case_id", "answer", "error", "fields"),
        (
            (run_id, case_id, output.get("answer"), output.get("error"), _other_fields(output))
            for case_id, _, output in rows
        ),
    )
    new = select(outputs.c.id).where(outputs.c.run_id == run_id, outputs.c.id > last)
    ids = list(tx.scalars(new.order_by(outputs.c.id)))
    for batch in batches(zip(ids, (output for _, _, output in rows), strict=True), 1_000):
        _insert_retrievals(tx, batch)

    members = defaultdict(list)
    for output_id, (_, golden, output) in zip(ids, rows, strict=True):
        if not SLICED_BY.isdisjoint([*golden, *output]):
            for pair in slices_of(join_rows(golden, output)):
                members[pair].append(output_id)
    _add_to_slices(tx, run_id, members)
    return ids


def _add_to_slices(
    tx: Transaction, run_id: int, members: Mapping[tuple[str, str], list[int]]
) -> None:
    def slice_ids() -> dict[tuple[str, str], int]:
        own = select(*slices.c["id", "tag", "value"]).where(slices.c.run_id == run_id)
        tagged = own.where(slices.c.tag.in_({tag for tag, _ in members}))
        return {
            (row.tag, row.value): row.id
            for batch in batches({value for _, value in members})
            for row in tx.execute(tagged.where(slices.c.value.in_(batch)))
        }

    known = slice_ids()
    if grown := [{"which": known[p], "more": len(o)} for p, o in members.items() if p in known]:
        one = update(slices).where(slices.c.id == bindparam("which"))
        tx.execute(one.values(cases=slices.c.cases + bindparam("more")), grown)
    counted = ((run_id, *pair, len(ids)) for pair, ids in members.items() if pair not in known)
    insert_rows(tx, slices, ("run_id", "tag", "value", "cases"), counted)
    known = slice_ids()
    links = ((known[pair], output_id) for pair, ids in members.items() for output_id in ids)
    insert_rows(tx, slice_members, ("slice_id", "output_id"), links)


def add_columns(tx: Transaction, run_id: int, columns: Iterable[str]) -> None:
    known = tx.execute(select(runs.c["columns"]).where(runs.c.id == run_id)).scalar_one()
    if (widened := list(dict.fromkeys([*known, *columns]))) != known:
        tx.execute(update(runs).where(runs.c.id == run_id).values(columns=widened))


def _other_fields(output: Mapping[str, Any]) -> str:
    """A retrieval leaves an empty list behind, which tells "found nothing" from "not recorded"."""
    return to_json(
        {
            name: [] if name in RETRIEVED else value
            for name, value in output.items()
            if name not in ("answer", "error")
        }
    )


def _insert_retrievals(tx: Transaction, batch: list[tuple[int, Mapping[str, Any]]]) -> None:
    hashes = {text: digest(text) for _, output in batch for text in output.get("contexts", ())}
    chunk_ids = store_once(tx, chunks, ("text",), {key: (text,) for text, key in hashes.items()})
    rows = (
        (output_id, rank, passage_id, None if text is None else chunk_ids[hashes[text]])
        for output_id, output in batch
        for rank, (passage_id, text) in enumerate(
            zip_longest(*(output.get(name, ()) for name in RETRIEVED)), 1
        )
    )
    insert_rows(tx, retrievals, ("output_id", "rank", "passage_id", "chunk_id"), rows)
