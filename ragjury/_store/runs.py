"""Runs, with their outputs, retrievals and slices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Text, bindparam, delete, func, insert, select, update

from ragjury._records.case import SLICED_BY, Case, Half, join_halves, slices_of
from ragjury._records.run import RunInfo
from ragjury._store import datasets as golden_data
from ragjury._store.bulk import Ids, batches, digest, insert_rows, integers, plain_rows, store_once
from ragjury._store.database import Transaction
from ragjury._store.schema import (
    cases,
    chunks,
    dataset_versions,
    datasets,
    now,
    outputs,
    retrievals,
    runs,
    slice_members,
    slices,
    streams,
    to_json,
)
from ragjury._store.windows import outputs_of, within

_RETRIEVED = ("context_ids", "contexts")


# A stored case's id, its golden half and its output half.
Stored = tuple[int, Half, Mapping[str, Any]]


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


def remove_abandoned(
    tx: Transaction, before: datetime | None = None, run_id: int | None = None
) -> None:
    """That staged run, or those that have not grown since then."""
    which = runs.c.id == run_id if before is None else runs.c.staged_at < before
    tx.execute(delete(runs).where(runs.c.staged_at.is_not(None), which))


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
            for pair in slices_of(join_halves(golden, output)):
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
            name: [] if name in _RETRIEVED else value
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
            zip_longest(*(output.get(name, ()) for name in _RETRIEVED)), 1
        )
    )
    insert_rows(tx, retrievals, ("output_id", "rank", "passage_id", "chunk_id"), rows)


def list_runs(tx: Transaction) -> list[RunInfo]:
    """Oldest first."""
    rows = tx.execute(
        select(
            *(column for column in runs.c if column.name != "staged_at"),
            datasets.c.name.label("dataset"),
            dataset_versions.c.number.label("dataset_version"),
            streams.c.run_id.is_not(None).label("is_stream"),
        )
        .select_from(runs.join(dataset_versions).join(datasets).outerjoin(streams))
        .where(runs.c.staged_at.is_(None))
        .order_by(runs.c.id)
    )
    return [
        RunInfo(
            **{
                **row,
                "columns": tuple(row["columns"]),
                "notes": tuple(row["notes"]),
                "provenance": row["provenance"] or {},
            }
        )
        for row in rows.mappings()
    ]


def revision(tx: Transaction, run_id: int) -> int | None:
    return tx.scalars(select(runs.c.revision).filter_by(id=run_id)).first()


def touch(tx: Transaction, run_id: int) -> None:
    """Mark the run's scores as changed. Until commit, this also holds off other writers of them."""
    tx.execute(update(runs).where(runs.c.id == run_id).values(revision=runs.c.revision + 1))


def delete_run(tx: Transaction, run_id: int) -> None:
    tx.execute(delete(runs).where(runs.c.id == run_id))


def output_array(tx: Transaction, run: RunInfo, *, only_failed: bool = False) -> Ids:
    query = select(outputs.c.id).where(outputs_of(run))
    query = query.where(outputs.c.error.is_not(None)) if only_failed else query
    return np.sort(integers(tx, query)[0])


def output_ids(tx: Transaction, run: RunInfo) -> list[int]:
    ids: list[int] = output_array(tx, run).tolist()
    return ids


def find_output(tx: Transaction, run: RunInfo, case_key: str) -> int | None:
    query = select(outputs.c.id).join(cases)
    return tx.scalars(query.where(outputs_of(run), cases.c.key == case_key)).first()


def load_cases(tx: Transaction, ids: Sequence[int]) -> dict[int, Case]:
    return {output_id: join_halves(*halves) for output_id, halves in load_halves(tx, ids).items()}


def load_halves(tx: Transaction, ids: Sequence[int]) -> dict[int, tuple[Half, Half]]:
    """The golden and the output half by output id, in the order of those ids."""
    return {
        output_id: (golden, output)
        for batch in batches(sorted(ids))
        for output_id, golden, output in _halves(tx, outputs.c.id.in_(batch))
    }


def _halves(tx: Transaction, which: ColumnElement[bool]) -> Iterator[tuple[int, Half, Half]]:
    retrieved = defaultdict(list)
    for output_id, passage_id, text in tx.execute(
        select(retrievals.c.output_id, retrievals.c.passage_id, chunks.c.text)
        .select_from(outputs.join(retrievals).outerjoin(chunks))
        .where(which)
        .order_by(retrievals.c.output_id, retrievals.c.rank)
    ).all():
        retrieved[output_id].append((passage_id, text))
    for output_id, answer, error, fields, *golden in tx.execute(
        select(*outputs.c["id", "answer", "error", "fields"], *cases.c["key", "question", "fields"])
        .join(cases)
        .where(which)
        .order_by(outputs.c.id)
    ).all():
        output = {"answer": answer, "error": error, **fields}
        for index, name in enumerate(_RETRIEVED):
            if name in output:
                output[name] = [
                    row[index] for row in retrieved[output_id] if row[index] is not None
                ]
        present = {name: value for name, value in output.items() if value is not None}
        yield output_id, golden_data.golden_of(*golden), present


def tags(tx: Transaction, run_id: int) -> dict[str, int]:
    """The run's tags, in the file's order, and how many values each takes."""
    rows = tx.execute(
        select(slices.c.tag, func.count())
        .where(slices.c.run_id == run_id)
        .group_by(slices.c.tag)
        .order_by(func.min(slices.c.id))
    )
    return dict(rows.all())


def slice_outputs(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    """The outputs under each value of a tag, the largest slice first."""
    joined = func.aggregate_strings(slice_members.c.output_id.cast(Text), " ")
    own = select(joined).where(slice_members.c.slice_id == slices.c.id)
    own = own.where(within(run, slice_members.c.output_id))
    query = select(slices.c.value, own.scalar_subquery()).filter_by(run_id=run.id, tag=tag)
    members = {
        v: np.sort(np.fromstring(ids, np.int64, sep=" ")) for v, ids in tx.execute(query) if ids
    }
    return dict(sorted(members.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def slice_sizes(tx: Transaction, run: RunInfo, tag: str) -> dict[str, int]:
    if run.window:
        return {value: len(ids) for value, ids in slice_outputs(tx, run, tag).items()}
    rows = tx.execute(
        select(*slices.c["value", "cases"])
        .where(slices.c.run_id == run.id, slices.c.tag == tag)
        .order_by(slices.c.cases.desc(), slices.c.id)
    )
    return dict(rows.all())


def run_names(tx: Transaction, ids: Sequence[int]) -> dict[int, str]:
    """By output id."""
    query = select(outputs.c.id, runs.c.name).join(runs)
    return {
        row.id: row.name
        for batch in batches(ids)
        for row in tx.execute(query.where(outputs.c.id.in_(batch)))
    }


def outputs_by_question(tx: Transaction, run: RunInfo) -> dict[tuple[str, str | None], int]:
    """By the case's id and question."""
    query = select(*cases.c["key", "question"], outputs.c.id).join(cases)
    rows = tx.execute(query.where(outputs_of(run)).order_by(outputs.c.id))
    return {(row.key, row.question): row.id for row in rows}


def same_cases(tx: Transaction, first: RunInfo, second: RunInfo) -> tuple[Ids, Ids]:
    """Each run's outputs on the very same golden cases, in the first one's order."""
    (ids, own), (other_ids, others) = (
        integers(tx, select(*outputs.c["id", "case_id"]).where(outputs_of(run)))
        for run in (first, second)
    )
    _, here, there = np.intersect1d(own, others, assume_unique=True, return_indices=True)
    order = np.argsort(ids[here])
    return ids[here][order], other_ids[there][order]


def shared_outputs(tx: Transaction, first: RunInfo, second: RunInfo) -> Sequence[Sequence[Any]]:
    """For each case id of both runs: it, its output in each, and whether its questions differ."""
    theirs, their_cases = outputs.alias(), cases.alias()
    tables = (
        outputs.join(cases)
        .join(their_cases, their_cases.c.key == cases.c.key)
        .join(theirs, (theirs.c.case_id == their_cases.c.id) & (theirs.c.run_id == second.id))
    )
    reworded = cases.c.question != their_cases.c.question
    query = select(cases.c.key, outputs.c.id, theirs.c.id, reworded).select_from(tables)
    query = query.where(outputs_of(first), within(second, theirs.c.id))
    return plain_rows(tx, query.order_by(outputs.c.id))
